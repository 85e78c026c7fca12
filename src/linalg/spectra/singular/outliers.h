/* A few values that dwarf the rest, as a mean does, would be all that a round resolves. Subspace iteration
 * finds their vectors in a few thin products, and the Gram matrix is formed with moderate values in their
 * place. */
#pragma once

#include "linalg/spectra/singular/steps.h"

/* Collective. As gram_eigenpairs, but the outliers come first in any case. *scale is the largest value that
 * the eigensolver saw, by which it errs. */
Status turn_past_outliers(Context *cx, Meter *meter, Matrix A, Index count, double *squares, double *scale,
                          Matrix *Z);
double turn_past_outliers_bytes(Context *cx, Matrix A, Index count);
