#include "local/entries.h"

#include "local/launch.h"
#include "local/moves.h"

enum { CPU_ENTRIES_PER_GROUP = 1 << 15, GPU_ENTRIES_PER_THREAD = 4, GRID_SIDE_LIMIT = 1 << 15 };

Grid entry_grid(const Lane *lane, Index rows, Index columns)
{
    if (rows == 0 || columns == 0)
        return group_grid(lane, 0, 0);
    if (lane_family(lane) == FAMILY_CPU) {
        const Index across = ceil_div(columns, CPU_ENTRIES_PER_GROUP);
        return group_grid(lane, across, index_min(rows, ceil_div(rows * columns, CPU_ENTRIES_PER_GROUP)));
    }
    Index row_threads = 1;
    while (row_threads < index_min(columns, GROUP_THREADS))
        row_threads *= 2;
    const Index across = ceil_div(columns, (Index)GROUP_THREADS * GPU_ENTRIES_PER_THREAD);
    return group_grid(lane, index_min(across, GRID_SIDE_LIMIT),
                      index_min(ceil_div(rows * row_threads, GROUP_THREADS), GRID_SIDE_LIMIT));
}

#define LAUNCH_OVER(lane, name, type, A, ...)                                                                \
    LAUNCH(lane, support_kernel(name, type), entry_grid(lane, (A).rows, (A).columns), __VA_ARGS__)

void local_fill(Lane *lane, View A, Mask mask, Scalar value)
{
    turn_row_major(&A, &mask);
    LAUNCH_OVER(lane, "fill", A.type, A, VIEW(A), MASK(mask), SCALAR(value));
}

void local_copy(Lane *lane, View from, View to)
{
    if (view_is_column_major(from) && view_is_column_major(to)) {
        from = view_transposed(from);
        to = view_transposed(to);
    }
    if (view_is_column_major(from) && to.column_stride == 1)
        local_transpose_back(lane, view_transposed(from), to, MAP_IDENTITY);
    else if (view_is_column_major(to))
        local_transpose_rows(lane, from, MAP_IDENTITY, view_transposed(to));
    else
        LAUNCH_OVER(lane, "copy", to.type, to, VIEW(from), VIEW(to));
}

void local_copy_part(Lane *lane, View from, Mask mask, View to)
{
    if (turn_row_major(&to, &mask))
        from = view_transposed(from);
    LAUNCH_OVER(lane, "copy_part", to.type, to, VIEW(from), MASK(mask), VIEW(to));
}

void local_scale_and_shift(Lane *lane, View A, RowMap map, Scalar scale, Scalar shift)
{
    Mask mask = {PART_ALL, map, NO_VIEW};
    turn_row_major(&A, &mask);
    LAUNCH_OVER(lane, "scale_and_shift", A.type, A, VIEW(A), MASK(mask), SCALAR(scale), SCALAR(shift));
}

void local_scale(Lane *lane, View A, Mask mask, View row_weights, View column_weights)
{
    const bool is_turned = turn_row_major(&A, &mask);
    LAUNCH_OVER(lane, "scale", A.type, A, VIEW(A), MASK(mask), VIEW(is_turned ? column_weights : row_weights),
                VIEW(is_turned ? row_weights : column_weights));
}

void local_take_diagonal(Lane *lane, View A, RowMap map, View to)
{
    LAUNCH_OVER(lane, "take_diagonal", A.type, to, VIEW(A), ROW_MAP(map), VIEW(to));
}

static void turn_both(View *from, View *to)
{
    if (turn_row_major(to, &MASK_ALL))
        *from = view_transposed(*from);
}

void local_narrow(Lane *lane, View from, View to)
{
    turn_both(&from, &to);
    LAUNCH_OVER(lane, "narrow", from.type, to, VIEW(from), VIEW(to));
}

void local_add_widened(Lane *lane, View from, View to)
{
    turn_both(&from, &to);
    LAUNCH_OVER(lane, "add_widened", to.type, to, VIEW(from), VIEW(to));
}

/* OpenCL 1.2 promises atomics on 32 bits only, so a mark is an int32_t in the room of a float. */
View mark_take(Lane *lane, Workspace *work)
{
    const int32_t none = INT32_MAX;
    const View mark = workspace_take(work, TYPE_FLOAT32, 1, 1);
    if (work->device)
        lane_write(lane, mark, &none);
    return mark;
}

Index mark_read(Lane *lane, View mark)
{
    int32_t row = 0;
    lane_read(lane, mark, &row);
    return row == INT32_MAX ? -1 : row;
}

Index local_find_nonfinite_row(Lane *lane, View A, Mask mask)
{
    Workspace work = workspace_on(lane_device(lane));
    const View mark = mark_take(lane, &work);
    const bool is_turned = turn_row_major(&A, &mask);
    LAUNCH_OVER(lane, "find_nonfinite", A.type, A, VIEW(A), MASK(mask), INDEX(is_turned),
                BUFFER(mark.buffer));
    const Index row = mark_read(lane, mark);
    workspace_release(&work);
    return row;
}
