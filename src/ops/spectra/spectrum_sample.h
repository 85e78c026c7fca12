/* What the report keeps of a spectrum, for its plot. */
#pragma once

#include "ops/task.h"

/* Local. `name` is a literal. The values are sorted either way, and so many others come before the first. */
void task_sample_spectrum(Task *task, const char *name, const double *values, Index count, Index skipped);
