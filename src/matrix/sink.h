/* An output file, which appears under its name only when it is complete. */
#pragma once

#include "base/storage.h"
#include "matrix/matrix.h"

typedef struct Sink Sink;

typedef struct {
    const char *path;
    bool overwrite, needs_hdf5;
    Order order;
    const char *inputs[2]; /* matrix names, or NULL; their files are never replaced */
    const char *operation, *command;
    const char *fingerprint; /* a root attribute for --resume; may be NULL */
} SinkOptions;

/* A distributed matrix, or else a dense host array that is the same on every rank. */
typedef struct {
    const char *name; /* "/U", "/check/left" */
    int dimensions;   /* 0 for a scalar, 1 for a vector, 2 */
    const Matrix *matrix;
    const void *values;
    ScalarType type; /* these three describe `values` */
    Index rows, columns;
    bool as_row; /* a single column is written with the shape 1 x N */
} Dataset;

/* Local. The refusals of sink_open that need no attempt to write. */
Status sink_check(Fault *fault, const SinkOptions *options);

/* Collective. Finds, before the computation, an output that is forbidden or cannot be written. */
Status sink_open(Context *cx, SinkOptions options, Sink **sink);
/* Collective. Refuses a main dataset that is sure not to fit. */
Status sink_require_room(Context *cx, Sink *sink, ScalarType type, Index entries);
/* Collective. Writes, syncs and renames. The first dataset is the main one; `facts` become root attributes.
 */
Status sink_write(Context *cx, Sink *sink, const Dataset *datasets, int count, const Facts *facts);
/* Local; accepts NULL. Removes what an unfinished output left. */
void sink_close(Sink *sink);
