/* The stages of the Hermitian eigensolver:
 *
 *   A = Q1 B Q1^H      B = Q2 T Q2^H      T = Z diag(values) Z^T      V = Q1 Q2 Z
 *
 * Q1's reflectors take the place of A under the band, and Q2's above the diagonal, so both stay distributed.
 *
 * Reflectors can change altogether with the last bit of their input, and unlike devices round differently. So
 * one rank, the root, makes them all.
 *
 * All is collective. Each stage has a function for the workspace that it takes. */
#pragma once

#include "linalg/spectra/hermitian/hermitian.h"
#include "local/hermitian/chase.h"
#include "pblas/submatrix.h"

#include <math.h>

/* On CPUs the band is narrower, and the stages that end in _on_cpus take the place of their namesakes. */
static inline Index stage_band(const Context *cx, ScalarType type)
{
    return context_is_on_cpus(cx) ? cpu_band_width(type) : band_width(type);
}

/* The root gets the band, in `chase`, whose carried vectors take Q1^H. Panel k is I - V T V^H, and T
 * stands in `triangles` from row k b on. */
Status reduce_to_band(Context *cx, Matrix A, const Chase *chase, View triangles);
double reduce_to_band_bytes(Context *cx, Matrix A);
Status reduce_to_band_on_cpus(Context *cx, Matrix A, const Chase *chase, View triangles);
double reduce_to_band_on_cpus_bytes(Context *cx, Matrix A);

/* Every rank gets T. Without `keeps_Q`, A stays as it is. */
Status reduce_to_tridiagonal(Context *cx, Matrix A, const Chase *chase, bool keeps_Q, Tridiagonal T);
double reduce_to_tridiagonal_bytes(Context *cx, Matrix A);

/* Z = Q2 Z, and Z = Q1 Z. Z is row-major, and distributed by columns. */
Status back_through_chase(Context *cx, Matrix A, Matrix Z);
double back_through_chase_bytes(Context *cx, Matrix A, Matrix Z);
Status back_through_chase_on_cpus(Context *cx, Matrix A, Matrix Z);
double back_through_chase_on_cpus_bytes(Context *cx, Matrix A, Matrix Z);
Status back_through_band(Context *cx, Matrix A, View triangles, Matrix Z);
double back_through_band_bytes(Context *cx, Matrix A, Matrix Z);
Status back_through_band_on_cpus(Context *cx, Matrix A, View triangles, Matrix Z);
double back_through_band_on_cpus_bytes(Context *cx, Matrix A, Matrix Z);

/* In reals: how deep the products of a stage should be that works on so many columns. It is a power of two,
 * from 256 on, and the same on every rank. */
Index stage_depth(const Context *cx, ScalarType type, Index columns);

/* So many reflectors, or fewer by a power of two if a matrix of that order has no use for them. */
static inline Index reflectors_at_once(ScalarType type, Index reals, Index order)
{
    Index count = band_width(type);
    while (count < reals / type_parts(type) && count < order)
        count *= 2;
    return count;
}

/* So many of Q1's reflectors, from that column on; none before column 0. */
static inline Submatrix panels_from(Matrix A, Index b, Index first, Index width)
{
    if (first < 0)
        return submatrix(A, range(0, 0), range(0, 0));
    return submatrix(A, range(first + b, A.rows), range(first, index_min(first + width, A.rows - b)));
}

/* So many sweeps' reflectors, from the first one's diagonal entry on; none before sweep 0. */
static inline Submatrix sweeps_from(Matrix A, Index first, Index count)
{
    if (first < 0)
        return submatrix(A, range(0, 0), range(0, 0));
    return submatrix(A, range(first, index_min(first + count, A.rows - 1)), range(first, A.columns));
}

static inline bool is_root(const Context *cx)
{
    return comm_rank(cx->comm) == 0;
}

/* Local. A rank keeps its own rows of a replicated view, as those rows and columns of `to`. */
void keep_own_rows(Queue *queue, View from, Matrix to, Range rows, Range columns);

/* As context_step, for that share of a stage. */
Status stage_step(Context *cx, double share);
/* Releases a stage's workspace. A large one is not kept as a spare, since the next stage has other sizes. */
Status stage_end(Context *cx, Workspace *work);
