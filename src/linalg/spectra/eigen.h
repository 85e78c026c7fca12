/* The eigenpair of largest modulus, with what is known of its accuracy. All is collective. */
#pragma once

#include "linalg/spectra/krylov.h"
#include "linalg/spectra/operator.h"

typedef struct {
    double tolerance;                /* relative; 0 asks for all that the type can give */
    Index search_limit, total_limit; /* of the products in one search, and in all */
    uint64_t seed;
} EigenOptions;

typedef enum { BY_SIMILARITY, BY_ARNOLDI, BY_SUBSTITUTION } EigenMethod;

typedef struct {
    EigenMethod method;
    Index iterations; /* products with A */
    bool converged;   /* otherwise there is only an estimate of the value */
    Wide value;
    WideReal error; /* an estimate for the value */
    bool has_bracket;
    WideReal bracket[2];
    double vector_error; /* likewise, relative */
    bool is_multiple;    /* the graph shows that there are other eigenvectors */
    bool is_unconfirmed; /* a search that was to confirm or polish the pair did not converge */

    /* The caller's two arrays. D^-1 A D, for the grades D, is the balanced block of A that holds the value;
     * the other rows have the grade 0. */
    Wide *vector;
    WideReal *grades;
    WideReal norm; /* of that block, Frobenius's */
} Eigenpair;

Status eigen_find_dominant(Operator *op, KrylovWork workspace, EigenOptions options, Eigenpair *pair);

/* Whether rounding may have cost the value more than a third of its digits, or the vector half of them. */
bool eigen_is_sensitive(ScalarType type, double tolerance, Wide value, WideReal error);
bool eigen_is_undetermined(ScalarType type, double tolerance, double vector_error);

typedef struct {
    WideReal length, largest; /* of A v - value v */
    double ratio; /* to what rounding and the tolerance explain, for A and for its balanced block */
} EigenResidual;

Status eigen_measure_residual(Operator *op, double tolerance, const Eigenpair *pair, EigenResidual *residual);
