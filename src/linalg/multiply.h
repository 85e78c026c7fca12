/* Products of distributed matrices. The right operand's blocks of rows are broadcast in turn, each while the
 * one before is multiplied, so no sum crosses ranks. All are dealt by rows. */
#pragma once

#include "local/product.h"
#include "matrix/matrix.h"

typedef struct {
    Engine engine;
    View panels[2]; /* unused by one rank */
} Multiplier;

/* For a result of which a rank holds `rows` x `columns`, and a right operand with blocks of `depth` rows. */
Multiplier multiplier_create(Workspace *work, Context *cx, ScalarType type, Index rows, Index columns,
                             Index depth);

/* The rows of the result and of the right operand that are at hand, and how much of the whole work lies
 * before them and in all, for the progress. */
typedef struct {
    Range rows, inner;
    double done, total;
} ProductPart;

/* Collective. C[rows, :] -= A[rows, inner] B[inner, :], where A is dealt as C is. */
Status multiply_subtract(Context *cx, const Multiplier *multiplier, Matrix A, Matrix B, Matrix C,
                         ProductPart part);
/* Collective. G[rows, :] -= U[inner, rows]^H U[inner, :] on and above the diagonal; what is below is spoilt.
 */
Status gram_subtract(Context *cx, const Multiplier *multiplier, Matrix U, Matrix G, ProductPart part);
