/* Elimination picks a basis among E's columns, and writes the others in it. In the order of its pivots:
 *
 *   E = E1 [I W]      x = [I W]^H ([I W] [I W]^H)^-1 E1^-1 y
 *
 * with the second formula in the user's units. It is well conditioned if the basis has the columns in the
 * largest units, so those weigh more in the search for pivots. But a change of units would also blow up W's
 * rounding errors, until a huge column seemed to stand in for a tiny one that it has nothing to do with. So
 * entries of W that are only noise are cleared first. The solution is refined once, and a last correction of
 * the basic unknowns makes E x = y hold to rounding, whatever became of W. */
#include "linalg/least_squares/least_norm.h"

#include "linalg/least_squares/condition.h"
#include "linalg/least_squares/qr.h"
#include "linalg/least_squares/reduced.h"
#include "linalg/linear_systems/elimination.h"
#include "local/householder/fit.h"
#include "local/panel/triangle.h"
#include "matrix/permute.h"
#include "matrix/transpose.h"
#include "matrix/vectors.h"
#include "pblas/product.h"
#include "pblas/squares.h"

#include <stdlib.h>

enum { PROJECTIONS = 2 };
enum { PIVOT_SAFETY_BITS = 6 };    /* by which the weighted noise stays under a true pivot */
#define HARMLESS_UNIT_RATIO 4      /* noise that grows no more than this stays */
#define LARGEST_NOISE 0x1p-10      /* of a column of W */
#define LARGEST_NAMELESS 0x1p-4    /* likewise: an entry over this always counts as a dependence */
#define USELESS_UNCERTAINTY 0x1p-6 /* from which a basic solution is the better one */

typedef struct {
    Context *cx;
    const Constraints *given;
    Index rank, n;
    Matrix LU, G; /* N x rank, by columns */
    Matrix W, T;  /* [I W], and as large as Y */
    Pivots pivots;
    /* An entry for each column; in the pivots' order once those are known. */
    double *weights, *sizes, *norms, *spare[2];
    double *of_sides; /* two for each column of Y */
} Basis;

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double span_with_gaps(const double *sorted, Index count, double widest)
{
    double span = 0;
    for (Index i = 1; i < count; i++)
        span += fmin(sorted[i] - sorted[i - 1], widest);
    return span;
}

/* The columns' sizes in the user's units, around 1 and within 2^bits of each other. If they span more, the
 * widest gaps between them shrink; this gives the bits that are left of those, or else infinity. */
static double fit_sizes(const Basis *b, double bits, double *sizes)
{
    double *sorted = b->spare[0], *places = b->spare[1], widest = INFINITY;
    for (Index j = 0; j < b->n; j++)
        sorted[j] = -b->given->exponents[j];
    qsort(sorted, (size_t)b->n, sizeof *sorted, compare_reals);
    if (span_with_gaps(sorted, b->n, widest) > bits)
        for (widest = bits; span_with_gaps(sorted, b->n, widest) > bits;)
            widest *= 0.75;
    places[0] = -span_with_gaps(sorted, b->n, widest) / 2;
    for (Index i = 1; i < b->n; i++)
        places[i] = places[i - 1] + fmin(sorted[i] - sorted[i - 1], widest);
    for (Index j = 0; j < b->n; j++) {
        const double key = -b->given->exponents[j];
        const double *found = bsearch(&key, sorted, (size_t)b->n, sizeof *sorted, compare_reals);
        sizes[j] = ldexp(1, (int)floor(places[found - sorted]));
    }
    return widest;
}

static void put_in_pivot_order(const Basis *b, double *values)
{
    memcpy(b->spare[0], values, (size_t)b->n * sizeof *values);
    for (Index j = 0; j < b->n; j++)
        values[j] = b->spare[0][b->pivots.permutation[j]];
}

static const double *reciprocals(const Basis *b, const double *values)
{
    for (Index j = 0; j < b->n; j++)
        b->spare[0][j] = 1 / values[j];
    return b->spare[0];
}

static Matrix transposed_top(Matrix A)
{
    return matrix_transposed(matrix_leading(A, A.columns, A.columns));
}

/* Y = E1^-1 Y, where (weights E1^T) = L1 U. */
static Status solve_in_basis(const Basis *b, Matrix Y)
{
    TRY(pblas_trsm(b->cx, triangular_of(transposed_top(b->LU), PART_LOWER), Y, PART_ALL));
    TRY(pblas_trsm(b->cx, triangular_of(transposed_top(b->LU), PART_UNIT_UPPER), Y, PART_ALL));
    matrix_scale(b->cx, Y, PART_ALL, b->weights, NULL);
    return STATUS_OK;
}

static Matrix dependent_part(const Basis *b)
{
    return matrix_of_columns(b->W, range(b->rank, b->n));
}

/*   W = L1^-T L2^T, without the weights   */
static Status choose_basis(Basis *b)
{
    Context *cx = b->cx;
    const Constraints *given = b->given;
    fit_sizes(b, fmax(log2(given->smallest / given->noise) - PIVOT_SAFETY_BITS, 0), b->weights);
    TRY(matrix_transpose(cx, given->E, b->LU));
    matrix_scale(cx, b->LU, PART_ALL, b->weights, NULL);
    TRY(eliminate(cx, b->LU, NO_THRESHOLD, &b->pivots));
    put_in_pivot_order(b, b->weights);
    TRY(matrix_transpose(cx, b->LU, b->W));
    TRY(pblas_trsm(cx, triangular_of(transposed_top(b->LU), PART_UNIT_UPPER), dependent_part(b), PART_ALL));
    matrix_scale(cx, dependent_part(b), PART_ALL, b->weights, reciprocals(b, b->weights) + b->rank);
    return STATUS_OK;
}

/* A change of size d in E's columns moves W[i][j] by about d norms[i] norms[j]: these are the norms of a row
 * of E1^-1, and of a null vector. */
static Status measure_sensitivity(const Basis *b)
{
    const Matrix identity = matrix_leading(b->W, b->rank, b->rank);
    matrix_set_identity(b->cx, identity);
    TRY(solve_in_basis(b, identity));
    TRY(row_norms(b->cx, identity, b->norms));
    matrix_set_identity(b->cx, identity);
    TRY(row_norms(b->cx, matrix_transposed(dependent_part(b)), b->norms + b->rank));
    for (Index j = b->rank; j < b->n; j++)
        b->norms[j] = hypot(b->norms[j], 1);
    return STATUS_OK;
}

static ColumnGroup group_of(const Basis *b, Index place, const Scalar *coefficients)
{
    const Index *order = b->pivots.permutation;
    const double blur = b->given->noise + b->given->slack;
    double *is_member = b->spare[0];
    memset(is_member, 0, (size_t)b->n * sizeof *is_member);
    is_member[order[place]] = 1;
    for (Index i = 0; i < b->rank; i++)
        is_member[order[i]] =
            scalar_modulus(coefficients[i]) > fmin(blur * b->norms[i], LARGEST_NAMELESS) * b->norms[place];
    ColumnGroup group = {0};
    for (Index j = 0; j < b->n; j++)
        if (is_member[j] != 0 && group.count++ < MEMBER_LIMIT)
            group.members[group.count - 1] = j;
    return group;
}

static void find_groups(const Basis *b, Dependence *dependence)
{
    const Index *order = b->pivots.permutation;
    Scalar *coefficients = b->pivots.candidates;
    dependence->group_count = (int)index_min(b->n - b->rank, GROUP_LIMIT);
    for (Index k = 0, last = -1; k < dependence->group_count; k++) {
        Index place = -1;
        for (Index j = b->rank; j < b->n; j++)
            if (order[j] > last && (place < 0 || order[j] < order[place]))
                place = j;
        last = order[place];
        matrix_fetch(b->cx, b->W, range(0, b->rank), range(place, place + 1), coefficients);
        dependence->groups[k] = group_of(b, place, coefficients);
    }
}

static void drop_noise(const Basis *b)
{
    Context *cx = b->cx;
    const Matrix W = dependent_part(b);
    const ScalarType type = matrix_type(W);
    for (Index i = 0; i < b->rank; i++)
        b->spare[0][i] = fmin(b->given->noise * b->norms[i], LARGEST_NOISE);
    Workspace work = workspace_on(cx->device);
    const NoiseLevels of_rows = {weights_upload(cx, &work, type, W.layout, b->spare[0], W.rows),
                                 weights_upload(cx, &work, type, W.layout, b->sizes, W.rows)};
    const NoiseLevels of_columns = {
        weights_upload(cx, &work, type, LAYOUT_WHOLE, b->norms + b->rank, W.columns),
        weights_upload(cx, &work, type, LAYOUT_WHOLE, b->sizes + b->rank, W.columns)};
    local_drop_noise(cx->bulk, W.local, of_rows, of_columns, HARMLESS_UNIT_RATIO);
    workspace_release(&work);
}

/* Gives the relative error that the least norm will have. */
static Status change_units(const Basis *b, double *uncertainty)
{
    const ScalarType type = matrix_type(b->W);
    const double epsilon = type_epsilon(type);
    const double gap = fit_sizes(b, type_is_double(type) ? 1600 : 160, b->sizes);
    put_in_pivot_order(b, b->sizes);
    drop_noise(b);
    matrix_scale(b->cx, dependent_part(b), PART_ALL, reciprocals(b, b->sizes), b->sizes + b->rank);
    TRY(row_norms(b->cx, b->W, b->norms));
    *uncertainty = larger(epsilon * largest_of(b->norms, b->rank), exp2(-2 * gap));
    return STATUS_OK;
}

/*   T = E X - Y   */
static Status form_residual(const Basis *b, Matrix X)
{
    TRY(matrix_copy(b->cx, b->given->Y, b->T));
    return pblas_gemm(b->cx, PRODUCT_NATIVE, 1, submatrix_whole(b->given->E), submatrix_whole(X), -1,
                      submatrix_whole(b->T));
}

/* Takes the least solution for T off X. With [I W]^T = Q R in G, these are the seminormal equations, which
 * for a least norm are as accurate as Q would be. */
static Status subtract_least(const Basis *b, Matrix X)
{
    Context *cx = b->cx;
    const Triangular lower = triangular_of(transposed_top(b->G), PART_LOWER);
    TRY(solve_in_basis(b, b->T));
    matrix_scale(cx, b->T, PART_ALL, reciprocals(b, b->sizes), NULL);
    TRY(pblas_trsm(cx, lower, b->T, PART_ALL));
    TRY(pblas_trsm(cx, triangular_conjugated(triangular_transposed(lower)), b->T, PART_ALL));
    TRY(matrix_permute_rows(cx, X, b->pivots.permutation));
    matrix_scale(cx, X, PART_ALL, reciprocals(b, b->sizes), NULL);
    TRY(pblas_gemm(cx, PRODUCT_NATIVE, -1, submatrix_whole(matrix_conjugated(matrix_transposed(b->W))),
                   submatrix_whole(b->T), 1, submatrix_whole(X)));
    matrix_scale(cx, X, PART_ALL, b->sizes, NULL);
    return matrix_unpermute_rows(cx, X, b->pivots.permutation);
}

/* Takes the basic solution for T off X, in the columns where T is more than rounding. In the others it would
 * only pile every unknown's rounding errors on a few. */
static Status subtract_basic(const Basis *b, Matrix X)
{
    Context *cx = b->cx;
    /* Where all terms are alike, the errors of the blocks' sums add up. */
    const double roundings = 2 * sqrt((double)b->n) + (double)b->n / (double)X.layout.block;
    const double rounding = roundings * type_epsilon(matrix_type(X)) * b->given->largest;
    double *of_T = b->of_sides, *of_X = of_T + X.columns;
    TRY(pblas_column_squares(cx, b->T, of_T));
    TRY(pblas_column_squares(cx, X, of_X));
    for (Index k = 0; k < X.columns; k++)
        of_T[k] = sqrt(of_T[k]) <= rounding * sqrt(of_X[k]) ? 0 : 1;
    if (largest_of(of_T, X.columns) == 0)
        return STATUS_OK;
    matrix_scale(cx, b->T, PART_ALL, NULL, of_T);
    TRY(solve_in_basis(b, b->T));
    TRY(matrix_permute_rows(cx, X, b->pivots.permutation));
    local_subtract_rows(cx->bulk, b->T.local, MAP_IDENTITY, matrix_leading(X, b->rank, X.columns).local);
    return matrix_unpermute_rows(cx, X, b->pivots.permutation);
}

static Status project(const Basis *b, Matrix X)
{
    TRY(matrix_transpose(b->cx, b->W, b->G));
    TRY(qr_by_columns(b->cx, b->G, (Matrix){0}));
    for (int step = 0; step < PROJECTIONS; step++) {
        TRY(form_residual(b, X));
        TRY(subtract_least(b, X));
    }
    return STATUS_OK;
}

static Status solve(Basis *b, Matrix X, Dependence *dependence)
{
    double uncertainty = 0;
    TRY(choose_basis(b));
    TRY(measure_sensitivity(b));
    find_groups(b, dependence);
    TRY(change_units(b, &uncertainty));
    dependence->is_doubtful = !(uncertainty < sqrt(type_epsilon(matrix_type(X))));
    matrix_fill(b->cx, X, PART_ALL, 0);
    if (uncertainty < USELESS_UNCERTAINTY)
        TRY(project(b, X));
    TRY(form_residual(b, X));
    return subtract_basic(b, X);
}

Status least_norm(Context *cx, const Constraints *constraints, Matrix X, Dependence *dependence)
{
    const ScalarType type = matrix_type(X);
    const Index rank = constraints->E.rows, n = X.rows, block = X.layout.block;
    double *space = allocate(cx->fault, 5 * n + 2 * X.columns, sizeof *space);
    Index *indices = allocate(cx->fault, 2 * n, sizeof *indices);
    Scalar *candidates = allocate(cx->fault, n, sizeof *candidates);
    Matrix LU = matrix_create_by_columns(cx, type, n, rank, block),
           G = matrix_create_by_columns(cx, type, n, rank, block),
           W = matrix_create(cx, type, rank, n, block), T = matrix_create(cx, type, rank, X.columns, block);
    if (agree(cx) == STATUS_OK && space && indices && candidates) {
        Basis b = {cx,
                   constraints,
                   rank,
                   n,
                   LU,
                   G,
                   W,
                   T,
                   .pivots = {indices, indices + n, candidates, 0},
                   .weights = space,
                   .sizes = space + n,
                   .norms = space + 2 * n,
                   .spare = {space + 3 * n, space + 4 * n},
                   .of_sides = space + 5 * n};
        solve(&b, X, dependence);
    }
    matrix_destroy(&LU);
    matrix_destroy(&G);
    matrix_destroy(&W);
    matrix_destroy(&T);
    free(space);
    free(indices);
    free(candidates);
    return agree(cx);
}

double least_norm_bytes(Context *cx, Matrix E, Matrix Y)
{
    const ScalarType type = matrix_type(E);
    const Index n = E.columns, block = E.layout.block, own = E.local.rows;
    const Matrix G = matrix_shape(cx, type, n, E.rows, block, true),
                 X = matrix_shape(cx, type, n, Y.columns, block, false);
    const double entries =
        2 * (double)n * (double)index_max(matrix_padded_stride(type, own), 2) +
        (double)own * (double)(matrix_padded_stride(type, n) + matrix_padded_stride(type, Y.columns));
    const double permuting =
        2 * (double)X.local.rows * (double)(index_min(block, X.columns) + 2) * (double)type_size(type);
    const double work = fmax(fmax(elimination_bytes(cx, G, false), qr_by_columns_bytes(cx, G, (Matrix){0})),
                             fmax(pblas_trsm_bytes(cx, E), fmax(pblas_triangular_bytes(cx, X), permuting)));
    return (entries + 4 * (double)n) * (double)type_size(type) + work;
}
