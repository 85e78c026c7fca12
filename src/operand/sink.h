/* Where an operation's results go, once they have passed their check. */
#pragma once

#include "base/labels.h"
#include "matrix/matrix.h"

/* A distributed matrix, distributed and stored either way; or else a dense host array, the same on every
 * rank. */
typedef struct {
    const char *name; /* "/U", "/check/left" */
    int dimensions;   /* 0 for a scalar, 1 for a vector, 2 */
    const Matrix *matrix;
    const void *values;
    ScalarType type; /* these three describe `values` */
    Index rows, columns;
    bool as_row;        /* a single column is written with the shape 1 x N */
    bool is_triangular; /* it holds zeros on one side of the diagonal, which a fresh file has already */
    AxisLabels labels;  /* of the main dataset only; a vector's are `rows` */
} Dataset;

typedef struct Sink Sink;

typedef struct {
    /* Collective, and may be NULL. Refuses, before the computation, a main dataset that cannot fit. */
    Status (*require_space)(Context *cx, Sink *sink, ScalarType type, Index entries);
    /* Collective. The first dataset is the main one. */
    Status (*write)(Context *cx, Sink *sink, const Dataset *datasets, int count, const Facts *facts);
    /* Local. Removes what an unfinished result left. */
    void (*close)(Sink *sink);
} SinkKind;

/* The first member of each kind's own struct. */
struct Sink {
    const SinkKind *kind;
};

/* These two accept NULL. */
static inline Status sink_require_space(Context *cx, Sink *sink, ScalarType type, Index entries)
{
    return sink && sink->kind->require_space ? sink->kind->require_space(cx, sink, type, entries) : STATUS_OK;
}

static inline void sink_close(Sink *sink)
{
    if (sink)
        sink->kind->close(sink);
}
