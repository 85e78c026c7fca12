#include "local/entrywise/covariance.h"

#include "local/launch.h"

ScalarType coordinate_type(const Device *device)
{
    return type_of(false, device_info(device)->has_double);
}

void local_covariance(Queue *queue, CovarianceKind kind, View down, View across, View factors, View A)
{
    const bool is_flipped = view_is_column_major(A);
    const View stored = is_flipped ? view_transposed(A) : A;
    const Grid grid = group_grid(queue, ceil_div(stored.columns, COVARIANCE_COLUMNS),
                                 ceil_div(stored.rows, COVARIANCE_ROWS));
    LAUNCH(queue, ((Kernel){"covariance", "covariance", A.type}), grid, VIEW(stored),
           VIEW(is_flipped ? across : down), VIEW(is_flipped ? down : across), VIEW(factors), INDEX(kind));
}
