#include "ops/spectra/hermitian_operand.h"

#include "matrix/mirror.h"
#include "matrix/symmetry.h"
#include "ops/operand.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

Status task_refuse_asymmetry(Task *task, int operand, Index row, Index column, Scalar entry, Scalar mirrored)
{
    const Scalar values[] = {entry, mirrored};
    char texts[2][64], mirror[160] = ", not real";
    for (int at = 0; at < 2; at++)
        snprintf(texts[at], sizeof texts[at], cimag(values[at]) == 0 ? "%.10g" : "%.10g%+.10gi",
                 creal(values[at]), cimag(values[at]));
    const bool is_swapped = operand == 0 && task->settings->transpose;
    const Index i = (is_swapped ? column : row) + 1, j = (is_swapped ? row : column) + 1;
    if (i != j)
        snprintf(mirror, sizeof mirror, " but row %" PRId64 ", column %" PRId64 " is %s", j, i, texts[1]);
    return fault_set(task->cx->fault, STATUS_INPUT,
                     "%s is not %s: row %" PRId64 ", column %" PRId64 " is %s%s (counting from 1)%s%s",
                     task_operand(task, operand)->name,
                     type_is_complex(task->type) ? "Hermitian" : "symmetric", i, j, texts[0], mirror,
                     i == j ? "" : MARKED("; if only one triangle is filled in, name it with --triangle"),
                     task->sources[1] ? "" : MARKED(". `eigen` without --count takes any square matrix"));
}

static Status load(Task *task, int operand, Matrix A, Norms rows)
{
    const Question question = ask_norms(MASK_ALL, FOR_ROWS, NULL, rows);
    if (operand == 0)
        return task_load_asking(task, A, &question);
    TRY(task->settings->triangle == TRIANGLE_BOTH ? task_load_plain(task, operand, false, A)
                                                  : task_load_triangle(task, operand, A));
    matrix_survey(task->cx, A, &question, 1);
    return agree(task->cx);
}

/* A mirror has left the offending entries of this row as they were. */
static Status locate_asymmetry(Task *task, int operand, Matrix A, Index row)
{
    Scalar *lower = task_array(task, 2 * (row + 1), sizeof *lower);
    TRY(agree(task->cx));
    Scalar *upper = lower + row + 1;
    matrix_fetch(task->cx, A, range(row, row + 1), range(0, row + 1), lower);
    matrix_fetch(task->cx, A, range(0, row + 1), range(row, row + 1), upper);
    TRY(agree(task->cx));
    Index column = 0;
    while (column < row && lower[column] == conj(upper[column]))
        column++;
    return task_refuse_asymmetry(task, operand, column, row, upper[column], lower[column]);
}

/* Two entries may differ by the root of epsilon, beside the lengths of their rows. Failing that, they may
 * differ by what a cancellation has left throughout, of which the first mirror has removed the evidence. */
static Status mirror(Task *task, int operand, Matrix A, Norms rows, double *allowance)
{
    Context *cx = task->cx;
    const double most = type_is_double(task->type) ? DBL_MAX : FLT_MAX,
                 root = pow(type_epsilon(task->type), 0.25);
    for (Index i = 0; i < A.rows; i++)
        allowance[i] = root * sqrt(sqrt(fmin(rows.largest[i], most)) * sqrt(fmin(rows.sums[i], most)));
    if (matrix_mirror(cx, A, allowance) < 0)
        return STATUS_OK;
    TRY(load(task, operand, A, rows));
    const double gap = fmin(matrix_rounding_gap(cx, A), root * most);
    for (Index i = 0; i < A.rows; i++)
        allowance[i] = fmax(allowance[i], sqrt(gap));
    const Index row = matrix_mirror(cx, A, allowance);
    if (row >= 0)
        return locate_asymmetry(task, operand, A, row);
    if (operand == 0)
        task_warn_of_rounding_gap(task, gap);
    else
        notes_add(cx->warnings,
                  "%s differs from its mirror image by up to %.0e; its upper triangle was taken",
                  task_operand(task, operand)->name, gap);
    return STATUS_OK;
}

Status task_load_hermitian(Task *task, int operand, Matrix A, Norms rows)
{
    TRY(load(task, operand, A, rows));
    double *allowance = allocate(task->cx->fault, A.rows, sizeof *allowance);
    if (agree(task->cx) == STATUS_OK && allowance)
        mirror(task, operand, A, rows, allowance);
    free(allowance);
    return agree(task->cx);
}
