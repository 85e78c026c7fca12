#include "app/job/run.h"

#include "app/commands/step.h"
#include "app/job/reruns.h"
#include "app/report/json.h"
#include "app/report/text.h"
#include "device/limit.h"
#include "file/output/writer.h"

#include <stdlib.h>

typedef struct {
    Job job;
    Keeping keeping;
    Forecast *forecasts; /* on rank 0, one for each step */
} Running;

/* What rank 0 decides about a step before it runs. */
typedef struct {
    Fingerprint fingerprint;
    ResultState state;
    bool is_skipped;
} Decision;

static Decision decide(Session *session, Running *running, int at, bool resumes)
{
    const Command *command = &running->job.commands[at];
    Decision decision = {.state = RESULT_ABSENT};
    if (session->rank == 0 && command->operation->run) {
        Forecast *forecast = &running->forecasts[at];
        decision.fingerprint = forecast->fingerprint =
            reruns_fingerprint(&running->keeping, running->forecasts, at);
        if (resumes)
            decision.state = resume_state(command, decision.fingerprint);
        decision.is_skipped = resumes && !forecast->is_needed &&
                              (decision.state == RESULT_CURRENT || only_keeps(&running->keeping, at));
    }
    comm_broadcast(session->cx.comm, &decision, sizeof decision, 0);
    return decision;
}

/* `skipped` is the reason, or NULL for a step that runs. */
static void announce(const Session *session, const Job *job, int at, const char *skipped)
{
    const Command *command = &job->commands[at];
    if (session->rank != 0 || (command->quiet && !command->settings.plans_only))
        return;
    fprintf(session->out, "%s[%d/%d] ", at ? "\n" : "", at + 1, job->count);
    print_plain(session->out, command->text);
    fputc('\n', session->out);
    if (skipped)
        fprintf(session->out, "skipped: %s\n", skipped);
    fflush(session->out);
}

static const char *input_of(const Command *command, int place)
{
    return place == 0 && command->operation == &utility_inspect ? command->operands[0]
                                                                : command->inputs[place];
}

/* The earlier step that makes that input, or NO_STEP. */
static int producer_of(const Running *running, int at, int place)
{
    const int keeper = running->keeping.links[at].keepers[place];
    return keeper != NO_STEP ? keeper
                             : plan_producer(&running->job, at, input_of(&running->job.commands[at], place));
}

/* After --keep-going past a failure, an older file of the same name must not pass for that step's result. */
static void require_producers(const Running *running, int at, const json_t *reports, Fault *fault)
{
    const Job *job = &running->job;
    const Command *command = &job->commands[at];
    for (int place = 0; place < SOURCE_LIMIT; place++) {
        const int producer = producer_of(running, at, place);
        if (producer != NO_STEP &&
            json_number_at(json_array_get(reports, (size_t)producer), "exit_code") != STATUS_OK)
            fault_set(fault, STATUS_INPUT, "%s should have come from line %d, which failed; mend that first",
                      input_of(command, place), job->commands[producer].line);
    }
}

static bool exceeds_limit(Context *cx, const Command *command)
{
    const double limit = command->choice.budget.device_bytes;
    return comm_any(cx->comm, limit > 0 && (double)device_used_bytes(cx->device) > limit);
}

static bool has_computed(Context *cx)
{
    double seconds = cx->profile->stage_seconds[STAGE_COMPUTE] + (cx->profile->stage == STAGE_COMPUTE);
    comm_reduce_all(cx->comm, &seconds, 1, REDUCE_MAX);
    return seconds > 0;
}

/* Kept results move to the host where they would break the step's limit, or leave it no memory to start. */
static Status perform(Session *session, Step *step, Keeping *keeping)
{
    Context *cx = &session->cx;
    if (keeping_holds_memory(keeping) && exceeds_limit(cx, step->record.command)) {
        keeping_leave_device(keeping, cx);
        device_release_spares(cx->device);
        device_reset_peak(cx->device);
    }
    const Status status = step_perform(session, step);
    if (status != STATUS_RESOURCE || !keeping_holds_memory(keeping) || has_computed(cx))
        return status;
    fault_clear(&session->fault);
    keeping_leave_device(keeping, cx);
    step->record.outcome = (Outcome){0};
    return step_perform(session, step);
}

static Fault run_step(Session *session, Step *whole, Running *running, int at)
{
    const Job *job = &running->job;
    Command command = job->commands[at];
    const Decision decision = decide(session, running, at, whole->record.command->resume);
    command.files.fingerprint = command.operation->run ? decision.fingerprint.text : NULL;
    if (decision.is_skipped)
        command.trace = NULL;
    /* It may run only to keep its result; a new file would outdate its readers. */
    if (!decision.is_skipped && decision.state == RESULT_CURRENT) {
        command.files.current_output = command.files.output;
        command.files.output = NULL;
    }
    if (session->rank == 0 && whole->message_shown)
        require_producers(running, at, whole->record.steps, &session->fault);
    const Memory memory = keeping_begin_step(&running->keeping, at, &session->fault);

    Step step;
    const bool may_start = step_begin(session, &step, &command) == STATUS_OK;
    /* Of the output alone, from here on. An HDF5 file lists its contents, and so shows what was added. */
    command.files.overwrite |= decision.state == RESULT_STALE && command.files.output &&
                               output_format(command.files.output) != OUTPUT_HDF5;
    step.record.skipped = may_start && decision.is_skipped;
    step.memory = memory;
    announce(session, job, at, step.record.skipped ? "up to date" : NULL);
    if (step.record.skipped) /* the timings of the run that did the work are worth more */
        step.may_report = step.may_report && !resume_has_report(&command, decision.fingerprint);
    else if (may_start && perform(session, &step, &running->keeping) == STATUS_OK && session->rank == 0 &&
             command.files.fingerprint)
        resume_stamp(&command, decision.fingerprint);
    const bool has_failed = session_agree(session) != STATUS_OK;
    keeping_end_step(&running->keeping, at, !step.record.skipped && !has_failed);
    if (has_failed && !whole->record.command->keep_going)
        keeping_drop_all(&running->keeping);
    step_end(session, &step, whole->record.steps);
    return step.outcome;
}

/* Collective. Links the step's inputs to the plans of earlier ones. Gives the reason if one has no known
 * shape. */
static Phrase link_plans(Session *session, Running *running, int at, Settings *settings)
{
    Link *link = &running->keeping.links[at];
    for (int place = 0; place < SOURCE_LIMIT; place++) {
        struct {
            int producer;
            bool is_foreseen;
        } input = {session->rank == 0 ? producer_of(running, at, place) : NO_STEP, false};
        input.is_foreseen =
            input.producer != NO_STEP && keeping_foresees(&running->keeping, at, place, input.producer);
        comm_broadcast(session->cx.comm, &input, sizeof input, 0);
        if (input.producer == NO_STEP)
            continue;
        if (!input.is_foreseen)
            return phrase("it cannot be planned before line %d has run",
                          running->job.commands[input.producer].line);
        if (link->keepers[place] == NO_STEP)
            link->writers[place] = input.producer;
        settings->by_position = true; /* a plan has no labels */
    }
    return (Phrase){""};
}

/* For --plan. No file is written. */
static Fault plan_step(Session *session, Step *whole, Running *running, int at)
{
    const Job *job = &running->job;
    Command command = job->commands[at];
    command.report = command.trace = NULL;
    command.files.overwrite |= command.resume; /* plan_check has told the job's own outputs from others */
    const Phrase reason = command.operation->run ? link_plans(session, running, at, &command.settings)
                                                 : phrase("it computes nothing");
    const Memory memory = keeping_begin_step(&running->keeping, at, &session->fault);
    Step step;
    const bool may_start = step_begin(session, &step, &command) == STATUS_OK;
    step.record.skipped = may_start && *reason.text;
    step.memory = memory;
    announce(session, job, at, step.record.skipped ? reason.text : NULL);
    const bool is_planned =
        may_start && !step.record.skipped && perform(session, &step, &running->keeping) == STATUS_OK;
    if (is_planned)
        keeping_foresee(&running->keeping, &session->cx, &step.record.outcome);
    keeping_end_step(&running->keeping, at, session_agree(session) == STATUS_OK && is_planned);
    step_end(session, &step, whole->record.steps);
    return step.outcome;
}

/* Leaves the first failure in the session's fault, or a signal if one came: the job is then unfinished. */
static void run_steps(Session *session, Step *whole, Running *running)
{
    const Job *job = &running->job;
    Fault failure = {0};
    for (int at = 0; at < job->count; at++) {
        const Fault outcome =
            (whole->record.command->settings.plans_only ? plan_step : run_step)(session, whole, running, at);
        if (outcome.status == STATUS_INTERRUPTED)
            fault_clear(&failure);
        job_blame(&failure, job->commands[at].job, job->commands[at].line, &outcome);
        whole->message_shown = faulted(&failure);
        if (failure.status == STATUS_INTERRUPTED || (faulted(&failure) && !whole->record.command->keep_going))
            break;
    }
    fault_adopt(&session->fault, &failure);
}

static bool a_step_reports_to_stdout(const Job *job)
{
    for (int at = 0; at < job->count; at++)
        if (is_standard_output(job->commands[at].report))
            return true;
    return false;
}

static void prepare(Session *session, const Command *run, Running *running)
{
    const Job *job = &running->job;
    if (session_agree(session) == STATUS_OK)
        job_load(session, run, &running->job);
    if (a_step_reports_to_stdout(job))
        session->out = stderr;
    keeping_plan(&running->keeping, job, &session->fault);
    if (session->rank != 0)
        return;
    plan_check(job, run, &session->fault);
    running->forecasts = allocate(&session->fault, job->count, sizeof *running->forecasts);
    if (run->resume && !faulted(&session->fault))
        reruns_forecast(&running->keeping, running->forecasts);
}

Status run_job(Session *session, const Command *run)
{
    Running running = {0};
    prepare(session, run, &running);
    Step whole;
    step_begin(session, &whole, run);
    whole.may_report = whole.may_report && !plan_user(&running.job, run->report);
    whole.record.steps = json_array();
    session->tenant = (Tenant){keeping_leave_device, &running.keeping};
    if (!faulted(&session->fault))
        run_steps(session, &whole, &running);
    session->tenant = (Tenant){0};
    keeping_destroy(&running.keeping);
    free(running.forecasts);
    const Status status = step_end(session, &whole, NULL);
    json_decref(whole.record.steps);
    job_destroy(&running.job);
    return status;
}
