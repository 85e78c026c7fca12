/* Known problems for the kernels of powers of two: sums of a few waves, whose spectra are as many spikes. */
#include "local/fourier/stockham.h"

#include <math.h>
#include <stdlib.h>

enum { WAVES = SPECTRUM_PEAKS };

typedef struct {
    int length_bits, passes;
    Index rows;
    int sign;
} Problem;

/* Each row has its own bins, and the last row has the highest spikes. */
static Peak spike(Problem problem, Index row, int wave)
{
    const Index length = (Index)1 << problem.length_bits;
    return (Peak){(double)(WAVES * (row + 1) - wave),
                  row * length + (Index)(((row + 1) * 22 + 1) * (4 * wave + 7) * 2731 % length)};
}

static bool fill(Queue *queue, Problem problem, View rows, void *values)
{
    const Index length = rows.columns;
    Scalar *roots = allocate(device_fault(queue_device(queue)), length, sizeof *roots);
    if (!roots)
        return false;
    for (Index k = 0; k < length; k++)
        roots[k] = cexp(-problem.sign * 2 * M_PI * I * (double)k / (double)length);
    for (Index row = 0; row < rows.rows; row++)
        for (Index n = 0; n < length; n++) {
            Scalar sum = 0;
            for (int wave = 0; wave < WAVES; wave++) {
                const Peak peak = spike(problem, row, wave);
                sum += peak.size * roots[peak.place * n & (length - 1)];
            }
            scalar_put(rows.type, values, row * length + n, sum / (double)length);
        }
    free(roots);
    queue_write(queue, rows, values);
    return true;
}

static bool are_spikes(Problem problem, View rows, const void *values, double tolerance)
{
    for (Index row = 0; row < rows.rows; row++) {
        Peak spikes[WAVES];
        for (int wave = 0; wave < WAVES; wave++)
            spikes[wave] = spike(problem, row, wave);
        for (Index at = row * rows.columns; at < (row + 1) * rows.columns; at++) {
            Scalar miss = scalar_get(rows.type, values, at);
            for (int wave = 0; wave < WAVES; wave++)
                miss -= spikes[wave].place == at ? spikes[wave].size : 0;
            if (!(fabs(creal(miss)) + fabs(cimag(miss)) <= tolerance))
                return false;
        }
    }
    return true;
}

/* A sum that was not taken would be 0, and so agree with one that should be. */
static bool is_tallied(Problem problem, const Tallied *found, double tolerance)
{
    const double length = ldexp(1, problem.length_bits);
    double energy = 0, samples = 0;
    bool is_right = true;
    for (int wave = 0; wave < WAVES; wave++) {
        for (Index row = 0; row < problem.rows; row++)
            energy += pow(spike(problem, row, wave).size, 2);
        is_right &= found->peaks.strongest[wave].place == spike(problem, problem.rows - 1, wave).place;
    }
    tolerance *= (double)problem.rows;
    for (int p = 0; p < SPECTRUM_PROBES; p++) {
        samples += cabs(found->spectra.waves.sums[p]);
        is_right &= cabs(found->signals.waves.sums[p] - found->spectra.picks.sums[p]) <= tolerance &&
                    cabs(found->spectra.waves.sums[p] - length * found->signals.picks.sums[p]) <= tolerance;
    }
    return is_right && samples > 1 && fabs(sqrt(found->spectra.waves.energy) - sqrt(energy)) <= tolerance &&
           fabs(sqrt(length * found->signals.waves.energy) - sqrt(energy)) <= tolerance;
}

static bool transforms_rightly(Queue *queue, Workspace *work, ScalarType type, Problem problem)
{
    const View rows = workspace_take(work, type, problem.rows, (Index)1 << problem.length_bits);
    const double tolerance = 100 * type_epsilon(type) * spike(problem, problem.rows - 1, 0).size;
    void *values = allocate(device_fault(queue_device(queue)), 1, view_bytes(rows));
    Stockham *plan = stockham_create_split(queue, rows, (FftSense){problem.sign, false}, problem.passes);
    bool is_right = values && fill(queue, problem, rows, values);
    if (is_right) {
        stockham_run(plan, rows,
                     &(Tally){.has_probes = true, .has_peaks = true, .scale = 1, .layout = LAYOUT_WHOLE});
        queue_read(queue, rows, values);
        const Tallied found = stockham_tallied(plan);
        is_right = are_spikes(problem, rows, values, tolerance) && is_tallied(problem, &found, tolerance);
    }
    stockham_destroy(plan);
    free(values);
    return is_right;
}

/* Between them they have every last radix, a tile that is not full, and one, two and three passes. */
static const char *find_wrong(Queue *queue, Workspace *work, ScalarType type)
{
    static const Problem problems[] = {
        {6, 1, 67, -1}, {9, 1, 9, 1}, {12, 1, 3, -1}, {15, 2, 2, 1}, {18, 3, 1, -1}};
    for (size_t at = 0; at < COUNT_OF(problems) && stockham_takes(queue, 1 << problems[at].length_bits); at++)
        if (!transforms_rightly(queue, work, type, problems[at]))
            return "Fourier transform";
    return NULL;
}

const KnownProblems stockham_problems = {"stockham", .find_wrong = find_wrong};
