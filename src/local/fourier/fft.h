/* Fast transforms of the rows of a dense complex view, in place: by VkFFT, unless stockham.h takes them. */
#pragma once

#include "device/queue.h"

typedef struct FftPlan FftPlan;
typedef struct Stockham Stockham;

typedef struct {
    int sign;        /* of the exponent */
    bool normalizes; /* divides by the length; only with a positive sign */
} FftSense;

/* For views of this shape that start their buffers. It overwrites `rows`.
 * NULL after a fault, or where there is nothing to do; the other calls accept that.
 * This and fft_run may leave a worker (device/worker.h), which has to end before the queue is used again. */
FftPlan *fft_create(Queue *queue, View rows, FftSense sense);
void fft_destroy(FftPlan *plan);
void fft_run(FftPlan *plan, View rows);
/* NULL if the plan is VkFFT's. */
Stockham *fft_stockham(const FftPlan *plan);

/* Whether a length has no prime factor above 13, and so needs no padding. */
bool fft_is_smooth(Index length);
/* Bounds on a plan's memory, in rows: for each row, and once. */
double fft_rows_for_each(Index length);
double fft_rows_once(Index length);
