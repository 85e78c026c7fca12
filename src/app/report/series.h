/* Reports read back, and the curves through several of them. */
#pragma once

#include "base/fault.h"

#include <jansson.h>

/* Appends the report at `path` to `runs`, or a job's steps, each with its file's name as "source". */
Status series_load(json_t *runs, const char *path, Fault *fault);

double run_compute_seconds(const json_t *run);
/* Rank 0's. */
const json_t *run_device(const json_t *run);

/* Series for chart_lines: one for each set of two or more runs that differ in x alone. Of runs at the same x,
 * the fastest counts. */
json_t *series_rates(const json_t *runs);
/* The run on the fewest ranks is taken to scale perfectly. */
json_t *series_speedups(const json_t *runs);
