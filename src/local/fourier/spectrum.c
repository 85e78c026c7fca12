#include "local/fourier/spectrum.h"

#include "device/workspace.h"
#include "local/fourier/fourier.h"
#include "local/launch.h"
#include "local/reduction/findings.h"

#include <math.h>

enum { GPU_GROUPS_PER_UNIT = 4, CPU_GROUPS = 128, CPU_RUNS_PER_GROUP = 256, WIDEST_SPREAD = 5 };

#define SIGNALS(queue, signals)                                                                              \
    VIEW((signals).local), LAYOUT((signals).layout), INDEX((signals).fold), INDEX((signals).count),          \
        INDEX(spread_of(queue, (signals).local))

/* The entries of a run are 2^spread apart. */
static int spread_of(const Queue *queue, View local)
{
    int spread = 0;
    while (queue_family(queue) != FAMILY_CPU && spread < WIDEST_SPREAD &&
           SPECTRUM_RUN << spread < local.columns)
        spread++;
    return spread;
}

static Index most_groups(const Queue *queue)
{
    return queue_family(queue) == FAMILY_CPU
               ? CPU_GROUPS
               : GPU_GROUPS_PER_UNIT * index_max(queue_info(queue)->compute_units, 1);
}

static Grid run_grid(const Queue *queue, View local)
{
    const int spread = spread_of(queue, local);
    return item_grid(queue, local.rows * ceil_div(local.columns, SPECTRUM_RUN << spread) << spread,
                     CPU_RUNS_PER_GROUP, most_groups(queue));
}

/* A row for each work-group. */
static Findings take_findings(Workspace *work, ScalarType type, Grid grid, Index width)
{
    return (Findings){workspace_take(work, type, grid.groups[0], width), NULL};
}

typedef struct {
    View indices, row_roots, column_roots;
    Findings found;
} WeighingWork;

typedef struct {
    Findings sizes, places;
} PeakWork;

static WeighingWork take_weighing_work(Workspace *work, ScalarType type, Grid grid, Index rows, Index columns)
{
    const View indices = workspace_take(work, TYPE_INDEX, 2, SPECTRUM_PROBES);
    const View row_roots = workspace_take(work, type, 1, root_factor_count(rows));
    const View column_roots = workspace_take(work, type, 1, root_factor_count(columns));
    return (WeighingWork){indices, row_roots, column_roots,
                          take_findings(work, type, grid, SPECTRUM_PROBES + 1)};
}

static PeakWork take_peak_work(Workspace *work, ScalarType type, Grid grid)
{
    const Findings sizes = take_findings(work, type, grid, SPECTRUM_PEAKS);
    return (PeakWork){sizes, take_findings(work, TYPE_INDEX, grid, SPECTRUM_PEAKS)};
}

double local_spectrum_bytes(const Queue *queue, ScalarType type, Index rows, Index columns)
{
    Workspace work = WORKSPACE_MEASURED;
    take_weighing_work(&work, type, group_grid(queue, most_groups(queue), 1), rows, columns);
    take_peak_work(&work, type, group_grid(queue, most_groups(queue), 1));
    return work.bytes;
}

static View roots_for(Queue *queue, Weights weights, Index length, View workspace)
{
    return weights.kind == WEIGHT_WAVE ? local_list_root_factors(queue, workspace, length, 1) : workspace;
}

Weighing local_weigh_signals(Queue *queue, Signals signals, Weights of_rows, Weights of_columns, double scale)
{
    const ScalarType type = signals.local.type;
    const Grid grid = run_grid(queue, signals.local);
    Workspace work = workspace_on(queue_device(queue));
    const WeighingWork taken = take_weighing_work(&work, type, grid, signals.rows, signals.columns);
    const View indices = taken.indices;
    Findings found = taken.found;
    queue_write(queue, view_rows(indices, range(0, 1)), of_rows.indices);
    queue_write(queue, view_rows(indices, range(1, 2)), of_columns.indices);
    const View row_roots = roots_for(queue, of_rows, signals.rows, taken.row_roots);
    const View column_roots = roots_for(queue, of_columns, signals.columns, taken.column_roots);
    LAUNCH(queue, ((Kernel){"fourier", "weigh", type}), grid, SIGNALS(queue, signals), INDEX(of_rows.kind),
           INDEX(signals.rows), VIEW(row_roots), INDEX(of_columns.kind), INDEX(signals.columns),
           VIEW(column_roots), BUFFER(indices.buffer), REAL(scale), VIEW(found.view));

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
    LAUNCH(queue, ((Kernel){"fourier", "find_peaks", type}), grid, SIGNALS(queue, signals),
           INDEX(signals.columns), INDEX(search.last_row), INDEX(search.last_column),
           INDEX(search.constant_rows), INDEX(search.constant_columns), VIEW(sizes.view), VIEW(places.view));

    Peaks peaks = {0};
    const Index items = index_min(findings_read(queue, &sizes), findings_read(queue, &places));
    for (Index at = 0; at < items * SPECTRUM_PEAKS; at++)
        peaks_admit(&peaks, (Peak){creal(finding(&sizes, 0, at)), ((const Index *)places.values)[at]});
    findings_destroy(&sizes);
    findings_destroy(&places);
    workspace_release(&work);
    return peaks;
}
