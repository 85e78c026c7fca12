#include "local/householder/fit.h"

#include "local/launch.h"

void local_split_carried(Queue *queue, Batch C, Batch top, Index moved, Index measured)
{
    LAUNCH(queue, householder_kernel("split_carried", C.view.type),
           entry_grid(queue, C.count, C.view.columns), BATCH(C), BATCH(top), INDEX(C.count), INDEX(moved),
           INDEX(measured));
}

void local_drop_noise(Queue *queue, View A, NoiseLevels of_rows, NoiseLevels of_columns, double most)
{
    LAUNCH(queue, householder_kernel("drop_noise", A.type), entry_grid(queue, A.rows, A.columns), VIEW(A),
           VIEW(of_rows.noise), VIEW(of_rows.sizes), VIEW(of_columns.noise), VIEW(of_columns.sizes),
           REAL(most));
}
