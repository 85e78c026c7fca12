#include "local/fourier/spectrum.h"

#include "local/launch.h"
#include "local/reduction/findings.h"

#include <math.h>

enum { GROUP_LIMIT = 128, CPU_RUNS_PER_GROUP = 256 };

#define SIGNALS(signals)                                                                                     \
    VIEW((signals).local), LAYOUT((signals).layout), INDEX((signals).fold), INDEX((signals).count)

static Grid run_grid(const Queue *queue, View local)
{
    return item_grid(queue, local.rows * ceil_div(local.columns, SPECTRUM_RUN), CPU_RUNS_PER_GROUP,
                     GROUP_LIMIT);
}

typedef struct {
    View indices;
    Findings found;
} WeighingWork;

typedef struct {
    Findings sizes, places;
} PeakWork;

static WeighingWork take_weighing_work(Workspace *work, ScalarType type, Grid grid)
{
    const View indices = workspace_take(work, TYPE_INDEX, 2, SPECTRUM_PROBES);
    return (WeighingWork){indices, findings_take(work, type, grid, SPECTRUM_PROBES + 1)};
}

static PeakWork take_peak_work(Workspace *work, ScalarType type, Grid grid)
{
    const Findings sizes = findings_take(work, type, grid, SPECTRUM_PEAKS);
    return (PeakWork){sizes, findings_take(work, TYPE_INDEX, grid, SPECTRUM_PEAKS)};
}

double local_spectrum_bytes(const Queue *queue, ScalarType type)
{
    Workspace work = WORKSPACE_MEASURED;
    take_weighing_work(&work, type, group_grid(queue, GROUP_LIMIT, 1));
    take_peak_work(&work, type, group_grid(queue, GROUP_LIMIT, 1));
    return work.bytes;
}

Weighing local_weigh_signals(Queue *queue, Signals signals, Weights of_rows, Weights of_columns, double scale)
{
    const ScalarType type = signals.local.type;
    const Grid grid = run_grid(queue, signals.local);
    Workspace work = workspace_on(queue_device(queue));
    const WeighingWork taken = take_weighing_work(&work, type, grid);
    const View indices = taken.indices;
    Findings found = taken.found;
    queue_write(queue, view_rows(indices, range(0, 1)), of_rows.indices);
    queue_write(queue, view_rows(indices, range(1, 2)), of_columns.indices);
    LAUNCH(queue, ((Kernel){"fourier", "weigh", type}), grid, SIGNALS(signals), INDEX(signals.rows),
           INDEX(signals.columns), INDEX(of_rows.kind), INDEX(of_columns.kind), VIEW(indices), REAL(scale),
           VIEW(found.view));

    long double complex sums[SPECTRUM_PROBES] = {0};
    long double energy = 0;
    Weighing weighing = {0};
    for (Index item = findings_read(queue, &found) - 1; item >= 0; item--) {
        for (int p = 0; p < SPECTRUM_PROBES; p++)
            sums[p] += finding(&found, item, p);
        energy += creal(finding(&found, item, SPECTRUM_PROBES));
        weighing.largest = fmax(weighing.largest, cimag(finding(&found, item, SPECTRUM_PROBES)));
    }
    findings_destroy(&found);
    workspace_release(&work);
    for (int p = 0; p < SPECTRUM_PROBES; p++)
        weighing.sums[p] = (Scalar)sums[p];
    weighing.energy = (double)energy;
    return weighing;
}

void peaks_admit(Peaks *peaks, Peak peak)
{
    for (int at = 0; at < SPECTRUM_PEAKS; at++) {
        const Peak held = peaks->strongest[at];
        if (peak.size > held.size || (peak.size == held.size && peak.place < held.place)) {
            peaks->strongest[at] = peak;
            peak = held;
        }
    }
}

Peaks local_find_peaks(Queue *queue, Signals signals, PeakSearch search)
{
    const ScalarType type = signals.local.type;
    const Grid grid = run_grid(queue, signals.local);
    Workspace work = workspace_on(queue_device(queue));
    const PeakWork taken = take_peak_work(&work, type, grid);
    Findings sizes = taken.sizes, places = taken.places;
    LAUNCH(queue, ((Kernel){"fourier", "find_peaks", type}), grid, SIGNALS(signals), INDEX(signals.columns),
           INDEX(search.last_row), INDEX(search.last_column), INDEX(search.constant_rows),
           INDEX(search.constant_columns), VIEW(sizes.view), VIEW(places.view));

    Peaks peaks = {0};
    const Index items = index_min(findings_read(queue, &sizes), findings_read(queue, &places));
    for (Index at = 0; at < items * SPECTRUM_PEAKS; at++)
        peaks_admit(&peaks, (Peak){creal(finding(&sizes, 0, at)), ((const Index *)places.values)[at]});
    findings_destroy(&sizes);
    findings_destroy(&places);
    workspace_release(&work);
    return peaks;
}
