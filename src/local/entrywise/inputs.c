#include "local/entrywise/inputs.h"

#include "local/launch.h"

void local_generate(Queue *queue, View A, RowMap map, Formula formula, bool transposed)
{
    const bool is_flipped = view_is_column_major(A);
    const View stored = is_flipped ? view_transposed(A) : A;
    LAUNCH(queue, support_kernel("generate", A.type), entry_grid(queue, stored.rows, stored.columns),
           VIEW(stored), ROW_MAP(is_flipped ? MAP_IDENTITY : map), ROW_MAP(is_flipped ? map : MAP_IDENTITY),
           INDEX(formula.kind), INDEX((Index)formula.seed), INDEX(formula.order),
           INDEX(transposed != is_flipped));
}

void local_add_entries(Queue *queue, View A, View places, View values)
{
    LAUNCH(queue, support_kernel("add_entries", A.type), entry_grid(queue, 1, places.columns), VIEW(A),
           VIEW(places), VIEW(values));
}
