#include "app/job/plan.h"

#include "app/job/resume.h"
#include "app/report/document.h"
#include "command/compute.h"
#include "file/name.h"
#include "operand/generator.h"

#include <string.h>

static bool writes(const Command *step, const char *path)
{
    return paths_coincide(step->files.output, path) || paths_coincide(step->report, path) ||
           paths_coincide(step->trace, path);
}

static bool writes_any(const Command *step, const Watch *files)
{
    return step->files.output && watch_includes(files, step->files.output);
}

const Command *plan_user(const Job *job, const char *path)
{
    for (int at = 0; path && at < job->count; at++)
        if (command_reads(&job->commands[at], path) || writes(&job->commands[at], path))
            return &job->commands[at];
    return NULL;
}

int plan_producer(const Job *job, int at, const char *matrix)
{
    if (!matrix)
        return NO_STEP;
    const MatrixName name = name_split(matrix);
    Watch linked = input_files(matrix);
    int producer = name.is_generator ? NO_STEP : at - 1;
    while (producer != NO_STEP && !writes(&job->commands[producer], name.path) &&
           !writes_any(&job->commands[producer], &linked))
        producer--;
    watch_destroy(&linked);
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

static void check_generators(const Command *step, Fault *fault)
{
    for (int place = 0; place < SOURCE_LIMIT; place++) {
        const char *input = step->inputs[place];
        const MatrixName name = input ? name_split(input) : (MatrixName){0};
        if (name.is_generator)
            generator_check(fault, name.part);
    }
}

static void check_output(const Command *step, bool resumes, Fault *fault)
{
    const Files *files = &step->files;
    const bool is_jobs_own = resumes && resume_state(step, (Fingerprint){""}) != RESULT_ABSENT;
    SinkOptions sink = command_sink_options(step);
    sink.overwrite |= is_jobs_own;
    memset(sink.inputs, 0, sizeof sink.inputs); /* earlier steps may have yet to write them */
    /* A finished output may since have been write-protected. */
    if (sink_check(fault, &sink) == STATUS_OK && !is_jobs_own)
        require_writable(files->output, fault);
}

static void check_step(const Command *step, bool resumes, Fault *fault)
{
    documents_check(step, fault);
    check_generators(step, fault);
    if (step->operation->run && step->files.output)
        check_output(step, resumes, fault);
}

void plan_check(const Job *job, const Command *run, Fault *fault)
{
    require_unused(job, run->report, fault);
    require_unused(job, run->trace, fault);
    /* With --keep-going, a refusal costs only its own step. */
    for (int at = 0; at < job->count && !faulted(fault) && !run->keep_going; at++) {
        const Command *step = &job->commands[at];
        Fault refusal = {0};
        check_step(step, run->resume, &refusal);
        job_blame(fault, step->job, step->line, &refusal);
    }
}
