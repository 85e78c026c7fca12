#include "linalg/fourier/spectrum.h"

#include "base/random.h"

#include <stdlib.h>

SignalShape signal_shape(Transform transform)
{
    if (transform.columns == 1)
        return (SignalShape){1, transform.rows, false, true};
    return (SignalShape){transform.rows, transform.columns, transform.of_columns, transform.of_rows};
}

static Signals signals_of(const Fourier *fourier)
{
    const Matrix data = fourier->data;
    const Index count = data.local.rows * data.columns, fold = data.layout.block;
    if (data.columns > 1)
        return (Signals){data.local, data.layout, data.rows, data.columns, 0, count};
    return (Signals){view_reshaped(data.local, 0, ceil_div(count, fold), fold),
                     (Layout){1, data.layout.ranks, data.layout.rank},
                     1,
                     data.rows,
                     fold,
                     count};
}

/* Along an axis that is not transformed, random signs add all its signals into one. */
static Weights choose_weights(bool is_transformed, Index length, int kind, int sign, uint64_t seed)
{
    Weights weights = {is_transformed ? kind : WEIGHT_SIGNS, {0}};
    for (int p = 0; p < SPECTRUM_PROBES; p++) {
        const Index index = (Index)(random_fraction(seed, (uint64_t)p) * (double)length);
        weights.indices[p] = kind == WEIGHT_WAVE && sign < 0 ? (length - index) % length : index;
    }
    return weights;
}

static void add_ranks(Context *cx, Weighing *weighing)
{
    comm_reduce_all(cx->comm, (double *)weighing->sums, (Index)2 * SPECTRUM_PROBES, REDUCE_SUM);
    comm_reduce_all(cx->comm, &weighing->energy, 1, REDUCE_SUM);
    comm_reduce_all(cx->comm, &weighing->largest, 1, REDUCE_MAX);
}

static Peaks merge_ranks(Context *cx, Peaks mine)
{
    Peaks *everyones = allocate(cx->fault, comm_size(cx->comm), sizeof *everyones), all = {0};
    if (agree(cx) == STATUS_OK) {
        comm_gather_all(cx->comm, &mine, sizeof mine, everyones);
        for (int rank = 0; rank < comm_size(cx->comm); rank++)
            for (int at = 0; at < SPECTRUM_PEAKS; at++)
                peaks_admit(&all, everyones[rank].strongest[at]);
    }
    free(everyones);
    return all;
}

Weighing spectrum_weigh(Context *cx, const Fourier *fourier, int kind, bool is_spectrum, double scale)
{
    const SignalShape shape = signal_shape(fourier->transform);
    const int sign = is_spectrum ? -fourier->transform.sign : fourier->transform.sign;
    const uint64_t seed = (kind == WEIGHT_WAVE) == is_spectrum ? 2 : 4;
    Weighing all = local_weigh_signals(
        cx->bulk, signals_of(fourier), choose_weights(shape.down, shape.rows, kind, sign, seed),
        choose_weights(shape.across, shape.columns, kind, sign, seed + 1), scale);
    add_ranks(cx, &all);
    return all;
}

Peaks spectrum_find_peaks(Context *cx, const Fourier *fourier)
{
    const SignalShape shape = signal_shape(fourier->transform);
    const bool is_real = fourier->transform.is_real;
    const PeakSearch search = {is_real && !shape.across ? shape.rows / 2 : shape.rows,
                               is_real && shape.across ? shape.columns / 2 : shape.columns,
                               shape.down ? 1 : shape.rows, shape.across ? 1 : shape.columns};
    return merge_ranks(cx, local_find_peaks(cx->bulk, signals_of(fourier), search));
}

Tallied spectrum_tallied(Context *cx, const Fourier *fourier)
{
    Tallied all = stockham_tallied(fft_stockham(fourier->plans[0]));
    add_ranks(cx, &all.signals.waves);
    add_ranks(cx, &all.signals.picks);
    add_ranks(cx, &all.spectra.waves);
    add_ranks(cx, &all.spectra.picks);
    all.peaks = merge_ranks(cx, all.peaks);
    return all;
}
