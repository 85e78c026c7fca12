#include "local/squares.h"

#include "local/launch.h"

void local_sum_squares(Lane *lane, View A, Index block, View sums)
{
    LAUNCH(lane, support_kernel("sum_squares", A.type), entry_grid(lane, sums.rows, sums.columns), VIEW(A),
           INDEX(block), VIEW(sums));
}
