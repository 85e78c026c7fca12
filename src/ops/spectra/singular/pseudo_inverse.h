/* `inverse --pseudo`. */
#pragma once

#include "ops/task.h"

/* Collective. Checks it, and reports the rank. *X is the task's. */
Status pseudo_invert(Task *task, Matrix *X);
