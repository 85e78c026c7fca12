#include "ops/dft_check.h"

#include "base/random.h"
#include "local/entries.h"
#include "local/fourier.h"
#include "matrix/vectors.h"

#include <float.h>
#include <math.h>

enum { SAFE_EXPONENT = 20 };

static bool is_vector(const Fourier *fourier)
{
    return fourier->transform.columns == 1;
}

Signals dft_signals(const Fourier *fourier)
{
    const Matrix data = fourier->data;
    const Index count = data.local.rows * data.columns, fold = data.layout.block;
    if (!is_vector(fourier))
        return (Signals){data.local, data.layout, data.rows, data.columns, 0, count};
    return (Signals){view_reshaped(data.local, 0, ceil_div(count, fold), fold),
                     (Layout){1, data.layout.ranks, data.layout.rank},
                     1,
                     data.rows,
                     fold,
                     count};
}

/* A wave over the signals is a pick from the spectra, and the other way round. Along an axis that is not
 * transformed, random signs add all its signals into one. */
static Weights choose_weights(bool is_transformed, Index length, int kind, int sign, uint64_t seed)
{
    Weights weights = {is_transformed ? kind : WEIGHT_SIGNS, {0}};
    for (int p = 0; p < SPECTRUM_PROBES; p++) {
        const Index index = (Index)(random_fraction(seed, (uint64_t)p) * (double)length);
        weights.indices[p] = weights.kind == WEIGHT_SIGNS      ? p
                             : kind == WEIGHT_WAVE && sign < 0 ? (length - index) % length
                                                               : index;
    }
    return weights;
}

static Weighing weigh(Context *cx, const Fourier *fourier, int kind, bool is_spectrum, double scale)
{
    const Transform transform = fourier->transform;
    const Signals signals = dft_signals(fourier);
    const int sign = is_spectrum ? -transform.sign : transform.sign;
    const uint64_t seed = (kind == WEIGHT_WAVE) == is_spectrum ? 2 : 4;
    const bool down = !is_vector(fourier) && transform.of_columns,
               across = is_vector(fourier) || transform.of_rows;
    Weighing all =
        local_weigh_signals(cx->bulk, signals, choose_weights(down, signals.rows, kind, sign, seed),
                            choose_weights(across, signals.columns, kind, sign, seed + 1), scale);
    comm_reduce_all(cx->comm, (double *)all.sums, (Index)2 * SPECTRUM_PROBES, REDUCE_SUM);
    comm_reduce_all(cx->comm, &all.energy, 1, REDUCE_SUM);
    comm_reduce_all(cx->comm, &all.largest, 1, REDUCE_MAX);
    return all;
}

Sketch dft_sketch(Context *cx, const Fourier *fourier, bool is_spectrum)
{
    Sketch sketch = {.scale = 1, .picks = weigh(cx, fourier, WEIGHT_PICK, is_spectrum, 1)};
    const int limit = (type_is_double(fourier->transform.type) ? DBL_MAX_EXP : FLT_MAX_EXP) - 4;
    const int exponent = sketch.picks.largest > 0 ? ilogb(sketch.picks.largest) : 0;
    if (exponent < -SAFE_EXPONENT || exponent > SAFE_EXPONENT) {
        sketch.scale = ldexp(1, -(int)index_max(index_min(exponent, limit), -limit));
        sketch.picks = weigh(cx, fourier, WEIGHT_PICK, is_spectrum, sketch.scale);
    }
    sketch.waves = weigh(cx, fourier, WEIGHT_WAVE, is_spectrum, sketch.scale);
    return sketch;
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

Status dft_round_trip(Context *cx, const Fourier *fourier, const Sketch *signals, View original,
                      double *ratio, double *max_deviation)
{
    const Transform transform = fourier->transform;
    const View data = fourier->data.local;
    const View kept = lane_scratch(cx->bulk, "kept spectra", data.type, data.rows, data.columns);
    local_copy(cx->bulk, data, kept);
    /* The transform of the conjugate undoes the transform. Large data is shrunk first, small data last. */
    const double shrink = pow(transform_length(transform), 2 * transform.power - 1);
    const bool scales_first = (signals->scale < 1) == (shrink < 1);
    local_scale_and_shift(cx->bulk, view_conjugated(data), MAP_IDENTITY, scales_first ? shrink : 1, 0);
    TRY(fourier_run(cx, fourier));
    local_subtract_from_conjugate(cx->bulk, data, scales_first ? 1 : shrink, original);
    const Weighing residual = weigh(cx, fourier, WEIGHT_PICK, false, signals->scale);
    local_copy(cx->bulk, kept, data);
    *ratio = CHECK_LIMIT * sqrt(residual.energy) / size_of(transform, signals) / (2 * error_bound(transform));
    *max_deviation = residual.largest / signals->scale;
    return agree(cx);
}
