#include "ops/spectra/singular/check.h"

#include "linalg/least_squares/probes.h"
#include "matrix/vectors.h"

#include <stdlib.h>

enum { NEAR_MISS = 4 }; /* times the limit */

typedef struct {
    const Decomposition *d;
    Context *cx;
    Matrix U, V;
    const double *values;
    Scalar *w, *x, *y; /* each has space for THIN_VECTORS vectors as long as a row of A */
    double *ratio;
} Checking;

static Status begin(Checking *c, const Decomposition *d, double *ratio)
{
    const Index entries = THIN_VECTORS * d->A.columns;
    Scalar *space = task_array(d->task, 3 * entries, sizeof *space);
    TRY(agree(d->task->cx));
    *c = (Checking){d,     d->task->cx,     d->triples.U,        d->triples.V, d->triples.values,
                    space, space + entries, space + 2 * entries, ratio};
    for (Index at = 0; at < THIN_VECTORS * d->count; at++)
        c->w[at] = probe_entry((int)(at / d->count), d->A.columns + at % d->count);
    return STATUS_OK;
}

/* Local. An error, in a result of that size. */
static void count_error(const Checking *c, double error, double size)
{
    const double noise = sqrt((double)c->d->A.rows) * type_epsilon(c->d->task->type);
    *c->ratio = larger(*c->ratio, check_ratio(error, noise * size));
}

/* Of the v-th vectors; y may be NULL. The probes' squares are short, so a sum of doubles would round them all
 * one way. */
static double distance(const Scalar *x, const Scalar *y, int v, Index length)
{
    long double sum = 0;
    for (Index at = v * length; at < (v + 1) * length; at++)
        sum += pow(scalar_modulus(x[at] - (y ? y[at] : 0)), 2);
    return (double)sqrtl(sum);
}

static void weigh(const Scalar *x, const double *weights, Index length, Scalar *weighed)
{
    for (Index at = 0; at < THIN_VECTORS * length; at++)
        weighed[at] = x[at] * weights[at % length];
}

static Status probe_orthogonality(const Checking *c, Matrix Q)
{
    TRY(normal_products(c->cx, Q, c->w, c->x));
    for (int v = 0; v < THIN_VECTORS; v++)
        count_error(c, distance(c->x, c->w, v, Q.columns), distance(c->w, NULL, v, Q.columns));
    return STATUS_OK;
}

/* `image` is B z, for a B whose norm is `size`. It may differ from U diag(weights) V^H by `beyond`. */
static Status probe_difference(const Checking *c, Matrix image, const double *weights, Index count,
                               double size, double beyond)
{
    const Index n = c->V.rows;
    double squares[THIN_VECTORS];
    matrix_apply(c->cx, matrix_conjugated(matrix_leading(c->V, n, count)), MASK_ALL, FOR_COLUMNS, c->d->z,
                 c->x);
    weigh(c->x, weights, count, c->x);
    TRY(image_distances(c->cx, image, matrix_leading(c->U, c->U.rows, count), c->x, squares));
    for (int v = 0; v < THIN_VECTORS; v++) {
        const double length = distance(c->d->z, NULL, v, n);
        count_error(c, larger(sqrt(squares[v]) - beyond * length, 0), size * length);
    }
    return STATUS_OK;
}

static Status probe_residuals(const Checking *c)
{
    Context *cx = c->cx;
    const Matrix A = c->d->A;
    const Index k = c->d->count;
    double squares[THIN_VECTORS];
    matrix_apply(cx, c->V, MASK_ALL, FOR_ROWS, c->w, c->x);
    Matrix image = image_create(cx, A, c->x);
    weigh(c->w, c->values, k, c->y);
    image_distances(cx, image, c->U, c->y, squares);
    matrix_destroy(&image);
    matrix_apply(cx, c->V, MASK_ALL, FOR_ROWS, c->y, c->x);
    TRY(singular_cross_products(cx, A, c->U, c->w, c->y));
    for (int v = 0; v < THIN_VECTORS; v++)
        count_error(c, larger(sqrt(squares[v]), distance(c->x, c->y, v, A.columns)),
                    c->values[0] * distance(c->w, NULL, v, k));
    return STATUS_OK;
}

static void check_total(const Checking *c)
{
    double total = c->d->others;
    for (Index j = c->d->count - 1; j >= 0; j--)
        total += c->values[j] * c->values[j];
    count_error(c, fabs(total - c->d->total), c->d->total);
}

static void probe_values(const Checking *c)
{
    const CarriedProbes *carried = &c->d->carried;
    const Index n = c->d->count;
    weigh(carried->x, c->values, n, c->x);
    weigh(c->x, c->values, n, c->y);
    for (int v = 0; v < THIN_VECTORS; v++) {
        const double length = distance(c->d->z, NULL, v, n), size = c->values[0] * length;
        count_error(c, fabs(distance(carried->x, NULL, v, n) - length), length);
        count_error(c, hypot(distance(carried->image, c->x, v, n), sqrt(carried->outside[v])), size);
        count_error(c, distance(carried->normal, c->y, v, n), c->values[0] * size);
    }
}

/* Of the operand's columns, which are A's rows if it is wide. */
static double one_norm(Context *cx, Matrix A, Direction direction)
{
    const Index count = direction == FOR_ROWS ? A.rows : A.columns;
    double *space = allocate(cx->fault, 2 * count, sizeof *space), norm = NAN;
    if (agree(cx) == STATUS_OK && space) {
        matrix_norms(cx, A, MASK_ALL, direction, NULL, (Norms){space, space + count});
        norm = largest_of(space + count, count);
    }
    free(space);
    return norm;
}

/* Local. As LAPACK's tests count it. */
static void count_norm(const Checking *c, double error, double size)
{
    count_error(c, error, sqrt((double)c->d->A.rows) * size);
}

static Status check_whole_orthogonality(const Checking *c, Matrix Q)
{
    Context *cx = c->cx;
    Matrix deviation = matrix_create(cx, matrix_type(Q), Q.columns, Q.columns, Q.layout.block);
    matrix_fill(cx, deviation, PART_ALL, 0);
    matrix_fill(cx, deviation, PART_DIAGONAL, 1);
    pblas_herk(cx, PRODUCT_NATIVE, -1, submatrix_whole(Q), 1, deviation);
    count_norm(c, one_norm(cx, deviation, FOR_COLUMNS), 1);
    matrix_destroy(&deviation);
    return agree(cx);
}

static Status check_whole_difference(const Checking *c)
{
    Decomposition d = *c->d;
    const Direction direction = task_is_wide(d.task) ? FOR_ROWS : FOR_COLUMNS;
    TRY(decomposition_restore(&d));
    const double size = one_norm(c->cx, d.A, direction);
    TRY(decomposition_multiply(&d, PRODUCT_NATIVE, c->values, d.count, -1, d.A));
    count_norm(c, one_norm(c->cx, d.A, direction), size);
    return agree(c->cx);
}

/* B X - Y S, column by column. */
static Status check_whole_residual(const Checking *c, Matrix B, Matrix X, Matrix Y)
{
    Context *cx = c->cx;
    double *squares = task_array(c->d->task, Y.columns, sizeof *squares);
    TRY(agree(cx));
    TRY(residual_squares(cx, PRODUCT_NATIVE, B, X, Y, c->values, squares));
    count_error(c, sqrt(largest_of(squares, Y.columns)), c->values[0]);
    return STATUS_OK;
}

static Status check_fully(const Checking *c)
{
    const Matrix A = c->d->A;
    if (c->d->damage == DAMAGE_UNPROBED)
        matrix_scale_and_shift(c->cx, c->U, -1, 0);
    TRY(check_whole_orthogonality(c, c->U));
    TRY(check_whole_orthogonality(c, c->V));
    if (c->d->route == FIND_ALL)
        return check_whole_difference(c);
    TRY(check_whole_residual(c, A, c->V, c->U));
    return check_whole_residual(c, matrix_conjugated(matrix_transposed(A)), c->U, c->V);
}

Status decomposition_check(const Decomposition *d, double *ratio)
{
    if (d->is_hermitian)
        return eigh_values_ratio(&d->hermitian, d->triples.values, ratio);
    Checking c;
    TRY(begin(&c, d, ratio));
    if (d->route == FIND_VALUES) {
        probe_values(&c);
        return STATUS_OK;
    }
    const bool is_leading = d->route == FIND_LEADING;
    TRY(probe_difference(&c, d->image, c.values, d->count, c.values[0],
                         is_leading ? c.values[d->count - 1] : 0));
    TRY(probe_orthogonality(&c, c.U));
    TRY(probe_orthogonality(&c, c.V));
    if (is_leading) {
        TRY(probe_residuals(&c));
        check_total(&c);
    }
    return d->task->settings->verify == VERIFY_FULL ? check_fully(&c) : STATUS_OK;
}

Status decomposition_judge(const Decomposition *d, double ratio)
{
    Task *task = d->task;
    const double worst = task_worst_ratio(task, ratio);
    if (worst < CHECK_LIMIT || worst > NEAR_MISS * CHECK_LIMIT ||
        task->attempt->variant.number == VARIANT_STIRRED)
        return task_judge(task, ratio, CHECK_LIMIT);
    TRY(agree(task->cx));
    task->attempt->variant.number = VARIANT_STIRRED;
    return task_retry(task);
}

Status decomposition_check_product(const Decomposition *d, const double *weights, Index count, Matrix Y,
                                   double *ratio)
{
    Checking c;
    TRY(begin(&c, d, ratio));
    Matrix image = image_create(c.cx, Y, d->z);
    const Status status = probe_difference(&c, image, weights, count, weights[count - 1], 0);
    matrix_destroy(&image);
    return status;
}
