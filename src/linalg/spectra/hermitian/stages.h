/* The stages of the Hermitian eigensolver:
 *
 *   A = Q1 B Q1^H      B = Q2 T Q2^H      T = Z diag(values) Z^T      V = Q1 Q2 Z
 *
 * Q1's reflectors take the place of A under the band, and Q2's above the diagonal, so both stay distributed.
 * All is collective. Each stage has a function for the workspace that it takes. */
#pragma once

#include "linalg/spectra/hermitian/hermitian.h"
#include "local/hermitian/chase.h"

/* Every rank gets the band, in `chase`, whose carried vectors take Q1^H. Panel k is I - V T V^H, and T
 * stands in `triangles` from row k b on. */
Status reduce_to_band(Context *cx, Matrix A, const Chase *chase, View triangles);
double reduce_to_band_bytes(Context *cx, Matrix A);

/* Z = Q2 Z, and Z = Q1 Z. Z is row-major, and distributed by columns. */
Status back_through_chase(Context *cx, Matrix A, Matrix Z);
double back_through_chase_bytes(Context *cx, Matrix A, Matrix Z);
Status back_through_band(Context *cx, Matrix A, View triangles, Matrix Z);
double back_through_band_bytes(Context *cx, Matrix A, Matrix Z);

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

/* Releases a stage's workspace. A large one is not kept as a spare, since the next stage has other sizes. */
Status stage_end(Context *cx, Workspace *work);
