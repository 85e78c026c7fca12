/* Products of distributed matrices. All are collective.
 *
 * A row or column has the same global index in each operand that it belongs to. Where C is distributed by
 * rows:
 *   - B is distributed by rows too, in blocks of any size;
 *   - A is distributed by rows in C's blocks, or else by columns in B's, and C is then row-major;
 *   - whatever is distributed by rows may be out of core, C only as a whole.
 * A C that is distributed by columns is formed as C^T = B^T A^T, under those rules. */
#pragma once

#include "pblas/submatrix.h"
#include "pblas/triangular.h"

typedef enum {
    PRODUCT_AS_PLANNED, /* in the operation's arithmetic */
    PRODUCT_NATIVE,     /* for residuals */
    PRODUCT_NATIVE_GEMV /* the same, but up to THIN_VECTORS columns go faster, with other bits than a wider
                           C's */
} ProductMode;

/* C = alpha A B + beta C. Alpha is not 0. With beta = 0, C need not be initialised. */
Status pblas_gemm(Context *cx, ProductMode mode, Scalar alpha, Submatrix A, Submatrix B, Scalar beta,
                  Submatrix C);
/* C = alpha B^H B + beta C, likewise, from C's upper triangle; the result is exactly Hermitian. Both are
 * distributed by rows, and C is row-major. */
Status pblas_herk(Context *cx, ProductMode mode, double alpha, Submatrix B, double beta, Matrix C);
/* The workspace of either on a rank, apart from the slabs, if all are distributed by rows. */
double pblas_gemm_bytes(Context *cx, Matrix B, Matrix C);
/* The slabs of C, or else the more of A's and B's, beside so much device memory. A matrix that is not out of
 * core may be zeroed. */
Index pblas_gemm_slabs(Context *cx, Matrix A, Matrix B, Matrix C, double held_bytes);

/* C = L^H L as pblas_herk forms it, in a third of the operations. L has zeros above its diagonal. */
Status pblas_lauum(Context *cx, Matrix L, Matrix C);

/* C -= L U in native arithmetic, for a lower and an upper trapezoid. All three have one block size. */
Status pblas_subtract_lu(Context *cx, Triangular L, Triangular U, Submatrix C);
/* The most workspace that this, pblas_trsm, or a native pblas_gemm with a square A takes on this rank, for a
 * C like this. */
double pblas_triangular_bytes(Context *cx, Matrix C);
