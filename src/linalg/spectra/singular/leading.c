/* The largest triples alone. Each round asks the eigensolver only for the vectors that are still wanted:
 *
 *   B^H B Z = Z L      V = [V_kept, Z], made orthonormal      A V = U R      B = A - U_kept U_kept^H A
 *
 * It keeps the leading triples whose residual B^H u - s v it measures to be small. */
#include "linalg/spectra/singular/outliers.h"

#include "linalg/least_squares/probes.h"
#include "matrix/transpose.h"
#include "matrix/vectors.h"

#include <stdlib.h>
#include <string.h>

/* A longer vector is allowed no larger residual, as a sum in blocks errs no more. */
enum { LONGEST_SUM = 16384 };

typedef struct {
    Context *cx;
    Triples *triples;
    Matrix A;
    Matrix B; /* times 2^exponent; zeroed while that is A */
    int exponent;
    Index count, done;
    double scale; /* the largest value that the eigensolver saw */
    Matrix R, spare;
    Meter meter;
    double *squares, *residuals, *weights;
    Scalar *diagonal;
} Leading;

static Matrix deflated(const Leading *l)
{
    return l->B.rows > 0 ? l->B : l->A;
}

static Status find_right_vectors(Leading *l)
{
    Matrix *V = &l->triples->V;
    if (l->done == 0)
        return turn_past_outliers(l->cx, &l->meter, l->A, l->count, l->squares, &l->scale, V);
    TRY(gram_eigenpairs(l->cx, &l->meter, l->B, l->count - l->done, l->squares, &l->spare));
    l->scale = sqrt(fmax(l->squares[0], 0));
    TRY(matrix_copy(l->cx, l->spare, from_column(*V, l->done)));
    matrix_destroy(&l->spare);
    meter_step(l->cx, &l->meter, 0);
    return orthonormalize(l->cx, *V, l->R);
}

static Status find_left_vectors(Leading *l)
{
    Triples *triples = l->triples;
    matrix_destroy(&triples->U);
    meter_step(l->cx, &l->meter, product_operations(l->A, l->count));
    TRY(create_product(l->cx, PRODUCT_AS_PLANNED, l->A, triples->V, &triples->U));
    meter_step(l->cx, &l->meter, orthogonal_operations(l->A, l->count, true));
    TRY(orthonormalize(l->cx, triples->U, l->R));
    matrix_diagonal(l->cx, l->R, l->diagonal);
    for (Index j = 0; j < l->count; j++)
        triples->values[j] = creal(l->diagonal[j]);
    return agree(l->cx);
}

/* Their squares, in B's units. */
static Status measure_residuals(Leading *l)
{
    const Matrix U = from_column(l->triples->U, l->done), V = from_column(l->triples->V, l->done);
    for (Index j = 0; j < V.columns; j++)
        l->weights[j] = ldexp(l->triples->values[l->done + j], l->exponent);
    meter_step(l->cx, &l->meter, product_operations(l->A, V.columns));
    return residual_squares(l->cx, PRODUCT_AS_PLANNED, adjoint_of(deflated(l)), U, V, l->weights,
                            l->residuals);
}

/* A small residual does not show that no larger value was passed over, so the eigensolver's error, of some
 * roundings of the round's largest square, must be small beside the triple's own value too. */
static Index count_resolved(const Leading *l)
{
    const double epsilon = type_epsilon(matrix_type(l->A)), first = l->scale;
    const double allowed =
        allowed_roundings(index_min(l->A.rows, LONGEST_SUM)) * ldexp(l->triples->values[0], l->exponent);
    Index kept = 1;
    for (; l->done + kept < l->count; kept++) {
        const double value = ldexp(l->triples->values[l->done + kept], l->exponent);
        const bool may_err = sqrt(l->residuals[kept]) > allowed * epsilon ||
                             4 * first * first > allowed * (value + sqrt(epsilon) * first);
        if (may_err && value < ROUND_REACH * first)
            break;
    }
    return kept;
}

static Status deflate(Leading *l)
{
    Context *cx = l->cx;
    const Matrix A = l->A, U = matrix_leading(l->triples->U, A.rows, l->done);
    if (l->B.rows == 0)
        l->B = matrix_create(cx, matrix_type(A), A.rows, A.columns, A.layout.block);
    const Matrix Y = l->spare = matrix_create(cx, matrix_type(A), l->done, A.columns, A.layout.block);
    TRY(matrix_copy(cx, A, l->B));
    meter_step(cx, &l->meter, 0);
    /* The second pass takes away what the first one's long sums left. */
    for (int pass = 0; pass < 2; pass++) {
        TRY(multiply_whole(cx, PRODUCT_AS_PLANNED, 1, adjoint_of(U), l->B, 0, Y));
        TRY(multiply_whole(cx, PRODUCT_AS_PLANNED, -1, U, Y, 1, l->B));
    }
    matrix_destroy(&l->spare);
    l->exponent = 0;
    return singular_scale(cx, l->B, &l->exponent);
}

static Status run_rounds(Leading *l, double *others)
{
    for (;;) {
        const Index open = l->count - l->done;
        meter_start(l->cx, &l->meter, l->triples->rounds++,
                    gram_operations(l->A, open) + product_operations(l->A, l->count + open) +
                        orthogonal_operations(l->A, l->count, true));
        TRY(find_right_vectors(l));
        TRY(find_left_vectors(l));
        TRY(measure_residuals(l));
        l->done += count_resolved(l);
        if (l->done < l->count) {
            TRY(deflate(l));
            continue;
        }
        *others = 0;
        for (Index j = l->A.columns - 1; j >= open; j--)
            *others += ldexp(l->squares[j], -2 * l->exponent);
        return singular_sort(l->cx, l->count, l->triples, NULL);
    }
}

Status singular_leading(Context *cx, Matrix A, Index count, Triples *triples, double *others)
{
    double *reals = allocate(cx->fault, A.columns + 2 * count, sizeof *reals);
    Leading l = {cx,
                 triples,
                 A,
                 .count = count,
                 .R = matrix_create(cx, matrix_type(A), count, count, A.layout.block),
                 .diagonal = allocate(cx->fault, count, sizeof(Scalar))};
    if (agree(cx) == STATUS_OK && reals && l.diagonal) {
        l.squares = reals;
        l.residuals = reals + A.columns;
        l.weights = l.residuals + count;
        run_rounds(&l, others);
    }
    progress_close(cx, &l.meter.span);
    matrix_destroy(&l.spare);
    matrix_destroy(&l.R);
    matrix_destroy(&l.B);
    free(l.diagonal);
    free(reals);
    return agree(cx);
}

Status singular_cross_products(Context *cx, Matrix A, Matrix U, const Scalar *w, Scalar *products)
{
    const Index entries = THIN_VECTORS * A.columns;
    Matrix image = image_create(cx, U, w);
    memset(products, 0, (size_t)entries * sizeof *products);
    add_inner_products(cx, 1, view_transposed(image.local), A.local, products, A.columns);
    matrix_destroy(&image);
    for (Index at = 0; at < entries; at++)
        products[at] = conj(products[at]);
    comm_reduce_all(cx->comm, (double *)products, 2 * entries, REDUCE_SUM);
    return agree(cx);
}

/* One triple never takes a second round. */
double singular_leading_bytes(Context *cx, Matrix A, Index count)
{
    const Index m = A.rows, n = A.columns;
    const Matrix U = shape_like(cx, A, m, count), V = shape_like(cx, A, n, count);
    const double kept = row_share_bytes(cx, A, m, count) + row_share_bytes(cx, A, n, count) +
                        row_share_bytes(cx, A, count, count) + (count > 1 ? row_share_bytes(cx, A, m, n) : 0);
    const double products = fmax(row_share_bytes(cx, A, n, count), row_share_bytes(cx, A, count, n)) +
                            thin_product_bytes(cx, A, count);
    const double later = fmax(fmax(gram_bytes(cx, A, count), products),
                              fmax(orthonormalize_bytes(cx, U), orthonormalize_bytes(cx, V)));
    return fmax(kept + later, row_share_bytes(cx, A, count, count) + turn_past_outliers_bytes(cx, A, count));
}
