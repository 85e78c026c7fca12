#include "local/entrywise/differences.h"

#include "local/launch.h"

void local_subtract_row(Queue *queue, View A, View values)
{
    values.rows = A.rows;
    values.row_stride = 0;
    const bool is_flipped = view_is_column_major(A);
    const View stored = is_flipped ? view_transposed(A) : A;
    LAUNCH(queue, support_kernel("subtract", A.type), entry_grid(queue, stored.rows, stored.columns),
           VIEW(stored), VIEW(is_flipped ? view_transposed(values) : values));
}

void local_negate(Queue *queue, View A)
{
    LAUNCH(queue, support_kernel("subtract_from_zero", A.type), entry_grid(queue, A.rows, A.columns),
           VIEW(A));
}
