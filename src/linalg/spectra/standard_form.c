#include "linalg/spectra/standard_form.h"

#include "local/entrywise/phases.h"
#include "local/householder/panel.h"
#include "matrix/vectors.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

int exponent_into_range(double largest, ScalarType type)
{
    if (largest == 0 || HOUSEHOLDER_IS_IN_RANGE(largest))
        return 0;
    return -ilogb(fmin(largest, type_is_double(type) ? DBL_MAX : FLT_MAX));
}

void matrix_scale_by_power(Context *cx, Matrix A, int exponent)
{
    const int most = (type_is_double(matrix_type(A)) ? DBL_MAX_EXP : FLT_MAX_EXP) - 2;
    A.local.conjugated = false;
    while (exponent != 0) {
        const int step = (int)index_max(-most, index_min(most, exponent));
        matrix_scale_and_shift(cx, A, ldexp(1, step), 0);
        exponent -= step;
    }
}

/* Each has an entry for each of a matrix's columns. */
typedef struct {
    Scalar *peaks, *others, *sizes; /* one after the other; at the end, the turns and the new peaks */
    double *rows, *joined;
    Index *local_rows; /* for this rank's columns only */
} Columns;

static void find_own_peaks(Context *cx, Matrix V, Columns found)
{
    const Layout across = matrix_column_layout(V);
    for (Index j = 0; j < V.columns; j++)
        found.rows[j] = INFINITY;
    if (view_is_empty(V.local))
        return;
    Workspace work = workspace_on(cx->device);
    const Peaks peaks = local_column_peaks(cx->bulk, &work, V.local);
    share_of_values_download(cx, peaks.entries, across, V.columns, found.peaks);
    share_of_values_download(cx, peaks.sizes, across, V.columns, found.sizes);
    queue_read(cx->bulk, peaks.rows, found.local_rows);
    workspace_release(&work);
    for (Index j = 0; j < V.local.columns; j++)
        found.rows[layout_global_row(across, j)] =
            (double)layout_global_row(matrix_row_layout(V), found.local_rows[j]);
}

/* Of the ranks' peaks the largest stays, or the first such; the rest are among the others. */
static void join_ranks(Comm *comm, Index count, Columns found)
{
    for (Index j = 0; j < count; j++)
        found.joined[j] = creal(found.sizes[j]);
    comm_reduce_all(comm, found.joined, count, REDUCE_MAX);
    for (Index j = 0; j < count; j++)
        found.joined[j] = found.joined[j] == creal(found.sizes[j]) ? found.rows[j] : INFINITY;
    comm_reduce_all(comm, found.joined, count, REDUCE_MIN);
    for (Index j = 0; j < count; j++) {
        if (found.joined[j] != found.rows[j]) {
            found.others[j] = found.sizes[j];
            found.peaks[j] = 0;
        }
        found.rows[j] = found.joined[j];
    }
    comm_reduce_all(comm, (double *)found.peaks, 2 * count, REDUCE_SUM);
    comm_reduce_all(comm, (double *)found.others, 2 * count, REDUCE_MAX);
}

/* `turns` and `rows` are as local_turn_columns takes them, but the first is for all ranks' columns. */
static void turn(Context *cx, Matrix V, const Scalar *turns, const Index *rows)
{
    if (view_is_empty(V.local))
        return;
    Workspace work = workspace_on(cx->device);
    const View share = workspace_take(&work, matrix_type(V), rows ? 2 : 1, V.local.columns);
    share_of_values_upload(cx, turns, V.columns, matrix_column_layout(V), share);
    local_turn_columns(cx->bulk, V.local, share,
                       rows ? list_upload(cx, &work, rows, V.local.columns) : NO_VIEW);
    workspace_release(&work);
}

static void turn_to_peaks(Context *cx, Matrix V, Columns found)
{
    /* A complex product rounds, which must not make another entry the largest. */
    const double margin = type_is_complex(matrix_type(V)) ? 1 + 6 * type_epsilon(matrix_type(V)) : 0;
    for (Index j = 0; j < V.columns; j++) {
        const double size = scalar_modulus(found.peaks[j]);
        found.peaks[j] = size > 0 ? conj(found.peaks[j]) / size : 1;
        found.others[j] = fmax(size, margin * creal(found.others[j]));
    }
    const Layout down = matrix_row_layout(V);
    for (Index j = 0; j < V.local.columns; j++) {
        const double row = found.rows[layout_global_row(matrix_column_layout(V), j)];
        found.local_rows[j] =
            isfinite(row) && layout_owns(down, (Index)row) ? layout_rows_before(down, (Index)row) : -1;
    }
    turn(cx, V, found.peaks, found.local_rows);
}

Status matrix_fix_phases(Context *cx, Matrix V, Scalar *turns)
{
    const Index count = V.columns;
    Scalar *scalars = allocate(cx->fault, 3 * count, sizeof *scalars);
    double *reals = allocate(cx->fault, 2 * count, sizeof *reals);
    Index *indices = allocate(cx->fault, count, sizeof *indices);
    if (agree(cx) == STATUS_OK && scalars && reals && indices) {
        const Columns found = {scalars, scalars + count, scalars + 2 * count, reals, reals + count, indices};
        find_own_peaks(cx, V, found);
        if (V.layout.ranks > 1)
            join_ranks(cx->comm, count, found);
        turn_to_peaks(cx, V, found);
        if (turns)
            memcpy(turns, found.peaks, (size_t)count * sizeof *turns);
    }
    free(indices);
    free(reals);
    free(scalars);
    return agree(cx);
}

double matrix_phases_bytes(Matrix V)
{
    Workspace work = WORKSPACE_MEASURED;
    local_column_peaks(NULL, &work, V.local);
    return work.bytes;
}

void matrix_turn_columns(Context *cx, Matrix U, const Scalar *turns)
{
    turn(cx, U, turns, NULL);
}
