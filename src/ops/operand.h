/* Loading the first operand with fewer passes over it than task.h's steps take one by one. All collective. */
#pragma once

#include "matrix/survey.h"
#include "ops/task.h"

/* As task_load, which looks at every entry anyway, and so answers a question too, unless that is NULL. */
Status task_load_asking(Task *task, Matrix A, const Question *question);
/* Loads the triangle that --triangle names, refuses NaN and infinity there, and mirrors it. */
Status task_load_triangle(Task *task, int operand, Matrix A);
/* Local. For a first operand that was taken as Hermitian by matrix_rounding_gap. */
void task_warn_of_rounding_gap(Task *task, double gap);
