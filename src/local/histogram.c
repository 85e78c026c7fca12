#include "local/histogram.h"

#include "local/entries.h"
#include "local/launch.h"

void local_count_moduli(Lane *lane, View A, View largest, double common, BinWidth width, View counts)
{
    enum { NEIGHBOURS = 32, ENTRIES_EACH = 256, STRETCH_LIMIT = 32768 };
    const Index sharers = A.column_stride == 1 ? NEIGHBOURS : 1;
    const Index stretch = index_max(ENTRIES_EACH * sharers, ceil_div(A.columns, STRETCH_LIMIT));
    const Grid grid =
        lane_family(lane) == FAMILY_CPU
            ? group_grid(lane, ceil_div(A.rows, HISTOGRAM_CPU_ROWS), 1)
            : (Grid){{ceil_div(A.rows * sharers, HISTOGRAM_THREADS), ceil_div(A.columns, stretch)},
                     HISTOGRAM_THREADS};
    local_fill(lane, counts, MASK_ALL, 0);
    LAUNCH(lane, support_kernel("count_moduli", A.type), grid, VIEW(A), VIEW(largest), REAL(common),
           INDEX(width == BINS_OF_HALF_OCTAVES), INDEX(sharers), INDEX(stretch), VIEW(counts));
}
