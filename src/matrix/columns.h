/* The sizes and probes of a matrix's columns. Up to THIN_VECTORS columns are fetched once and measured on the
 * host, which takes less than sending the probes to the device. */
#pragma once

#include "matrix/vectors.h"

/* Collective. As matrix_norms and matrix_apply FOR_COLUMNS. `weights` may be NULL, and so may `probes`, which
 * leaves `probed` alone. The weights count for the norms only. */
void matrix_measure_columns(Context *cx, Matrix A, const double *weights, Norms norms, const Scalar *probes,
                            Scalar *probed);
