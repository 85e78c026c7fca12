/* Every pass that `eigen` makes over its square matrix A, which is only read, and may be out of core. Vectors
 * are held whole on each rank: as complex rows on the device, or as arrays on the host. All is collective,
 * and records its faults.
 */
#pragma once

#include "local/product/tall.h"
#include "local/reduction/power.h"
#include "matrix/matrix.h"

/* For each entry of a product. */
typedef struct {
    Wide sum;
    WideReal size;                  /* the sum of the moduli of the terms' parts */
    WideReal off_diagonal, squares; /* the same without the diagonal, and the squares of those terms */
} Terms;

typedef struct {
    Context *cx;
    Matrix A;
    Index order;
    ScalarType type;
    Layout layout;
    PowerWork workspace;
    View mine, row_exponents, column_exponents;
    bool is_graded;

    Scan scan;
    Scalar *diagonal;
    Terms *terms; /* what operator_sum_terms found last */
    TermSums *sums, *received;
} Operator;

/* Local. */
Operator operator_lay_out(Context *cx, Workspace *work, ScalarType type, Index order, Index block);
/* Takes host memory, and fills in the scan and the diagonal. */
Status operator_open(Operator *op, Matrix A);
void operator_close(Operator *op);

/* From now on operator_apply takes 2^-exponent D^-1 A D in place of A, where D holds the `grades`: powers of
 * two, or 0 to leave a row and its column out. NULL stands for ones. */
void operator_grade(Operator *op, const WideReal *grades, int exponent);
/* y = A (scale x) */
void operator_apply(Operator *op, double scale, View x, View y);

/* Y = 2^-operator_block_exponent A X, for dense blocks of columns in A's type. X is spoilt. On several ranks,
 * `mine` is workspace for this rank's rows of Y. */
void operator_apply_block(Operator *op, const TallEngine *tall, View X, View mine, View Y);
int operator_block_exponent(const Operator *op);

/* The wanted entries of A x or, FOR_COLUMNS, of the transpose of A times x, for A itself. */
void operator_sum_terms(Operator *op, Direction direction, const Wide *x, const bool *wanted);
/* As local_mark_nonzeros, for this rank's rows. */
void operator_mark_nonzeros(Operator *op, uint32_t *bits);
