/* Loading an operand, and refusing what no operation could use. */
#include "ops/operand.h"

#include "matrix/mirror.h"
#include "matrix/symmetry.h"
#include "matrix/vectors.h"
#include "ops/offsets.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define POSITION "row %" PRId64 ", column %" PRId64

/* A matrix that is out of core is read by the first pass over it. */
static Status load(Task *task, int operand, bool transposed, Matrix A)
{
    TRY(context_enter(task->cx, STAGE_READ));
    TRY(source_load(task->cx, task->sources[operand], transposed, A));
    return A.slabs ? STATUS_OK : context_enter(task->cx, STAGE_VERIFY);
}

static Status refuse_nonfinite(Task *task, int operand, bool transposed, Matrix A, Index row, Index column)
{
    Context *cx = task->cx;
    Scalar value = 0;
    matrix_fetch(cx, A, range(row, row + 1), range(column, column + 1), &value);
    fault_set(
        cx->fault, STATUS_INPUT,
        "%s has %s at %s; no result exists with it, so find its true value, or leave it out",
        task_operand(task, operand)->name, isnan(creal(value)) || isnan(cimag(value)) ? "NaN" : "an infinity",
        source_position(task_operand(task, operand), transposed ? column : row, transposed ? row : column)
            .text);
    return agree(cx);
}

static Status load_finite(Task *task, int operand, bool transposed, int part, Matrix A)
{
    Context *cx = task->cx;
    TRY(load(task, operand, transposed, A));
    Index at[2] = {-1, 0};
    matrix_survey_arriving(cx, A, (Question[]){ask_nonfinite(matrix_mask(A, part, 0, 0), at)}, 1);
    TRY(agree(cx));
    return at[0] >= 0 ? refuse_nonfinite(task, operand, transposed, A, at[0], at[1]) : STATUS_OK;
}

Status task_load_plain(Task *task, int operand, bool transposed, Matrix A)
{
    return load_finite(task, operand, transposed, PART_ALL, A);
}

static Status refuse_asymmetry(Task *task, int operand, Index row, Index column, Scalar lower, Scalar upper,
                               double rounding)
{
    const Scalar values[] = {lower, upper};
    char texts[2][64];
    for (int i = 0; i < 2; i++)
        snprintf(texts[i], sizeof texts[i], cimag(values[i]) == 0 ? "%.10g" : "%.10g%+.10gi",
                 creal(values[i]), cimag(values[i]));
    const bool swapped = operand == 0 && task->settings->transpose;
    const Index i = (swapped ? column : row) + 1, j = (swapped ? row : column) + 1;
    const char *name = task_operand(task, operand)->name;
    if (row == column)
        fault_set(task->cx->fault, STATUS_INPUT,
                  "%s is not Hermitian: the diagonal entry at " POSITION
                  " (counting from 1) is %s, not real; "
                  "`lu`, and `solve` or `inverse` without --spd and --triangle, take any matrix",
                  name, i, j, texts[0]);
    else
        fault_set(
            task->cx->fault, STATUS_INPUT,
            "%s is not %s: " POSITION " is %s but " POSITION " is %s (counting from 1); if only one triangle "
            "is filled in or to be trusted, name it with --triangle upper or --triangle lower%s",
            name, type_is_complex(task->type) ? "Hermitian" : "symmetric", i, j, texts[0], j, i, texts[1],
            cabs(lower - conj(upper)) <= rounding ? MARKED("; if this is rounding, it swamps the diagonal "
                                                           "there, and only a --shift, which changes "
                                                           "the problem, gives a factor")
                                                  : "");
    return agree(task->cx);
}

static Status require_real_diagonal(Task *task, int operand, Matrix A, const Scalar *diagonal)
{
    TRY(agree(task->cx));
    const double allowed = sqrt(type_epsilon(matrix_type(A)));
    for (Index i = 0; i < A.rows; i++)
        if (2 * fabs(cimag(diagonal[i])) > allowed * scalar_modulus(diagonal[i]))
            return refuse_asymmetry(task, operand, i, i, diagonal[i], diagonal[i], 0);
    return STATUS_OK;
}

Status task_load_triangle(Task *task, int operand, Matrix A)
{
    /* The lower triangle is read as the upper one of the transpose, which is the conjugate. */
    const bool is_lower = task->settings->triangle == TRIANGLE_LOWER;
    TRY(load_finite(task, operand, is_lower, PART_UPPER, A));
    if (type_is_complex(matrix_type(A))) {
        Scalar *diagonal = allocate(task->cx->fault, A.rows, sizeof *diagonal);
        if (agree(task->cx) == STATUS_OK && diagonal) {
            matrix_diagonal(task->cx, A, diagonal);
            require_real_diagonal(task, operand, A, diagonal);
        }
        free(diagonal);
        TRY(agree(task->cx));
        if (is_lower != (operand == 0 && task->settings->transpose))
            matrix_conjugate(task->cx, A);
    }
    matrix_mirror(task->cx, A, NULL);
    return agree(task->cx);
}

/* A census finds that all entries are finite; only if it does not are they searched. */
static Status scan_loaded(Context *cx, Matrix A, const Question *question, bool seeks_nonfinite, Index at[2])
{
    const Census *census = question ? question->census : NULL;
    const Question nonfinite = ask_nonfinite(matrix_mask(A, PART_ALL, 0, 0), at);
    Question all[2];
    int count = 0;
    if (question)
        all[count++] = *question;
    if (seeks_nonfinite && !census)
        all[count++] = nonfinite;
    if (count == 0)
        return context_enter(cx, STAGE_VERIFY);
    matrix_survey_arriving(cx, A, all, count);
    TRY(agree(cx));
    if (!seeks_nonfinite || !census || census->is_finite)
        return STATUS_OK;
    matrix_survey(cx, A, &nonfinite, 1);
    return agree(cx);
}

Status task_load_asking(Task *task, Matrix A, const Question *question)
{
    Context *cx = task->cx;
    const Settings *settings = task->settings;
    const bool is_whole = settings->triangle == TRIANGLE_BOTH,
               is_changed = settings->has_scale || settings->shift != 0 || task->added_diagonal;
    TRY(sink_require_space(cx, task->sink, task->result_type, task->result_entries));
    TRY(task_prepare_intake(task));
    TRY(is_whole ? load(task, 0, settings->transpose, A) : task_load_triangle(task, 0, A));
    TRY(task_change_loaded(task, A));

    Index at[2] = {-1, 0};
    TRY(scan_loaded(cx, A, question, is_whole || is_changed, at));
    if (at[0] < 0)
        return task_offsets_diagonal_late(task) ? task_load_asking(task, A, question) : cx->fault->status;
    if (!is_changed)
        return refuse_nonfinite(task, 0, settings->transpose, A, at[0], at[1]);
    if (task_operand(task, 0)->intake)
        intake_clear(task_operand(task, 0)->intake);
    if (is_whole) /* it may have been there before */
        TRY(task_load_plain(task, 0, settings->transpose, A));
    return fault_set(cx->fault, STATUS_INPUT,
                     "with %s, " POSITION " (counting from 1) overflows %s; use smaller values",
                     task->added_diagonal ? MARKED("--add-diagonal") : MARKED("--scale and --shift"),
                     at[0] + 1, at[1] + 1, type_name(matrix_type(A)));
}

Status task_load(Task *task, Matrix A)
{
    TRY(task_load_asking(task, A, NULL));
    return task->settings->center ? task_center(task, A) : STATUS_OK;
}

/* The mirror left the offending entries of this row as they were, and so different from the upper ones. */
static Status locate_asymmetry(Task *task, Matrix A, Index row, double rounding, Scalar *lower, Scalar *upper)
{
    matrix_fetch(task->cx, A, range(row, row + 1), range(0, row + 1), lower);
    matrix_fetch(task->cx, A, range(0, row + 1), range(row, row + 1), upper);
    Index column = 0;
    while (column < row && lower[column] == conj(upper[column]))
        column++;
    return refuse_asymmetry(task, 0, row, column, lower[column], upper[column], rounding);
}

/* A row in small units looks like one that a cancellation has left, so a gap must also be slight beside its
 * own diagonal, or be under the shift. A matrix that gets a jitter, or has no factor, is spared that. */
static void allow_for_cancellation(const Task *task, const Scalar *diagonal, Index n, double gap,
                                   double *allowance)
{
    const double slight = 0x1p-6;
    bool is_spared = task->settings->jitter;
    for (Index i = 0; i < n; i++)
        is_spared |= creal(diagonal[i]) <= 0;
    for (Index i = 0; i < n; i++) {
        const double own = fmax(slight * creal(diagonal[i]), creal(task->settings->shift));
        allowance[i] = fmax(allowance[i], sqrt(is_spared ? gap : fmin(gap, own)));
    }
}

/* The first mirror has evened out the small gaps, which are the evidence, so A is loaded again. */
static Status test_for_cancellation(Task *task, Matrix A, const Scalar *diagonal, double *allowance,
                                    Scalar *band)
{
    Context *cx = task->cx;
    TRY(agree(cx));
    TRY(task_load(task, A));
    const double gap = matrix_rounding_gap(cx, A);
    TRY(agree(cx));
    allow_for_cancellation(task, diagonal, A.rows, gap, allowance);
    const Index row = matrix_mirror(cx, A, allowance);
    if (row >= 0)
        return locate_asymmetry(task, A, row, gap, band, band + A.rows);
    task_warn_of_rounding_gap(task, gap);
    return STATUS_OK;
}

void task_warn_of_rounding_gap(Task *task, double gap)
{
    notes_add(
        task->cx->warnings,
        "%s is %s only to within %.0e, which was taken for the rounding of a cancellation; the result is "
        "that of a matrix so near to it",
        task_operand(task, 0)->name, type_is_complex(task->type) ? "Hermitian" : "symmetric", gap);
}

Status task_require_hermitian(Task *task, Matrix A, const Scalar *diagonal)
{
    Context *cx = task->cx;
    if (cimag(task->settings->scale) != 0)
        return fault_set(
            cx->fault, STATUS_INPUT,
            "a complex --scale leaves no Hermitian matrix; use a real one, or `solve` without --spd");
    double *allowance = allocate(cx->fault, A.rows, sizeof *allowance);
    Scalar *band = allocate(cx->fault, 2 * A.rows, sizeof *band);
    if (agree(cx) == STATUS_OK && allowance && band) {
        const double root = sqrt(hermitian_tolerance(matrix_type(A)));
        for (Index i = 0; i < A.rows; i++)
            allowance[i] = root * sqrt(scalar_modulus(diagonal[i]));
        if (!matrix_seems_hermitian(cx, A, diagonal, allowance) && matrix_mirror(cx, A, allowance) >= 0)
            test_for_cancellation(task, A, diagonal, allowance, band);
    }
    free(band);
    free(allowance);
    return agree(cx);
}

Status task_require_finite_result(Task *task, Matrix result)
{
    Index row = 0, column = 0;
    if (matrix_find_nonfinite(task->cx, result, PART_ALL, &row, &column))
        fault_set(task->cx->fault, STATUS_NO_RESULT,
                  "the result overflows %s at " POSITION " (counting from 1); rescale the input%s",
                  type_name(matrix_type(result)), row + 1, column + 1,
                  type_is_double(matrix_type(result)) ? "" : MARKED(", or use double precision with --type"));
    return agree(task->cx);
}
