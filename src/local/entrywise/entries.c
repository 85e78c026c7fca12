#include "local/entrywise/entries.h"

#include "dense/geometry.h"
#include "local/entrywise/moves.h"
#include "local/launch.h"
#include "local/stall.h"

enum { CPU_ENTRIES_PER_GROUP = 1 << 15, GPU_ENTRIES_PER_THREAD = 4, GRID_SIDE_LIMIT = 1 << 15 };

Grid entry_grid(const Queue *queue, Index rows, Index columns)
{
    if (rows == 0 || columns == 0)
        return group_grid(queue, 0, 0);
    if (queue_family(queue) == FAMILY_CPU) {
        const Index across = ceil_div(columns, CPU_ENTRIES_PER_GROUP);
        return group_grid(queue, across, index_min(rows, ceil_div(rows * columns, CPU_ENTRIES_PER_GROUP)));
    }
    Index row_threads = 1;
    while (row_threads < index_min(columns, GROUP_THREADS))
        row_threads *= 2;
    const Index across = ceil_div(columns, (Index)GROUP_THREADS * GPU_ENTRIES_PER_THREAD);
    return group_grid(queue, index_min(across, GRID_SIDE_LIMIT),
                      index_min(ceil_div(rows * row_threads, GROUP_THREADS), GRID_SIDE_LIMIT));
}

#define LAUNCH_OVER(queue, name, type, A, ...)                                                               \
    LAUNCH(queue, support_kernel(name, type), entry_grid(queue, (A).rows, (A).columns), __VA_ARGS__)

void local_fill(Queue *queue, View A, Mask mask, Scalar value)
{
    turn_row_major(&A, &mask);
    LAUNCH_OVER(queue, "fill", A.type, A, VIEW(A), MASK(mask), SCALAR(value));
}

void local_copy(Queue *queue, View from, View to)
{
    if (view_is_column_major(from) && view_is_column_major(to)) {
        from = view_transposed(from);
        to = view_transposed(to);
    }
    if (view_is_column_major(from) && to.column_stride == 1)
        local_transpose_back(queue, view_transposed(from), to, MAP_IDENTITY);
    else if (view_is_column_major(to))
        local_transpose_rows(queue, from, MAP_IDENTITY, view_transposed(to));
    else
        LAUNCH_OVER(queue, "copy", to.type, to, VIEW(from), VIEW(to));
}

void local_copy_part(Queue *queue, View from, Mask mask, View to)
{
    if (turn_row_major(&to, &mask))
        from = view_transposed(from);
    LAUNCH_OVER(queue, "copy_part", to.type, to, VIEW(from), MASK(mask), VIEW(to));
}

void local_scale_and_shift(Queue *queue, View A, RowMap map, Scalar scale, Scalar shift)
{
    Mask mask = {PART_ALL, map, NO_VIEW};
    turn_row_major(&A, &mask);
    LAUNCH_OVER(queue, "scale_and_shift", A.type, A, VIEW(A), MASK(mask), SCALAR(scale), SCALAR(shift));
}

void local_scale(Queue *queue, View A, Mask mask, View row_weights, View column_weights)
{
    const bool is_turned = turn_row_major(&A, &mask);
    LAUNCH_OVER(queue, "scale", A.type, A, VIEW(A), MASK(mask),
                VIEW(is_turned ? column_weights : row_weights),
                VIEW(is_turned ? row_weights : column_weights));
}

void local_take_diagonal(Queue *queue, View A, RowMap map, View to)
{
    LAUNCH_OVER(queue, "take_diagonal", A.type, to, VIEW(A), ROW_MAP(map), VIEW(to));
}

static void turn_both(View *from, View *to)
{
    if (turn_row_major(to, &MASK_ALL))
        *from = view_transposed(*from);
}

void local_narrow(Queue *queue, View from, View to)
{
    turn_both(&from, &to);
    LAUNCH_OVER(queue, "narrow", from.type, to, VIEW(from), VIEW(to));
}

void local_add_widened(Queue *queue, View from, View to)
{
    turn_both(&from, &to);
    LAUNCH_OVER(queue, "add_widened", to.type, to, VIEW(from), VIEW(to));
}

/* OpenCL 1.2 promises atomics on 32 bits only, so a mark is an int32_t stored in place of a float. */
View mark_take(Queue *queue, Workspace *work)
{
    const int32_t none = INT32_MAX;
    const View mark = workspace_take(work, TYPE_FLOAT32, 1, 1);
    if (work->device)
        queue_write(queue, mark, &none);
    return mark;
}

Index mark_read(Queue *queue, View mark)
{
    int32_t row = 0;
    queue_read(queue, mark, &row);
    if (row == MARK_STALLED)
        local_report_stall(queue);
    return row == INT32_MAX ? -1 : row;
}

Index local_find_nonfinite_row(Queue *queue, View A, Mask mask)
{
    Workspace work = workspace_on(queue_device(queue));
    const View mark = mark_take(queue, &work);
    const bool is_turned = turn_row_major(&A, &mask);
    LAUNCH_OVER(queue, "find_nonfinite", A.type, A, VIEW(A), MASK(mask), INDEX(is_turned),
                BUFFER(mark.buffer));
    const Index row = mark_read(queue, mark);
    workspace_release(&work);
    return row;
}
