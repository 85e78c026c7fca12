#include "local/entrywise/residuals.h"

#include "local/launch.h"
#include "tiling.h"

void local_copy_moduli(Queue *queue, View from, double sign, View to)
{
    LAUNCH(queue, support_kernel("copy_moduli", to.type), entry_grid(queue, to.rows, to.columns), VIEW(from),
           VIEW(to), SCALAR(sign));
}

void local_subtract_with_sizes(Queue *queue, View A, View x, View moduli, View R, View sizes)
{
    LAUNCH(queue, support_kernel("thin_residuals", A.type), group_grid(queue, ceil_div(A.rows, THIN_ROWS), 1),
           VIEW(A), VIEW(x), VIEW(moduli), VIEW(view_transposed(R)), VIEW(view_transposed(sizes)));
}

void local_weigh_residuals(Queue *queue, View residuals, View sizes, double rounding)
{
    LAUNCH(queue, support_kernel("weigh_residuals", sizes.type), entry_grid(queue, sizes.rows, sizes.columns),
           VIEW(residuals), VIEW(sizes), SCALAR(rounding));
}

void local_add_correction(Queue *queue, View correction, View noise, View X)
{
    LAUNCH(queue, support_kernel("add_correction", X.type), entry_grid(queue, X.rows, X.columns),
           VIEW(correction), VIEW(noise), VIEW(X));
}
