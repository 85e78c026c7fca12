/* Estimating the norm of an inverse from its factors. */
#pragma once

#include "linalg/linear_systems/pluq.h"

/* THIN_VECTORS probes z of probe_entry, and A z, to compare lower (upper z) with. */
typedef struct {
    const Scalar *z, *wanted;
    View held; /* if not empty, A z is there in place of `wanted`, and the factors are on that one device */
    Scalar *work; /* as long as they are */
    double error; /* the largest difference, which may differ between ranks */
} ProbeTest;

typedef struct {
    const double *row_balance, *column_balance; /* B = diag(rows) A diag(columns) */
    ProbeTest *test;                            /* made in the same passes over the factors; may be NULL */
    void *spare;      /* host memory for THIN_VECTORS vectors of the factors' type */
    Scalar *diagonal; /* may be NULL; else it gets that of `upper`, before `meanwhile` is called */
    /* Collective, and may be NULL: work for the host while the devices solve. */
    void (*meanwhile)(void *state);
    void *state;
} Estimation;

/* Collective. A lower bound of the 1-norm of B's inverse, seldom a third short; not finite if that overflows,
 * or a pivot is zero. */
Status pluq_estimate_inverse_norm(Context *cx, PLUQ F, Estimation asked, double *norm);

/* What that takes of a device at most, for factors of this shape, beside their slab_vector_bytes. */
double pluq_estimate_bytes(Matrix factors);

/* Collective. The test alone, with probes on the host, for factors of any shape. `half` is like its work. */
void pluq_test_probes(Context *cx, PLUQ F, ProbeTest *test, Scalar *half);
