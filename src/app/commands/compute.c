#include "app/commands/compute.h"

#include "app/cli/operation.h"
#include "matrix/file_sink.h"
#include "matrix/file_source.h"

#include <stdio.h>

static Status open_sources(Context *cx, const Command *command, Operands *operands, Outcome *outcome)
{
    const Settings *settings = &command->settings;
    const bool generates = command_is(command, OP_GENERATE);
    char generator[NOTE_SIZE];
    if (generates)
        snprintf(generator, sizeof generator, "gen:%s:%s", command->operands[0], command->operands[1]);
    for (int i = 0; i < (generates ? 1 : command->operand_count); i++) {
        const SourceOptions options = {command->files.order, i == 0 ? settings->triangle : TRIANGLE_BOTH,
                                       settings->seed + (uint64_t)i};
        TRY(source_open(cx, generates ? generator : command->operands[i], options, &operands->sources[i]));
        notes_add(&outcome->inputs, "%s", operands->sources[i]->info.description);
    }
    return STATUS_OK;
}

static Status open_output(Context *cx, const Command *command, Operands *operands)
{
    const Files *files = &command->files;
    if (!files->output)
        return STATUS_OK;
    SinkOptions options = {.path = files->output,
                           .overwrite = files->overwrite,
                           .needs_hdf5 = command_is(command, OP_LU),
                           .order = files->output_order,
                           .operation = command->operation->name,
                           .command = command->text,
                           .fingerprint = files->fingerprint};
    for (int i = 0; i < command->operand_count && !command_is(command, OP_GENERATE); i++)
        options.inputs[i] = command->operands[i];
    return sink_open(cx, options, &operands->sink);
}

static Status open_and_run(Context *cx, const Command *command, Operands *operands, Outcome *outcome)
{
    TRY(context_enter(cx, STAGE_READ));
    TRY(open_sources(cx, command, operands, outcome));
    TRY(open_output(cx, command, operands));
    return command->operation->compute(cx, &command->settings, operands, outcome);
}

Status compute_command(Context *cx, const Command *command, Outcome *outcome)
{
    Operands operands = {0};
    const Status status = open_and_run(cx, command, &operands, outcome);
    sink_close(operands.sink);
    for (size_t i = 0; i < COUNT_OF(operands.sources); i++)
        source_close(operands.sources[i]);
    return status;
}
