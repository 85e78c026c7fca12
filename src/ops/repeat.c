/* Timing the computation, once or with --repeat. */
#include "ops/task.h"

#include <stdlib.h>

typedef struct {
    double slowest; /* rank's time in STAGE_COMPUTE */
    double stages[STAGE_COUNT], phases[PHASE_COUNT], bytes[PHASE_COUNT];
} Sample;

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

static Status compute_once(Context *cx, Status (*compute)(void *state), void *state)
{
    TRY(context_enter(cx, STAGE_COMPUTE));
    TRY(compute(state));
    return context_enter(cx, STAGE_VERIFY);
}

static Status compute_again(Task *task, Status (*compute)(void *state), Status (*restore)(void *state),
                            void *state, Sample *samples)
{
    Context *cx = task->cx;
    const Index count = task->settings->repeat;
    TRY(context_enter(cx, STAGE_VERIFY));
    for (Index run = -1; run < count; run++) {
        const Profile before = *cx->profile;
        if (run >= 0 && restore) {
            TRY(restore(state));
            TRY(context_enter(cx, STAGE_VERIFY));
            remove_sample(cx, &before);
        }
        TRY(compute_once(cx, compute, state));
        samples[index_max(run, 0)] = remove_sample(cx, &before);
    }
    qsort(samples, (size_t)count, sizeof *samples, compare_samples);
    add_sample(cx->profile, &samples[count / 2]);
    return STATUS_OK;
}

Status task_compute(Task *task, Status (*compute)(void *state), Status (*restore)(void *state), void *state)
{
    device_await_programs(task->cx->device);
    if (task->settings->repeat == 0)
        return compute_once(task->cx, compute, state);
    Sample *samples = allocate(task->cx->fault, task->settings->repeat, sizeof *samples);
    Status status = agree(task->cx);
    if (status == STATUS_OK && samples)
        status = compute_again(task, compute, restore, state, samples);
    free(samples);
    return status;
}
