/*   full rank, tall:   X = R^-1 C
 *   full rank, wide:   the least X with R X = C
 *   otherwise:         the least X with (U^H R) X = U^H C, for the left singular vectors U that are kept   */
#include "linalg/least_squares/fit.h"

#include "linalg/least_squares/qr.h"
#include "linalg/spectra/singular/singular.h"
#include "matrix/transpose.h"
#include "pblas/product.h"
#include "pblas/squares.h"
#include "runtime/admission.h"

#include <stdlib.h>

enum { NOISE_ROUNDINGS = 16 };

typedef struct {
    Context *cx;
    const Reduced *reduced;
    Fit *fit;
    ScalarType type;
    Index order; /* min(M, N) */
    double least_kept;
    Matrix square, E, Y; /* all three are workspace */
} Solver;

static bool is_wide(const Solver *s)
{
    return s->order < s->reduced->unknowns;
}

static Matrix create(const Solver *s, Index rows, Index columns)
{
    return matrix_create(s->cx, s->type, rows, columns, s->reduced->block);
}

/* A wide R = L Q^T has the singular values and the left vectors of L. */
static Status find_lower_triangle(Solver *s)
{
    Context *cx = s->cx;
    const Matrix R = s->reduced->R;
    Matrix turned = matrix_create_by_columns(cx, s->type, R.columns, R.rows, R.layout.block);
    s->square = create(s, s->order, s->order);
    if (matrix_transpose(cx, R, turned) == STATUS_OK && qr_by_columns(cx, turned, (Matrix){0}) == STATUS_OK)
        matrix_transpose(cx, matrix_leading(turned, s->order, s->order), s->square);
    matrix_destroy(&turned);
    return agree(cx);
}

static double bytes_of(Matrix shape)
{
    const ScalarType type = matrix_type(shape);
    return (double)shape.local.rows * (double)matrix_padded_stride(type, shape.local.columns) *
           (double)type_size(type);
}

/* X and R's inverse are there already. */
static Status admit_singular(const Solver *s)
{
    Context *cx = s->cx;
    const Reduced *reduced = s->reduced;
    const Matrix square = matrix_shape(cx, s->type, s->order, s->order, reduced->block, false);
    const double solving = bytes_of(reduced->R) + bytes_of(reduced->C) + bytes_of(square) +
                           least_norm_bytes(cx, reduced->R, reduced->C);
    const double bytes =
        fmax((is_wide(s) ? 0 : bytes_of(square)) + singular_triples_bytes(cx, square), solving);
    if (!context_holds(cx, (MemoryNeed){s->type, 1, 1, .workspace_bytes = bytes}))
        return fault_set(
            cx->fault, STATUS_RESOURCE,
            "not enough device memory: the matrix is nearly singular, and finding its rank takes a "
            "further %.4g MiB on a rank; use more ranks, or a larger --device-memory if you gave one",
            bytes / 0x1p20);
    return singular_ready(cx, s->type);
}

static Status find_rank(Solver *s, double tolerance)
{
    Context *cx = s->cx;
    Fit *fit = s->fit;
    TRY(admit_singular(s));
    if (!is_wide(s)) {
        s->square = create(s, s->order, s->order);
        TRY(matrix_copy(cx, s->reduced->R, s->square));
    }
    Matrix V = {0};
    double *values = allocate(cx->fault, s->order, sizeof *values);
    if (agree(cx) == STATUS_OK && values &&
        singular_triples(cx, s->square, values, &fit->U, &V) == STATUS_OK) {
        fit->rank = singular_rank(values, s->order, tolerance);
        fit->values = (Extremes){values[0], values[s->order - 1]};
        fit->dropped = fit->rank < s->order ? values[fit->rank] : 0;
        s->least_kept = values[index_max(fit->rank - 1, 0)];
    }
    free(values);
    matrix_destroy(&V);
    if (fit->rank == s->order)
        matrix_destroy(&fit->U);
    return agree(cx);
}

static Status solve_full_rank(const Solver *s)
{
    Context *cx = s->cx;
    Fit *fit = s->fit;
    const Triangular R = triangular_of(s->reduced->R, PART_UPPER);
    TRY(matrix_copy(cx, s->reduced->C, fit->X));
    TRY(pblas_trsm(cx, R, fit->X, PART_ALL));
    if (s->reduced->rows == s->order)
        return STATUS_OK;
    fit->inverse = create(s, s->order, s->order);
    fit->deviations = allocate(cx->fault, s->order, sizeof *fit->deviations);
    TRY(agree(cx));
    matrix_set_identity(cx, fit->inverse);
    TRY(pblas_trsm(cx, R, fit->inverse, PART_UPPER));
    return row_norms(cx, fit->inverse, fit->deviations);
}

/* *projected = U^H A */
static Status project(const Solver *s, Matrix A, Matrix *projected)
{
    const Matrix kept = matrix_leading(s->fit->U, s->order, s->fit->rank);
    *projected = create(s, s->fit->rank, A.columns);
    return pblas_gemm(s->cx, PRODUCT_NATIVE, 1, submatrix_whole(matrix_conjugated(matrix_transposed(kept))),
                      submatrix_whole(A), 0, submatrix_whole(*projected));
}

static Status solve_least_norm(Solver *s)
{
    const Reduced *reduced = s->reduced;
    Fit *fit = s->fit;
    /* What was dropped shows how large the rounding errors are, unless a tolerance dropped more than those.
     */
    const double usual = singular_tolerance(s->type, reduced->rows, reduced->unknowns) * fit->values.largest;
    const double noise = NOISE_ROUNDINGS * type_epsilon(s->type) * fit->values.largest +
                         (fit->dropped <= usual ? 4 * fit->dropped : 0);
    Constraints constraints = {reduced->R,    reduced->C, reduced->exponents, fit->values.largest,
                               s->least_kept, noise,      2 * fit->dropped};
    if (fit->rank < s->order) {
        TRY(project(s, reduced->R, &s->E));
        TRY(project(s, reduced->C, &s->Y));
        constraints.E = s->E;
        constraints.Y = s->Y;
    }
    return least_norm(s->cx, &constraints, fit->X, &fit->dependence);
}

/* Adds the norms of C - R X to those of the rows that the reduction left behind. */
static Status add_misfits(Solver *s)
{
    Context *cx = s->cx;
    const Reduced *reduced = s->reduced;
    double *norms = s->fit->residual_norms;
    matrix_destroy(&s->Y);
    s->Y = create(s, s->order, reduced->sides);
    TRY(matrix_copy(cx, reduced->C, s->Y));
    TRY(pblas_gemm(cx, PRODUCT_NATIVE, -1, submatrix_whole(reduced->R), submatrix_whole(s->fit->X), 1,
                   submatrix_whole(s->Y)));
    TRY(pblas_column_squares(cx, s->Y, norms));
    for (Index k = 0; k < reduced->sides; k++)
        norms[k] = hypot(sqrt(norms[k]), reduced->remainders[k]);
    return STATUS_OK;
}

static Status solve(Solver *s, double tolerance)
{
    const Reduced *reduced = s->reduced;
    Fit *fit = s->fit;
    TRY(agree(s->cx));
    if (is_wide(s))
        TRY(find_lower_triangle(s));
    TRY(estimate_extremes(
        s->cx, is_wide(s) ? triangular_of(s->square, PART_LOWER) : triangular_of(reduced->R, PART_UPPER),
        &fit->values));
    s->least_kept = fit->values.smallest;
    if (!(fit->values.smallest > ESTIMATE_MARGIN * tolerance * fit->values.largest))
        TRY(find_rank(s, tolerance));
    matrix_destroy(&s->square);

    if (fit->rank == reduced->unknowns) {
        memcpy(fit->residual_norms, reduced->remainders, (size_t)reduced->sides * sizeof(double));
        return solve_full_rank(s);
    }
    matrix_fill(s->cx, fit->X, PART_ALL, 0);
    if (fit->rank > 0)
        TRY(solve_least_norm(s));
    return add_misfits(s);
}

Status fit_solve(Context *cx, const Reduced *reduced, double tolerance, Fit *fit)
{
    Solver s = {cx, reduced, fit, matrix_type(reduced->R), .order = reduced->R.rows};
    *fit = (Fit){.rank = s.order,
                 .X = create(&s, reduced->unknowns, reduced->sides),
                 .residual_norms = allocate(cx->fault, reduced->sides, sizeof(double))};
    /* The inverse's small entries and W's zeros would not survive integer products. */
    const Arithmetic planned = cx->products.arithmetic;
    cx->products.arithmetic = ARITHMETIC_NATIVE;
    solve(&s, tolerance);
    cx->products.arithmetic = planned;
    matrix_destroy(&s.square);
    matrix_destroy(&s.E);
    matrix_destroy(&s.Y);
    return agree(cx);
}

void fit_destroy(Fit *fit)
{
    matrix_destroy(&fit->X);
    matrix_destroy(&fit->U);
    matrix_destroy(&fit->inverse);
    free(fit->residual_norms);
    free(fit->deviations);
    *fit = (Fit){0};
}

double fit_solve_bytes(Context *cx, ScalarType type, Index rows, Index unknowns, Index sides, Index block)
{
    const Index order = index_min(rows, unknowns);
    const Matrix R = matrix_shape(cx, type, order, unknowns, block, false),
                 C = matrix_shape(cx, type, order, sides, block, false),
                 X = matrix_shape(cx, type, unknowns, sides, block, false);
    const double vectors = 8 * THIN_VECTORS * (double)(unknowns + sides) * (double)type_size(type);
    if (rows < unknowns)
        return vectors + bytes_of(X) + bytes_of(C) + least_norm_bytes(cx, R, C);
    return vectors + bytes_of(X) + (rows > unknowns ? bytes_of(R) : 0) +
           fmax(pblas_trsm_bytes(cx, R), pblas_trsm_bytes(cx, X));
}
