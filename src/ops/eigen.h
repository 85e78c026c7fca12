/* The two searches for the dominant eigenpair. Vectors are rows, held whole on every device. */
#pragma once

#include "dist/matrix.h"

typedef struct {
    Context *cx;
    Matrix A;
    bool is_nonnegative;
    double tolerance; /* relative; 0 asks for all that the type can give */
    Index iteration_limit;
    uint64_t seed;
} EigenProblem;

typedef struct {
    bool converged;
    Index iterations; /* products with A */
    Scalar value;
    double error; /* an estimate for the value */
    bool has_bracket;
    double bracket[2];
    View vector;  /* in the bulk lane's scratch; real or complex */
    double slack; /* a residual that is as good as none */
} Eigenpair;

/* All collective. */

/* y = A (scale x) */
void eigen_product(Context *cx, Matrix A, double scale, View x, View y);
/* Ends an iteration. All ranks take rank 0's `findings`, so that unlike devices cannot disagree. */
Status eigen_step(const EigenProblem *problem, Eigenpair *pair, void *findings, size_t bytes);

/* For a non-negative matrix. Gives up unconverged where it stalls, and at the iteration limit. */
Status eigen_by_similarity(const EigenProblem *problem, Eigenpair *pair);
/* Goes on counting the pair's iterations, and gives up at the limit. */
Status eigen_by_arnoldi(const EigenProblem *problem, Eigenpair *pair);
/* The most vectors that it holds. */
Index arnoldi_vector_count(Index order);
