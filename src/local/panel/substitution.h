/* Substitution for up to THIN_VECTORS right-hand sides, which are the rows of x and y and have unit column
 * stride. The matrix is stored either way, and is read once.
 *
 * Its columns come in blocks, of which only the last may be short. Each row takes one sum for each block, in
 * the order of the solve. So a triangle gives the same bits in one call as block by block, on any ranks. */
#pragma once

#include "device/workspace.h"
#include "local/row_map.h"

typedef struct {
    Queue *queue;
    int part; /* of the triangle */
    Index block;
    bool is_rough; /* the tensor family then inverts the diagonal tiles */
    View mail;     /* between the work-groups of one launch */
} Substituter;

/* For triangles up to that order. */
Substituter substituter_create(Workspace *work, Queue *queue, ScalarType type, int part, Index block,
                               Index order);

/* x = T^-1 x */
void local_substitute(const Substituter *substituter, View T, View x);
/* The same, and product = T given, which the tensor family forms in the same pass. */
void local_substitute_and_apply(const Substituter *substituter, View T, View x, View given, View product);
/* y -= A x, where A lies beside the triangle that gave x. */
void local_subtract_solved(const Substituter *substituter, View A, View x, View y);
/* y = A x, as it would be subtracted, for an A of one block. */
void local_apply_solved(const Substituter *substituter, View A, View x, View y);
