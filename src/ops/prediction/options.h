/* The settings and the further inputs of `predict`. */
#pragma once

#include "ops/settings.h"

/* In Task.sources. */
enum { INPUT_Y = 1, INPUT_AT = OWN_INPUTS, INPUT_TREND, INPUT_TREND_AT, INPUT_VARIANCE };

/* In the order of --main's choices. */
typedef enum {
    OUTPUT_MEAN,
    OUTPUT_VARIANCE,
    OUTPUT_EFFECTS,
    OUTPUT_WEIGHTS,
    OUTPUT_COEFFICIENTS,
    OUTPUT_STANDARD_ERRORS,
    OUTPUT_COUNT
} PredictOutput;

typedef struct {
    Scalar mean;
    double variance; /* unless it is INPUT_VARIANCE */
    PredictOutput main;
    bool has_mean, has_variance, has_main, has_targets, has_trend, has_trend_at;
} PredictSettings;
