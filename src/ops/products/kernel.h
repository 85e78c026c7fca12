/* The settings of `kernel`, and the matrix that they and the points define. */
#pragma once

#include "operand/covariance.h"
#include "ops/task.h"

typedef struct {
    Reals lengths;
} KernelSettings;

/* Local. Refuses an unknown kind. */
Status kernel_check_settings(Fault *fault, Settings *settings);

/* Collective. Reads the task's points. Close *defined even after a failure. */
Status kernel_define(Task *task, Covariance **defined);
