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
    uint32_t *checksum; /* unless NULL, takes in what this rank stores */
} Destination;

/* Local. `count` values, of which the first is number `first` in the stored order. Text takes them in order.
 */
void store_values(const Destination *destination, Index first, Index count, const void *values);
/* Collective. A is distributed and stored either way. */
Status store_matrix(Context *cx, const Destination *destination, Matrix A);
