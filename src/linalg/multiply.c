#include "linalg/multiply.h"

#include "local/entries.h"
#include "matrix/stream.h"

/* A larger result is computed in pieces, which costs a further packing of each operand. */
enum { PACKED_SIDE_LIMIT = 16384 };

Multiplier multiplier_create(Workspace *work, Context *cx, ScalarType type, Index rows, Index columns,
                             Index depth)
{
    Multiplier multiplier = {engine_create(work, cx->bulk, type, index_min(rows, PACKED_SIDE_LIMIT),
                                           index_min(columns, PACKED_SIDE_LIMIT), depth),
                             {NO_VIEW, NO_VIEW}};
    for (size_t i = 0; i < COUNT_OF(multiplier.panels) && comm_size(cx->comm) > 1; i++)
        multiplier.panels[i] = workspace_take(work, type, depth, columns);
    return multiplier;
}

typedef struct {
    Range rows;
    View view;
    Message message;
} Panel;

/* The block of B that starts at `first`; past the end of `inner`, none. */
static Panel send_panel(Context *cx, const Multiplier *multiplier, Matrix B, Index first, Range inner,
                        Range columns)
{
    Panel panel = {.rows = range(first, index_min(first + B.layout.block, inner.end))};
    panel.view = matrix_sub(B, panel.rows, columns);
    if (B.layout.ranks == 1 || range_size(panel.rows) == 0)
        return panel;
    const View copy = view_reshaped(multiplier->panels[first / B.layout.block % 2], 0, range_size(panel.rows),
                                    range_size(columns));
    if (layout_owns(B.layout, first))
        local_copy(cx->bulk, panel.view, copy);
    return (Panel){panel.rows, copy, stream_post(cx, cx->bulk, copy, layout_owner(B.layout, first))};
}

/* Without A, the left operand is B's adjoint. */
static Status subtract_panels(Context *cx, const Multiplier *multiplier, const Matrix *A, Matrix B, Matrix C,
                              ProductPart part)
{
    const Range columns = range(A ? 0 : part.rows.begin, C.columns);
    const View target = matrix_sub(C, part.rows, columns);
    const double rows = (double)range_size(part.rows);
    const double step =
        type_operations(target.type) * rows * (2 * (double)range_size(columns) - (A ? 0 : rows));
    const Phase phase = lane_phase(cx->bulk, PHASE_UPDATE);
    Status status = STATUS_OK;
    Panel next = send_panel(cx, multiplier, B, part.inner.begin, part.inner, columns);
    while (range_size(next.rows) > 0 && status == STATUS_OK) {
        const Panel panel = next;
        next = send_panel(cx, multiplier, B, panel.rows.end, part.inner, columns);
        stream_await(cx, panel.message, cx->bulk);
        if (A)
            local_gemm(&multiplier->engine, matrix_sub(*A, part.rows, panel.rows), panel.view, target);
        else
            local_herk(&multiplier->engine, panel.view, target,
                       row_map(C.layout, part.rows.begin, part.rows.begin));
        stream_reclaim(cx, panel.message, cx->bulk);
        status = context_step(cx, A ? "multiply" : "gram",
                              part.done + step * (double)(panel.rows.end - part.inner.begin), part.total);
    }
    stream_reclaim(cx, next.message, cx->bulk);
    lane_phase(cx->bulk, phase);
    return agree(cx);
}

Status multiply_subtract(Context *cx, const Multiplier *multiplier, Matrix A, Matrix B, Matrix C,
                         ProductPart part)
{
    return subtract_panels(cx, multiplier, &A, B, C, part);
}

Status gram_subtract(Context *cx, const Multiplier *multiplier, Matrix U, Matrix G, ProductPart part)
{
    return subtract_panels(cx, multiplier, NULL, U, G, part);
}
