/* The O(N) numbers that describe the merges of one level of divide and conquer, and Sturm counts. All views
 * are real and row-major. */
#pragma once

#include "local/proof.h"
#include "tridiagonal/tables.h"

/* For the real type. */
extern const KnownProblems tridiagonal_problems;

/* Merge m has the poles from starts[m] to starts[m + 1]. They and their weights are at most about 1, and no
 * weight is under a rounding error's square, nor any gap under a rounding error. */
typedef struct {
    View numbers; /* SECULAR_ROWS rows */
    View starts;
} Secular;

/* In this order, each for some poles, and each with all that the one before has given. */
/* SECULAR_ORIGIN and SECULAR_OFFSET. */
void local_find_roots(Queue *queue, Secular equations, Range poles);
/* SECULAR_WEIGHT becomes Gu and Eisenstat's z, which makes the vectors orthogonal. */
void local_fit_weights(Queue *queue, Secular equations, Range poles);
/* The rows from SECULAR_SCALE on. */
void local_measure_vectors(Queue *queue, Secular equations, Range poles);

/* `tridiagonal` has two rows: the diagonal, and the square of the entry left of it, none above 1. `shifts`
 * has two as well, and `counts` gets the number of eigenvalues under each of the first, and up to each of the
 * second. */
void local_count_eigenvalues(Queue *queue, View tridiagonal, View shifts, View counts);

/* For the kernels that give each of `count` things to one work-item. */
Grid secular_grid(const Queue *queue, Index count);

static inline Kernel tridiagonal_kernel(const char *name, ScalarType type)
{
    return (Kernel){"tridiagonal", name, type};
}
