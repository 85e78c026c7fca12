/* Loading an operand of an eigenproblem, which may be indefinite and have any diagonal. */
#pragma once

#include "matrix/vectors.h"
#include "ops/task.h"

/* Collective. As task_load, or task_load_plain for the second operand, with --triangle for both. Refuses a
 * matrix that is not Hermitian to rounding, and makes it exactly so from its upper triangle. `rows` gets the
 * norms of its rows. */
Status task_load_hermitian(Task *task, int operand, Matrix A, Norms rows);

/* On every rank. Refuses an operand whose loaded entry in that row and column is not the conjugate of its
 * mirror image. */
Status task_refuse_asymmetry(Task *task, int operand, Index row, Index column, Scalar entry, Scalar mirrored);
