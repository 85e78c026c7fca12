/* The Schur form of a small complex matrix on the host: Arnoldi's projected problem. */
#pragma once

#include "base/scalar.h"

/* H = Q T Q^H. Both are dense and row-major; Q is held transposed, so each Schur vector is a row. */
typedef struct {
    Index order;
    Scalar *T, *vectors;
} Schur;

static inline Scalar schur_value(Schur schur, Index k)
{
    return schur.T[k * schur.order + k];
}

/* T holds H on entry. False if the QR iteration does not converge. */
bool schur_factor(Schur schur);
/* Moves an eigenvalue up the diagonal. */
void schur_promote(Schur schur, Index from, Index to);
/* The modulus of the last entry of H's k-th eigenvector of length 1. `work` has `order` entries. */
double schur_last_entry(Schur schur, Index k, Scalar *work);
/* The condition number of the first eigenvalue, for errors of the size `roundoff` in H. */
double schur_first_condition(Schur schur, double roundoff, Scalar *work);
