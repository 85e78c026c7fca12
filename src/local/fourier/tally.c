#include "local/fourier/tally.h"

#include "base/random.h"
#include "stockham/geometry.h"

#include <math.h>
#include <string.h>

TallyWork tally_take_work(Workspace *work, ScalarType type, Grid grid)
{
    const View probes = workspace_take(work, TYPE_INDEX, 2, SPECTRUM_PROBES);
    const View found = workspace_take(work, type, grid.groups[0], FOUND_WIDTH);
    return (TallyWork){probes, found,
                       workspace_take(work, TYPE_FLOAT32, grid.groups[0], NOTES_WIDTH(grid.threads))};
}

void tally_choose_probes(Queue *queue, TallyWork work, Index length)
{
    Index indices[2][SPECTRUM_PROBES];
    for (int side = 0; side < 2; side++)
        for (int p = 0; p < SPECTRUM_PROBES; p++) {
            const Index index = (Index)(random_fraction((uint64_t)side, (uint64_t)p) * (double)length);
            indices[side][p] = index / HELD * HELD + (side ? SAMPLE_ENDING(p) : BIN_ENDING(p));
        }
    queue_write(queue, work.probes, indices);
}

/* An inverse transform's passes hold the conjugates of the entries; the picks are read from memory. */
static TalliedSide side_from(const double sums[2 * FOUND_SPECTRA], int sign)
{
    TalliedSide side = {.waves.energy = sums[2 * FOUND_ENERGY]};
    for (int p = 0; p < SPECTRUM_PROBES; p++) {
        side.waves.sums[p] = CMPLX(sums[2 * (FOUND_WAVES + p)], -sign * sums[2 * (FOUND_WAVES + p) + 1]);
        side.picks.sums[p] = CMPLX(sums[2 * (FOUND_PICKS + p)], sums[2 * (FOUND_PICKS + p) + 1]);
    }
    return side;
}

Tallied tally_add_up(TallyWork work, const void *found, const Tally *tally, Index length, Index tiles,
                     int sign)
{
    enum { SUMS = 4 * FOUND_SPECTRA, LARGEST = 2 * (FOUND_SPECTRA + FOUND_ENERGY) + 1 };
    const bool is_double = type_is_double(work.found.type);
    const size_t size = type_size(work.found.type);
    double sums[SUMS] = {0}, excesses[SUMS] = {0}, largest = 0;
    Peaks peaks = {0};
    uint32_t missed = (uint32_t)(tiles * (tiles + 1) / 2);
    for (Index group = 0; group < work.found.rows; group++) {
        const char *row = (const char *)found + (size_t)group * FOUND_WIDTH * size;
        for (int at = 0; at < SUMS; at++) { /* Kahan's summation */
            const double term = real_at(is_double, row, at) - excesses[at], sum = sums[at] + term;
            excesses[at] = (sum - sums[at]) - term;
            sums[at] = sum;
        }
        uint32_t taken;
        memcpy(&taken, row + FOUND_TILES * size, sizeof taken);
        missed -= taken;
        largest = fmax(largest, real_at(is_double, row, LARGEST));
        for (int at = 0; at < SPECTRUM_PEAKS; at++) {
            Peak peak = {real_at(is_double, row, 2 * (FOUND_PEAK_SIZES + at)), 0};
            if (!(peak.size > 0))
                break;
            memcpy(&peak.place, row + (size_t)(FOUND_PEAK_PLACES + at) * size, sizeof peak.place);
            peak.place = layout_global_row(tally->layout, peak.place / length) * length + peak.place % length;
            peaks_admit(&peaks, peak);
        }
    }
    Tallied all = {side_from(sums, sign), side_from(sums + 2 * FOUND_SPECTRA, sign), peaks};
    all.spectra.waves.largest = sqrt(largest);
    if (missed != 0)
        all.signals.waves.sums[0] = NAN;
    return all;
}
