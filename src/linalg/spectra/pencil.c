#include "linalg/spectra/pencil.h"

#include "matrix/mirror.h"
#include "matrix/transpose.h"
#include "pblas/triangular.h"

#include <math.h>

/* Destroys *old, and puts a copy of `from` there, distributed by rows. */
static Status replace(Context *cx, Matrix *old, Matrix from)
{
    const Matrix copy = matrix_create(cx, matrix_type(from), from.rows, from.columns, from.layout.block);
    const Status status = agree(cx) == STATUS_OK ? matrix_copy(cx, from, copy) : cx->fault->status;
    matrix_destroy(old);
    *old = copy;
    return status;
}

/*   X = U^-H A      C = U^-H X^H      A row of C's upper triangle needs only that triangle of earlier rows.
 */
Status pencil_reduce(Context *cx, Matrix U, Matrix *A)
{
    const Triangular L = triangular_conjugated(triangular_transposed(triangular_of(U, PART_UPPER)));
    TRY(pblas_trsm(cx, L, *A, PART_ALL));
    TRY(replace(cx, A, matrix_conjugated(matrix_transposed(*A))));
    TRY(pblas_trsm(cx, L, *A, PART_UPPER));
    matrix_mirror(cx, *A, NULL);
    return agree(cx);
}

Status pencil_transform_back(Context *cx, Matrix U, Matrix *V)
{
    TRY(replace(cx, V, *V));
    return pblas_trsm(cx, triangular_of(U, PART_UPPER), *V, PART_ALL);
}

double pencil_bytes(Context *cx, Matrix U)
{
    const ScalarType type = matrix_type(U);
    const Index most = layout_rows_before(layout_of_rank(U.layout, 0), U.rows);
    const double share =
        (double)most * (double)matrix_padded_stride(type, U.columns) * (double)type_size(type);
    return fmax(share * (1 + matrix_transpose_share(cx, U.rows, U.layout.block)), pblas_trsm_bytes(cx, U));
}
