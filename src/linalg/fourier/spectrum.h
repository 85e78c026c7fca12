/* What a check and a summary want to know of a transform's data. All calls are collective. */
#pragma once

#include "linalg/fourier/fourier.h"
#include "local/fourier/spectrum.h"

/* The data as signals: a vector is one row. */
typedef struct {
    Index rows, columns;
    bool down, across; /* the directions in which it is transformed */
} SignalShape;

SignalShape signal_shape(Transform transform);

/* Of the data times `scale`. `kind` is WEIGHT_WAVE or WEIGHT_PICK: a wave over the signals weighs the same as
 * a pick from the spectra, and the other way round. */
Weighing spectrum_weigh(Context *cx, const Fourier *fourier, int kind, bool is_spectrum, double scale);
/* The constant bin aside. The spectrum of a real signal mirrors itself, so only its first half is searched.
 */
Peaks spectrum_find_peaks(Context *cx, const Fourier *fourier);
/* Of all ranks, after fourier_run_tallying. */
Tallied spectrum_tallied(Context *cx, const Fourier *fourier);
