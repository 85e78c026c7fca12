/* What the check and the summary of a transform want to know of this rank's signals. Both calls wait. */
#pragma once

#include "device/queue.h"
#include "tiling.h"

typedef struct {
    View local;          /* dense and complex */
    Layout layout;       /* of its rows */
    Index rows, columns; /* of the whole; a vector is one row */
    Index fold;          /* a vector lies folded into rows of this length; otherwise 0 */
    Index count;         /* the entries of `local` that exist */
} Signals;

/* The weights along one axis, for each probe: WEIGHT_WAVE is exp(2 pi i index n / N), WEIGHT_PICK is 1 at
 * the index alone, and WEIGHT_SIGNS is random signs. */
typedef struct {
    int kind;
    Index indices[SPECTRUM_PROBES];
} Weights;

/* Of the entries times a scale. */
typedef struct {
    Scalar sums[SPECTRUM_PROBES]; /* of each entry times its row's and its column's weight */
    double energy, largest;       /* the sum of the squared moduli, and the largest modulus; not with picks */
} Weighing;

Weighing local_weigh_signals(Queue *queue, Signals signals, Weights of_rows, Weights of_columns,
                             double scale);

/* The entries up to the last row and column count, except those in both the constant rows and columns. */
typedef struct {
    Index last_row, last_column, constant_rows, constant_columns;
} PeakSearch;

typedef struct {
    double size;
    Index place; /* row times columns, plus column */
} Peak;

/* The strongest first. Those not found have size 0. */
typedef struct {
    Peak strongest[SPECTRUM_PEAKS];
} Peaks;

Peaks local_find_peaks(Queue *queue, Signals signals, PeakSearch search);
void peaks_admit(Peaks *peaks, Peak peak);

/* The most workspace that weighing and finding peaks take, for signals of this shape. */
double local_spectrum_bytes(const Queue *queue, ScalarType type, Index rows, Index columns);
