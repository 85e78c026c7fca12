/* Factoring a system, and the factors' way to a sink and back. All collective. */
#pragma once

#include "ops/verdict.h"

/* Cholesky or LU of A or a twin in place, as the system's form says. A matrix that is not positive definite
 * is STATUS_NO_RESULT. */
Status factor_in_place(System *system, Matrix A);

/* Between the factors of the scaled matrix and those of the user's. */
typedef enum { TO_SCALED, TO_UNSCALED } Rescaling;
void factors_rescale(System *system, Rescaling rescaling);

/* Delivers unscaled factors, with what a later solve needs. */
Status factors_deliver(System *system, Verdict verdict);

/* Local. The first operand's factors, if they lie on the devices in the working type; else NULL. */
const Matrix *factors_at_hand(const Task *task);
/* Reads what factors_deliver wrote, and leaves the system as if the matrix behind it had been prepared and
 * factored. Factors at hand are borrowed, and then stay unscaled, unless their scales are extreme. */
Status factors_read(System *system, Verdict *verdict, bool *is_borrowed);
