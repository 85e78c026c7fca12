/* Several questions about a matrix, answered together: one that is out of core is read once for all of them.
 */
#pragma once

#include "matrix/census.h"
#include "matrix/histogram.h"
#include "matrix/vectors.h"

typedef enum { ASK_PRODUCT, ASK_NORMS, ASK_DIAGONAL, ASK_NONFINITE, ASK_HISTOGRAMS, ASK_CENSUS } QuestionKind;

/* Each means what its function in vectors.h does, or what histogram.h or census.h says. */
typedef struct {
    QuestionKind kind;
    Mask mask;
    Direction direction;
    bool conjugates; /* the matrix, for a product */
    const Scalar *x;
    Scalar *y;
    const double *weights;
    Norms norms;
    Index *position; /* a row, or -1, and a column */
    Histograms *histograms;
    Census *census;
} Question;

static inline Question ask_product(Mask mask, Direction direction, const Scalar *x, Scalar *y)
{
    return (Question){ASK_PRODUCT, mask, direction, .x = x, .y = y};
}

static inline Question ask_norms(Mask mask, Direction direction, const double *weights, Norms norms)
{
    return (Question){ASK_NORMS, mask, direction, .weights = weights, .norms = norms};
}

static inline Question ask_diagonal(Scalar *diagonal)
{
    return (Question){ASK_DIAGONAL, MASK_OF(PART_DIAGONAL), .y = diagonal};
}

static inline Question ask_nonfinite(Mask mask, Index position[2])
{
    return (Question){ASK_NONFINITE, mask, .position = position};
}

static inline Question ask_histograms(Histograms *histograms)
{
    return (Question){ASK_HISTOGRAMS, MASK_ALL, .histograms = histograms};
}

static inline Question ask_census(Census *census)
{
    return (Question){ASK_CENSUS, MASK_ALL, .census = census};
}

/* Collective; a fault is recorded. */
void matrix_survey(Context *cx, Matrix A, const Question *questions, int count);
/* The same for the pass that first reads an out-of-core matrix: only its slabs' arrival counts as STAGE_READ,
 * and the rest as STAGE_VERIFY, in which it ends. */
void matrix_survey_arriving(Context *cx, Matrix A, const Question *questions, int count);
