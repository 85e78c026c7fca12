#include "app/commands/step.h"

#include "app/commands/budget.h"
#include "app/commands/listing.h"
#include "app/report/document.h"
#include "app/report/page.h"
#include "app/report/report.h"
#include "app/report/summary.h"
#include "app/report/text.h"
#include "app/report/trace.h"
#include "command/compute.h"

#include <unistd.h>

Status step_begin(Session *session, Step *step, const Command *command)
{
    *step = (Step){.record = {.command = command, .placement_warnings = &session->placement_warnings},
                   .was_tracing = session->profile.tracing,
                   .first_span = session->profile.span_count};
    session->cx.warnings = &step->record.warnings;
    if (session->rank == 0)
        step->may_report = documents_check(command, &session->fault);
    TRY(session_agree(session));
    step->is_traced = command->trace != NULL;
    session->profile.tracing |= step->is_traced;
    return STATUS_OK;
}

typedef struct {
    Session *session;
    DeviceChoice choice;
} Attachment;

static Status attach(void *client, bool single_suffices)
{
    const Attachment *attachment = client;
    Session *session = attachment->session;
    DeviceChoice choice = attachment->choice;
    choice.single_suffices = single_suffices;
    const Stage stage = profile_enter(&session->profile, STAGE_STARTUP);
    const Status status = session_attach(session, choice);
    profile_enter(&session->profile, stage);
    return status;
}

/* A lone command takes its device once its operands' type is known. A job's steps share theirs. */
static Status compute(Session *session, Record *record, Memory memory)
{
    const Command *command = record->command;
    Attachment attachment = {session, command->choice};
    if (command->job)
        TRY(attach(&attachment, session->job_is_single));
    TRY(agree_to_go_on(&session->cx));
    TRY(budget_begin(&session->cx, command));
    progress_start(&session->progress, &session->profile, command->quiet || session->rank != 0);
    session->cx.attach_late = attach;
    session->cx.client = &attachment;
    const char *scratch = session->cx.budget.scratch;
    const bool is_scratch_new = scratch && access(scratch, F_OK) != 0;
    const Status status = command_compute(&session->cx, command, memory, &record->outcome);
    session->cx.client = NULL;
    if (!command->settings.plans_only)
        budget_end(&session->cx, status);
    else if (is_scratch_new) /* admission made it, to see that it can be used */
        rmdir(scratch);
    record->scratch = scratch;
    record->slabs = session->cx.slabs;
    progress_finish(&session->progress);
    return status;
}

Status step_perform(Session *session, Step *step)
{
    const Command *command = step->record.command;
    TRY(agree_to_go_on(&session->cx));
    if (command->operation->run)
        return compute(session, &step->record, step->memory);
    if (command->operation == &utility_devices)
        return list_devices(session, command);
    if (command->operation == &utility_inspect)
        return list_matrices(session, command);
    if (session->rank == 0)
        page_write(command, &session->fault);
    return session_agree(session);
}

static void write_report(const Record *record, Fault *fault)
{
    Document document;
    FILE *out = document_open(&document, record->command->report, fault);
    if (!out)
        return;
    json_t *report = report_create(record);
    if (json_dumpf(report, out, JSON_INDENT(2)) != 0 && !ferror(out))
        fault_set(fault, STATUS_RESOURCE, "too little host memory for the report");
    fputc('\n', out);
    json_decref(report);
    document_close(&document);
}

/* Gives the record the status that all ranks agree on; `late` is a local failure since the last one. */
static void settle(Session *session, Record *record, Fault *late)
{
    fault_adopt(&session->fault, late);
    fault_clear(late);
    record->status = session_agree(session);
    record->message = record->status == STATUS_OK ? NULL : session->fault.message;
}

static void print_warnings(const Notes *warnings)
{
    for (int i = 0; i < warnings->count; i++) {
        fputs("echelon: warning: ", stderr);
        print_plain(stderr, warnings->lines[i]);
        fputc('\n', stderr);
    }
}

static void print_failure(const Record *record)
{
    const Command *command = record->command;
    fputs("echelon: ", stderr);
    if (command->job) {
        print_plain(stderr, command->job);
        fprintf(stderr, ":%d: ", command->line);
    }
    print_plain(stderr, record->message);
    fputc('\n', stderr);
}

/* With an output file, only the summary would be lost, and that is no failure. */
static void print_success(Session *session, Record *record, Fault *late)
{
    const Command *command = record->command;
    const bool summarizes =
        command->operation->run && !record->skipped && (!command->quiet || command->settings.plans_only);
    if (summarizes)
        summary_print(session->out, record, !session->placement_shown);
    Fault loss = {0};
    require_printed(session->out, &loss);
    if (faulted(&loss) && !command->settings.plans_only && (command->files.output || record->skipped))
        notes_add(&record->warnings, "%s", loss.message);
    else
        fault_adopt(late, &loss);
    if (summarizes && !session->placement_shown)
        print_warnings(record->placement_warnings);
    session->placement_shown |= summarizes;
    print_warnings(&record->warnings);
}

Status step_end(Session *session, Step *step, json_t *reports)
{
    Record *record = &step->record;
    Usage usage = session_take_usage(session);
    usage.planned_bytes = record->outcome.dry_run.device_bytes;
    session_gather(session, record->command->operation == &utility_run ? &session->spent : &usage);
    record->usages = session->usages;
    record->ranks = session->ranks;

    Fault late = {0};
    if (step->is_traced)
        trace_write(session, record->command->trace, step->first_span, &late);
    session->profile.tracing = step->was_tracing;
    if (!step->was_tracing)
        session->profile.span_count = 0;
    settle(session, record, &late);
    if (session->rank == 0 && record->status == STATUS_OK)
        print_success(session, record, &late);
    if (session->has_injection) /* printed once, at the start */
        notes_add(&record->warnings, INJECTION_WARNING);
    settle(session, record, &late);
    if (step->may_report)
        write_report(record, &late);
    settle(session, record, &late);

    if (session->rank == 0 && reports)
        json_array_append_new(reports, report_create(record));
    if (session->rank == 0 && record->status != STATUS_OK && !step->message_shown)
        print_failure(record);
    if (record->status == STATUS_RESOURCE)
        session_detach(session); /* the device may be the cause */
    step->outcome = session->fault;
    fault_clear(&session->fault);
    return record->status;
}
