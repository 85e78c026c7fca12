#include "app/job/reruns.h"

Fingerprint reruns_fingerprint(const Keeping *keeping, const Forecast *steps, int at)
{
    const Fingerprint *kept[SOURCE_LIMIT];
    for (int place = 0; place < SOURCE_LIMIT; place++) {
        const int keeper = keeping->links[at].keepers[place];
        kept[place] = keeper == NO_STEP ? NULL : &steps[keeper].fingerprint;
    }
    return resume_fingerprint(&keeping->job->commands[at], kept);
}

bool only_keeps(const Keeping *keeping, int at)
{
    const Command *step = &keeping->job->commands[at];
    return keeping->links[at].last_user != NO_STEP && !step->files.output && !step->report;
}

static bool is_rewritten(const Job *job, const Forecast *steps, int at, const char *name)
{
    const int producer = plan_producer(job, at, name);
    return producer != NO_STEP && steps[producer].is_stale;
}

static void forecast_step(const Keeping *keeping, Forecast *steps, int at)
{
    const Job *job = keeping->job;
    const Command *command = &job->commands[at];
    Forecast *step = &steps[at];
    step->fingerprint = reruns_fingerprint(keeping, steps, at);
    for (int place = 0; place < SOURCE_LIMIT; place++) {
        const int keeper = keeping->links[at].keepers[place];
        step->is_changed |= keeper == NO_STEP ? is_rewritten(job, steps, at, command->inputs[place])
                                              : steps[keeper].is_changed;
    }
    step->is_stale = step->is_changed || is_rewritten(job, steps, at, command->files.output) ||
                     resume_state(command, step->fingerprint) != RESULT_CURRENT;
}

void reruns_forecast(const Keeping *keeping, Forecast *steps)
{
    int end = 0;
    for (int at = 0; at < keeping->job->count; at++)
        end = keeping->links[at].last_user < end ? end : keeping->links[at].last_user + 1;
    for (int at = 0; at < end; at++)
        if (keeping->job->commands[at].operation->run)
            forecast_step(keeping, steps, at);
    for (int at = end - 1; at >= 0; at--) {
        const bool runs = steps[at].is_needed || (steps[at].is_stale && !only_keeps(keeping, at));
        for (int place = 0; place < SOURCE_LIMIT && runs; place++)
            if (keeping->links[at].keepers[place] != NO_STEP)
                steps[keeping->links[at].keepers[place]].is_needed = true;
    }
}
