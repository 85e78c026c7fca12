#include "local/residuals.h"

#include "local/launch.h"

void local_copy_moduli(Lane *lane, View from, double sign, View to)
{
    LAUNCH(lane, support_kernel("copy_moduli", to.type), entry_grid(lane, to.rows, to.columns), VIEW(from),
           VIEW(to), SCALAR(sign));
}

void local_weigh_residuals(Lane *lane, View residuals, View sizes, double rounding)
{
    LAUNCH(lane, support_kernel("weigh_residuals", sizes.type), entry_grid(lane, sizes.rows, sizes.columns),
           VIEW(residuals), VIEW(sizes), SCALAR(rounding));
}

void local_add_correction(Lane *lane, View correction, View noise, View X)
{
    LAUNCH(lane, support_kernel("add_correction", X.type), entry_grid(lane, X.rows, X.columns),
           VIEW(correction), VIEW(noise), VIEW(X));
}
