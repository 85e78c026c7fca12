/* A = Q R by Householder's reflectors, with R's diagonal real and not negative. All is collective. The
 * columns of A must be in the range that local/householder/panel.h names, and all matrices are row-major. */
#pragma once

#include "matrix/matrix.h"

/* A is distributed by columns, and becomes R, with zeros under it. Q is distributed alike and has from min(M,
 * N) to M columns; a zeroed one is not formed. */
Status qr_by_columns(Context *cx, Matrix A, Matrix Q);
double qr_by_columns_bytes(Context *cx, Matrix A, Matrix Q);
/* [A1 A2] becomes Q^H [A1 A2], where A1 = Q [R; 0] has `count` columns. It takes no more memory than that. */
Status qr_of_leading_columns(Context *cx, Matrix A, Index count);

/* Distributed as A is: M x min(M, N) and zeroed, for the vectors with their leading ones; and 1 x min(M, N).
 */
typedef struct {
    Matrix V, tau;
} QrReflectors;

/* As qr_by_columns, but R's diagonal keeps the signs of LAPACK's geqrf. `kept` may be zeroed. */
Status qr_as_lapack(Context *cx, Matrix A, Matrix Q, QrReflectors kept);

/* The order in which column pivoting takes the columns, if each is divided by its scale; those may be NULL. A
 * is distributed by columns, and is overwritten. Each of the min(M, N) steps passes over all of it. */
Status qr_column_order(Context *cx, Matrix A, const double *scales, Index *order);
double qr_column_order_bytes(Context *cx, Matrix A);

/* For a tall A that is distributed by rows, in blocks of two or more times its columns. A is overwritten. R
 * is square, and Q as large as A, or zeroed; both are distributed as A is. */
Status qr_by_rows(Context *cx, Matrix A, Matrix R, Matrix Q);

/* A chunk of the tree has about so many rows, and merges no fewer triangles: each level adds that share of
 * the work. One whose rows the user chose may merge fewer, and one that is short of memory only two. */
enum { CHUNK_ROWS = 4096, FEWEST_MERGED = 8, FEWEST_CHOSEN = 4 };

/* The triangles of that order in a chunk. `chosen` is as many as the user's block holds, or 0. */
static inline Index qr_triangles_merged(Index chosen, Index order)
{
    return chosen ? index_max(chosen, FEWEST_CHOSEN) : index_max(CHUNK_ROWS / order, FEWEST_MERGED);
}

/* Whether so many rows make two chunks. A block that the user gives with a depth is meant for the sweep, and
 * so leads no smaller matrix to the tree. */
static inline bool qr_is_tall(Index rows, Index order, Index chosen, bool has_depth)
{
    return rows / order >=
           2 * index_max(qr_triangles_merged(chosen, order), has_depth ? qr_triangles_merged(0, order) : 0);
}

/* The least that qr_by_rows takes on a rank beside its three matrices. */
typedef struct {
    double fixed, for_each_row;
} TreeBytes;

TreeBytes qr_by_rows_bytes(Context *cx, Matrix A, bool forms_Q);

/* The real operations of so many reflectors of an M x N matrix, for a real type. */
static inline double qr_operations(Index rows, Index columns, Index reflectors)
{
    const double m = (double)rows, n = (double)columns, k = (double)reflectors;
    return 4 * m * n * k - 2 * (m + n) * k * k + 4 * k * k * k / 3;
}

/* Reflectors leave either sign on R's diagonal. This negates the rows of R that need it, and gives the signs,
 * which the caller frees. NULL after a fault on any rank. */
double *qr_settle_signs(Context *cx, Matrix R);
/* Local. Q = diag(signs), with ones after the first `count`; NULL stands for ones. */
void qr_start_orthogonal(Context *cx, Matrix Q, const double *signs, Index count);
