#include "app/plan.h"

#include "app/document.h"
#include "app/operation.h"
#include "file/name.h"

static bool writes(const Command *step, const char *path)
{
    return paths_coincide(step->request.output, path) || paths_coincide(step->report, path) ||
           paths_coincide(step->trace, path);
}

const Command *plan_user(const Job *job, const char *path)
{
    for (int at = 0; path && at < job->count; at++)
        if (command_reads(&job->commands[at], path) || writes(&job->commands[at], path))
            return &job->commands[at];
    return NULL;
}

int plan_producer(const Job *job, int at, int operand)
{
    const MatrixName name = name_split(job->commands[at].operands[operand]);
    int producer = name.is_generator || command_is(&job->commands[at], OP_GENERATE) ? -1 : at - 1;
    while (producer >= 0 && !writes(&job->commands[producer], name.path))
        producer--;
    return producer;
}

static void require_unused(const Job *job, const char *path, Fault *fault)
{
    const Command *user = plan_user(job, path);
    if (user)
        fault_set(fault, STATUS_USAGE,
                  "%s:%d: this step uses %s, which `run` would replace; name another file", user->job,
                  user->line, path);
}

void plan_check(const Job *job, const Command *run, Fault *fault)
{
    require_unused(job, run->report, fault);
    require_unused(job, run->trace, fault);
    /* With --keep-going, a refusal costs only its own step. */
    for (int at = 0; at < job->count && !faulted(fault) && !run->keep_going; at++) {
        const Command *step = &job->commands[at];
        Fault refusal = {0};
        documents_check(step, &refusal);
        job_blame(fault, step->job, step->line, &refusal);
    }
}
