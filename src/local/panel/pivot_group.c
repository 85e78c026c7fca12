#include "local/panel/pivot_group.h"

#include "local/launch.h"

void local_join_pivots(Queue *queue, PivotPanel panel, View earlier, View lower, bool clears)
{
    const Index groups = queue_family(queue) == FAMILY_CPU ? ceil_div(lower.columns, 128) : lower.columns;
    LAUNCH(queue, dense_kernel("join_pivots", lower.type), group_grid(queue, groups, 1), VIEW(panel.top),
           VIEW(panel.plan), VIEW(earlier), VIEW(lower), INDEX(clears));
}
