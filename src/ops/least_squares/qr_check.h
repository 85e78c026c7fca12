/* The checks of A = Q R, for matrices that are row-major and distributed either way. All are collective.
 *
 * The probes z have each column's reciprocal norm for their size, so a small column counts as a large one
 * does. With Q the default check compares Q (R z) with A z, and Q^H (Q w) with w. Without it, it compares R^H
 * (R z) with A^H (A z). */
#pragma once

#include "ops/task.h"

typedef struct {
    Task *task;
    const double *squares;
    Scalar *z, *normal; /* A^H (A z), without Q */
    Matrix image;       /* A z, with Q */
} QrProbes;

/* Before A is overwritten. */
Status qr_take_probes(QrProbes *probes, Task *task, Matrix A, const double *squares, bool has_Q);
/* Q is zeroed if the probes are for none. */
Status qr_check(const QrProbes *probes, Matrix Q, Matrix R);

/* LAPACK's ratios, column by column. `residual` is A, distributed as Q is, and is overwritten. */
Status qr_check_fully(Task *task, Matrix residual, Matrix Q, Matrix R);
