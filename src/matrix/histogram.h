/* Histograms of the moduli in the rows or columns of a distributed matrix, for matrix_survey. No count
 * depends on the ranks or the slabs. */
#pragma once

#include "local/reduction/histogram.h"
#include "local/reduction/thin.h"
#include "matrix/slabs/out_of_core.h"

typedef struct {
    Direction direction;
    BinWidth width;
    const double *largest; /* one for each row, or column; or NULL, and then `common` serves them all */
    double common;
    /* Gets every histogram on at least one rank, so what it keeps of them must then be reduced. */
    void (*take)(void *state, const double counts[HISTOGRAM_BINS]);
    void *state;
    double *unfinished; /* starts as NULL: those that cross the ranks and slabs */
} Histograms;

/* Local. It takes no more device memory than slab_vector_bytes. */
void histograms_add_slab(Context *cx, Histograms *set, Slab slab);
/* Collective; after the last slab, or a fault. */
void histograms_finish(Context *cx, Histograms *set, Matrix A);

/* The bin of the `rank`-th largest modulus, counting from 1. */
int histogram_bin_of(const double counts[HISTOGRAM_BINS], Index rank);
