/* The checks of `lstsq`, in units in which every column of A and B has a norm of about 1. The default one
 * needs no second look at the operands: the sketch ties R and C to them, and probes tie X to R and C. */
#include "ops/least_squares/lstsq.h"

#include "matrix/vectors.h"
#include "pblas/squares.h"

typedef struct {
    Context *cx;
    const Reduced *reduced;
    const Fit *fit;
    double noise;      /* what rounding leaves of a vector of length 1 */
    double *lengths;   /* of X's columns, from above */
    double *reals;     /* two for each right-hand side */
    Scalar *z, *y, *w; /* THIN_VECTORS each, as long as a row of [A B] */
    double ratio;
} Checking;

static void note(Checking *c, double error, double allowance)
{
    c->ratio = larger(c->ratio, check_ratio(error, allowance));
}

static double norm_as_read(const Checking *c, Index column)
{
    return sqrt(c->reduced->squares[column]);
}

/* Zeros stand after the first `count` entries of each. */
static void fill_probes(Scalar *z, Index length, Index count)
{
    for (int v = 0; v < THIN_VECTORS; v++)
        for (Index i = 0; i < length; i++)
            z[v * length + i] = i < count ? probe_entry(v, i) : 0;
}

/* Of x - y, where y may be NULL. */
static double length_of(const Scalar *x, const Scalar *y, Index count)
{
    double length = 0;
    for (Index i = 0; i < count; i++)
        length = hypot(length, scalar_modulus(x[i] - (y ? y[i] : 0)));
    return length;
}

/*   D^H [R C] = the sketch      |c|^2 + |b2|^2 = |b|^2   */
static Status check_reduction(Checking *c)
{
    const Reduced *reduced = c->reduced;
    const Index n = reduced->unknowns;
    note(c, reduced_discrepancy(c->cx, reduced), c->noise);
    TRY(pblas_column_squares(c->cx, reduced->C, c->reals));
    for (Index k = 0; k < reduced->sides; k++)
        note(c, fabs(hypot(sqrt(c->reals[k]), reduced->remainders[k]) - norm_as_read(c, n + k)),
             c->noise * norm_as_read(c, n + k));
    return STATUS_OK;
}

/* No more of R z than the dropped singular values allow lies outside the range that was kept. */
static void check_range(Checking *c)
{
    const Fit *fit = c->fit;
    const Index n = c->reduced->unknowns, order = fit->U.rows;
    double lengths[THIN_VECTORS];
    fill_probes(c->z, n, n);
    for (int v = 0; v < THIN_VECTORS; v++)
        lengths[v] = length_of(c->z + v * n, NULL, n);
    matrix_apply(c->cx, c->reduced->R, MASK_ALL, FOR_ROWS, c->z, c->y);
    matrix_apply(c->cx, matrix_conjugated(fit->U), MASK_ALL, FOR_COLUMNS, c->y, c->z);
    for (Index at = 0; at < THIN_VECTORS * order; at++)
        c->z[at] = at % order < fit->rank ? c->z[at] : 0;
    matrix_apply(c->cx, fit->U, MASK_ALL, FOR_ROWS, c->z, c->w);
    for (int v = 0; v < THIN_VECTORS; v++) {
        const double outside = length_of(c->y + v * order, c->w + v * order, order);
        note(c, larger(outside - fit->dropped * lengths[v], 0), c->noise * fit->values.largest * lengths[v]);
    }
}

/*   y^H (R X - C) = 0,   for y in that range   */
static void check_solution(Checking *c)
{
    const Reduced *reduced = c->reduced;
    const Fit *fit = c->fit;
    const Index sides = reduced->sides;
    fill_probes(fit->U.rows > 0 ? c->z : c->y, reduced->R.rows, fit->rank);
    if (fit->U.rows > 0)
        matrix_apply(c->cx, matrix_conjugated(fit->U), MASK_ALL, FOR_ROWS, c->z, c->y);
    matrix_apply(c->cx, reduced->R, MASK_ALL, FOR_COLUMNS, c->y, c->z);
    transposed_products(c->cx, fit->X, c->z, c->w);
    matrix_apply(c->cx, reduced->C, MASK_ALL, FOR_COLUMNS, c->y, c->z);
    for (Index at = 0; at < THIN_VECTORS * sides; at++)
        note(c, scalar_modulus(c->w[at] - c->z[at]),
             c->noise * (fit->values.largest * c->lengths[at % sides] +
                         norm_as_read(c, reduced->unknowns + at % sides)));
}

/*   R (R^-1 z) = z   */
static void check_inverse(Checking *c)
{
    const Fit *fit = c->fit;
    const Index n = c->reduced->unknowns;
    double size = 0;
    for (Index j = 0; j < n; j++)
        size = hypot(size, fit->deviations[j]);
    fill_probes(c->z, n, n);
    matrix_apply(c->cx, fit->inverse, MASK_ALL, FOR_ROWS, c->z, c->y);
    matrix_apply(c->cx, c->reduced->R, MASK_ALL, FOR_ROWS, c->y, c->w);
    for (int v = 0; v < THIN_VECTORS; v++)
        note(c, length_of(c->w + v * n, c->z + v * n, n), c->noise * fit->values.largest * size);
}

/* LAPACK's ratio for A^H (B - A X), from the operands; and the residuals' norms. */
static Status check_fully(Checking *c, const Lstsq *lstsq)
{
    Task *task = lstsq->task;
    const Fit *fit = c->fit;
    const Index n = lstsq->unknowns, sides = lstsq->sides;
    const double unit = (double)index_max(task->rows, n) * type_epsilon(task->type),
                 size = fit->values.largest;
    Scalar *normal = task_array(task, n * sides, sizeof *normal);
    TRY(agree(c->cx));
    TRY(reduced_residuals(c->cx, &lstsq->design, c->reduced, fit->X, normal, c->reals));
    for (Index k = 0; k < sides; k++) {
        const double residual = sqrt(c->reals[k]),
                     allowance = unit * (size * c->lengths[k] + norm_as_read(c, n + k));
        for (Index j = 0; j < n; j++)
            c->z[j] = normal[j * sides + k];
        note(c, larger(length_of(c->z, NULL, n) - fit->dropped * residual, 0), size * allowance);
        note(c, fabs(residual - fit->residual_norms[k]), allowance);
    }
    return STATUS_OK;
}

Status lstsq_check(const Lstsq *lstsq)
{
    Task *task = lstsq->task;
    const Fit *fit = &lstsq->fit;
    const Index sides = lstsq->sides, length = THIN_VECTORS * (lstsq->unknowns + sides);
    Checking c = {task->cx,
                  &lstsq->reduced,
                  fit,
                  design_noise(task, &lstsq->reduced),
                  .lengths = task_array(task, sides, sizeof(double)),
                  .reals = task_array(task, 2 * sides, sizeof(double)),
                  .z = task_array(task, length, sizeof(Scalar)),
                  .y = task_array(task, length, sizeof(Scalar)),
                  .w = task_array(task, length, sizeof(Scalar))};
    TRY(agree(task->cx));
    const Norms of_X = {c.reals, c.reals + sides};
    matrix_norms(task->cx, fit->X, MASK_ALL, FOR_COLUMNS, NULL, of_X);
    for (Index k = 0; k < sides; k++)
        c.lengths[k] = norms_length(of_X, k);
    if (lstsq->reduced.D.rows > 0)
        TRY(check_reduction(&c));
    if (fit->U.rows > 0)
        check_range(&c);
    check_solution(&c);
    if (fit->inverse.rows > 0)
        check_inverse(&c);
    TRY(task_judge(task, c.ratio, CHECK_LIMIT));
    if (task->settings->verify != VERIFY_FULL)
        return STATUS_OK;
    TRY(check_fully(&c, lstsq));
    return task_judge(task, c.ratio, CHECK_LIMIT);
}
