#include "local/panel/substitution.h"

#include "dense/substitution.h"
#include "local/entrywise/entries.h"
#include "local/launch.h"
#include "local/reduction/thin.h"

enum { GPU_LEAF = 256, CPU_LEAF = 512, CPU_LEAST_SHARE = 64 };

static bool waits(const Queue *queue)
{
    return queue_family(queue) == FAMILY_TENSOR;
}

Substituter substituter_create(Workspace *work, Queue *queue, ScalarType type, int part, Index block,
                               Index order)
{
    return (Substituter){
        queue, part, block,
        .mail = waits(queue) ? workspace_take(work, type, 1, SUBSTITUTION_MAIL_HEAD + THIN_VECTORS * order)
                             : NO_VIEW};
}

static bool runs_backward(const Substituter *substituter)
{
    return substituter->part & PART_ABOVE;
}

/* A GPU takes an upper triangle as a lower one that is read backwards. */
static View columns_in_order(const Substituter *substituter, View view)
{
    if (runs_backward(substituter)) {
        view.offset += (view.columns - 1) * view.column_stride;
        view.column_stride = -view.column_stride;
    }
    return view;
}

/* The columns of the block that comes first. */
static Index lead_of(const Substituter *substituter, Index columns)
{
    return runs_backward(substituter) ? (columns - 1) % substituter->block + 1
                                      : index_min(substituter->block, columns);
}

static void update(const Substituter *substituter, View A, View x, View y, bool subtracts)
{
    Queue *queue = substituter->queue;
    if (view_is_empty(A))
        return;
    const Argument block = INDEX(index_min(substituter->block, A.columns));
    if (queue_family(queue) == FAMILY_CPU) {
        const Index share =
            A.row_stride == 1 ? round_up(ceil_div(A.rows, queue_info(queue)->compute_units), CPU_LEAST_SHARE)
                              : CPU_LEAST_SHARE;
        LAUNCH(queue, dense_kernel("few_vectors_update", A.type),
               group_grid(queue, ceil_div(A.rows, share), 1), VIEW(A), INDEX(runs_backward(substituter)),
               block, INDEX(share), VIEW(x), VIEW(y), INDEX(subtracts));
        return;
    }
    LAUNCH(queue, dense_kernel(x.rows == 1 ? "one_vector_update" : "few_vectors_update", A.type),
           group_grid(queue, ceil_div(A.rows, SUBSTITUTION_TILE(type_size(A.type))), 1),
           VIEW(columns_in_order(substituter, A)), INDEX(lead_of(substituter, A.columns)), block,
           VIEW(columns_in_order(substituter, x)), VIEW(y), INDEX(subtracts));
}

void local_subtract_solved(const Substituter *substituter, View A, View x, View y)
{
    update(substituter, A, x, y, true);
}

void local_apply_solved(const Substituter *substituter, View A, View x, View y)
{
    update(substituter, A, x, y, false);
}

static void solve_in_one_launch(const Substituter *substituter, View T, View x, View given, View product)
{
    Queue *queue = substituter->queue;
    const Index block = index_min(substituter->block, T.rows);
    const Argument is_unit = INDEX((substituter->part & PART_UNIT) != 0);
    if (queue_family(queue) == FAMILY_CPU) {
        LAUNCH(queue, dense_kernel("few_vectors_solve", T.type), group_grid(queue, 1, 1), VIEW(T), is_unit,
               INDEX(runs_backward(substituter)), INDEX(block), VIEW(x));
        return;
    }
    const Index side = SUBSTITUTION_TILE(type_size(T.type));
    const Index tiles = T.rows / block * ceil_div(block, side) + ceil_div(T.rows % block, side);
    if (waits(queue))
        local_fill(queue,
                   view_columns(substituter->mail, range(0, SUBSTITUTION_MAIL_HEAD + x.rows * x.columns)),
                   MASK_ALL, 0);
    T = view_transposed(columns_in_order(substituter, view_transposed(columns_in_order(substituter, T))));
    const char *name = !view_is_empty(product) ? "multiplying_solve"
                       : x.rows == 1           ? "one_vector_solve"
                                               : "few_vectors_solve";
    LAUNCH(queue, dense_kernel(name, T.type), group_grid(queue, waits(queue) ? tiles : 1, 1), VIEW(T),
           is_unit, INDEX(substituter->is_rough), INDEX(lead_of(substituter, T.rows)), INDEX(block),
           VIEW(columns_in_order(substituter, x)), VIEW(columns_in_order(substituter, given)),
           VIEW(columns_in_order(substituter, product)), BUFFER(substituter->mail.buffer), INDEX(tiles));
}

/* Where work-groups may not wait for each other, one solves a leaf, and all take the products in between. */
void local_substitute(const Substituter *substituter, View T, View x)
{
    const Queue *queue = substituter->queue;
    const Index leaf = queue_family(queue) == FAMILY_CPU ? CPU_LEAF : GPU_LEAF;
    if (view_is_empty(x))
        return;
    if (waits(queue) || T.rows <= leaf) {
        solve_in_one_launch(substituter, T, x, NO_VIEW, NO_VIEW);
        return;
    }
    Substituter parts = *substituter;
    if (T.rows <= parts.block)
        parts.block = leaf;
    const Range head = range(0, split_point(T.rows, parts.block)), tail = range(head.end, T.rows);
    const Range first = runs_backward(&parts) ? tail : head, second = runs_backward(&parts) ? head : tail;
    local_substitute(&parts, view_sub(T, first, first), view_columns(x, first));
    local_subtract_solved(&parts, view_sub(T, second, first), view_columns(x, first),
                          view_columns(x, second));
    local_substitute(&parts, view_sub(T, second, second), view_columns(x, second));
}

void local_substitute_and_apply(const Substituter *substituter, View T, View x, View given, View product)
{
    if (waits(substituter->queue)) {
        solve_in_one_launch(substituter, T, x, given, product);
        return;
    }
    local_apply(substituter->queue, T, MASK_OF(substituter->part), FOR_ROWS, given, product);
    local_substitute(substituter, T, x);
}
