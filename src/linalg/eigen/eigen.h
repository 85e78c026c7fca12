/* The searches for the dominant eigenpair. On the devices, vectors are rows and held whole. */
#pragma once

#include "matrix/matrix.h"

typedef struct {
    Context *cx;
    Matrix A;
    bool is_nonnegative;
    double tolerance; /* relative; 0 asks for all that the type can give */
    Index iteration_limit;
    uint64_t seed;
    View grades, inverse_grades; /* if there are any, Arnoldi works on D^-1 A D */
} EigenProblem;

typedef struct {
    bool converged;
    Index iterations; /* products with A */
    Scalar value;
    double error;   /* an estimate for the value */
    double scatter; /* how far off another search, of like error, came out */
    bool has_bracket;
    double bracket[2];
    Scalar *vector; /* the caller's array; it is filled in on convergence */
    double slack;   /* a residual that is as good as none */
} Eigenpair;

double eigen_product_flops(Matrix A);
/* Whether rounding may have cost the value more than a third of its digits. */
bool eigen_is_sensitive(const EigenProblem *problem, const Eigenpair *pair);
/* The place of the dominant one among values `stride` apart. Of those whose moduli tie, that is the one with
 * the largest real part, then the one with a positive imaginary part. */
Index eigen_choose(const Scalar *values, Index count, Index stride, double epsilon);

/* The rest is collective. */

/* y = A (scale x) */
void eigen_product(Context *cx, Matrix A, double scale, View x, View y);
/* Ends an iteration. All ranks take rank 0's `findings`, so that unlike devices cannot disagree. */
Status eigen_step(const EigenProblem *problem, Eigenpair *pair, void *findings, size_t bytes);

Status eigen_take_vector(const EigenProblem *problem, Eigenpair *pair, View vector);

/* For a non-negative matrix. Gives up unconverged where it stalls, and at the iteration limit. */
Status eigen_by_similarity(const EigenProblem *problem, Eigenpair *pair);
/* Goes on counting the pair's iterations, and gives up at the limit. */
Status eigen_by_arnoldi(const EigenProblem *problem, Eigenpair *pair);
/* Replaces the pair by the exact one if some order of the rows and columns makes the matrix triangular. */
Status eigen_by_substitution(const EigenProblem *problem, Eigenpair *pair, bool *is_triangular);
/* Replaces a sensitive pair of Arnoldi's by a better one, where scaling the matrix finds one. */
Status eigen_regrade(const EigenProblem *problem, Eigenpair *pair);
/* The most vectors that Arnoldi holds. */
Index arnoldi_vector_count(Index order);
