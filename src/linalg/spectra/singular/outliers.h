/* A few values that dwarf the rest, as a mean does, would be all that a round resolves. Subspace iteration
 * finds their vectors in a few thin products, and the Gram matrix is formed with moderate values in their
 * place. */
#pragma once

#include "linalg/spectra/singular/steps.h"

/* Collective. As gram_eigenpairs for all vectors, but `squares` is only workspace. */
Status turn_past_outliers(Context *cx, Meter *meter, Matrix A, double *squares, Matrix *Z);
double turn_past_outliers_bytes(Context *cx, Matrix A);
