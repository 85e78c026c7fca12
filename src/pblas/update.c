#include "pblas/update.h"

#include "local/entrywise/entries.h"

void pblas_local_herk(const Engine *engine, ReplicatedPanel *U, Submatrix C)
{
    const Index first = C.rows.begin;
    SharedOperand shared = {U->view, U->is_packed};
    queue_phase(engine->queue, PHASE_UPDATE);
    local_herk_with(engine, &shared, first - U->columns.begin,
                    matrix_sub(C.matrix, C.rows, range(first, C.columns.end)),
                    row_map(C.matrix.layout, first, first));
    U->is_packed = shared.is_packed;
}

void local_gemm_in_columns(const Engine *engine, LeftOperand *A, View B, View C, Range columns)
{
    LeftOperand shifted = *A; /* takes the same rows, with the diagonal further left */
    shifted.map.origin += columns.begin;
    shifted.A.offset += columns.begin * A->A.row_stride;
    queue_phase(engine->queue, PHASE_UPDATE);
    local_gemm_with(engine, &shifted, view_columns(B, columns), view_columns(C, columns));
    A->is_packed = shifted.is_packed;
}

static bool sends_left(PanelPair pair)
{
    return pair.A1.matrix.is_distributed_by_columns && pair.B1.matrix.layout.ranks > 1;
}

static View left_in_message(PanelPair pair)
{
    return panel_in_message(pair.A1, pair.message, submatrix_entries(pair.B1));
}

Index pair_entries(PanelPair pair)
{
    const bool has_readers = pair.B1.matrix.layout.ranks > 1 && range_size(pair.A1.rows) > 0;
    if (!has_readers && pair.B1_part == PART_ALL)
        return 0;
    return submatrix_entries(pair.B1) + (sends_left(pair) ? submatrix_entries(pair.A1) : 0);
}

void pair_pack(Queue *queue, PanelPair pair)
{
    if (view_is_empty(pair.message))
        return;
    const View sent = panel_in_message(pair.B1, pair.message, 0);
    local_copy(queue, submatrix_view(pair.B1), sent);
    if (pair.B1_part != PART_ALL)
        local_copy_part(queue, sent, MASK_OF(pair.B1_part), sent);
    if (sends_left(pair))
        local_copy(queue, submatrix_view(pair.A1), left_in_message(pair));
}

ReplicatedPanel pair_right(PanelPair pair)
{
    const bool is_in_place = panel_is_own(pair.B1) && pair.B1_part == PART_ALL;
    return panel_replicated(pair.B1, is_in_place ? submatrix_view(pair.B1)
                                                 : panel_in_message(pair.B1, pair.message, 0));
}

static LeftOperand broadcast_left(PanelPair pair, Submatrix C)
{
    LeftOperand A1 = left_operand(panel_is_own(pair.A1) ? submatrix_view(pair.A1) : left_in_message(pair));
    A1.map = row_map(C.matrix.layout, C.rows.begin, pair.A1.rows.begin);
    return A1;
}

void pblas_local_gemm(const Engine *engine, PanelPair pair, Submatrix C)
{
    const View B1 = pair_right(pair).view, target = submatrix_view(C);
    queue_phase(engine->queue, PHASE_UPDATE);
    if (pair.A1.matrix.is_distributed_by_columns) {
        LeftOperand A1 = broadcast_left(pair, C);
        local_gemm_with(engine, &A1, B1, target);
        return;
    }
    local_gemm(engine, submatrix_view(submatrix_rows(pair.A1, C.rows)), B1, target);
}
