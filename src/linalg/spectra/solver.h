/* What the stages of the search for the dominant eigenpair share. Host vectors have A's order and are the
 * same on every rank. All is collective, unless it says otherwise. */
#pragma once

#include "linalg/spectra/eigen.h"
#include "linalg/spectra/graph.h"
#include "linalg/spectra/projected.h"

/* The stages work on B = 2^-exponent D^-1 A D within one class of rows. */
typedef struct {
    Index order; /* of the class */
    bool *has_row;
    WideReal *grades; /* D: powers of two, and 0 outside the class */
    int exponent;
    double norm; /* of B, Frobenius's */
} Block;

typedef struct {
    Context *cx;
    Operator *op;
    EigenOptions options;
    double epsilon;
    bool is_real, is_nonnegative;
    Index iterations, draws; /* products and random vectors so far */
    double share_done;       /* a guess, for the progress line */
    Krylov krylov;
    Schur schur; /* T and Q are neighbours, and may serve as one array */
    Block block;
    Wide *wide; /* workspace for a vector, within one function */
    Scalar *scalars[3];
    double *reals[3];
} Solver;

/* An eigenpair of B. */
typedef struct {
    bool converged;
    bool is_complete; /* the basis spanned the whole block, so the estimates left nothing out */
    Scalar value;
    Scalar *vector; /* the caller's array; of length 1 on convergence */
    double residual, error, vector_error;
} RitzPair;

/* Local. The count of iterations at which a search that starts now gives up. */
Index solver_deadline(const Solver *solver);
/* Adds a vector to the basis, with B or FOR_COLUMNS with its transpose, and ends an iteration. */
Status solver_extend(Solver *solver, Direction direction);
Status solver_end_iteration(Solver *solver);
/* Local. Makes the block a class, with no grades yet. */
void solver_enter_class(Solver *solver, const Graph *graph, Index k);

/* Local. The exponent of a matrix with this norm: 0 unless a square might leave the range. */
int safe_exponent(WideReal norm);
/* Local. Returns the length that it had. */
double normalize(Scalar *vector, Index count);
/* Local. Turns the vector so that its largest entry is real and positive. */
void fix_phase(Scalar *vector, Index count);
/* Local. The place of the dominant value. Of those whose moduli tie, that is the one with the largest real
 * part, then the one with a positive imaginary part. */
Index choose_dominant(const Scalar *values, Index count, double epsilon);

/* Finds the block's grades. */
Status eigen_balance(Solver *solver);
/* Takes 2^logarithms as the block's grades, as nearly as powers of two can, and measures it. */
Status eigen_take_grades(Solver *solver, const double *logarithms);

typedef struct {
    Direction direction;
    const Scalar *start;  /* NULL for a random one */
    const Scalar *target; /* NULL for the dominant value */
} Search;

Status eigen_by_arnoldi(Solver *solver, Search search, RitzPair *pair);

/* For a non-negative matrix; gives up unconverged where it stalls. `is_determined` says that another start
 * led to the same vector. */
Status eigen_by_similarity(Solver *solver, Eigenpair *pair, bool *is_determined);
/* For any matrix. */
Status eigen_by_classes(Solver *solver, Eigenpair *pair);
/* The dominant pair of the block alone. */
Status eigen_of_block(Solver *solver, Eigenpair *pair);
/* Corrects the block's rows of the pair's vector until they satisfy A v = value v. Where the block holds the
 * value, that is corrected too. */
Status eigen_refine(Solver *solver, bool holds_value, Eigenpair *pair);
