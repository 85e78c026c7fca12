/* Businger and Golub's pivots, found by modified Gram-Schmidt, whose R is as accurate as Householder's. */
#include "linalg/least_squares/probes.h"
#include "linalg/least_squares/qr.h"
#include "matrix/vectors.h"

#include <stdlib.h>

typedef struct {
    Matrix A;
    const double *scales;
    ColumnSizes sizes;
    Scalar *x, *y; /* THIN_VECTORS each, as long as a column and as a row */
    Engine engine;
    View q, r;
} Search;

static void lay_out(Context *cx, Workspace *work, Search *s)
{
    const ScalarType type = matrix_type(s->A);
    s->engine = engine_create(work, cx->bulk, type, s->A.rows, s->A.local.columns, 1);
    s->q = workspace_take(work, type, 1, s->A.rows);
    s->r = workspace_take(work, type, 1, s->A.local.columns);
}

double qr_column_order_bytes(Context *cx, Matrix A)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, &(Search){.A = A});
    return work.bytes;
}

/* The place in `order`, from `first` on, of the longest column; -1 if all are zero. */
static Index longest(const Search *s, const Index *order, Index first)
{
    Index best = -1;
    long double most = 0;
    for (Index at = first; at < s->A.columns; at++) {
        const Index j = order[at];
        const long double length = sqrtl(s->sizes.squares[j]) / (s->scales ? s->scales[j] : 1);
        if (length > most) {
            most = length;
            best = at;
        }
    }
    return best;
}

/* A -= q (q^H A), where q is that column's direction. */
static void project_out(Context *cx, const Search *s, Index column)
{
    const Index m = s->A.rows;
    matrix_fetch(cx, s->A, range(0, m), range(column, column + 1), s->x);
    long double squares = 0;
    for (Index i = 0; i < m; i++)
        squares +=
            (long double)creal(s->x[i]) * creal(s->x[i]) + (long double)cimag(s->x[i]) * cimag(s->x[i]);
    const double length = (double)sqrtl(squares);
    for (Index i = 0; i < m; i++)
        s->x[i] = conj(s->x[i]) / length;
    matrix_apply(cx, s->A, MASK_ALL, FOR_COLUMNS, s->x, s->y);
    if (view_is_empty(s->A.local))
        return;
    values_upload(cx, s->x, s->q);
    share_of_values_upload(cx, s->y, s->A.columns, s->A.layout, s->r);
    local_gemm(&s->engine, view_adjoint(s->q), s->r, s->A.local);
}

static Status search(Context *cx, const Search *s, Index *order)
{
    const Index steps = index_min(s->A.rows, s->A.columns);
    const double each = 6 * (double)s->A.rows * (double)s->A.columns * type_operations(matrix_type(s->A));
    for (Index step = 0; step < steps; step++) {
        TRY(measure_columns(cx, s->A, s->sizes));
        const Index best = longest(s, order, step);
        if (best < 0)
            break;
        const Index column = order[best];
        order[best] = order[step];
        order[step] = column;
        project_out(cx, s, column);
        TRY(context_step(cx, "ordering columns", each * (double)step, each * (double)steps));
    }
    return context_step(cx, "ordering columns", each * (double)steps, each * (double)steps);
}

Status qr_column_order(Context *cx, Matrix A, const double *scales, Index *order)
{
    for (Index j = 0; j < A.columns; j++)
        order[j] = j;
    double *sizes = allocate(cx->fault, 2 * A.columns, sizeof *sizes);
    Scalar *vectors = allocate(cx->fault, THIN_VECTORS * (A.rows + A.columns), sizeof *vectors);
    Workspace work = workspace_on(cx->device);
    Search s = {.A = A, .scales = scales};
    lay_out(cx, &work, &s);
    if (agree(cx) == STATUS_OK && sizes && vectors) {
        s.sizes = (ColumnSizes){sizes, sizes + A.columns};
        s.x = vectors;
        s.y = vectors + THIN_VECTORS * A.rows;
        search(cx, &s, order);
    }
    workspace_release(&work);
    free(vectors);
    free(sizes);
    return agree(cx);
}
