/* The routes to the rounds: a Hermitian matrix needs none, and a very tall one is made a triangle first. */
#include "linalg/spectra/singular/singular.h"

#include "linalg/least_squares/probes.h"
#include "linalg/spectra/hermitian/hermitian.h"
#include "linalg/spectra/singular/rounds.h"
#include "linalg/spectra/singular/steps.h"
#include "matrix/mirror.h"
#include "matrix/permute.h"
#include "matrix/transpose.h"
#include "matrix/vectors.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    double value;
    Index place;
} Ranked;

static int compare_descending(const void *a, const void *b)
{
    const Ranked *first = a, *second = b;
    const int by_value = (first->value < second->value) - (first->value > second->value);
    return by_value != 0 ? by_value : (first->place > second->place) - (first->place < second->place);
}

/* False if the values were in order. */
static bool sort_moduli(double *values, Index count, Ranked *ranked, Index *order)
{
    for (Index j = 0; j < count; j++)
        ranked[j] = (Ranked){fabs(values[j]), j};
    qsort(ranked, (size_t)count, sizeof *ranked, compare_descending);
    bool has_moved = false;
    for (Index j = 0; j < count; j++) {
        values[j] = ranked[j].value;
        order[j] = ranked[j].place;
        has_moved |= order[j] != j;
    }
    return has_moved;
}

static void permute_probes(Context *cx, CarriedProbes *probes, Index count, const Index *order)
{
    Scalar *const sets[] = {probes->x, probes->image, probes->normal};
    Scalar *before = allocate(cx->fault, THIN_VECTORS * count, sizeof *before);
    for (size_t set = 0; before && set < COUNT_OF(sets); set++) {
        memcpy(before, sets[set], (size_t)(THIN_VECTORS * count) * sizeof *before);
        for (Index at = 0; at < THIN_VECTORS * count; at++)
            sets[set][at] = before[at - at % count + order[at % count]];
    }
    free(before);
}

Status singular_sort(Context *cx, Index count, Triples *triples, CarriedProbes *probes)
{
    Ranked *ranked = allocate(cx->fault, count, sizeof *ranked);
    Index *order = allocate(cx->fault, count, sizeof *order);
    if (agree(cx) == STATUS_OK && ranked && order && sort_moduli(triples->values, count, ranked, order)) {
        if (triples->U.rows > 0) {
            matrix_permute_rows(cx, matrix_transposed(triples->U), order);
            matrix_permute_rows(cx, matrix_transposed(triples->V), order);
        }
        if (probes)
            permute_probes(cx, probes, count, order);
    }
    free(order);
    free(ranked);
    return agree(cx);
}

Status singular_copy_if_hermitian(Context *cx, Matrix A, Matrix *copy)
{
    if (A.rows != A.columns)
        return STATUS_OK;
    double *no_allowance = allocate(cx->fault, A.rows, sizeof *no_allowance);
    const bool is_hermitian =
        agree(cx) == STATUS_OK && no_allowance && matrix_mirror(cx, A, no_allowance) < 0;
    free(no_allowance);
    TRY(agree(cx));
    if (!is_hermitian)
        return STATUS_OK;
    /* Only a transposition changes the block. */
    *copy = matrix_create(cx, matrix_type(A), A.rows, A.rows, hermitian_block(cx, A.rows));
    TRY(matrix_transpose(cx, A, *copy));
    matrix_conjugate(cx, *copy);
    return agree(cx);
}

/* H = V L V^H = (V sign L) |L| V^H */
static Status decompose_hermitian(Context *cx, Matrix *H, Index block, Triples *triples)
{
    const Index n = H->rows;
    triples->rounds = 1;
    TRY(hermitian_eigenpairs(cx, *H, range(0, n), triples->values, &triples->V));
    matrix_destroy(H);
    TRY(redistribute(cx, &triples->V, block));
    triples->U = matrix_create(cx, matrix_type(triples->V), n, n, block);
    TRY(matrix_copy(cx, triples->V, triples->U));
    double *signs = allocate(cx->fault, n, sizeof *signs);
    for (Index j = 0; signs && j < n; j++)
        signs[j] = triples->values[j] < 0 ? -1 : 1;
    matrix_scale(cx, triples->U, PART_ALL, NULL, signs);
    free(signs);
    return agree(cx);
}

static Status decompose_directly(Context *cx, Matrix A, Triples *triples, CarriedProbes *probes)
{
    Matrix H = {0};
    Status status = probes ? STATUS_OK : singular_copy_if_hermitian(cx, A, &H);
    if (status == STATUS_OK)
        status = H.rows > 0 ? decompose_hermitian(cx, &H, A.layout.block, triples)
                            : rounds_run(cx, A, triples, probes);
    matrix_destroy(&H);
    return status == STATUS_OK ? singular_sort(cx, A.columns, triples, probes) : status;
}

static Status change_block(Context *cx, Matrix *A, Index block)
{
    TRY(redistribute(cx, A, block));
    return redistribute(cx, A, block);
}

/* The tree's block would leave the whole triangle to one rank. */
static Index triangle_block(const Context *cx, Matrix A)
{
    return hermitian_block(cx, A.columns);
}

/*   A = Q R      R = X S V^H      U = Q X   */
static Status decompose_triangle(Context *cx, Matrix A, Matrix *R, Matrix *Q, Triples *triples,
                                 CarriedProbes *probes)
{
    TRY(factor_any_scale(cx, A, *R, *Q));
    TRY(change_block(cx, R, triangle_block(cx, A)));
    TRY(decompose_directly(cx, *R, triples, probes));
    if (probes)
        return STATUS_OK;
    matrix_destroy(R);
    TRY(change_block(cx, &triples->V, A.layout.block));
    TRY(multiply_whole(cx, PRODUCT_AS_PLANNED, 1, *Q, triples->U, 0, A));
    matrix_destroy(&triples->U);
    triples->U = *Q;
    *Q = (Matrix){0};
    return matrix_copy(cx, A, triples->U);
}

static Status decompose(Context *cx, Matrix A, Triples *triples, CarriedProbes *probes)
{
    if (!singular_takes_tree(A, A.columns))
        return decompose_directly(cx, A, triples, probes);
    Matrix R = matrix_create(cx, matrix_type(A), A.columns, A.columns, A.layout.block);
    Matrix Q = probes ? (Matrix){0} : matrix_create(cx, matrix_type(A), A.rows, A.columns, A.layout.block);
    const Status status = decompose_triangle(cx, A, &R, &Q, triples, probes);
    matrix_destroy(&Q);
    matrix_destroy(&R);
    return status;
}

Status singular_decompose(Context *cx, Matrix A, Triples *triples)
{
    int exponent = 0;
    TRY(singular_scale(cx, A, &exponent));
    TRY(decompose(cx, A, triples, NULL));
    for (Index j = 0; j < A.columns; j++)
        triples->values[j] = ldexp(triples->values[j], -exponent);
    return STATUS_OK;
}

Status singular_triples(Context *cx, Matrix A, double *values, Matrix *U, Matrix *V)
{
    Triples triples = {0};
    triples.values = values;
    const Status status = singular_decompose(cx, A, &triples);
    *U = triples.U;
    *V = triples.V;
    return status;
}

Status singular_values(Context *cx, Matrix A, Triples *triples, CarriedProbes *probes)
{
    TRY(normal_products(cx, A, probes->x, probes->normal));
    return decompose(cx, A, triples, probes);
}

double singular_operations(Matrix A, Index count, bool has_vectors)
{
    const Matrix triangle = matrix_leading(A, A.columns, A.columns);
    const bool is_reduced =
        count == A.columns && (singular_takes_tree(A, count) || rounds_start_with_triangle(A, has_vectors));
    const Matrix B = is_reduced ? triangle : A;
    const double round = gram_operations(B, count) + product_operations(B, count) +
                         orthogonal_operations(B, count, has_vectors);
    if (!is_reduced)
        return round;
    return round + orthogonal_operations(A, count, has_vectors) +
           (has_vectors ? product_operations(A, count) : 0);
}

static double decompose_bytes(Context *cx, Matrix A, bool has_vectors)
{
    const Index n = A.columns;
    if (!singular_takes_tree(A, n))
        return rounds_bytes(cx, A, has_vectors);
    const Matrix R = matrix_shape(cx, matrix_type(A), n, n, triangle_block(cx, A), false);
    const double Q = has_vectors ? row_share_bytes(cx, A, A.rows, n) : 0,
                 triangle = either_share_bytes(cx, R, n, n);
    /* A whole triangle, on the rank that has the first block, with the messages that move it. */
    const double whole = (A.layout.ranks > 1 ? 3 : 1) * row_share_bytes(cx, A, n, n);
    const double product = has_vectors ? pblas_gemm_bytes(cx, R, A) : 0;
    return Q + fmax(fmax(tree_bytes(cx, A, has_vectors), triangle + rounds_bytes(cx, R, has_vectors)),
                    3 * triangle + whole + product);
}

double singular_triples_bytes(Context *cx, Matrix A)
{
    return decompose_bytes(cx, A, true);
}

double singular_values_bytes(Context *cx, Matrix A)
{
    return decompose_bytes(cx, A, false);
}
