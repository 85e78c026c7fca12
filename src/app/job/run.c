#include "app/job/run.h"

#include "app/cli/operation.h"
#include "app/commands/step.h"
#include "app/job/job.h"
#include "app/job/plan.h"
#include "app/job/resume.h"
#include "app/report/json.h"
#include "app/report/text.h"

/* What rank 0 decides about a step before it runs. */
typedef struct {
    Fingerprint fingerprint;
    ResultState state;
} Decision;

static Decision decide(Session *session, const Command *command, bool resumes)
{
    Decision decision = {.state = RESULT_ABSENT};
    if (session->rank == 0 && command->operation->compute) {
        decision.fingerprint = resume_fingerprint(command);
        if (resumes)
            decision.state = resume_state(command, decision.fingerprint);
    }
    comm_broadcast(session->cx.comm, &decision, sizeof decision, 0);
    return decision;
}

static void announce(const Session *session, const Job *job, int at, bool is_skipped)
{
    const Command *command = &job->commands[at];
    if (session->rank != 0 || command->quiet)
        return;
    fprintf(session->out, "%s[%d/%d] ", at ? "\n" : "", at + 1, job->count);
    print_plain(session->out, command->text);
    fputs(is_skipped ? "\nskipped: up to date\n" : "\n", session->out);
    fflush(session->out);
}

/* After --keep-going past a failure, an older file of the same name must not pass for that step's result. */
static void require_producers(const Job *job, int at, const json_t *reports, Fault *fault)
{
    const Command *command = &job->commands[at];
    for (int operand = 0; operand < command->operand_count; operand++) {
        const int producer = plan_producer(job, at, operand);
        if (producer >= 0 && command->operation->id != OP_REPORT &&
            json_number_at(json_array_get(reports, (size_t)producer), "exit_code") != STATUS_OK)
            fault_set(fault, STATUS_INPUT, "%s should have come from line %d, which failed; mend that first",
                      command->operands[operand], job->commands[producer].line);
    }
}

static Fault run_step(Session *session, Step *whole, const Job *job, int at)
{
    Command command = job->commands[at];
    const Decision decision = decide(session, &command, whole->record.command->resume);
    const bool is_current = decision.state == RESULT_CURRENT;
    command.files.fingerprint = command.operation->compute ? decision.fingerprint.text : NULL;
    if (is_current)
        command.trace = NULL;
    if (session->rank == 0 && whole->message_shown)
        require_producers(job, at, whole->record.steps, &session->fault);

    Step step;
    const bool may_start = step_begin(session, &step, &command) == STATUS_OK;
    command.files.overwrite |= decision.state == RESULT_STALE; /* of the output alone, from here on */
    step.record.skipped = may_start && is_current;
    announce(session, job, at, step.record.skipped);
    if (step.record.skipped) /* the timings of the run that did the work are worth more */
        step.may_report = step.may_report && !resume_has_report(&command, decision.fingerprint);
    else if (may_start && step_perform(session, &step) == STATUS_OK && session->rank == 0 &&
             command.files.fingerprint)
        resume_stamp(&command, decision.fingerprint);
    step_end(session, &step, whole->record.steps);
    return step.verdict;
}

/* Leaves the first failure in the session's fault, or a signal if one came: the job is then unfinished. */
static void run_steps(Session *session, Step *whole, const Job *job)
{
    Fault failure = {0};
    for (int at = 0; at < job->count; at++) {
        const Fault verdict = run_step(session, whole, job, at);
        if (verdict.status == STATUS_INTERRUPTED)
            fault_clear(&failure);
        job_blame(&failure, job->commands[at].job, job->commands[at].line, &verdict);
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

Status run_job(Session *session, const Command *run)
{
    Job job = {0};
    if (session_agree(session) == STATUS_OK)
        job_load(session, run, &job);
    if (a_step_reports_to_stdout(&job))
        session->out = stderr;
    if (session->rank == 0)
        plan_check(&job, run, &session->fault);

    Step whole;
    step_begin(session, &whole, run);
    whole.may_report = whole.may_report && !plan_user(&job, run->report);
    whole.record.steps = json_array();
    if (!faulted(&session->fault))
        run_steps(session, &whole, &job);
    const Status status = step_end(session, &whole, NULL);
    json_decref(whole.record.steps);
    job_destroy(&job);
    return status;
}
