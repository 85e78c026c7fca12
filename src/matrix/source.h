/* A matrix as the user names it: in a file, or generated. */
#pragma once

#include "base/storage.h"
#include "matrix/matrix.h"

typedef struct Source Source;
/* Set only where the name is a bare file that `cholesky` or `lu` wrote. */
typedef enum { FACTOR_NONE, FACTOR_CHOLESKY_UPPER, FACTOR_CHOLESKY_LOWER, FACTOR_LU } FactorKind;

static inline const char *factor_dataset(FactorKind kind)
{
    return kind == FACTOR_LU ? "/LU" : kind == FACTOR_CHOLESKY_LOWER ? "/L" : "/U";
}

typedef struct {
    Order order;       /* of a file without a writer's mark */
    Triangle triangle; /* what stands in the file's other triangle is no fault, and may load as anything */
    uint64_t seed;
} SourceOptions;

typedef struct {
    Index rows, columns; /* a 1-D vector is a column */
    bool is_one_dimensional;
    ScalarType type; /* the default working type */
    FactorKind factor;
    char
        description[NOTE_SIZE]; /* for the summary: what was read, in which order and why, what was skipped */
} SourceInfo;

/* Local. Refuses a malformed KIND:SIZE, as source_open would after "gen:". */
Status source_check_generator(Fault *fault, const char *kind_and_size);

/* All collective, with the same info on every rank. On failure *source is NULL. */
Status source_open(Context *cx, const char *name, SourceOptions options, Source **source);
const SourceInfo *source_info(const Source *source);
/* Fills `into`, which has the source's shape, or its transpose's. Converts to into's type, and refuses
 * what overflows it or loses an imaginary part. NaN and infinity pass: see require_finite. May be repeated.
 */
Status source_load(Context *cx, Source *source, bool transposed, Matrix into);
/* Reads another small dataset of a factor file ("/permutation", "/check/...") on every rank, as it was
 * given to sink_write; one that is missing or has not `count` elements is STATUS_INPUT. */
Status source_read_array(Context *cx, Source *source, const char *dataset, ScalarType type, Index count,
                         void *values);
/* Local; accepts NULL. */
void source_close(Source *source);
