/* Out-of-core LU. A block of columns is stored as soon as it is factored, so that later slabs can recall its
 * panel. Later panels' row exchanges are kept as one permutation for each block, and applied when it is read.
 */
#include "linalg/linear_systems/pivoting.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "matrix/slabs/backing_store.h"

#include <stdlib.h>
#include <string.h>

/* The fast queue has the message first, and the bulk queue works on meanwhile. */
void pivoting_keep_head(Pivoting *p, const Panel *panel)
{
    Context *cx = p->sweep.cx;
    queue_read(cx->fast, pivoting_head(p, panel), p->note);
    backing_write_note(cx, p->sweep.iterator->backing, panel->number, p->note);
}

void pivoting_recall(Sweep *sweep, Queue *queue, const Panel *panel)
{
    Pivoting *p = (Pivoting *)sweep;
    Context *cx = sweep->cx;
    const View head = pivoting_head(p, panel), arrived = view_columns(p->head, range(0, head.columns));
    backing_read_note(cx, sweep->iterator->backing, panel->number, p->note);
    queue_write(cx->link, arrived, p->note);
    const View multipliers = sweep_fetch(sweep, panel, range(panel->pivots.begin, p->A.rows));
    queue_phase(queue, PHASE_PANEL);
    local_copy(queue, arrived, head);
    local_transpose_rows(queue, multipliers, MAP_IDENTITY, pivoting_parts(p, panel).transposed);
}

/* For each of this rank's blocks, the rows below it as they stood after its panel. */
typedef struct {
    const Pivoting *p;
    Index **rows;
} Snapshots;

static void take_snapshot(void *listener, Range columns)
{
    const Snapshots *snapshots = listener;
    const Pivoting *p = snapshots->p;
    const Index below = p->A.rows - columns.end;
    if (!layout_owns(p->A.layout, columns.begin) || below == 0 || columns.end == p->sweep.panel_extent)
        return;
    Index *rows = snapshots->rows[columns.begin / p->A.layout.block] =
        allocate(p->sweep.cx->fault, below, sizeof *rows);
    if (rows)
        memcpy(rows, p->record.pivots->permutation + columns.end, (size_t)below * sizeof *rows);
}

/* A snapshot becomes the places at which the final order's rows stand in it. */
static void hand_over(Context *cx, Matrix A, Index **snapshots, const Index *permutation)
{
    Index *places = allocate(cx->fault, A.rows, sizeof *places);
    for (Index block = 0; block < matrix_block_count(A, A.columns); block++) {
        const Index end = block_range(A, block, A.columns).end;
        Index *rows = snapshots[block];
        if (!rows || !places || faulted(cx->fault)) {
            free(rows);
            continue;
        }
        for (Index i = 0; i < A.rows - end; i++)
            places[rows[i]] = i;
        for (Index i = 0; i < A.rows - end; i++)
            rows[i] = places[permutation[end + i]];
        out_of_core_reorder_block(A, block, rows);
    }
    free(places);
}

/* Left-looking, a column's work comes when its slab does. */
static double slab_operations(const void *subject, Index extent)
{
    const Pivoting *p = subject;
    const double m = (double)p->A.rows, k = (double)index_min(extent, p->A.rows);
    return (m * k * k - k * k * k / 3 + m * m * ((double)extent - k)) * type_operations(p->sweep.type);
}

void pivoting_run_in_slabs(Pivoting *p, SlabIterator *iterator, Pivots *pivots)
{
    Context *cx = p->sweep.cx;
    const Matrix A = p->A;
    Snapshots snapshots = {p, allocate(cx->fault, matrix_block_count(A, A.columns), sizeof(Index *))};
    p->note = allocate(cx->fault, 1, view_bytes(p->head));
    iterator->note_bytes = view_bytes(p->head);
    iterator->operations = slab_operations;
    p->record.listener = &snapshots;
    while (slab_next(iterator)) {
        const Range indices = iterator->slab.indices;
        p->A = iterator->slab.matrix;
        /* Blocks past the last pivot have no panel, and a note that means nothing. */
        for (Index block = ceil_div(index_max(indices.begin, p->sweep.panel_extent), A.layout.block);
             block * A.layout.block < indices.end; block++)
            if (layout_owns(A.layout, block * A.layout.block))
                backing_write_note(cx, iterator->backing, block, p->note);
        p->record.on_panel = indices.end == A.columns ? take_snapshot : NULL;
        record_begin(&p->record, pivots, A.rows, A.columns);
        if (sweep_slab(&p->sweep, indices) == STATUS_OK)
            record_replay(&p->record);
    }
    if (snapshots.rows)
        hand_over(cx, A, snapshots.rows, pivots->permutation);
    free(snapshots.rows);
    free(p->note);
}
