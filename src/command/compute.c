#include "command/compute.h"

#include "ops/attempts.h"

#include <assert.h>
#include <string.h>

static Status open_matrix(Context *cx, Memory memory, int place, const char *name, SourceOptions options,
                          Source **source)
{
    if (memory.open)
        TRY(memory.open(cx, memory.state, place, name, options, source));
    return *source ? STATUS_OK : source_open(cx, name, options, source);
}

/* A lost row or column makes a square matrix singular, unless its diagonal is added to. */
static bool needs_every_row_and_column(const Command *command)
{
    return !command->operation->allows_zero_rows && command->settings.shift == 0 &&
           !command->inputs[ADDED_DIAGONAL] && !command->settings.pseudo;
}

/* What stands outside it is no fault. Triplets have no cells to leave empty. */
static Triangle triangle_in_use(const Command *command, int place)
{
    const Settings *settings = &command->settings;
    if (place > 0)
        return place == 1 && command->operation->second_is_hermitian ? settings->triangle : TRIANGLE_BOTH;
    return settings->triangular == TRIANGLE_BOTH || command->files.layout == TEXT_TRIPLETS
               ? settings->triangle
               : settings->triangular;
}

static Status open_sources(Context *cx, const Command *command, Memory memory, Operands *operands,
                           Outcome *outcome)
{
    const Settings *settings = &command->settings;
    int count = 0, place = 0;
    for (int i = 0; i < SOURCE_LIMIT; i++)
        count += command->inputs[i] != NULL;
    for (int i = 0; i < SOURCE_LIMIT; i++) {
        if (!command->inputs[i])
            continue;
        const SourceOptions options = {
            command->files.order, triangle_in_use(command, i), settings->seed + (uint64_t)i,
            text_options(&command->files, place++, count), i == 0 && needs_every_row_and_column(command)};
        TRY(open_matrix(cx, memory, i, command->inputs[i], options, &operands->sources[i]));
        notes_add(&outcome->inputs, "%s", operands->sources[i]->info.description);
    }
    return STATUS_OK;
}

SinkOptions command_sink_options(const Command *command)
{
    const Files *files = &command->files;
    SinkOptions options = {.path = files->output,
                           .overwrite = files->overwrite,
                           .needs_hdf5 = command->operation->needs_hdf5,
                           .is_factor = command->operation->gives_factor,
                           .wants_labels = command->settings.labels,
                           .order = files->output_order,
                           .operation = command->operation->name,
                           .command = command->text,
                           .fingerprint = files->fingerprint};
    static_assert(COUNT_OF(options.inputs) >= SOURCE_LIMIT, "no input may be replaced");
    memcpy(options.inputs, command->inputs, sizeof command->inputs);
    return options;
}

static bool works_in_single(const Settings *settings, const Operands *operands)
{
    bool is_single = true;
    for (size_t i = 0; i < COUNT_OF(operands->sources); i++)
        is_single &= !operands->sources[i] || !type_is_double(operands->sources[i]->info.type);
    return settings->has_type ? !type_is_double(settings->type) : is_single;
}

static Status open_and_run(Context *cx, const Command *command, Memory memory, Operands *operands,
                           Outcome *outcome)
{
    TRY(context_enter(cx, STAGE_READ));
    TRY(open_sources(cx, command, memory, operands, outcome));
    if (!cx->device)
        TRY(cx->attach_late(cx->client, works_in_single(&command->settings, operands)));
    if (command->files.output)
        TRY(sink_open(cx, command_sink_options(command), &operands->sink));
    if (memory.result)
        operands->sink = kept_sink(memory.result, operands->sink);
    return operation_run(cx, command->operation, &command->settings, operands, outcome);
}

Status command_compute(Context *cx, const Command *command, Memory memory, Outcome *outcome)
{
    Operands operands = {0};
    const Status status = open_and_run(cx, command, memory, &operands, outcome);
    if (memory.result)
        kept_note_origin(cx, memory.result, outcome->block);
    sink_close(operands.sink);
    for (size_t i = 0; i < COUNT_OF(operands.sources); i++)
        source_close(operands.sources[i]);
    return status;
}
