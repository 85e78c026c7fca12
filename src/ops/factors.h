/* Factoring a system, and the factors' way to a sink and back. All collective. */
#pragma once

#include "ops/verdict.h"

/* --jitter starts with this power of ten times the mean diagonal. */
static inline int least_jitter_exponent(ScalarType type)
{
    return type_is_double(type) ? -12 : -6;
}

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
/* Local. Refuses the settings that would change the matrix behind stored factors. */
Status factors_refuse_changes(Task *task);
/* Reads what factors_deliver wrote beside the factors. With those, the system is as if the matrix behind them
 * had been prepared and factored. */
Status factors_read(System *system, Verdict *verdict);
/* Local. Makes factors at hand the system's, unscaled and only to be read, unless their scales are extreme.
 */
bool factors_borrow(System *system);
/* Loads and scales them. With `as_upper`, a Cholesky factor L becomes L^H. */
Status factors_load(System *system, bool as_upper);
/* Local. After the check of a result from stored factors. */
void factors_excuse_full_check(Task *task);
