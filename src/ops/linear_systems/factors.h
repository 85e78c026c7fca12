/* Factoring a system, and the factors' way to a sink and back. All collective. */
#pragma once

#include "ops/linear_systems/diagnostics.h"

/* --jitter starts with this power of ten times the mean diagonal. */
static inline int least_jitter_exponent(ScalarType type)
{
    return type_is_double(type) ? -12 : -6;
}

/* Cholesky or LU of A or a twin in place, as the system's form says. A matrix that is not positive definite
 * is STATUS_NO_RESULT. */
Status factor_in_place(System *system, Matrix A);

/* Whether the factors alone may leave a small unknown to the rounding of large ones. Where all entries are
 * of like size, so are all equations' terms. Native pivots on a leading diagonal, such as Cholesky's, join
 * only the unknowns that A itself joins, and no more strongly. */
bool factors_need_refinement(const System *system);

/* Between the factors of the scaled matrix and those of the user's. */
typedef enum { TO_SCALED, TO_UNSCALED } Rescaling;
void factors_rescale(System *system, Rescaling rescaling);

/* Delivers unscaled factors, with what a later solve needs. */
Status factors_deliver(System *system, Diagnostics diagnostics);

/* Local. The first operand's factors, if they lie on the devices in the working type; else NULL. */
const Matrix *factors_at_hand(const Task *task);
/* Local. Refuses the settings that would change the matrix behind stored factors. */
Status factors_refuse_changes(Task *task);
/* Reads what factors_deliver wrote beside the factors. With those, the system is as if the matrix behind them
 * had been prepared and factored. */
Status factors_read(System *system, Diagnostics *diagnostics);
/* The scaled matrix that came with the factors, as they need refinement; else NULL. Close it. */
Status factors_open_matrix(Task *task, Source **matrix);
/* Whether they are an LU from version 0.1.0, which never asked whether they need it. */
bool factors_are_unjudged(Task *task);
/* Local. Makes factors at hand the system's, unscaled and only to be read, unless their scales are extreme.
 */
bool factors_borrow(System *system);
/* Loads and scales them. With `as_upper`, a Cholesky factor L becomes L^H. */
Status factors_load(System *system, bool as_upper);
/* Local. After the check of a result from stored factors. */
void factors_excuse_full_check(Task *task);
