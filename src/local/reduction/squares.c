#include "local/reduction/squares.h"

#include "local/launch.h"

void local_sum_squares(Queue *queue, View A, Index block, View sums)
{
    LAUNCH(queue, support_kernel("sum_squares", A.type), entry_grid(queue, sums.rows, sums.columns), VIEW(A),
           INDEX(block), VIEW(sums));
}
