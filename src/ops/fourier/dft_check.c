#include "ops/fourier/dft_check.h"

#include "matrix/vectors.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { SAFE_SINGLE_EXPONENT = 20, SAFE_DOUBLE_EXPONENT = 300 };

Sketch dft_sketch(Context *cx, const Fourier *fourier, bool is_spectrum)
{
    Sketch sketch = {.scale = 1, .waves = spectrum_weigh(cx, fourier, WEIGHT_WAVE, is_spectrum, 1)};
    const bool is_double = type_is_double(fourier->transform.type);
    const int limit = (is_double ? DBL_MAX_EXP : FLT_MAX_EXP) - 4;
    const int exponent = sketch.waves.largest > 0 ? ilogb(sketch.waves.largest) : 0;
    if (abs(exponent) > (is_double ? SAFE_DOUBLE_EXPONENT : SAFE_SINGLE_EXPONENT)) {
        sketch.scale = ldexp(1, -(int)index_max(index_min(exponent, limit), -limit));
        sketch.waves = spectrum_weigh(cx, fourier, WEIGHT_WAVE, is_spectrum, sketch.scale);
    }
    sketch.picks = spectrum_weigh(cx, fourier, WEIGHT_PICK, is_spectrum, sketch.scale);
    return sketch;
}

bool dft_is_in_range(const Fourier *fourier, const Sketch *sketch)
{
    const Transform transform = fourier->transform;
    const bool is_double = type_is_double(transform.type);
    const double least = (is_double ? DBL_MIN : FLT_MIN) / pow(type_epsilon(transform.type), 2);
    return sketch->waves.energy < (is_double ? DBL_MAX / transform_length(transform) : FLT_MAX) &&
           sketch->waves.energy > least * (double)transform.rows * (double)transform.columns;
}

/* The relative error, in the 2-norm, that a sound transform stays under. */
static double error_bound(Transform transform)
{
    const bool is_smooth = (!transform.of_rows || fft_is_smooth(transform.columns)) &&
                           (!transform.of_columns || fft_is_smooth(transform.rows));
    const double digits = log10(transform_length(transform));
    return (is_smooth ? 1 : 2) *
           (type_is_double(transform.type) ? 5e-15 + 5e-16 * digits : 2e-6 + 5e-7 * digits);
}

/* The 2-norm of data, plus what underflow makes it worth at least. */
static double size_of(Transform transform, const Sketch *sketch)
{
    const double tiny = type_is_double(transform.type) ? DBL_MIN : FLT_MIN;
    return sqrt(sketch->waves.energy) +
           tiny * sketch->scale * sqrt((double)transform.rows * (double)transform.columns);
}

double dft_probe_ratio(const Fourier *fourier, const Sketch *signals, const Sketch *spectra)
{
    const Transform transform = fourier->transform;
    const double length = transform_length(transform);
    const double gain = pow(length, -transform.power) * (spectra->scale / signals->scale);
    const double size = fmax(gain * sqrt(length) * size_of(transform, signals), size_of(transform, spectra));
    double error = fabs(sqrt(spectra->waves.energy) - gain * sqrt(length * signals->waves.energy)) / size;
    double worst_sample = 0, next_worst = 0;
    for (int p = 0; p < SPECTRUM_PROBES; p++) {
        error = larger(error, cabs(spectra->picks.sums[p] - gain * signals->waves.sums[p]) / size);
        const Scalar sample = gain * length * signals->picks.sums[p];
        const double miss = cabs(spectra->waves.sums[p] - sample) / (size + cabs(sample));
        next_worst = larger(next_worst, fmin(miss, worst_sample));
        worst_sample = fmax(miss, worst_sample);
    }
    /* Every bin enters every sample. Rounding errors can pile up in one sample, but damage shows in all. */
    return CHECK_LIMIT * larger(error, next_worst) / error_bound(transform);
}

Status dft_round_trip(Context *cx, const Fourier *fourier, const Sketch *signals, double *ratio,
                      double *max_deviation)
{
    const Transform transform = fourier->transform;
    TRY(fourier_round_trip(cx, fourier, signals->scale < 1));
    const Weighing residual = spectrum_weigh(cx, fourier, WEIGHT_WAVE, false, signals->scale);
    fourier_end_round_trip(cx, fourier);
    *ratio = CHECK_LIMIT * sqrt(residual.energy) / size_of(transform, signals) / (2 * error_bound(transform));
    *max_deviation = residual.largest / signals->scale;
    return agree(cx);
}
