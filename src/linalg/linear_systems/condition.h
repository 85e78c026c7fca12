/* Estimating the norm of an inverse from its factors. */
#pragma once

#include "linalg/linear_systems/pluq.h"

typedef struct {
    const double *row_balance, *column_balance; /* B = diag(rows) A diag(columns) */
    /* If `product` is not NULL, the same passes over the factors put lower (upper z) there, for the
     * THIN_VECTORS probes z of probe_entry. */
    const Scalar *z;
    Scalar *product;
    void *spare; /* host memory for THIN_VECTORS vectors of the factors' type */
} Estimation;

/* Collective. A lower bound of the 1-norm of B's inverse, seldom a third short; not finite if that overflows.
 */
Status pluq_estimate_inverse_norm(Context *cx, PLUQ F, Estimation asked, double *norm);
