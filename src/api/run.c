#include "api/internal.h"

#include "base/hash.h"
#include "command/options.h"

#include <stdlib.h>
#include <string.h>

/* As messages call the two operands. A setting's matrix has the name of its value in the help. */
static const char *operand_name(const Operation *operation, int place)
{
    return operation->operand_names[place] ? operation->operand_names[place] : place == 0 ? "A" : "B";
}

static bool is_named(echelon_matrix matrix)
{
    return matrix->name && !matrix->result;
}

static Status open_from_memory(Context *cx, void *state, int place, const char *name, SourceOptions reading,
                               Source **source)
{
    (void)cx;
    echelon_matrix matrix = ((const echelon_matrix *)state)[place];
    return matrix && !is_named(matrix) ? matrix_open(matrix, name, reading, source) : STATUS_OK;
}

static Status require_own(echelon_context context, echelon_matrix matrix, const char *name)
{
    if (matrix && matrix->context != context)
        return fault_set(&context->fault, STATUS_USAGE, "%s %s", name,
                         matrix->context ? "belongs to another context" : "has been destroyed");
    return STATUS_OK;
}

static Status check_arguments(echelon_context context, const char *name, const echelon_matrix *matrices)
{
    Fault *fault = &context->fault;
    const Operation *operation = name ? operation_named(name) : NULL;
    if (!operation || !operation->run)
        return fault_set(fault, STATUS_USAGE, "unknown operation '%s'; there are %s", name ? name : "",
                         operations_taking(NULL).text);
    const int given = (matrices[0] != NULL) + (matrices[1] != NULL);
    const Arity arity = operation_arity(operation);
    if (given < arity.least || given > arity.most || (matrices[1] && !matrices[0]))
        return fault_set(fault, STATUS_USAGE, "%s takes %s", name,
                         arity.least == 0   ? "no matrix"
                         : arity.least == 2 ? "two matrices"
                         : arity.most == 2  ? "a first matrix, and perhaps a second"
                                            : "a first matrix, and no second");
    TRY(require_own(context, matrices[0], operand_name(operation, 0)));
    return require_own(context, matrices[1], operand_name(operation, 1));
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return text ? hash_text(hash, text) : ~hash * 3;
}

/* The ranks may name different devices and folders, and give their settings in any order. */
static Status require_same_request(Context *cx, const Command *command, const echelon_matrix *matrices)
{
    uint64_t meant[1 + SOURCE_LIMIT] = {mix_text(0, command->operation ? command->operation->name : NULL)};
    for (const Given *given = command->given; given->option; given++) {
        const char *name = given->option->name;
        if (given->option->kind != VALUE_DEVICE)
            meant[0] = mix_text(mix_text(meant[0], name), strcmp(name, "scratch") == 0 ? "" : given->text);
    }
    for (int i = 0; i < WORD_LIMIT; i++)
        meant[0] = mix_text(meant[0], command->settings.words[i]);
    for (int i = 0; i < command->operand_count; i++)
        meant[0] = mix_text(meant[0], command->operands[i]);
    for (int i = 0; i < SOURCE_LIMIT; i++)
        meant[1 + i] = matrices[i] ? (uint64_t)matrices[i]->number : 0;
    return require_same(cx, meant, sizeof meant, "the operation, its operands or its settings");
}

/* Also puts the settings' matrices in their places. */
static void make_request(echelon_context context, const char *name, echelon_matrix *matrices,
                         echelon_settings settings, Request *request)
{
    if (check_arguments(context, name, matrices) != STATUS_OK)
        return;
    const Operation *operation = operation_named(name);
    const char *operands[2];
    int count = 0;
    for (; count < 2 && matrices[count]; count++)
        operands[count] = is_named(matrices[count]) ? matrices[count]->name : operand_name(operation, count);
    if (request_create(request, operation, operands, count, settings, &context->defaults, &context->fault) !=
        STATUS_OK)
        return;
    for (const Given *given = request->command.given; given->option; given++) {
        const Option *option = given->option;
        const Setting *setting = settings_find(settings, option->name);
        if (setting && setting->matrix && require_own(context, setting->matrix, option->value) == STATUS_OK)
            matrices[option->field.offset] = setting->matrix;
    }
}

static void compute(echelon_context context, const Command *command, echelon_matrix *matrices,
                    Outcome *outcome, echelon_result result)
{
    Context *cx = &context->cx;
    context->warnings = context->placement_warnings;
    profile_restart(cx->profile, clock_seconds());
    device_reset_peak(cx->device);
    work_begin(cx, command);
    const Status status =
        command_compute(cx, command, (Memory){open_from_memory, matrices, result->kept}, outcome);
    work_end(cx);
    profile_enter(cx->profile, STAGE_STARTUP);
    if (status != STATUS_OK)
        return;
    result->account = account_create(context, outcome, result->kept);
    context->placement_warnings.count = 0;
}

echelon_status echelon_run(echelon_context context, const char *operation, echelon_matrix first,
                           echelon_matrix second, echelon_settings settings, echelon_result *result)
{
    if (result)
        *result = NULL;
    Call call;
    RETURN_FAILURE(call_begin_together(&call, context, CALL_RUN));
    Context *cx = &context->cx;
    echelon_matrix matrices[SOURCE_LIMIT] = {first, second};
    Request request = {0};
    if (!result)
        fault_set(cx->fault, STATUS_USAGE, "the place for the result is NULL");
    make_request(context, operation, matrices, settings, &request);
    Outcome *outcome = allocate(cx->fault, 1, sizeof *outcome);
    echelon_result draft = result_create(context);
    if (require_same_request(cx, &request.command, matrices) == STATUS_OK && draft)
        compute(context, &request.command, matrices, outcome, draft);
    if (agree(cx) == STATUS_OK && result && draft) {
        draft->request = request;
        request = (Request){0};
        *result = draft;
        context->holders++;
    } else if (draft) {
        result_release(draft);
    }
    request_destroy(&request);
    const echelon_status status = call_end(&call);
    if (status != ECHELON_OK)
        account_keep_failure(outcome);
    free(outcome);
    return status;
}
