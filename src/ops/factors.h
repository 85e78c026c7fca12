/* Factoring a system, and the factors' way to a file and back. All collective. */
#pragma once

#include "ops/verdict.h"

/* Cholesky or LU in place, as the system's form says. A matrix that is not positive definite is
 * STATUS_NO_RESULT. */
Status factor_in_place(System *system, Matrix A);

/* Prepares the system and times compute(state); under --jitter, again with a growing shift until it works. */
Status compute_with_jitter(System *system, Status (*compute)(void *state), Status (*restore)(void *state),
                           void *state);

/* Between the factors of the scaled matrix and those of the user's; `transposed` if A holds LU's transpose.
 */
typedef enum { TO_SCALED, TO_UNSCALED } Rescaling;
void factors_rescale(System *system, Rescaling rescaling, bool transposed);

/* Delivers unscaled factors under `name`, with what a later solve needs. */
Status factors_deliver(System *system, Verdict verdict, const char *name);
/* Reads what that wrote, and leaves the system as if A, or with --transpose its transpose, had been prepared.
 * A then holds a lower triangle and an upper one, scaled. */
Status factors_read(System *system, Verdict *verdict);
/* Those triangles alone, again. */
Status factors_load(System *system);
