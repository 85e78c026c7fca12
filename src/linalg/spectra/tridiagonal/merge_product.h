/* The product of a large merge's matrix with the old vectors, for one half's components. */
#pragma once

#include "linalg/spectra/tridiagonal/merges.h"
#include "local/tridiagonal/vectors.h"

/* Progress, in the operations that plain products would take. */
typedef struct {
    double done, shown, total;
} Tally;

typedef struct {
    Engine engine;
    View strip; /* for part of the matrix */
    View sums;  /* for the far poles' series */
} MergeProduct;

/* For merges up to that order, on a rank with at most `held` components of a half. */
MergeProduct merge_product_create(Context *cx, Workspace *work, ScalarType type, Index order, Index held);
/* Collective. Whether that takes integer products. */
bool merge_product_is_integer(const Context *cx, ScalarType type, Index order);

/* Collective. The wanted roots' vectors of merge m, into zeros. Both views have the half's components. */
Status merge_product_run(const MergeProduct *product, const Merges *merges, Index m, MergeTables tables,
                         Half half, View gathered, View after, Tally *tally);

/* Collective. Counts that much work, and ends a step if enough has gathered. */
Status tally_add(Context *cx, Tally *tally, double operations);
/* Collective. Ends a step with so much done. */
Status tally_reach(Context *cx, Tally *tally, double done);
