/* Where an operand's entries come from. An operation may ask for them again, and never changes them. */
#pragma once

#include "base/intake.h"
#include "base/labels.h"
#include "base/storage.h"
#include "matrix/matrix.h"

#include <stdio.h>

/* How a factorization is stored: see operand/factor_format.h. */
typedef struct {
    const char *operation, *dataset; /* that wrote it, and its main one */
    bool is_permuted;                /* its rows stand in another order than A's */
    bool is_lower;                   /* it is one lower triangle */
} FactorFormat;

/* The same on every rank. */
typedef struct {
    char name[NOTE_SIZE]; /* as the user calls it, for messages */
    Index rows, columns;  /* a 1-D vector is a column */
    bool is_one_dimensional;
    bool has_items;             /* the user names its datasets as A["U"], and not as A:/U */
    bool is_computed;           /* its entries are made on the devices, so no copy of them is worth keeping */
    bool is_foreseen;           /* for --plan: an earlier step would make it, and zeros stand in */
    ScalarType type;            /* the default working type */
    const FactorFormat *factor; /* where it holds all that `cholesky` or `lu` delivered; else NULL */
    char description[NOTE_SIZE]; /* for the summary: what was read, in which order, what was skipped */
    AxisLabels labels;           /* the source owns them; of factors, those of the matrix behind them */
    const Index *row_places, *column_places; /* where each stood before labels moved it; or NULL */
    ShapeAdvice advice;
    Intake *intake; /* the source owns it; NULL where the entries are made in the working type */
} SourceInfo;

typedef struct {
    char text[NOTE_SIZE + 16];
} FactorName;

/* How the user names the factor of a stored factorization as a plain matrix. */
static inline FactorName factor_name(const SourceInfo *info)
{
    FactorName name;
    snprintf(name.text, sizeof name.text, info->has_items ? "%s[\"%s\"]" : "%s:/%s", info->name,
             info->factor->dataset + 1);
    return name;
}

typedef struct {
    char text[256];
} Position;

/* For a message: an entry's row and column as they stand in the input, counted from 1, and their labels. */
Position source_position(const SourceInfo *info, Index row, Index column);

typedef struct Source Source;

typedef struct {
    /* As source_load_part. `into` is distributed by rows, and either of its strides may be 1. */
    Status (*load)(Context *cx, Source *source, bool transposed, Matrix into, Range rows);
    /* These three are NULL in a kind that holds no factors. */
    bool (*has_dataset)(const Source *source, const char *dataset);
    Status (*open_dataset)(Context *cx, Source *source, const char *dataset, Source **opened);
    Status (*read_array)(Context *cx, Source *source, const char *dataset, ScalarType type, Index count,
                         void *values);
    void (*close)(Source *source);
    Status (*require_intact)(Context *cx, Source *source); /* NULL in a kind that nothing can damage */
    /* These are NULL in a kind that has no memory of its own to lend. */
    const Matrix *(*borrow)(const Source *source);
    const void *(*borrow_array)(const Source *source, const char *dataset, ScalarType type);
    double (*yielded_bytes)(const Source *source);
    /* Collective. Frees those bytes, or else gives them to `shape`, which has no memory, and returns true. */
    bool (*yield)(Context *cx, Source *source, Matrix *shape);
} SourceKind;

/* The first member of each kind's own struct. */
struct Source {
    const SourceKind *kind;
    SourceInfo info;
};

/* Collective. Fills the given rows of `into`, or columns if it is distributed by them. It has the source's
 * shape or its transpose's. Converts to into's type, and refuses what overflows it or loses an imaginary
 * part. NaN and infinity pass.
 */
static inline Status source_load_part(Context *cx, Source *source, bool transposed, Matrix into,
                                      Range indices)
{
    return source->kind->load(cx, source, transposed != into.is_distributed_by_columns, matrix_by_rows(into),
                              indices);
}

/* A matrix that is out of core only notes where its entries are to come from, so the source must outlive its
 * use. */
void slabs_follow(Slabs *slabs, Source *source, bool transposed);

static inline Status source_load(Context *cx, Source *source, bool transposed, Matrix into)
{
    if (into.slabs) {
        slabs_follow(into.slabs, source, transposed != into.is_distributed_by_columns);
        return agree(cx);
    }
    return source_load_part(cx, source, transposed, into, range(0, matrix_by_rows(into).rows));
}

/* Collective. Whether stored factors came with that dataset. */
static inline bool source_has_dataset(Context *cx, const Source *source, const char *dataset)
{
    return comm_any(cx->comm, source->kind->has_dataset(source, dataset));
}

/* Collective. Refuses stored factors that fail their checksum, which takes a pass over them. */
static inline Status source_require_intact(Context *cx, Source *source)
{
    return source->kind->require_intact ? source->kind->require_intact(cx, source) : STATUS_OK;
}

/* Collective. Opens one that is a matrix. On failure *opened is NULL. */
static inline Status source_open_dataset(Context *cx, Source *source, const char *dataset, Source **opened)
{
    return source->kind->open_dataset(cx, source, dataset, opened);
}

/* Collective. Reads a small dataset of stored factors ("/permutation", "/check/...") on every rank, as it was
 * delivered; one that is missing or has not `count` elements is STATUS_INPUT. */
static inline Status source_read_array(Context *cx, Source *source, const char *dataset, ScalarType type,
                                       Index count, void *values)
{
    return source->kind->read_array(cx, source, dataset, type, count, values);
}

/* Local, and the same on every rank. The source's own matrix, on the devices or out of core, to read and
 * never to change while the source is open; NULL if it has none. */
static inline const Matrix *source_borrow(const Source *source)
{
    return source->kind->borrow ? source->kind->borrow(source) : NULL;
}

/* The same for what source_read_array would copy; NULL unless the source holds it in that type. */
static inline const void *source_borrow_array(const Source *source, const char *dataset, ScalarType type)
{
    return source->kind->borrow_array ? source->kind->borrow_array(source, dataset, type) : NULL;
}

/* Local. The device memory that the next function would take over or free. */
static inline double source_yielded_bytes(const Source *source)
{
    return source->kind->yielded_bytes ? source->kind->yielded_bytes(source) : 0;
}

/* Collective; a failure is a recorded fault. As matrix_create or matrix_create_by_columns, for a matrix that
 * `source` is to be loaded into next. If the source yields memory that lies as asked, that is the result, and
 * the first load costs nothing. */
static inline Matrix matrix_create_for(Context *cx, Source *source, ScalarType type, Index rows,
                                       Index columns, Index block, bool is_distributed_by_columns)
{
    Matrix A = matrix_shape(cx, type, rows, columns, block, is_distributed_by_columns);
    if (source->kind->yield && source->kind->yield(cx, source, &A))
        return A;
    return (is_distributed_by_columns ? matrix_create_by_columns : matrix_create)(cx, type, rows, columns,
                                                                                  block);
}

/* Local; accepts NULL. */
static inline void source_close(Source *source)
{
    if (source)
        source->kind->close(source);
}
