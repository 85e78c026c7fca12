#include "app/run.h"

#include "app/job.h"
#include "app/step.h"
#include "app/text.h"

static void announce(const Session *session, const Job *job, int at)
{
    const Command *command = &job->commands[at];
    if (session->rank != 0 || command->quiet)
        return;
    fprintf(session->out, "%s[%d/%d] ", at ? "\n" : "", at + 1, job->count);
    print_plain(session->out, command->text);
    fputc('\n', session->out);
    fflush(session->out);
}

/* Leaves the first failure in the session's fault. */
static void run_steps(Session *session, Step *whole, const Job *job)
{
    Fault first = {0};
    for (int at = 0; at < job->count; at++) {
        const Command *command = &job->commands[at];
        announce(session, job, at);
        Step step;
        if (step_begin(session, &step, command) == STATUS_OK)
            step_perform(session, &step);
        const Status status = step_end(session, &step, whole->record.steps);
        job_blame(&first, command->job, command->line, &step.verdict);
        if (status == STATUS_INTERRUPTED || (status != STATUS_OK && !whole->record.command->keep_going))
            break;
    }
    whole->message_shown = faulted(&first);
    fault_adopt(&session->fault, &first);
}

Status run_job(Session *session, const Command *run)
{
    Job job = {0};
    Step whole;
    if (session_agree(session) == STATUS_OK)
        job_load(session, run, &job);
    if (step_begin(session, &whole, run) == STATUS_OK) {
        whole.record.steps = json_array();
        run_steps(session, &whole, &job);
    }
    const Status status = step_end(session, &whole, NULL);
    json_decref(whole.record.steps);
    job_destroy(&job);
    return status;
}
