/* The eigenpairs of largest modulus of a Hermitian matrix. All is collective, unless it says otherwise. */
#pragma once

#include "linalg/spectra/eigen.h"

/* Vectors are columns here, and held whole on every device. */
typedef struct {
    Index count, width; /* the pairs that are wanted, and the vectors that one pass over A serves */
    TallEngine tall;
    View basis, product, fresh, mine; /* `mine` has this rank's rows of a product */
    View spare, small;
} LeadingWork;

enum { LEADING_LEAST_BLOCKS = 3 };

/* Local. A basis of fewer `blocks` takes less memory, and more passes; 0 is the usual number. */
LeadingWork leading_work_create(Workspace *work, const Operator *op, Index count, Index blocks);

typedef struct {
    Index iterations; /* passes over A */
    Index converged;  /* how many of the leading pairs have */
    double reached;   /* the largest residual, relative to its value */
    WideReal *values; /* the caller's array */
    View vectors;     /* within the workspace */
} LeadingPairs;

Status eigen_find_leading(Operator *op, const LeadingWork *workspace, EigenOptions options,
                          LeadingPairs *pairs);

typedef struct {
    WideReal residual;    /* the longest column of A V - V diag(values) */
    WideReal deviation;   /* its largest entry */
    double orthogonality; /* the longest column of I - V^H V */
    double ratio; /* the larger of the two, over what rounding, the tolerance and `asymmetry` explain */
} LeadingResidual;

/* For vectors distributed by rows. It overwrites the workspace. */
Status eigen_measure_leading(Operator *op, const LeadingWork *workspace, double tolerance, WideReal asymmetry,
                             const WideReal *values, Matrix vectors, LeadingResidual *residual);

typedef struct {
    WideReal norm; /* of A - A^H, roughly, beyond what rounding shows in any case */
    bool is_gross; /* then the rest names a pair of entries that differ */
    Index row, column;
    Scalar entry, mirrored;
} Asymmetry;

Status eigen_measure_asymmetry(Operator *op, uint64_t seed, Asymmetry *asymmetry);
