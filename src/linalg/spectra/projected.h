/* The small projected problems, which LAPACK solves on the host. Matrices are column-major and dense. A
 * failure is a recorded fault. */
#pragma once

#include "base/fault.h"
#include "base/scalar.h"

/* H = Q T Q^H */
typedef struct {
    Index order;
    Scalar *T, *Q;
    Scalar *values; /* T's diagonal */
} Schur;

/* T holds H on entry. */
void schur_factor(Fault *fault, Schur schur);
/* Moves an eigenvalue along the diagonal. */
void schur_move(Fault *fault, Schur schur, Index from, Index to);
/* The moduli of the last entries of H's first `count` eigenvectors, each of length 1. */
void schur_last_entries(Fault *fault, Schur schur, Index count, double *entries);

/* By how much the first eigenvalue, and its vector, magnify a small change in H. */
typedef struct {
    double value, vector;
} Condition;

Condition schur_first_condition(Fault *fault, Schur schur);

/* Overwrites b with the x that minimises |A x - b|, for a tall A of full rank, and returns that minimum. */
double least_squares(Fault *fault, Index rows, Index columns, Scalar *A, Scalar *b);

/* Of a Hermitian row-major A, whose upper triangle counts. The vectors replace it as rows, by rising value.
 */
void projected_eigenpairs(Fault *fault, Index order, bool is_complex, Scalar *A, double *values);

/* Of a tall A = U S V^H. V^H replaces its first rows, by falling value. */
void singular_vectors(Fault *fault, Index rows, Index columns, bool is_complex, Scalar *A, double *values);
