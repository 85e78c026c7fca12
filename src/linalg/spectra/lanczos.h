/* The state of block Lanczos, which its iteration (lanczos.c) and its Ritz pairs (ritz.c) share. */
#pragma once

#include "linalg/spectra/leading.h"

typedef struct {
    Context *cx;
    Operator *op;
    const LeadingWork *workspace; /* the caller's, or `grown` */
    LeadingWork grown;
    Workspace work; /* of that */
    EigenOptions options;
    double epsilon, norm; /* the longest product or largest Ritz value so far */
    int exponent;         /* by which A is taken smaller */
    Index size, last;     /* of the basis, and of its last block */
    Index coupled;        /* the vectors of the next block */
    Index draws;
    double best;         /* the largest residual that is wanted, when it last halved */
    Index idle_restarts; /* since then */
    /* Row-major. H has the capacity as its stride, and its upper triangle counts. A V = V H + (the next
     * block) `coupling`, within the last block's columns. */
    Scalar *H, *coupling, *small;
    Scalar *ritz; /* a vector in each row, by rising value */
    double *values, *residuals;
    Index *ranking;  /* of the Ritz pairs */
    Scalar *refined; /* NULL, or the wanted vectors as rows, in place of the Ritz vectors */
    /* For LAPACK, which may run as a worker. */
    Index order;
    bool is_complex;
    Fault failure;
} Lanczos;

/* Collective. The eigenvectors of the Hermitian row-major matrix in `ritz` replace it, as rows. */
Status lanczos_diagonalize(Lanczos *lanczos, Index order);
/* Collective. Solves the projected problem, ranks its pairs, and says how far the leading ones are. */
Status lanczos_assess(Lanczos *lanczos, LeadingPairs *pairs);
