#include "local/reduction/condition.h"

#include "local/launch.h"

void local_start_vectors(Queue *queue, View places, View weights, View x, View probes, View norms)
{
    LAUNCH(queue, dense_kernel("start_vectors", x.type), group_grid(queue, norms.columns, x.rows),
           VIEW(places), VIEW(weights), VIEW(x), VIEW(probes), VIEW(norms));
}

void local_take_signs(Queue *queue, View weights, View x, View norms)
{
    LAUNCH(queue, dense_kernel("take_signs", x.type), group_grid(queue, norms.columns, x.rows), VIEW(weights),
           VIEW(x), VIEW(norms));
}

void local_pick_columns(Queue *queue, View weights, View x)
{
    LAUNCH(queue, dense_kernel("pick_columns", x.type), group_grid(queue, 1, 1), VIEW(weights), VIEW(x));
}

void local_compare_vectors(Queue *queue, View places, View found, View wanted, View errors)
{
    LAUNCH(queue, dense_kernel("compare_vectors", found.type), group_grid(queue, errors.columns, found.rows),
           VIEW(places), VIEW(found), VIEW(wanted), VIEW(errors));
}
