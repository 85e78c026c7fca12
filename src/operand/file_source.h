/* A matrix as the user names it: in a file, or gen:KIND:SIZE. */
#pragma once

#include "base/storage.h"
#include "matrix/source.h"

typedef struct {
    Order order;       /* of a file without a writer's mark */
    Triangle triangle; /* what stands in the file's other triangle is no fault, and may load as anything */
    uint64_t seed;
    TextOptions text;
    bool needs_every_row_and_column; /* if it is square: one that underflows as a whole is an error, not a
                                        warning */
} SourceOptions;

/* Collective. On failure *source is NULL. */
Status source_open(Context *cx, const char *name, SourceOptions options, Source **source);
