/* The output formats. All local. */
#pragma once

#include "base/facts.h"
#include "base/labels.h"
#include "base/storage.h"
#include "file/output/output.h"
#include "file/tiling.h"

typedef enum { OUTPUT_HDF5, OUTPUT_NPY, OUTPUT_MARKET, OUTPUT_CSV } OutputFormat;

/* By the extension. */
OutputFormat output_format(const char *path);

/* One dataset of an output. */
typedef struct {
    const char *name;
    int dimensions;
    ScalarType type;
    Extent shape;      /* of the matrix; a vector is a column */
    bool is_reversed;  /* stored as its transpose */
    Index offset;      /* where a binary format keeps its values */
    AxisLabels labels; /* that are to be written with it */
} Array;

typedef struct {
    const char *operation, *command, *fingerprint;
    Order order;
    const Facts *facts;
} Attributes;

static inline Index array_bytes(const Array *array)
{
    return array->shape.rows * array->shape.columns * (Index)type_size(array->type);
}

/* Each writes all but the values. The binary formats reserve the space for those, and set the offsets. */
Status h5_write_frame(Draft *draft, Array *arrays, int count, const Attributes *attributes);
Status npy_write_frame(Draft *draft, Array *array);
Status text_write_frame(Draft *draft, OutputFormat format, const Array *array);

/* Appends `count` values, of which the first is number `first` in the stored order. */
Status text_write_values(Draft *draft, OutputFormat format, const Array *array, Index first, Index count,
                         const void *values);
