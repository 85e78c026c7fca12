#include "app/job/job.h"

#include "app/job/words.h"
#include "command/parse.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { JOB_BYTE_LIMIT = 16 << 20 };

static size_t read_text(const char *path, char *text, Fault *fault)
{
    FILE *file = fopen(path, "rb");
    const size_t size = file ? fread(text, 1, JOB_BYTE_LIMIT + 1, file) : 0;
    if (!file || ferror(file))
        fault_set(fault, STATUS_INPUT, "cannot read the job file %s: %s", path, strerror(errno));
    else if (memchr(text, '\0', size))
        fault_set(fault, STATUS_USAGE, "%s is not plain text; a job file holds one command per line", path);
    else if (size > JOB_BYTE_LIMIT)
        fault_set(fault, STATUS_USAGE, "%s is longer than the %d MiB that a job file may be; split it", path,
                  JOB_BYTE_LIMIT >> 20);
    if (file)
        fclose(file);
    return size;
}

void job_blame(Fault *fault, const char *path, int line, const Fault *cause)
{
    if (faulted(cause))
        fault_set(fault, cause->status, "%s:%d: %s", path, line, cause->message);
}

static void check_step(const Command *step, const Command *run, Fault *fault)
{
    if (step->help || step->version)
        fault_set(fault, STATUS_USAGE, "--help and --version are for the command line, not for a job file");
    else if (step->alone)
        fault_set(fault, STATUS_USAGE, "--alone holds for the whole job; give it to `echelon run`");
    else if (step->settings.plans_only && !run->settings.plans_only)
        fault_set(fault, STATUS_USAGE, "--plan holds for the whole job; give it to `echelon run`");
    else if (step->operation == &utility_run)
        fault_set(fault, STATUS_USAGE, "a job file cannot run another; copy its lines here");
}

static void parse_steps(Job *job, const Command *run, Words words, Fault *fault)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const char *path = run->operands[0];
    const size_t mark_size = strlen(byte_order_mark);
    Scanner scanner = {job->text + (strncmp(job->text, byte_order_mark, mark_size) ? 0 : mark_size), 1};
    Fault mistake = {0};
    while (scanner_next(&scanner, &words, &mistake)) {
        Command *step = &job->commands[job->count++];
        command_parse(step, words.words, words.count, run, &mistake);
        step->job = path;
        step->line = words.line;
        check_step(step, run, &mistake);
        job_blame(fault, path, words.line, &mistake);
        fault_clear(&mistake);
    }
    job_blame(fault, path, words.line, &mistake);
    if (job->count == 0)
        fault_set(fault, STATUS_USAGE, "%s holds no command; write one per line, as typed after `echelon`",
                  path);
}

static Index count_lines(const char *text)
{
    Index lines = 1;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

Status job_load(Session *session, const Command *run, Job *job)
{
    Fault *fault = &session->fault;
    *job = (Job){.text = allocate(fault, JOB_BYTE_LIMIT + 1, 1)};
    size_t size = session->rank == 0 && job->text ? read_text(run->operands[0], job->text, fault) : 0;
    TRY(session_agree(session));
    comm_broadcast(session->cx.comm, &size, sizeof size, 0);
    comm_broadcast(session->cx.comm, job->text, size, 0);

    job->commands = allocate(fault, count_lines(job->text), sizeof *job->commands);
    const Words words = {.words = allocate(fault, (Index)size / 2 + 1, sizeof(char *))};
    if (!faulted(fault))
        parse_steps(job, run, words, fault);
    free(words.words);
    return session_agree(session);
}

void job_destroy(Job *job)
{
    for (int i = 0; i < job->count; i++)
        command_destroy(&job->commands[i]);
    free(job->commands);
    free(job->text);
}
