/* What is measured before and after the search for a Hermitian matrix's leading pairs. */
#include "base/random.h"
#include "linalg/spectra/leading.h"
#include "local/entrywise/entries.h"
#include "matrix/vectors.h"
#include "pblas/collectives.h"

#include <stdlib.h>

enum { ROUNDINGS = 4 }; /* by which an entry may miss its mirror image, and count for nothing */

typedef struct {
    Wide *x, *product;
    WideReal *row_squares;
    bool *wanted;
} Probe;

/* Leaves A x in the probe, and the conjugate of A^H x in the operator's terms. */
static void multiply_both_ways(Operator *op, Probe probe)
{
    operator_sum_terms(op, FOR_ROWS, probe.x, probe.wanted);
    for (Index i = 0; i < op->order; i++) {
        probe.product[i] = op->terms[i].sum;
        probe.row_squares[i] = op->terms[i].squares + wide_square(op->diagonal[i]);
        probe.x[i] = conjl(probe.x[i]);
    }
    operator_sum_terms(op, FOR_COLUMNS, probe.x, probe.wanted);
}

static WideReal squared_difference(const Operator *op, Probe probe, Index i)
{
    return wide_square(probe.product[i] - conjl(op->terms[i].sum));
}

static void locate(Operator *op, Probe probe, Asymmetry *asymmetry)
{
    for (Index i = 0; i < op->order; i++)
        probe.x[i] = i == asymmetry->row;
    multiply_both_ways(op, probe);
    for (Index i = 0; i < op->order; i++)
        if (squared_difference(op, probe, i) > squared_difference(op, probe, asymmetry->column))
            asymmetry->column = i;
    asymmetry->entry = (Scalar)op->terms[asymmetry->column].sum;
    asymmetry->mirrored = (Scalar)probe.product[asymmetry->column];
}

static void compare_with_adjoint(Operator *op, uint64_t seed, Probe probe, Asymmetry *asymmetry)
{
    const double epsilon = type_epsilon(op->type);
    for (Index i = 0; i < op->order; i++) {
        probe.x[i] = (float complex)cexp(2 * M_PI * I * random_fraction(seed, (uint64_t)i));
        probe.wanted[i] = true;
    }
    multiply_both_ways(op, probe);
    WideReal difference = 0, square = 0, largest = 0;
    for (Index i = 0; i < op->order; i++)
        largest = fmaxl(largest, probe.row_squares[i]);
    for (Index i = op->order - 1; i >= 0; i--) {
        difference += squared_difference(op, probe, i);
        square += probe.row_squares[i];
        if (squared_difference(op, probe, i) > epsilon * (probe.row_squares[i] + 256 * epsilon * largest))
            *asymmetry = (Asymmetry){.is_gross = true, .row = i};
    }
    asymmetry->norm = fmaxl(sqrtl(difference) - ROUNDINGS * epsilon * sqrtl(square), 0);
    if (asymmetry->is_gross)
        locate(op, probe, asymmetry);
}

Status eigen_measure_asymmetry(Operator *op, uint64_t seed, Asymmetry *asymmetry)
{
    Fault *fault = op->cx->fault;
    *asymmetry = (Asymmetry){0};
    /* Where one device holds both triangles, comparing them is far quicker than the probe's long sums. */
    if (op->layout.ranks == 1 && !op->A.slabs &&
        local_is_hermitian(op->cx->bulk, op->A.local, ROUNDINGS * type_epsilon(op->type)))
        return agree(op->cx);
    const Probe probe = {allocate(fault, op->order, sizeof(Wide)), allocate(fault, op->order, sizeof(Wide)),
                         allocate(fault, op->order, sizeof(WideReal)),
                         allocate(fault, op->order, sizeof(bool))};
    if (agree(op->cx) == STATUS_OK && probe.x && probe.product && probe.row_squares && probe.wanted)
        compare_with_adjoint(op, seed, probe, asymmetry);
    free(probe.wanted);
    free(probe.row_squares);
    free(probe.product);
    free(probe.x);
    return agree(op->cx);
}

/* The longest column of I - V^H V. */
static double measure_orthogonality(Context *cx, const LeadingWork *workspace, View V, Scalar *small)
{
    const Index count = V.columns;
    const View inner_products = view_reshaped(workspace->small, 0, count, count);
    local_inner_products(&workspace->tall, V, V, inner_products);
    values_download(cx, inner_products, small);
    double longest = 0;
    for (Index j = 0; j < count; j++) {
        double length = 0;
        for (Index i = 0; i < count; i++)
            length = hypot(length, cabs(small[i * count + j] - (i == j)));
        longest = larger(longest, length);
    }
    return longest;
}

/* A V - V diag(values), for A taken smaller by its exponent. */
static View find_residuals(Operator *op, const LeadingWork *workspace, const WideReal *values, View V,
                           Scalar *small)
{
    const Index count = V.columns;
    const View X = view_reshaped(workspace->fresh, 0, V.rows, count),
               R = view_reshaped(workspace->product, 0, V.rows, count);
    const View diagonal = view_reshaped(workspace->small, 0, count, count);
    local_copy(op->cx->bulk, V, X);
    operator_apply_block(op, &workspace->tall, X, workspace->mine, R);
    for (Index at = 0; at < count * count; at++)
        small[at] =
            at % (count + 1) == 0 ? (double)ldexpl(values[at / count], -operator_block_exponent(op)) : 0;
    values_upload(op->cx, small, diagonal);
    local_tall_subtract(&workspace->tall, V, diagonal, R);
    return R;
}

Status eigen_measure_leading(Operator *op, const LeadingWork *workspace, double tolerance, WideReal asymmetry,
                             const WideReal *values, Matrix vectors, LeadingResidual *residual)
{
    Context *cx = op->cx;
    const Index count = vectors.columns, order = op->order;
    Scalar *small = allocate(cx->fault, count * count + 2 * count, sizeof *small);
    if (agree(cx) != STATUS_OK || !small) {
        free(small);
        return cx->fault->status;
    }
    const View V = view_reshaped(workspace->spare, 0, order, count);
    pblas_allgather(cx, vectors.local, op->layout, V);
    const double unit = type_epsilon(op->type) * sqrt((double)order + 3);
    *residual = (LeadingResidual){.orthogonality = measure_orthogonality(cx, workspace, V, small)};
    residual->ratio = residual->orthogonality / unit;

    const View R = find_residuals(op, workspace, values, V, small),
               found = view_reshaped(workspace->small, 0, count, count);
    const View extremes = view_dense(op->workspace.found.buffer, op->type, 2, count);
    Scalar *largest = small + count * count;
    local_norms(cx->bulk, R, MASK_ALL, FOR_COLUMNS, NO_VIEW, extremes);
    values_download(cx, extremes, largest);
    local_inner_products(&workspace->tall, R, R, found);
    values_download(cx, found, small);
    for (Index j = 0; j < count; j++) {
        const WideReal length = ldexpl(sqrt(creal(small[j * count + j])), operator_block_exponent(op));
        const WideReal explained = unit * fabsl(values[0]) + (tolerance * fabsl(values[j]) + asymmetry) / 10;
        residual->residual = fmaxl(residual->residual, length);
        residual->deviation =
            fmaxl(residual->deviation, ldexpl(creal(largest[j]), operator_block_exponent(op)));
        residual->ratio = larger(residual->ratio, length == 0 ? 0 : (double)(length / explained));
    }
    free(small);
    return agree(cx);
}
