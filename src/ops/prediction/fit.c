/* Generalised least squares: the coefficients and the weights. */
#include "linalg/least_squares/qr.h"
#include "matrix/host/host_matrix.h"
#include "matrix/transpose.h"
#include "ops/prediction/prediction.h"

#include <stdlib.h>

enum { QR_BLOCK = 32, SAMPLE_SIZE = 63 };

static Matrix shape_of(const Context *cx, const Prediction *prediction, Index block, bool is_by_columns)
{
    const Task *task = prediction->task;
    return matrix_shape(cx, task->type, task->rows, prediction->terms + 1, block, is_by_columns);
}

double fit_lasting_bytes(Context *cx, const Prediction *prediction, Plan plan)
{
    const Matrix Z = shape_of(cx, prediction, plan.block, false);
    return (double)Z.local.rows * (double)Z.local.row_stride * (double)type_size(matrix_type(Z));
}

double fit_bytes(Context *cx, const Prediction *prediction, Plan plan)
{
    const Matrix W = shape_of(cx, prediction, plan.block, false),
                 A = shape_of(cx, prediction, QR_BLOCK, true);
    const double of_W = fit_lasting_bytes(cx, prediction, plan),
                 of_A = (double)A.rows * (double)A.local.row_stride * (double)type_size(matrix_type(A));
    return of_W + 2 * of_A + fmax(fmax(qr_by_columns_bytes(cx, A, A), pblas_trsm_bytes(cx, W)), of_W + of_A);
}

static int compare_origins(const void *a, const void *b)
{
    const Origin *first = a, *second = b;
    const double gap = creal(first->value - second->value) + creal(first->remainder - second->remainder);
    return (gap > 0) - (gap < 0);
}

/* Rows that share out the observations' weight evenly, which is about 1 over their variances. */
static void sample_rows(const System *system, Index rows[SAMPLE_SIZE])
{
    const double *scales = system->scaling.rows.by;
    WideReal total = 0, passed = 0;
    for (Index i = 0; i < system->A.rows; i++)
        total += wide_square(scales[i]);
    for (Index k = 0, i = 0; k < SAMPLE_SIZE; k++) {
        while (i + 1 < system->A.rows &&
               passed + wide_square(scales[i]) < total * ((WideReal)k + 0.5L) / SAMPLE_SIZE)
            passed += wide_square(scales[i++]);
        rows[k] = i;
    }
}

static Origin median_of(Table table, const Index rows[SAMPLE_SIZE], Index column)
{
    Origin sample[SAMPLE_SIZE];
    for (int k = 0; k < SAMPLE_SIZE; k++) {
        const Index at = rows[k] * table.columns + column;
        sample[k] = (Origin){table.values[at], table.remainders ? table.remainders[at] : 0};
    }
    qsort(sample, SAMPLE_SIZE, sizeof *sample, compare_origins);
    return sample[SAMPLE_SIZE / 2];
}

/* Weighted medians. An origin far from the precise observations would cost them their digits. */
static void choose_origins(Prediction *prediction)
{
    const Index p = prediction->terms;
    Index rows[SAMPLE_SIZE];
    sample_rows(&prediction->system, rows);
    for (Index j = 1; j < p; j++)
        prediction->fit.origins[j] = median_of(prediction->trend, rows, j - 1);
    prediction->fit.origins[p] =
        p > 0 ? median_of(prediction->y, rows, 0) : (Origin){prediction->own->mean, 0};
}

Status fit_create(Prediction *prediction)
{
    Task *task = prediction->task;
    const Index n = task->rows, p = prediction->terms, columns = p + 1, depth = index_min(n, columns);
    Fit *fit = &prediction->fit;
    *fit = (Fit){columns,
                 depth,
                 .origins = task_array(task, columns, sizeof(Origin)),
                 .scales = task_array(task, columns, sizeof(WideReal)),
                 .B = task_array(task, n * columns, sizeof(Scalar)),
                 .Z = task_array(task, n * depth, sizeof(Scalar)),
                 .R = task_array(task, depth * columns, sizeof(Scalar)),
                 .R_inverse = task_array(task, p * p, sizeof(Scalar)),
                 .beta = task_array(task, p, sizeof(Scalar)),
                 .Z_lengths = task_array(task, depth, sizeof(double)),
                 .R_lengths = task_array(task, columns, sizeof(double))};
    return agree(task->cx);
}

/* Of [F y], less its origin, with its row scaled as K's is. */
static Wide design_entry(const Prediction *prediction, Index i, Index j)
{
    const Origin origin = prediction->fit.origins[j];
    const Wide entry = j == prediction->terms ? table_offset(prediction->y, i, 0, origin)
                       : j == 0               ? 1
                                              : table_offset(prediction->trend, i, j - 1, origin);
    return entry * prediction->system.scaling.rows.by[i];
}

static void form_design(Prediction *prediction)
{
    const Fit *fit = &prediction->fit;
    const Index n = prediction->task->rows;
    for (Index j = 0; j < fit->columns; j++) {
        WideReal largest = 0;
        for (Index i = 0; i < n; i++)
            largest = fmaxl(largest, wide_square(design_entry(prediction, i, j)));
        fit->scales[j] = largest > 0 ? ldexpl(1, -ilogbl(largest) / 2) : 1;
        for (Index i = 0; i < n; i++)
            fit->B[i * fit->columns + j] = (Scalar)(design_entry(prediction, i, j) * fit->scales[j]);
    }
}

/* A factor that is borrowed lacks the scales. */
static void lend_scales(const System *system, Matrix B)
{
    if (system->factors.is_unscaled && system->scaling.is_applied)
        matrix_scale(system->task->cx, B, PART_ALL, system->scaling.rows.back, NULL);
}

Status whiten(const Prediction *prediction, Matrix B, Index all_columns)
{
    Triangular L = factors_triangles(&prediction->system.factors).lower;
    L.rhs = all_columns;
    lend_scales(&prediction->system, B);
    return pblas_trsm(prediction->task->cx, L, B, PART_ALL);
}

/* Householder's reflectors take columns of about unit size. */
static Status bring_into_range(Prediction *prediction, Matrix W)
{
    const Fit *fit = &prediction->fit;
    Norms norms = {fit->R_lengths, allocate(prediction->task->cx->fault, W.columns, sizeof(double))};
    if (agree(prediction->task->cx) == STATUS_OK && norms.sums) {
        matrix_norms(prediction->task->cx, W, MASK_ALL, FOR_COLUMNS, NULL, norms);
        for (Index j = 0; j < W.columns; j++) {
            norms.sums[j] = scale_to_one(norms.largest[j], matrix_type(W));
            fit->scales[j] *= norms.sums[j];
        }
        for (Index at = 0; at < W.rows * W.columns; at++)
            fit->B[at] *= norms.sums[at % W.columns];
        matrix_scale(prediction->task->cx, W, PART_ALL, NULL, norms.sums);
    }
    free(norms.sums);
    return agree(prediction->task->cx);
}

/* W ends as Z, in its first columns. */
static Status factor_design(Prediction *prediction, Matrix W, Matrix A, Matrix Q)
{
    Task *task = prediction->task;
    Context *cx = task->cx;
    Fit *fit = &prediction->fit;
    const Matrix Z = matrix_leading(W, W.rows, fit->depth);
    TRY(agree(cx));
    TRY(host_matrix_load(cx, host_matrix_whole(fit->B, TYPE_COMPLEX128, W.rows, W.columns), W,
                         range(0, W.rows)));
    TRY(whiten(prediction, W, W.columns));
    TRY(bring_into_range(prediction, W));
    TRY(matrix_copy(cx, W, A));
    TRY(qr_by_columns(cx, A, Q));
    TRY(matrix_copy(cx, Q, Z));
    TRY(pblas_trsm(cx, factors_triangles(&prediction->system.factors).upper, Z, PART_ALL));
    lend_scales(&prediction->system, Z);
    task_expose_to_damage(task, Z);
    matrix_fetch(cx, A, range(0, fit->depth), range(0, A.columns), fit->R);
    matrix_fetch(cx, Z, range(0, Z.rows), range(0, Z.columns), fit->Z);
    return agree(cx);
}

static void measure_lengths(const Scalar *A, Index rows, Index columns, double *lengths)
{
    for (Index j = 0; j < columns; j++) {
        WideReal square = 0;
        for (Index i = 0; i < rows; i++)
            square += wide_square(A[i * columns + j]);
        lengths[j] = (double)sqrtl(square);
    }
}

/* x = R11^-1 x, where x is 0 from entry `count` on. */
static void back_substitute(const Fit *fit, Scalar *x, Index count)
{
    for (Index i = count - 1; i >= 0; i--) {
        const Scalar *row = fit->R + i * fit->columns;
        for (Index j = i + 1; j < count; j++)
            x[i] -= row[j] * x[j];
        x[i] /= creal(row[i]);
    }
}

/* `magnified` is how much smaller column j is than the combination of columns that cancels down to it.
 * Rounding in the QR factorization can be magnified so much, and that of the substitution as much again as Z
 * shows. */
static Status heed_dependence(const Prediction *prediction, Index j, double magnified)
{
    const Task *task = prediction->task;
    const SourceInfo *F = task_operand(task, INPUT_TREND);
    const double epsilon = type_epsilon(task->type);
    const double noise =
        8 * epsilon *
        (sqrt((double)task->rows) + sqrt(prediction->system.sizes.norm) * prediction->fit.Z_lengths[j]);
    const Position name = name_or_number(F->labels.columns, j - 1);
    if (prediction->fit.R_lengths[j] == 0)
        return fault_set(
            task->cx->fault, STATUS_NO_RESULT,
            "column %s of %s is constant, and a column of ones comes before --trend already; leave it out",
            name.text, F->name);
    if (!(magnified * noise < 1))
        return fault_set(
            task->cx->fault, STATUS_NO_RESULT,
            "column %s of %s is, to working precision, a constant plus a combination of the columns "
            "before it, so the coefficients are not determined; leave it out%s",
            name.text, F->name,
            type_is_double(task->type) ? "" : MARKED(", or use double precision with --type"));
    if (magnified * sqrt(epsilon) > 1)
        notes_add(
            task->cx->warnings,
            "column %s of %s nearly depends on those before it: the coefficients are likely to lose about "
            "%.0f of their %.0f digits",
            name.text, F->name, round(log10(magnified)), round(-log10(epsilon)));
    return STATUS_OK;
}

static Status solve_for_coefficients(Prediction *prediction)
{
    const Fit *fit = &prediction->fit;
    const Index p = prediction->terms;
    for (Index j = 0; j < p; j++) {
        Scalar *column = fit->beta;
        for (Index i = 0; i <= j; i++)
            column[i] = i == j;
        back_substitute(fit, column, j + 1);
        double magnified = 0;
        for (Index i = 0; i <= j; i++) {
            fit->R_inverse[i * p + j] = column[i];
            magnified += cabs(column[i]) * fit->R_lengths[i];
        }
        if (j > 0)
            TRY(heed_dependence(prediction, j, magnified));
    }
    for (Index i = 0; i < p; i++)
        fit->beta[i] = fit->R[i * fit->columns + p];
    back_substitute(fit, fit->beta, p);
    return STATUS_OK;
}

Status fit_compute(Prediction *prediction)
{
    Task *task = prediction->task;
    Context *cx = task->cx;
    Fit *fit = &prediction->fit;
    choose_origins(prediction);
    form_design(prediction);
    fit->Z_on_devices = matrix_create(cx, task->type, task->rows, fit->columns, task->plan.block);
    Matrix A = matrix_create_by_columns(cx, task->type, task->rows, fit->columns, QR_BLOCK),
           Q = matrix_create_by_columns(cx, task->type, task->rows, fit->depth, QR_BLOCK);
    const Status status = factor_design(prediction, fit->Z_on_devices, A, Q);
    matrix_destroy(&Q);
    matrix_destroy(&A);
    TRY(status);
    measure_lengths(fit->Z, task->rows, fit->depth, fit->Z_lengths);
    measure_lengths(fit->R, fit->depth, fit->columns, fit->R_lengths);
    return solve_for_coefficients(prediction);
}

double fit_residual(const Prediction *prediction)
{
    const Fit *fit = &prediction->fit;
    return fit->depth == fit->columns ? creal(fit->R[fit->depth * fit->columns - 1]) : 0;
}

Wide fit_at(const Prediction *prediction, const Scalar *f, Scalar *a)
{
    const Fit *fit = &prediction->fit;
    const Index p = prediction->terms;
    Wide fitted = 0;
    for (Index j = 0; a && j < p; j++)
        a[j] = 0;
    for (Index i = 0; i < p; i++) {
        fitted += (Wide)f[i] * fit->beta[i];
        for (Index j = i; a && f[i] != 0 && j < p; j++)
            a[j] += f[i] * fit->R_inverse[i * p + j];
    }
    return fitted / fit->scales[p] + fit->origins[p].remainder + fit->origins[p].value;
}
