/* The factors' way to a sink and back. All is collective, unless it says otherwise. */
#pragma once

#include "ops/linear_systems/system.h"

/* Delivers unscaled factors, with what a later solve needs. */
Status factors_deliver(System *system);

/* Local. That of the first operand; NULL if it is a plain matrix. */
const Factorization *stored_method(const Task *task);
/* Local. The first operand's factors, if a kept result holds them in the working type; else NULL. */
const Matrix *factors_at_hand(const Task *task);
/* Local. Sets the method of stored factors, and refuses settings that would change the matrix behind them. */
Status factors_identify(System *system);
/* Reads what factors_deliver wrote beside the factors. With those, the system is as if the matrix behind them
 * had been equilibrated and factored. */
Status factors_read(System *system);
/* Loads them into the allocated A, and scales them. With `as_upper`, a Cholesky factor L becomes L^H. */
Status factors_load(System *system, bool as_upper);
/* For factors that are only read: reads and loads them, but those at hand serve where they are, unscaled. */
Status factors_open(System *system);

/* The scaled matrix that came with the factors, as they need refinement; else NULL. The task closes it. */
Status factors_open_matrix(Task *task, Source **matrix);
/* Whether they are an LU from version 0.1.0, which never asked whether they need it. */
bool factors_are_unjudged(const System *system);
/* Local. After the check of a result from stored factors. */
void factors_excuse_full_check(Task *task);
