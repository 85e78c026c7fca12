/* What the stages share. */
#include "linalg/spectra/hermitian/stages.h"

#include "local/entrywise/moves.h"

enum { LARGEST_SPARES = 1 << 28 };

Index stage_depth(const Context *cx, ScalarType type, Index columns)
{
    const Index reals = columns * type_parts(type);
    if (!context_has_gpu(cx))
        return 256;
    return reals >= 24576 ? 4096 : reals >= 12288 ? 2048 : reals >= 6144 ? 1024 : 512;
}

void keep_own_rows(Queue *queue, View from, Matrix to, Range rows, Range columns)
{
    if (!view_is_empty(matrix_sub(to, rows, columns)))
        local_move_rows(queue, from.rows, rows_in_order(from),
                        (RowPicks){view_columns(to.local, columns), NO_VIEW, to.layout, rows.begin});
}

Status stage_step(Context *cx, double share)
{
    return context_step(cx, "eigenproblem", share, 1);
}

Status stage_end(Context *cx, Workspace *work)
{
    const bool is_large = work->bytes > LARGEST_SPARES;
    queue_phase(cx->bulk, PHASE_OTHER);
    workspace_release(work);
    if (is_large)
        device_release_spares(cx->device);
    return agree(cx);
}
