/* |a| . |b| is least when the largest moduli of a meet the smallest of b. So the sorted moduli of the rows of
 * A, and of the columns of B, bound it from below without forming it. */
#include "ops/products/product_bound.h"

#include "integer/geometry.h"
#include "matrix/survey.h"

#include <float.h>
#include <stdlib.h>

enum { STEPS = 32 };

/* In every row that is not zero, (s + 1) / STEPS of the moduli are at least least[s] times the 2-norm. */
typedef struct {
    double least[STEPS];
    Index length;
    double floors[HISTOGRAM_BINS];
} Envelope;

static void lower_envelope(void *state, const double counts[HISTOGRAM_BINS])
{
    Envelope *envelope = state;
    const double length = (double)envelope->length;
    if (counts[HISTOGRAM_BINS - 1] == length) /* its products are exactly zero */
        return;
    double squares = counts[0];
    for (int bin = 1; bin < HISTOGRAM_BINS; bin++)
        squares += counts[bin] * envelope->floors[bin - 1] * envelope->floors[bin - 1];
    const double over_norm = 1 / sqrt(squares);
    /* A bin sets only the first step that it reaches; finish_envelope carries that on. */
    double larger_ones = 0;
    for (int bin = 0; bin < HISTOGRAM_BINS && larger_ones < length; larger_ones += counts[bin++]) {
        double *least = &envelope->least[(int)(larger_ones * STEPS / length)];
        const double size = envelope->floors[bin] * over_norm;
        *least = size < *least ? size : *least;
    }
}

static void finish_envelope(Context *cx, Envelope *envelope)
{
    comm_reduce_all(cx->comm, envelope->least, STEPS, REDUCE_MIN);
    for (int step = 1; step < STEPS; step++)
        envelope->least[step] = fmin(envelope->least[step], envelope->least[step - 1]);
}

/* The bins hold neither subnormal numbers nor a modulus that overflows. */
static bool are_in_range(const double *largest, Index count, ScalarType type)
{
    const double least = ldexp(type_is_double(type) ? DBL_MIN : FLT_MIN, HISTOGRAM_BINS / 2);
    for (Index i = 0; i < count; i++)
        if (largest[i] != 0 && !(largest[i] >= least && isfinite(largest[i])))
            return false;
    return true;
}

/* Of the rows of A. */
static Status measure_envelope(Context *cx, Matrix A, Envelope *envelope)
{
    *envelope = (Envelope){.length = A.columns};
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        envelope->floors[bin] = bin_floor(BINS_OF_HALF_OCTAVES, bin);
    double *largest = allocate(cx->fault, 2 * A.rows, sizeof *largest);
    if (agree(cx) == STATUS_OK && largest) {
        matrix_norms(cx, A, MASK_ALL, FOR_ROWS, NULL, (Norms){largest, largest + A.rows});
        if (agree(cx) == STATUS_OK && are_in_range(largest, A.rows, matrix_type(A))) {
            for (int step = 0; step < STEPS; step++)
                envelope->least[step] = 1;
            Histograms rows = {FOR_ROWS, BINS_OF_HALF_OCTAVES, largest, .take = lower_envelope,
                               .state = envelope};
            matrix_survey(cx, A, (Question[]){ask_histograms(&rows)}, 1);
            finish_envelope(cx, envelope);
        }
    }
    free(largest);
    return agree(cx);
}

/* Of |a| . |b| over |a|_2 |b|_2. */
static double least_cosine(const Envelope *rows, const Envelope *columns)
{
    double sum = 0;
    for (int step = 0; step < STEPS; step++)
        sum += rows->least[step] * columns->least[STEPS - 1 - step];
    return sum * (double)rows->length / STEPS;
}

/* The cosine at which the bounds meet. Each panel of B is a product of its own, which is rounded and added.
 */
static double needed_cosine(Matrix B)
{
    const double parts = type_is_complex(matrix_type(B)) ? 2 : 1;
    const Index depth = index_min(index_min(B.layout.block, B.rows), INTEGER_DEPTH_LIMIT / (Index)parts);
    const double left_over = parts * (double)B.rows - (double)ceil_div(B.rows, depth) - 1;
    return left_over > 0 ? (0.75 * sqrt(parts * (double)depth) + 2.5) / left_over : INFINITY;
}

Status product_bound_or_native(Task *task, Multiplication product)
{
    Context *cx = task->cx;
    if (cx->products.arithmetic == ARITHMETIC_NATIVE)
        return STATUS_OK;
    Envelope columns;
    TRY(measure_envelope(cx, matrix_transposed(product.B), &columns));
    Envelope rows = columns;
    if (!product.is_gram)
        TRY(measure_envelope(cx, product.A, &rows));
    if (least_cosine(&rows, &columns) < needed_cosine(product.B))
        task_turn_native(task);
    return STATUS_OK;
}
