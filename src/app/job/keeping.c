#include "app/job/keeping.h"

#include "app/report/document.h"
#include "file/name.h"
#include "file/output/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* kept:NAME or kept:NAME:DATASET. */
typedef struct {
    const char *name, *dataset; /* `name` is NULL for any other matrix */
    size_t length;
} KeptName;

static KeptName kept_name(const char *operand)
{
    if (!operand || strncmp(operand, KEPT_PREFIX, strlen(KEPT_PREFIX)) != 0)
        return (KeptName){0};
    const char *name = operand + strlen(KEPT_PREFIX);
    const size_t length = strcspn(name, ":");
    return (KeptName){name, name[length] && name[length + 1] ? name + length + 1 : NULL, length};
}

static bool keeps(const Command *step, KeptName wanted)
{
    return step->keep && strlen(step->keep) == wanted.length &&
           strncmp(step->keep, wanted.name, wanted.length) == 0;
}

/* A file may be called "kept" too. */
static bool is_file(const Job *job, int at, const char *operand)
{
    return access(name_split(operand).path, F_OK) == 0 || plan_producer(job, at, operand) != NO_STEP;
}

static void refuse_unkept(const Job *job, int at, KeptName wanted, Fault *fault)
{
    int later = at;
    while (later < job->count && !keeps(&job->commands[later], wanted))
        later++;
    if (later > at && later < job->count)
        fault_set(fault, STATUS_USAGE,
                  KEPT_PREFIX "%.*s is not kept until line %d; move that step before this one",
                  (int)wanted.length, wanted.name, job->commands[later].line);
    else
        fault_set(fault, STATUS_USAGE,
                  "no earlier step keeps " KEPT_PREFIX "%.*s; add --keep %.*s to the step that makes it",
                  (int)wanted.length, wanted.name, (int)wanted.length, wanted.name);
}

static void link_step(Keeping *keeping, int at, Fault *fault)
{
    const Job *job = keeping->job;
    const Command *step = &job->commands[at];
    if (step->keep && (!*step->keep || strchr(step->keep, ':')))
        fault_set(fault, STATUS_USAGE, "--keep takes a name without a colon, as in --keep K, not '%s'",
                  step->keep);
    for (int i = 0; !step->operation->run && i < step->operand_count; i++)
        if (kept_name(step->operands[i]).name && !is_file(job, at, step->operands[i]))
            fault_set(fault, STATUS_USAGE,
                      "%s reads files, not %s; give the step that keeps it an -o, and name that file",
                      step->operation->name, step->operands[i]);
    keeping->links[at].last_user = NO_STEP;
    for (int place = 0; place < SOURCE_LIMIT; place++) {
        const char *operand = step->inputs[place];
        const KeptName wanted = kept_name(operand);
        int keeper = wanted.name ? at - 1 : NO_STEP;
        while (keeper != NO_STEP && !keeps(&job->commands[keeper], wanted))
            keeper--;
        keeping->links[at].keepers[place] = keeper;
        keeping->links[at].writers[place] = NO_STEP;
        if (keeper != NO_STEP)
            keeping->links[keeper].last_user = at;
        else if (wanted.name && !is_file(job, at, operand))
            refuse_unkept(job, at, wanted, fault);
    }
}

void keeping_plan(Keeping *keeping, const Job *job, Fault *fault)
{
    *keeping = (Keeping){job, allocate(fault, job->count, sizeof(Link)), NO_STEP};
    for (int at = 0; at < job->count && !faulted(fault); at++) {
        Fault refusal = {0};
        link_step(keeping, at, &refusal);
        job_blame(fault, job->commands[at].job, job->commands[at].line, &refusal);
    }
}

static void drop(Link *link)
{
    kept_destroy(link->kept);
    link->kept = NULL;
}

void keeping_drop_all(Keeping *keeping)
{
    for (int at = 0; keeping->links && at < keeping->job->count; at++)
        drop(&keeping->links[at]);
}

void keeping_destroy(Keeping *keeping)
{
    keeping_drop_all(keeping);
    for (int at = 0; keeping->links && at < keeping->job->count; at++)
        kept_destroy(keeping->links[at].written);
    free(keeping->links);
}

static Status open_kept(Context *cx, void *state, int place, const char *name, SourceOptions options,
                        Source **source)
{
    (void)options;
    const Keeping *keeping = state;
    const int at = keeping->current, keeper = keeping->links[at].keepers[place];
    const int writer = keeping->links[at].writers[place];
    if (writer != NO_STEP)
        return kept_open(cx, keeping->links[writer].written, name_split(name).part, false, source);
    if (keeper == NO_STEP)
        return STATUS_OK;
    const Link *link = &keeping->links[keeper];
    if (link->kept)
        return kept_open(cx, link->kept, kept_name(name).dataset, link->last_user == at, source);
    return fault_set(
        cx->fault, STATUS_INPUT,
        "%s of line %d is not there: it was lost with its device, or that line was skipped and a "
        "file has changed since; run the job again with --resume",
        name, keeping->job->commands[keeper].line);
}

Memory keeping_begin_step(Keeping *keeping, int at, Fault *fault)
{
    const char *keep = keeping->job->commands[at].keep;
    keeping->current = at;
    if (keep) {
        char name[NOTE_SIZE];
        snprintf(name, sizeof name, KEPT_PREFIX "%s", keep);
        keeping->links[at].kept = kept_create(fault, name);
    }
    return (Memory){.open = open_kept, .state = keeping, .result = keeping->links[at].kept};
}

void keeping_end_step(Keeping *keeping, int at, bool has_result)
{
    Link *link = &keeping->links[at];
    if (!has_result || link->last_user == NO_STEP)
        drop(link);
    for (int place = 0; place < SOURCE_LIMIT; place++)
        if (link->keepers[place] != NO_STEP && keeping->links[link->keepers[place]].last_user == at)
            drop(&keeping->links[link->keepers[place]]);
}

/* Only HDF5 holds several datasets, or a factorization. Text is read in double precision. */
static void foresee_output(Context *cx, Kept *written, OutputFormat format, DatasetShape shape)
{
    if (format != OUTPUT_HDF5)
        shape.name = "/A";
    if (format == OUTPUT_CSV || format == OUTPUT_MARKET)
        shape.type = type_of(type_is_complex(shape.type), true);
    kept_foresee(cx, written, shape, KEPT_IN_FILE, 0);
}

void keeping_foresee(Keeping *keeping, Context *cx, const Outcome *outcome)
{
    const DryRun *plan = &outcome->dry_run;
    const char *output = keeping->job->commands[keeping->current].files.output;
    Link *link = &keeping->links[keeping->current];
    link->written = output ? kept_create(cx->fault, output) : NULL;
    for (int i = 0; i < SHAPE_LIMIT && plan->results[0].name; i++) {
        const DatasetShape shape = plan->results[i];
        if (shape.name && link->kept)
            kept_foresee(cx, link->kept, shape, i == 0 ? plan->home : KEPT_ON_DEVICES, outcome->block);
        if (shape.name && link->written && (i == 0 || output_format(output) == OUTPUT_HDF5))
            foresee_output(cx, link->written, output_format(output), shape);
    }
}

bool keeping_foresees(const Keeping *keeping, int at, int place, int producer)
{
    const Command *step = &keeping->job->commands[at];
    const Link *link = &keeping->links[producer];
    if (keeping->links[at].keepers[place] != NO_STEP)
        return kept_holds(link->kept, kept_name(step->inputs[place]).dataset);
    const MatrixName name = name_split(step->inputs[place]);
    const Files *files = &step->files;
    if (!paths_coincide(keeping->job->commands[producer].files.output, name.path) ||
        files->order != ORDER_UNSTATED)
        return false;
    const OutputFormat format = output_format(name.path);
    bool is_reshaped = files->is_layout_stated;
    for (int i = 0; i < SOURCE_LIMIT; i++)
        is_reshaped |= files->header_rows.each[i].is_stated || files->label_columns.each[i].is_stated;
    return (format == OUTPUT_HDF5 || !name.part) && !(format == OUTPUT_CSV && is_reshaped) &&
           kept_holds(link->written, name.part);
}

bool keeping_holds_memory(const Keeping *keeping)
{
    for (int at = 0; at <= keeping->current; at++)
        if (keeping->links[at].kept && kept_is_resident(keeping->links[at].kept))
            return true;
    return false;
}

void keeping_leave_device(void *state, Context *cx)
{
    Keeping *keeping = state;
    const Fault earlier = *cx->fault;
    for (int at = 0; at <= keeping->current; at++) {
        Link *link = &keeping->links[at];
        fault_clear(cx->fault);
        if (link->kept && kept_move_to_host(cx, link->kept) != STATUS_OK)
            drop(link);
    }
    *cx->fault = earlier;
}
