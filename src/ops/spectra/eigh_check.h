/* The probe check of a Hermitian eigenproblem. It keeps no copy of A, but only its products with a few random
 * vectors z, and takes O(N^2) operations. All is collective, and ratios are for CHECK_LIMIT.
 *
 *   the pairs       V^H (A z) = diag(values) V^H z      V^H (V w) = w
 *   all the values  T (Q^H z) = Q^H (A z)               |Q^H z| = |z|      Sturm's counts of T */
#pragma once

#include "linalg/spectra/hermitian/hermitian.h"
#include "ops/task.h"

/* Each set of THIN_VECTORS vectors lies end to end. The task frees them. */
typedef struct {
    Task *task;
    Index order;
    Scalar *z, *image; /* the image is A z, and follows z */
    Scalar *carried;   /* the same two, for the reduction to carry; NULL unless it is to */
    Tridiagonal T;
    Scalar *work[3];
} EighProbes;

/* `carries` is for the check of all the values. Under --verify off there is only T. */
Status eigh_probes_create(EighProbes *probes, Task *task, Index order, bool carries);
/* Of an A as hermitian.h takes it, before it is overwritten. */
Status eigh_probes_take(const EighProbes *probes, Matrix A);

/* All eigenvalues of A, which is overwritten, by way of the probes' T. */
Status eigh_find_values(const EighProbes *probes, Matrix A, double *values);
/* Once the probes have been carried: whether `values` are all of A's, each under its own number. */
Status eigh_values_ratio(const EighProbes *probes, const double *values, double *ratio);

/* The vectors that are checked are U V. */
typedef struct {
    Matrix V, U;          /* a zeroed U stands for the identity */
    const double *values; /* all N of them */
    Range wanted;         /* those of V's columns */
} Eigenpairs;

Status eigh_pairs_ratio(const EighProbes *probes, Eigenpairs pairs, double *ratio);

/* Local. What rounding leaves in an entry of a product with a probe, for a matrix of 2-norm 1. */
double eigh_noise(ScalarType type, Index order);
/* Local. The 2-norm of a matrix with these ascending eigenvalues. */
double spectral_norm(const double *values, Index order);
/* Local. The largest modulus of x - y, over THIN_VECTORS vectors of that length. */
double largest_difference(const Scalar *x, const Scalar *y, Index length);
/* Local. The 2-norm of one vector, whose squares are in range. */
double probe_length(const Scalar *x, Index count);
