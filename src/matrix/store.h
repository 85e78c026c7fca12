/* From the devices to an output file, through the staging buffers. */
#pragma once

#include "file/output/writer.h"
#include "matrix/matrix.h"

/* Where the values of one dataset go. */
typedef struct {
    Draft *draft;
    OutputFormat format;
    Array array;
    int threads;
} Destination;

/* Local. `count` values, of which the first is number `first` in the stored order. Text takes them in order.
 */
void store_values(const Destination *destination, Index first, Index count, const void *values);
/* Collective. The given dealt lines of A, which is dealt and stored either way. Text takes its values in
 * order, so there the lines must be all, or else be the file's own and come in their order. */
Status store_lines(Context *cx, const Destination *destination, Matrix A, Range lines);

static inline Status store_matrix(Context *cx, const Destination *destination, Matrix A)
{
    return store_lines(cx, destination, A, range(0, matrix_by_lines(A).rows));
}
