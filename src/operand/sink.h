/* Where an operation's results go, once they have passed their check. */
#pragma once

#include "matrix/source.h"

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
    AxisLabels labels;  /* a vector's are `rows` */
} Dataset;

/* A dataset as it is known before the computation. */
typedef struct {
    const char *name; /* a literal; NULL for none */
    ScalarType type;
    Index rows, columns;
} DatasetShape;

enum { SHAPE_LIMIT = 6 };

/* Where it will lie for later operations. */
typedef enum { KEPT_ON_DEVICES, KEPT_IN_SLABS, KEPT_AS_FORMULA, KEPT_IN_FILE } KeptHome;

typedef struct Sink Sink;

typedef struct {
    /* Collective, and may be NULL. Refuses, before the computation, a main dataset that cannot fit. */
    Status (*require_space)(Context *cx, Sink *sink, ScalarType type, Index entries);
    /* Collective. The first dataset is the main one. */
    Status (*write)(Context *cx, Sink *sink, const Dataset *datasets, int count, const Facts *facts);
    /* Local. Removes what an unfinished result left. */
    void (*close)(Sink *sink);
    /* These two are NULL in a kind that keeps nothing for later operations. */
    Sink *(*output)(Sink *sink);
    void (*keep_formula)(Fault *fault, Sink *sink, const char *dataset, Source *formula);
} SinkKind;

/* The first member of each kind's own struct. */
struct Sink {
    const SinkKind *kind;
};

/* Local. Keeps, and later closes, a source that makes its entries, in place of a written matrix. */
static inline void sink_keep_formula(Fault *fault, Sink *sink, const char *dataset, Source *formula)
{
    sink->kind->keep_formula(fault, sink, dataset, formula);
}

/* The rest accept NULL. */

static inline bool sink_keeps_formulas(const Sink *sink)
{
    return sink && sink->kind->keep_formula;
}

/* The sink that writes the result out for the user: this one, one that it forwards to, or NULL. */
static inline Sink *sink_output(Sink *sink)
{
    return sink && sink->kind->output ? sink->kind->output(sink) : sink;
}

static inline Status sink_require_space(Context *cx, Sink *sink, ScalarType type, Index entries)
{
    return sink && sink->kind->require_space ? sink->kind->require_space(cx, sink, type, entries) : STATUS_OK;
}

static inline void sink_close(Sink *sink)
{
    if (sink)
        sink->kind->close(sink);
}
