#include "linalg/least_squares/condition.h"

#include "local/entrywise/inputs.h"
#include "matrix/vectors.h"
#include "pblas/product.h"
#include "pblas/squares.h"

enum { POWER_STEPS = 8, POWER_SEED = 0x51a7 };

/* Gives the largest norm that a column had, or infinity. */
static Status normalize_columns(Context *cx, Matrix Z, double *largest)
{
    double squares[THIN_VECTORS], weights[THIN_VECTORS];
    TRY(pblas_column_squares(cx, Z, squares));
    *largest = 0;
    for (int v = 0; v < THIN_VECTORS; v++) {
        *largest = fmax(*largest, isnan(squares[v]) ? INFINITY : sqrt(squares[v]));
        weights[v] = isnormal(squares[v]) ? 1 / sqrt(squares[v]) : 1;
    }
    matrix_scale(cx, Z, PART_ALL, NULL, weights);
    return STATUS_OK;
}

/* The 2-norm of T, or of its inverse. */
static Status estimate_norm(Context *cx, Triangular T, bool of_inverse, const Matrix vectors[2], double *norm)
{
    Matrix Z = vectors[0];
    local_generate(cx->bulk, Z.local, row_map(Z.layout, 0, 0),
                   (Formula){GENERATOR_NORMAL, POWER_SEED, THIN_VECTORS}, false);
    for (int step = 1; step <= POWER_STEPS; step++) {
        if (of_inverse) {
            TRY(pblas_trsm(cx, T, Z, PART_ALL));
        } else {
            TRY(pblas_gemm(cx, PRODUCT_NATIVE_GEMV, 1, submatrix_whole(T.matrix), submatrix_whole(Z), 0,
                           submatrix_whole(vectors[step % 2])));
            Z = vectors[step % 2];
        }
        TRY(normalize_columns(cx, Z, norm));
        if (isinf(*norm))
            break;
        T = triangular_conjugated(triangular_transposed(T));
    }
    return STATUS_OK;
}

Status estimate_extremes(Context *cx, Triangular T, Extremes *extremes)
{
    const Matrix A = T.matrix;
    Matrix vectors[2];
    double of_inverse = INFINITY;
    for (int i = 0; i < 2; i++)
        vectors[i] = matrix_create(cx, matrix_type(A), A.rows, THIN_VECTORS, A.layout.block);
    if (estimate_norm(cx, T, false, vectors, &extremes->largest) == STATUS_OK)
        estimate_norm(cx, T, true, vectors, &of_inverse);
    extremes->smallest = fmin(1 / of_inverse, extremes->largest);
    for (int i = 0; i < 2; i++)
        matrix_destroy(&vectors[i]);
    return agree(cx);
}

Status row_norms(Context *cx, Matrix A, double *norms)
{
    TRY(pblas_column_squares(cx, matrix_transposed(A), norms));
    for (Index i = 0; i < A.rows; i++)
        norms[i] = sqrt(norms[i]);
    return STATUS_OK;
}
