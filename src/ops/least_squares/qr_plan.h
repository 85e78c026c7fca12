/* Whether a QR factorization goes by the sweep on columns or by the tree on rows, and the memory that it
 * takes. */
#pragma once

#include "ops/task.h"

typedef enum { MODE_REDUCED, MODE_COMPLETE, MODE_R, MODE_RAW } QrMode;

typedef struct {
    QrMode mode;
    bool as_lapack, pivot;
} QrSettings;

typedef struct {
    const Task *task;
    QrSettings settings;
    Index R_rows, Q_columns; /* no columns if Q is not formed */
    bool is_by_rows;
} QrRoute;

/* Collective. Also makes the task's plan, or refuses a job that does not fit. */
Status qr_plan(Task *task, QrSettings settings, QrRoute *route);
