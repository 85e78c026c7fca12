#include "scalapack/operand.h"

#include "base/layout.h"

enum { DENSE = 1, DENSE_WITH_FIRST_BLOCK = 2 };

static bool is_source(const Axis *axis, int process)
{
    return process == axis->source;
}

/* Of the indices after the first block. */
static Layout later_blocks(const Axis *axis, int process)
{
    return (Layout){axis->block, axis->processes,
                    (process - axis->source - 1 + axis->processes) % axis->processes};
}

static bool is_whole(const Axis *axis)
{
    return axis->source < 0 || axis->processes == 1;
}

/* Of the whole matrix's indices before this one. */
static Index held_before(const Axis *axis, int process, Index index)
{
    if (is_whole(axis))
        return index;
    return (is_source(axis, process) ? index_min(index, axis->first_block) : 0) +
           layout_rows_before(later_blocks(axis, process), index_max(index - axis->first_block, 0));
}

Range axis_local_range(const Axis *axis, int process, Range indices)
{
    return range(held_before(axis, process, axis->offset + indices.begin),
                 held_before(axis, process, axis->offset + indices.end));
}

Stretch axis_stretch(const Axis *axis, int process, Range local)
{
    const Index first = is_source(axis, process) ? axis->first_block : 0, later = local.begin - first;
    Stretch stretch = {local.begin - axis->offset, local.begin, range_size(local)};
    if (is_whole(axis))
        return stretch;
    if (later >= 0)
        stretch.index =
            axis->first_block + layout_global_row(later_blocks(axis, process), later) - axis->offset;
    stretch.count = index_min(stretch.count, later < 0 ? -later : axis->block - later % axis->block);
    return stretch;
}

static bool is_valid(const Axis *axis, bool may_be_replicated)
{
    return axis->offset >= 0 && axis->size >= 0 && axis->extent >= 0 &&
           (axis->size == 0 || axis->offset + axis->size <= axis->extent) && axis->first_block > 0 &&
           axis->block > 0 && axis->source >= (may_be_replicated ? -1 : 0) && axis->source < axis->processes;
}

Operand operand_of(const Grid *grid, int rows, int columns, const void *values, int i, int j,
                   const int *descriptor, bool is_of_pblas)
{
    const bool has_first_block = is_of_pblas && descriptor[DTYPE] == DENSE_WITH_FIRST_BLOCK;
    const int *later = descriptor + (has_first_block ? 2 : 0);
    Operand A = {.context = descriptor[CTXT],
                 .leading = later[DESC_LLD],
                 .values = (char *)values,
                 .is_valid = descriptor[DTYPE] == DENSE || has_first_block};
    for (int axis = 0; axis < 2; axis++) {
        A.axes[axis] = (Axis){.offset = (Index)(axis == 0 ? i : j) - 1,
                              .size = axis == 0 ? rows : columns,
                              .extent = descriptor[DESC_M + axis],
                              .first_block = descriptor[DESC_MB + axis],
                              .block = later[DESC_MB + axis],
                              .source = later[DESC_RSRC + axis],
                              .processes = grid->shape[axis]};
        A.is_valid &= is_valid(&A.axes[axis], is_of_pblas);
    }
    A.is_valid = A.is_valid && A.leading > 0 &&
                 (A.leading >= held_before(&A.axes[0], grid->place[0], A.axes[0].extent) ||
                  held_before(&A.axes[1], grid->place[1], A.axes[1].extent) == 0);
    return A;
}

bool operand_is_aligned(const Operand *A)
{
    const Index block = A->axes[0].block;
    return A->is_valid && A->axes[1].block == block && A->axes[0].offset % block == 0 &&
           A->axes[1].offset % block == 0;
}

static Index first_process(const Axis *axis)
{
    return (axis->source + axis->offset / axis->block) % axis->processes;
}

bool operand_has_rows_like(const Operand *B, const Operand *A)
{
    const Axis *a = &A->axes[0], *b = &B->axes[0];
    return A->is_valid && B->is_valid && a->block == b->block &&
           a->offset % a->block == b->offset % b->block && first_process(a) == first_process(b);
}
