/* Householder QR of a batch of panels on one device, by Elmroth and Gustavson's recursion.
 *
 * A panel of w columns, and no fewer rows, is (I - V T V^H) [R; 0]. R's diagonal is real, of either sign.
 * Nothing is scaled, so each column's largest entry must be zero or in HOUSEHOLDER_RANGE. */
#pragma once

#include "local/householder/batch.h"
#include "local/product/product.h"
#include "local/proof.h"

/* Its squares are then in range in single precision too, and so are those of its rounding errors. */
#define HOUSEHOLDER_IS_IN_RANGE(largest) ((largest) >= 0x1p-12 && (largest) <= 0x1p24)

/* I - V T V^H. V holds its ones, and both hold their zeros. */
typedef struct {
    Batch V, T;
} Reflectors;

typedef struct {
    Engine engine; /* for the deepest updates */
    View small[2], partial;
    View mail;         /* between a leaf's work-groups; on a CPU, the leaf itself */
    View has_stalled;  /* an int32_t */
    Index columns;     /* factored so far, which tags the mail */
    Index most_groups; /* that a leaf may have in one launch for all its columns */
} HouseholderWork;

/* The engine is for a C of rows x width, and that depth. */
Index householder_depth(Index width);
/* For `count` panels at a time, none larger than this. The engine's queue must follow the bulk queue first.
 */
HouseholderWork householder_work_create(Workspace *work, Engine engine, ScalarType type, Index count,
                                        Index rows, Index width);

/* H.V holds the panels, and becomes V. Without `wants_T`, T serves as workspace only. */
void local_householder(HouseholderWork *work, Reflectors H, Batch R, bool wants_T);
/* The same without T, and C = (I - V T V^H)^H C for any number of columns. They go fewer at a time in a
 * workspace for narrower panels. */
void local_householder_carrying(HouseholderWork *work, Reflectors H, Batch R, Batch C);
/* C = (I - V T V^H) [X; 0], for a square X. C is zero beforehand. */
void local_reflect_leading(const HouseholderWork *work, Reflectors H, Batch X, Batch C);

/* Waits, and records a fault if a leaf's work-groups gave up waiting for each other. */
void householder_finish(const HouseholderWork *work);
/* The compute units that the leaves of a panel with this many rows must hold at once. */
Index householder_units(const Queue *queue, Index rows);

/* For all the kernels of this folder. */
extern const KnownProblems householder_problems;
