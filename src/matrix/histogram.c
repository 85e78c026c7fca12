#include "matrix/histogram.h"

#include "matrix/vectors.h"

#include <stdlib.h>

enum { FEWEST_AT_ONCE = 16, MOST_AT_ONCE = 8192 };

/* The matrix whose rows are counted. */
static Matrix counted(const Histograms *set, Matrix A)
{
    return set->direction == FOR_ROWS ? A : matrix_transposed(A);
}

static void deliver(Histograms *set, const RowCounts *row, Index at)
{
    double whole[HISTOGRAM_BINS] = {0};
    double *counts = set->unfinished ? set->unfinished + at * HISTOGRAM_BINS : whole;
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        counts[bin] += row->counts[bin];
    if (!set->unfinished)
        set->take(set->state, whole);
}

void histograms_add_slab(Context *cx, Histograms *set, Slab slab)
{
    slab.matrix = counted(set, slab.matrix);
    const Matrix A = slab.matrix;
    if (A.is_distributed_by_columns && !set->unfinished &&
        (A.layout.ranks > 1 || range_size(slab.indices) < A.columns))
        set->unfinished = allocate(cx->fault, A.rows, HISTOGRAM_BINS * sizeof *set->unfinished);

    const View own = slab_view(slab);
    const Index at_once =
        index_min(index_min(index_max((A.rows + A.columns) / 4, FEWEST_AT_ONCE), MOST_AT_ONCE), own.rows);
    Workspace work = workspace_on(cx->device);
    const View largest =
        set->largest
            ? slab_share(slab, true,
                         weights_upload(cx, &work, own.type, matrix_row_layout(A), set->largest, A.rows))
            : NO_VIEW;
    const View workspace =
        workspace_take(&work, own.type, at_once, (Index)(sizeof(RowCounts) / type_size(own.type)));
    RowCounts *rows = allocate(cx->fault, at_once, sizeof *rows);
    for (Index first = 0; rows && first < own.rows && !faulted(cx->fault); first += at_once) {
        const Range some = range(first, index_min(first + at_once, own.rows));
        const View counts = view_rows(workspace, range(0, range_size(some)));
        local_count_moduli(cx->bulk, view_rows(own, some),
                           set->largest ? view_columns(largest, some) : NO_VIEW, set->common, set->width,
                           counts);
        queue_read(cx->bulk, counts, rows);
        for (Index i = 0; i < counts.rows; i++)
            deliver(set, &rows[i], first + i);
    }
    free(rows);
    workspace_release(&work);
}

void histograms_finish(Context *cx, Histograms *set, Matrix A)
{
    const Index count = counted(set, A).rows;
    if (agree(cx) == STATUS_OK && set->unfinished) {
        comm_reduce_all(cx->comm, set->unfinished, count * HISTOGRAM_BINS, REDUCE_SUM);
        for (Index i = 0; i < count; i++)
            set->take(set->state, set->unfinished + i * HISTOGRAM_BINS);
    }
    free(set->unfinished);
    set->unfinished = NULL;
}

int histogram_bin_of(const double counts[HISTOGRAM_BINS], Index rank)
{
    int bin = 0;
    for (double reached = counts[0]; reached < (double)rank && bin < HISTOGRAM_BINS - 1;)
        reached += counts[++bin];
    return bin;
}
