#include "ops/spectra/spectrum_sample.h"

enum { END_SAMPLES = SAMPLE_LIMIT / 4 };

/* Both ends are whole, as the values that stand apart are there. The rest is evenly spaced. */
static Index place_of(int sample, Index count)
{
    if (count <= SAMPLE_LIMIT || sample < END_SAMPLES)
        return sample;
    if (sample >= SAMPLE_LIMIT - END_SAMPLES)
        return count - (SAMPLE_LIMIT - sample);
    const Index steps = SAMPLE_LIMIT - 2 * END_SAMPLES + 1, span = count - 2 * END_SAMPLES + 1;
    return END_SAMPLES - 1 + (sample - END_SAMPLES + 1) * span / steps;
}

void task_sample_spectrum(Task *task, const char *name, const double *values, Index count, Index skipped)
{
    SpectrumSample *sample = &task->outcome->spectrum;
    sample->name = name;
    sample->count = (int)index_min(count, SAMPLE_LIMIT);
    for (int at = 0; at < sample->count; at++) {
        sample->numbers[at] = skipped + place_of(at, count) + 1;
        sample->values[at] = values[place_of(at, count)];
    }
}
