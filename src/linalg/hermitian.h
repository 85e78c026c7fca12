/* Hermitian matrices, of which the upper triangle counts. All collective. */
#pragma once

#include "matrix/mirror.h"

/* Overwrites A with U, where A = U^H U, and zeros below it. *failed_minor is the order of the first
 * leading minor that is not positive, or 0. */
Status cholesky(Context *cx, Matrix A, Index *failed_minor);

/* Overwrites U with the inverse of U^H U. `work` has U's shape. */
Status cholesky_invert(Context *cx, Matrix U, Matrix work);
