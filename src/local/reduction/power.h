/* The passes of an eigenvalue iteration over some rows of its matrix, which is only read. Vectors are rows.
 */
#pragma once

#include "base/wide.h"
#include "device/workspace.h"
#include "local/reduction/thin.h"

/* Where all terms are non-negative, an entry of the product, even divided by a number, is off by less than
 * this many unit roundoffs, whatever the length: 4 in a batch, 2 for compensated sums, 8 for their tree. */
enum { POWER_ROUNDING = 20 };

/* A queue, with buffers for the passes over a matrix of one order. */
typedef struct {
    Queue *queue;
    View factors, terms, wanted, found;
    void *staged; /* the caller's host memory, of view_bytes(found) */
} PowerWork;

PowerWork power_work_create(Workspace *work, Queue *queue, ScalarType type, Index order);

/* Entry (i, j) counts as 2^(columns[j] - rows[i]) times itself. Both are real and hold integers; infinities
 * leave a row or column out. Without them, as NO_VIEW, the product is quicker. */
typedef struct {
    View rows, columns;
} Exponents;

/* y = A (scale x) for complex x and y, reading A once. An entry's bits depend on its row and on x alone. */
void local_power_product(const PowerWork *workspace, View A, Exponents exponents, double scale, View x,
                         View y);

/* The rest waits. */

/* Of one part of y against that of x times the scale. */
typedef struct {
    double low, high;         /* of the ratios */
    double smallest, largest; /* of y */
    double quotient;          /* Rayleigh's */
} Comparison;

/* For the real and for the imaginary parts. */
void local_compare(const PowerWork *workspace, double scale, View x, View y, Comparison parts[2]);

typedef struct {
    double largest; /* of the real and imaginary parts */
    bool has_zero;  /* as a real part */
    bool has_negative, has_imaginary;
} Scan;

/* Adds what it finds to `scan`. */
void local_scan(const PowerWork *workspace, View A, Scan *scan);

/* Waits. Whether every part of every entry of a square A is within that share of itself of its mirror image.
 */
bool local_is_hermitian(Queue *queue, View A, double tolerance);

/* A bit for each entry that is not zero. Each row starts a word. */
void local_mark_nonzeros(const PowerWork *workspace, View A, uint32_t *bits);

/* Over the terms of one entry of a product: their parts, the moduli of their parts, and their squares. */
enum { SUM_REAL, SUM_IMAGINARY, SUM_SIZE, SUM_SQUARES, SUM_COUNT };
typedef struct {
    LongSum of[SUM_COUNT];
} TermSums;

/* Adds the terms of A x or, FOR_COLUMNS, of the transpose of A times x, to those of `sums` that are wanted,
 * leaving the diagonal out. No range of x or A is too wide. The three arrays are indexed globally. */
void local_sum_terms(const PowerWork *workspace, View A, RowMap map, Direction direction, const Wide *x,
                     const bool *wanted, TermSums *sums);
