#include "local/inputs.h"

#include "local/launch.h"

void local_generate(Lane *lane, View A, Layout layout, Formula formula, bool transposed)
{
    LAUNCH(lane, support_kernel("generate", A.type), entry_grid(lane, A.rows, A.columns), VIEW(A),
           LAYOUT(layout), INDEX(formula.kind), INDEX((Index)formula.seed), INDEX(formula.order),
           INDEX(transposed));
}

void local_add_entries(Lane *lane, View A, View places, View values)
{
    LAUNCH(lane, support_kernel("add_entries", A.type), entry_grid(lane, 1, places.columns), VIEW(A),
           VIEW(places), VIEW(values));
}
