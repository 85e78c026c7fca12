/* A matrix as the user names it: in a file, or gen:KIND:SIZE. */
#pragma once

#include "base/storage.h"
#include "matrix/source.h"

typedef struct {
    Order order;       /* of a file without a writer's mark */
    Triangle triangle; /* what stands in the file's other triangle is no fault, and may load as anything */
    uint64_t seed;
    TextOptions text;
} SourceOptions;

/* Collective. On failure *source is NULL. */
Status source_open(Context *cx, const char *name, SourceOptions options, Source **source);
