/* The checks of a transform. All calls are collective. */
#pragma once

#include "linalg/fourier/spectrum.h"
#include "ops/task.h"

/* What is known of the signals, or of the spectra, after scaling them to a size near 1. */
typedef struct {
    double scale;
    Weighing waves, picks;
} Sketch;

/* Of the transform's data: the signals before it has run, the spectra after. */
Sketch dft_sketch(Context *cx, const Fourier *fourier, bool is_spectrum);
/* Whether sums that were taken without scaling are finite, and have lost nothing to underflow. */
bool dft_is_in_range(const Fourier *fourier, const Sketch *sketch);
/* Bins against direct sums over the signals, samples against direct sums over the spectra, and Parseval's
 * identity. The ratio reaches CHECK_LIMIT at the error that a sound transform stays under. */
double dft_probe_ratio(const Fourier *fourier, const Sketch *signals, const Sketch *spectra);
/* Transforms the spectra back, and compares every entry with the kept signals. */
Status dft_round_trip(Context *cx, const Fourier *fourier, const Sketch *signals, double *ratio,
                      double *max_deviation);
