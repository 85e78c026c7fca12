/* Timing the computation, once or with --repeat. */
#include "ops/task.h"

#include <stdlib.h>

typedef struct {
    double slowest; /* rank's time in STAGE_COMPUTE */
    double stages[STAGE_COUNT], phases[PHASE_COUNT], bytes[PHASE_COUNT];
} Sample;

struct Timing {
    Profile before; /* the current run */
    Sample samples[];
};

static void add_sample(Profile *profile, const Sample *sample)
{
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        profile->stage_seconds[stage] += sample->stages[stage];
        profile->stage_seconds[STAGE_REPEAT] -= sample->stages[stage];
    }
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        profile->phase_seconds[phase] += sample->phases[phase];
        profile->phase_bytes[phase] += sample->bytes[phase];
    }
}

/* Takes what the profile gained since `before` out of it. The time stays, as STAGE_REPEAT. */
static Sample remove_sample(Context *cx, const Profile *before)
{
    Profile *profile = cx->profile;
    Sample sample = {0};
    for (int stage = STAGE_READ; stage < STAGE_REPEAT; stage++) {
        sample.stages[stage] = profile->stage_seconds[stage] - before->stage_seconds[stage];
        profile->stage_seconds[stage] = before->stage_seconds[stage];
        profile->stage_seconds[STAGE_REPEAT] += sample.stages[stage];
    }
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        sample.phases[phase] = profile->phase_seconds[phase] - before->phase_seconds[phase];
        sample.bytes[phase] = profile->phase_bytes[phase] - before->phase_bytes[phase];
        profile->phase_seconds[phase] = before->phase_seconds[phase];
        profile->phase_bytes[phase] = before->phase_bytes[phase];
    }
    sample.slowest = sample.stages[STAGE_COMPUTE];
    comm_reduce_all(cx->comm, &sample.slowest, 1, REDUCE_MAX);
    return sample;
}

static int compare_samples(const void *a, const void *b)
{
    const double first = ((const Sample *)a)->slowest, second = ((const Sample *)b)->slowest;
    return (first > second) - (first < second);
}

/* After `finished` runs, of which the first is the warm-up. */
static bool repeats(Task *task, Index finished, Status (*restore)(void *state), void *state)
{
    Context *cx = task->cx;
    const Index count = task->settings->repeat;
    if (finished == 0)
        task->timing = task_array(task, 1, sizeof(Timing) + (size_t)count * sizeof(Sample));
    Timing *timing = task->timing;
    if (context_enter(cx, STAGE_VERIFY) != STATUS_OK || !timing)
        return false;
    if (finished > 0)
        timing->samples[index_max(finished - 2, 0)] = remove_sample(cx, &timing->before);
    if (finished > count) {
        qsort(timing->samples, (size_t)count, sizeof(Sample), compare_samples);
        add_sample(cx->profile, &timing->samples[count / 2]);
        return false;
    }
    timing->before = *cx->profile;
    if (finished > 0 && restore) {
        if (restore(state) != STATUS_OK || context_enter(cx, STAGE_VERIFY) != STATUS_OK)
            return false;
        remove_sample(cx, &timing->before);
    }
    return true;
}

bool task_next_run(Task *task, Status (*restore)(void *state), void *state)
{
    Context *cx = task->cx;
    const Index finished = task->runs++;
    if (finished == 0)
        device_await_programs(cx->device);
    if (task->settings->repeat > 0)
        return repeats(task, finished, restore, state) && context_enter(cx, STAGE_COMPUTE) == STATUS_OK;
    return context_enter(cx, finished == 0 ? STAGE_COMPUTE : STAGE_VERIFY) == STATUS_OK && finished == 0;
}
