/* The checks of a singular value decomposition, with s the largest value and N the longer side. Each gives a
 * ratio for task_judge, and is collective.
 *
 * The probes measure 2-norms in units of sqrt(N) eps, times s or its square:
 *   all triples    U S V^H z against A z, which shows a missing one; U^H U w and V^H V w against w, which
 * show a doubled one; values alone   the same for probes that the rounds carried, and A^H A z against S^2 z;
 *   the leading    A V w against U S w, and A^H U w against V S w; the orthogonality; and that the rest of A
 *                  is as large as the other values say, and no larger than the last one kept.
 * The full check forms the whole residuals too. */
#pragma once

#include "ops/spectra/singular/decomposition.h"

/* By --verify, which is not off. The full one overwrites A, and neither can be repeated. */
Status decomposition_check(const Decomposition *d, double *ratio);

/* task_judge, or after a near miss task_retry with VARIANT_STIRRED. */
Status decomposition_judge(const Decomposition *d, double ratio);

/* That Y = U diag(weights) V^H, for the first `count` columns and weights that ascend. */
Status decomposition_check_product(const Decomposition *d, const double *weights, Index count, Matrix Y,
                                   double *ratio);
