/* A kernel matrix: it holds only its points, in every rank's host memory, and makes entries as they are
 * loaded. */
#pragma once

#include "local/entrywise/covariance.h"
#include "matrix/source.h"

typedef struct {
    Index count;
    double *coordinates; /* point after point */
    double *remainders;  /* what those lack; NULL if nothing */
} Points;

typedef struct {
    Source source;
    CovarianceKind kind;
    Index dimension;
    Points of_rows, of_columns; /* the two may share their arrays */
    double *lengths;            /* one for each coordinate */
    double variance;
    Scalar *diagonal; /* added to the matrix's; may be NULL */
    Labels row_labels, column_labels;
} Covariance;

/* Local. All else is zero, for the caller to fill in; source_close frees the arrays. NULL after a fault. */
Covariance *covariance_create(Fault *fault);

/* The least workspace that a load takes on a rank. */
double covariance_workspace_bytes(const Context *cx, const Covariance *K);

/* Local. One entry as the host computes it, without what is added to the diagonal: for checking the device.
 */
long double covariance_entry(const Covariance *K, Index row, Index column);
