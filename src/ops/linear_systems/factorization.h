/* The one interface of a factorization. The drivers know no other difference between Cholesky and LU. Its
 * functions are collective, unless they say otherwise. */
#pragma once

#include "linalg/linear_systems/elimination.h"
#include "linalg/linear_systems/pluq.h"
#include "operand/sink.h"

typedef struct System System;
typedef struct Factorization Factorization;

typedef struct {
    const Factorization *method;
    Matrix matrix;      /* where they lie: in A's place, in a narrower copy, or in a kept result */
    bool is_unscaled;   /* they are a kept result's, and are only read */
    bool is_transposed; /* they are the transpose's, so the pivots were searched along A's rows */
    int triangle;       /* that holds a single triangular factor */
    Pivots pivots;
    Index failed_minor; /* the order of a leading minor that ended the factorization, or 0 */
} Factors;

struct Factorization {
    const char *operation; /* that stores its factors */
    bool is_hermitian;     /* A is, and so the lower factor is the adjoint of the upper one */
    bool exchanges;        /* rows, for its pivots; it then takes A distributed by columns */
    bool decides_rank;     /* which takes exact cancellation */
    double operations;     /* for order N, over N^3 */
    double stored_share;   /* of A's size, that the factors take out of core */

    /* Loads A as the user means it; `in_full` asks for entries that the factorization itself would not read.
     */
    Status (*load)(System *system, Matrix into, bool in_full);
    /* Loads system->A, scales it, and takes its sizes and probes. */
    Status (*equilibrate)(System *system);
    /* Local. Of `factor`, on this rank. */
    double (*workspace_bytes)(Context *cx, Matrix A);
    /* In place. */
    Status (*factor)(Context *cx, Factors *factors);
    /* Local. To solve with, and to multiply by. */
    PLUQ (*triangles)(const Factors *factors);
    /* Sets it in system->diagnostics. */
    void (*determinant)(System *system);
    /* Local. From the factors of the user's matrix to those of the scaled one, or back. */
    void (*rescale)(System *system, bool to_scaled);
    /* Local. The main dataset of a factor file, without its labels. */
    Dataset (*dataset)(const Factors *factors);

    /* Each overwrites the factors' matrix with A's inverse, and may be NULL: the first from A itself, the
     * second from the factors, with `work` of their shape. */
    Status (*invert)(Context *cx, Factors *factors);
    Status (*invert_factors)(Context *cx, Matrix factors, Matrix work);

    /* Given how a solution or an inverse ended, returns that, or has the task retry in another way. */
    Status (*review)(System *system, Status status);
};

extern const Factorization cholesky_method, lu_method;
/* For solve --triangular: A is its own factor, and is never stored or inverted. */
extern const Factorization triangular_method;
/* LU for a rank decision, which compares entries, and so scales A only as a whole. It solves nothing. */
extern const Factorization echelon_method;

/* Local. A, or what has taken its place, as the factorization sees it. */
static inline Matrix as_factored(const Factors *factors, Matrix A)
{
    return factors->is_transposed ? matrix_transposed(A) : A;
}

static inline PLUQ factors_triangles(const Factors *factors)
{
    return factors->method->triangles(factors);
}

/* Local. The same for quick and rough solves. */
static inline PLUQ factors_rough_triangles(const Factors *factors)
{
    PLUQ F = factors_triangles(factors);
    F.lower.is_rough = F.upper.is_rough = true;
    return F;
}
