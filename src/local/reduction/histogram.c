#include "local/reduction/histogram.h"

#include "local/entrywise/entries.h"
#include "local/launch.h"

void local_count_moduli(Queue *queue, View A, View largest, double common, BinWidth width, View counts)
{
    enum { NEIGHBOURS = 32, ENTRIES_EACH = 256, STRETCH_LIMIT = 32768 };
    const Index sharers = A.column_stride == 1 ? NEIGHBOURS : 1;
    const Index stretch = index_max(ENTRIES_EACH * sharers, ceil_div(A.columns, STRETCH_LIMIT));
    const Grid grid =
        queue_family(queue) == FAMILY_CPU
            ? group_grid(queue, ceil_div(A.rows, HISTOGRAM_CPU_ROWS), 1)
            : (Grid){{ceil_div(A.rows * sharers, HISTOGRAM_THREADS), ceil_div(A.columns, stretch)},
                     HISTOGRAM_THREADS};
    local_fill(queue, counts, MASK_ALL, 0);
    LAUNCH(queue, support_kernel("count_moduli", A.type), grid, VIEW(A), VIEW(largest), REAL(common),
           INDEX(width == BINS_OF_HALF_OCTAVES), INDEX(sharers), INDEX(stretch), VIEW(counts));
}
