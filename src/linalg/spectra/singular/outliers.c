#include "linalg/spectra/singular/outliers.h"

#include "base/random.h"
#include "matrix/transpose.h"
#include "matrix/vectors.h"

#include <stdlib.h>

enum { LEAST_ORDER = 192, MOST_ASPECT = 16, WIDTH_SHARE = 16, MOST_WIDTH = 64 };
enum { FEWEST_SWEEPS = 3, MOST_SWEEPS = 8, START_SEED = 0x5bd, TIE_ROUNDINGS = 8 };
enum { OUTLYING = 8 }; /* times the least value of the subspace */
#define STAND_IN 2.5   /* times the largest other value, of which the estimate falls short */
#define LEAST_GAP 0.5  /* of the stand-in's square, above the other squares */

typedef struct {
    Context *cx;
    Matrix A;
    Matrix U, V, R; /* A V = U R */
    Matrix spare[3];
    Index count; /* of the outliers, whose vectors lead V */
    double values[MOST_WIDTH], stand_in;
} Search;

/* 0 where the search would cost more than the round that it may save. */
static Index width_for(Matrix A, Index count)
{
    return count == 1 || A.columns < LEAST_ORDER || A.rows > MOST_ASPECT * A.columns
               ? 0
               : index_min(A.columns / WIDTH_SHARE, MOST_WIDTH);
}

static void release_spares(Search *s)
{
    for (size_t i = 0; i < COUNT_OF(s->spare); i++)
        matrix_destroy(&s->spare[i]);
}

static void fill_with_signs(Context *cx, Matrix V)
{
    void *signs = allocate(cx->fault, V.local.rows * V.columns, type_size(matrix_type(V)));
    for (Index i = 0; signs && i < V.local.rows; i++) {
        const uint64_t bits = random_mix(START_SEED + (uint64_t)layout_global_row(V.layout, i) * RANDOM_STEP);
        for (Index j = 0; j < V.columns; j++)
            scalar_put(matrix_type(V), signs, i * V.columns + j, bits >> j & 1 ? 1 : -1);
    }
    if (signs)
        queue_write(cx->bulk, V.local, signs);
    free(signs);
}

/* Y R = B X */
static Status advance(Search *s, Matrix B, Matrix X, Matrix Y)
{
    TRY(multiply_whole(s->cx, PRODUCT_NATIVE, 1, B, X, 0, Y));
    return orthonormalize(s->cx, Y, s->R);
}

/* That the last outlier needs, as its error falls by the square of its ratio in each; 0 if there is none. */
static int sweeps_needed(const Scalar *diagonal, Index width, ScalarType type)
{
    const double least = creal(diagonal[width - 1]);
    Index count = 0;
    while (count < width && creal(diagonal[count]) > OUTLYING * least)
        count++;
    if (count == 0)
        return 0;
    const double sweeps = 1 + ceil(log(type_epsilon(type)) / (2 * log(least / creal(diagonal[count - 1]))));
    return (int)fmin(fmax(sweeps, FEWEST_SWEEPS), MOST_SWEEPS);
}

static Status iterate(Search *s, bool *has_outliers)
{
    Scalar diagonal[MOST_WIDTH];
    fill_with_signs(s->cx, s->V);
    TRY(advance(s, s->A, s->V, s->U));
    for (int sweep = 0, needed = 1; sweep < needed; sweep++) {
        TRY(advance(s, adjoint_of(s->A), s->U, s->V));
        TRY(advance(s, s->A, s->V, s->U));
        matrix_diagonal(s->cx, s->R, diagonal);
        TRY(agree_to_go_on(s->cx));
        needed = sweeps_needed(diagonal, s->R.rows, matrix_type(s->A));
        *has_outliers = needed > 0;
    }
    return STATUS_OK;
}

/* *Y = Y X */
static Status rotate(Search *s, Matrix *Y, Matrix X)
{
    const Status status = create_product(s->cx, PRODUCT_NATIVE, *Y, X, &s->spare[2]);
    matrix_destroy(Y);
    *Y = s->spare[2];
    s->spare[2] = (Matrix){0};
    return status;
}

/* Takes the leading Ritz triples that have converged, if setting them aside gains enough. */
static Status choose_outliers(Search *s)
{
    const Index width = s->R.rows;
    const double epsilon = type_epsilon(matrix_type(s->A));
    double *values = s->values, squares[MOST_WIDTH];
    TRY(singular_triples(s->cx, s->R, values, &s->spare[0], &s->spare[1]));
    TRY(rotate(s, &s->U, s->spare[0]));
    TRY(rotate(s, &s->V, s->spare[1]));
    release_spares(s);
    TRY(residual_squares(s->cx, PRODUCT_NATIVE, adjoint_of(s->A), s->U, s->V, values, squares));
    const double allowed = allowed_roundings(s->A.columns) / 2 * epsilon * values[0];
    const double negligible = sqrt(epsilon) * values[0]; /* its square is one rounding of the largest */
    Index count = 0;
    while (count < width - 1 && values[count] > negligible && sqrt(squares[count]) < allowed)
        count++;
    s->stand_in = fmax(STAND_IN * values[count], negligible);
    s->count = s->stand_in < values[0] ? count : 0;
    return STATUS_OK;
}

static Status search(Search *s, Index width)
{
    Context *cx = s->cx;
    const Matrix A = s->A;
    bool has_outliers = false;
    s->U = matrix_create(cx, matrix_type(A), A.rows, width, A.layout.block);
    s->V = matrix_create_dense(cx, matrix_type(A), A.columns, width, A.layout.block);
    s->R = matrix_create(cx, matrix_type(A), width, width, A.layout.block);
    TRY(iterate(s, &has_outliers));
    return has_outliers ? choose_outliers(s) : STATUS_OK;
}

/*   B = A (I - V V^H)      G = -B^H B - stand_in^2 V V^H
 *
 * The second projection leaves B V as small beside B as the first left it beside A. */
static Status create_moderate_gram(Search *s, Meter *meter, Matrix *G)
{
    Context *cx = s->cx;
    const Matrix A = s->A, V = matrix_leading(s->V, A.columns, s->count),
                 W = matrix_leading(s->U, A.rows, s->count);
    const Matrix B = s->spare[0] = matrix_create(cx, matrix_type(A), A.rows, A.columns, A.layout.block);
    const Matrix adjoint = s->spare[1] =
        matrix_create(cx, matrix_type(A), s->count, A.columns, A.layout.block);
    TRY(matrix_copy(cx, A, B));
    TRY(matrix_transpose(cx, V, adjoint));
    matrix_conjugate(cx, adjoint);
    for (int pass = 0; pass < 2; pass++) {
        TRY(multiply_whole(cx, PRODUCT_NATIVE, 1, B, V, 0, W));
        TRY(multiply_whole(cx, PRODUCT_NATIVE, -1, W, adjoint, 1, B));
    }
    TRY(create_gram(cx, meter, B, G));
    matrix_scale_and_shift(cx, adjoint, s->stand_in, 0);
    return pblas_herk(cx, PRODUCT_NATIVE, -1, submatrix_whole(adjoint), 1, *G);
}

/* Whether the search missed a value that comes near the stand-in, or that belongs among the wanted ones. */
static bool has_missed(const Search *s, Index count, const double *squares)
{
    const Index first_unwanted = index_max(count, s->count);
    const double last = s->values[index_min(count, s->count) - 1], square = s->stand_in * s->stand_in;
    const double rounding = TIE_ROUNDINGS * type_epsilon(matrix_type(s->A)) * square;
    return squares[s->count] > (1 - LEAST_GAP) * square ||
           (first_unwanted < s->A.columns && squares[first_unwanted] > last * last + rounding);
}

/* Z stays zeroed if it has. */
static Status turn_moderately(Search *s, Meter *meter, Index count, double *squares, Matrix *Z)
{
    const Index n = s->A.columns, known = index_min(count, s->count);
    Matrix G = {0};
    Status status = create_moderate_gram(s, meter, &G);
    release_spares(s);
    if (status == STATUS_OK)
        status = solve_gram(s->cx, meter, &G, count, s->A.layout.block, squares, Z);
    matrix_destroy(&G);
    if (status != STATUS_OK || has_missed(s, count, squares)) {
        matrix_destroy(Z);
        return status;
    }
    for (Index j = 0; j < s->count; j++)
        squares[j] = s->values[j] * s->values[j];
    return matrix_copy(s->cx, matrix_leading(s->V, n, known), matrix_leading(*Z, n, known));
}

Status turn_past_outliers(Context *cx, Meter *meter, Matrix A, Index count, double *squares, double *scale,
                          Matrix *Z)
{
    Search s = {cx, A, .count = 0};
    meter_step(cx, meter, 0);
    if (width_for(A, count) > 0 && search(&s, width_for(A, count)) == STATUS_OK && s.count > 0)
        turn_moderately(&s, meter, count, squares, Z);
    release_spares(&s);
    matrix_destroy(&s.U);
    matrix_destroy(&s.V);
    matrix_destroy(&s.R);
    TRY(agree(cx));
    *scale = s.stand_in;
    if (Z->rows > 0)
        return STATUS_OK;
    TRY(gram_eigenpairs(cx, meter, A, count, squares, Z));
    *scale = sqrt(fmax(squares[0], 0));
    return STATUS_OK;
}

double turn_past_outliers_bytes(Context *cx, Matrix A, Index count)
{
    const Index m = A.rows, n = A.columns, width = width_for(A, count);
    if (width == 0)
        return gram_bytes(cx, A, count);
    const double subspace = row_share_bytes(cx, A, m + n + width, width);
    const double searching = subspace + fmax(orthonormalize_bytes(cx, shape_like(cx, A, m, width)),
                                             thin_product_bytes(cx, A, width));
    const double forming = row_share_bytes(cx, A, m, n) + row_share_bytes(cx, A, width, n) +
                           fmax(create_gram_bytes(cx, A), thin_product_bytes(cx, A, width));
    return 2 * subspace + fmax(fmax(searching, forming), gram_bytes(cx, A, count));
}
