/* Named blocks of a distributed matrix. Both kinds keep the matrix's global indices, which fix the order of
 * every sum, so no routine of this folder gives other bits on another number of ranks. */
#pragma once

#include "matrix/slabs/out_of_core.h"

#include <string.h>

/* A[rows, columns], distributed as A is. */
typedef struct {
    Matrix matrix;
    Range rows, columns;
} Submatrix;

static inline Submatrix submatrix(Matrix A, Range rows, Range columns)
{
    return (Submatrix){A, rows, columns};
}

static inline Submatrix submatrix_whole(Matrix A)
{
    return submatrix(A, range(0, A.rows), range(0, A.columns));
}

static inline Submatrix submatrix_of_slab(Slab slab)
{
    return submatrix(slab.matrix, slab_rows(slab), slab_columns(slab));
}

/* Those of its rows that are among these. */
static inline Submatrix submatrix_rows(Submatrix A, Range rows)
{
    return submatrix(A.matrix, range_intersection(A.rows, rows), A.columns);
}

static inline Submatrix submatrix_transposed(Submatrix A)
{
    return submatrix(matrix_transposed(A.matrix), A.columns, A.rows);
}

static inline Index submatrix_entries(Submatrix A)
{
    return range_size(A.rows) * range_size(A.columns);
}

/* Whether C = A B pairs each index with itself. */
static inline bool submatrices_conform(Submatrix A, Submatrix B, Submatrix C)
{
    const Range first[] = {A.rows, A.columns, B.columns}, second[] = {C.rows, B.rows, C.columns};
    return memcmp(first, second, sizeof first) == 0;
}

/* This rank's share. */
static inline View submatrix_view(Submatrix A)
{
    return matrix_sub(A.matrix, A.rows, A.columns);
}

/* A panel is a sub-matrix within one block of the distribution, so one rank holds all of it. */
static inline int panel_owner(Submatrix A)
{
    return layout_owner(A.matrix.layout, A.matrix.is_distributed_by_columns ? A.columns.begin : A.rows.begin);
}

static inline bool panel_is_own(Submatrix A)
{
    return panel_owner(A) == A.matrix.layout.rank;
}

/* Where a panel lies in a message, after so many other entries. */
static inline View panel_in_message(Submatrix A, View message, Index skipped)
{
    const Index rows = range_size(A.rows), columns = range_size(A.columns);
    return A.matrix.is_distributed_by_columns
               ? view_transposed(view_reshaped(message, skipped, columns, rows))
               : view_reshaped(message, skipped, rows, columns);
}

/* A panel that every rank holds whole: its owner in the matrix, and the others in a message. */
typedef struct {
    View view;
    Range rows, columns;
    bool is_packed; /* in the engine that last used it */
} ReplicatedPanel;

static inline ReplicatedPanel panel_replicated(Submatrix A, View view)
{
    return (ReplicatedPanel){view, A.rows, A.columns, false};
}
