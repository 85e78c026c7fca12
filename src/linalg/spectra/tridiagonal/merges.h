/* The eigenvalues' side of divide and conquer, which needs of the vectors only their first and last
 * components. The matrix is halved down to single entries, and all merges of one depth go together. Every
 * rank holds the same numbers. kernels/tridiagonal/tables.h has the terms. */
#pragma once

#include "linalg/spectra/tridiagonal/tridiagonal.h"
#include "local/tridiagonal/secular.h"

typedef struct {
    double value;
    double first, last; /* components of its vector */
    Index slot;
} Eigenpair;

typedef struct {
    double unit;      /* the power of two in which its poles and weights are counted */
    Index members[2]; /* how many each half has; they begin at its first index */
} Merge;

typedef struct {
    Context *cx;
    ScalarType type; /* real */
    Tridiagonal T;
    int exponent;     /* values are counted in that power of two */
    int depth;        /* of the present level, which has 2^depth merges */
    Eigenpair *pairs; /* ascending, at the indices of each subproblem */

    /* What deflation leaves for the level. A merge has the entries at its own indices, except in `starts` and
     * `numbers`. Its roots take the first slots, and what is deflated the last. */
    Merge *merges;
    Index *starts;
    Eigenpair *deflated; /* ascending, from the merge's first index on */
    Link *links;
    double *rotations; /* two for each link */
    Index *members;
    double *numbers; /* SECULAR_ROWS rows */
    Index stride;    /* of those */

    Workspace work;
    View numbers_space, starts_space;
    void *staged; /* as large as `numbers` */
} Merges;

/* Subproblem i of the 2^depth. */
static inline Range subproblem(Index order, int depth, Index i)
{
    return range(i * order >> depth, (i + 1) * order >> depth);
}

static inline Index merge_count(const Merges *merges)
{
    return (Index)1 << merges->depth;
}

static inline Range merge_poles(const Merges *merges, Index m)
{
    return range(merges->starts[m], merges->starts[m + 1]);
}

static inline double *merge_numbers(const Merges *merges, int row)
{
    return merges->numbers + row * merges->stride;
}

/* Those, on the device. */
static inline View merge_numbers_view(const Merges *merges)
{
    return view_reshaped(merges->numbers_space, 0, SECULAR_ROWS, merges->stride);
}

static inline double rounded_to(ScalarType type, double value)
{
    return type_is_double(type) ? value : (float)value;
}

/* The depth at which no subproblem has more than one entry; at least 1. */
int leaf_depth(Index order);
/* The power of two just above T's largest entry. It is a fault if an entry is not finite. */
int tridiagonal_exponent(Fault *fault, Tridiagonal T);

/* Collective. Begins at the leaves, whose vectors are a 1 in slot 0. Close them after a failure too. */
Status merges_open(Context *cx, Merges *merges, ScalarType type, Tridiagonal T);
void merges_close(Merges *merges);
double merges_bytes(const Context *cx, ScalarType type, Index order);

/* Local. Moves up one level, and deflates its merges. */
void merges_deflate(Merges *merges);
/* Collective. Solves their secular equations, and renews the pairs. */
void merges_solve(Merges *merges);

/* Local. Between a dense view and doubles, by way of space for the view. */
void reals_upload(Queue *queue, const double *values, void *staged, View to);
