#include "command/command.h"

#include "file/name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Status command_begin(Command *command, int most_operands, Fault *fault)
{
    *command = (Command){.settings = {.seed = 1, .scale = 1}};
    command->operands = allocate(fault, most_operands, sizeof *command->operands);
    return fault->status;
}

/* Its place, or else the list's end. */
static int find_given(const Given *list, const char *name)
{
    int at = 0;
    while (list[at].option && strcmp(list[at].option->name, name) != 0)
        at++;
    return at;
}

void command_give(Command *command, Given given)
{
    command->given[find_given(command->given, given.option->name)] = given;
}

const char *command_given(const Command *command, const char *name)
{
    return command->given[find_given(command->given, name)].text;
}

/* Leaves in command->given those that the operation takes, with the inherited ones, in the order of its help.
 */
static void sort_options(Command *command, const Command *parent, Fault *fault)
{
    const Operation *operation = command->operation;
    const Options options = options_of(operation);
    Given sorted[COUNT_OF(command->given)] = {0};
    int count = 0;
    for (const Option *const *option = options.each; *option; option++) {
        const char *name = (*option)->name;
        Given given = command->given[find_given(command->given, name)];
        if (!given.option && parent && (*option)->flags & OPTION_INHERITED)
            given = parent->given[find_given(parent->given, name)];
        given.option = *option;
        if (given.text)
            sorted[count++] = given;
    }
    for (const Given *given = command->given; operation && given->option; given++) {
        const char *name = given->option->name;
        if (given->text && !sorted[find_given(sorted, name)].option)
            fault_set(fault, STATUS_USAGE, "--%s does not apply to %s; it is for %s", name, operation->name,
                      operations_taking(name).text);
    }
    memcpy(command->given, sorted, sizeof sorted);
}

/* No value is larger than a Counts. */
static size_t own_size(const Operation *operation)
{
    size_t size = 1;
    for (int i = 0; i < OWN_OPTION_LIMIT && operation->options[i]; i++) {
        const Field field = operation->options[i]->field;
        if (field.within == IN_OWN && field.offset + sizeof(Counts) > size)
            size = field.offset + sizeof(Counts);
    }
    return size;
}

/* NULL where the command has no such field. */
static void *locate(Command *command, Field field)
{
    if (field.within == IN_INPUTS)
        return &command->inputs[field.offset];
    char *const bases[] = {
        [IN_SETTINGS] = (char *)&command->settings, [IN_OWN] = command->own, [IN_COMMAND] = (char *)command};
    return bases[field.within] ? bases[field.within] + field.offset : NULL;
}

static void store_options(Command *command, Fault *fault)
{
    if (command->operation)
        command->settings.own = command->own = allocate(fault, 1, own_size(command->operation));
    for (const Given *given = command->given; given->option; given++) {
        void *field = locate(command, value_is_number(given) ? given->option->number : given->option->field);
        bool *is_given = locate(command, given->option->is_given);
        if (field)
            value_store(given, field, fault);
        if (is_given)
            *is_given = true;
    }
}

static void settle_adjoints(Settings *settings, Fault *fault)
{
    if (settings->adjoint && settings->transpose)
        fault_set(fault, STATUS_USAGE, "--adjoint is --transpose with conjugation; give one of them");
    if (settings->adjoint_second && settings->transpose_second)
        fault_set(fault, STATUS_USAGE,
                  "--adjoint-second is --transpose-second with conjugation; give one of them");
    settings->transpose |= settings->adjoint;
    settings->transpose_second |= settings->adjoint_second;
}

static void check_depth(const Settings *settings, Fault *fault)
{
    if (settings->block > 0 && settings->depth % settings->block != 0)
        fault_set(fault, STATUS_USAGE, "--depth %lld is not a multiple of --block %lld; %lld would do",
                  (long long)settings->depth, (long long)settings->block,
                  (long long)round_up(settings->depth, settings->block));
}

static void take_operands(Command *command, Fault *fault)
{
    const Operation *operation = command->operation;
    const Arity arity = operation_arity(operation);
    const int words = operation_word_count(operation), count = command->operand_count - words;
    if (count < arity.least)
        fault_set(fault, STATUS_USAGE, "%s needs %s, as in: %s", operation->name, operation->operands,
                  operation->examples[0]);
    else if (count > arity.most)
        fault_set(fault, STATUS_USAGE, "'%s' is one operand too many: %s takes %s%s",
                  command->operands[words + arity.most], operation->name,
                  *operation->operands ? operation->operands : "none",
                  operation->run ? ", and an output file follows -o" : "");
    if (count < 0)
        return;
    memcpy(command->settings.words, command->operands, (size_t)words * sizeof *command->operands);
    memmove(command->operands, command->operands + words, (size_t)count * sizeof *command->operands);
    command->operand_count = count;
    for (int i = 0; operation->run && i < count && i < arity.most; i++)
        command->inputs[i] = command->operands[i];
}

static void name_generator(Command *command, Fault *fault)
{
    const char *const *words = command->settings.words;
    const size_t size = sizeof "gen::" + strlen(words[0]) + strlen(words[1]);
    command->inputs[0] = command->generator = allocate(fault, 1, size);
    if (command->generator)
        snprintf(command->generator, size, "gen:%s:%s", words[0], words[1]);
}

/* A file may be called "kept" too. */
static void refuse_kept_name(const char *name, Fault *fault)
{
    if (name && strncmp(name, KEPT_PREFIX, strlen(KEPT_PREFIX)) == 0 &&
        access(name_split(name).path, F_OK) != 0)
        fault_set(fault, STATUS_USAGE,
                  "%s names what an earlier step of a job file (`echelon run`) kept; a single command "
                  "reads files",
                  name);
}

static void refuse_kept_names(const Command *command, Fault *fault)
{
    for (int place = 0; place < SOURCE_LIMIT; place++)
        refuse_kept_name(command->inputs[place], fault);
    if (command->operation == &utility_inspect && command->operand_count > 0)
        refuse_kept_name(command->operands[0], fault);
}

static void check_files(const Command *command, const Command *parent, Fault *fault)
{
    if (!parent)
        refuse_kept_names(command, fault);
    if (command->keep && !parent)
        fault_set(fault, STATUS_USAGE,
                  "--keep is for the steps of a job file (`echelon run`); a single command keeps its result "
                  "with -o");
    if (command->operation == &utility_report && !command->files.output)
        fault_set(fault, STATUS_USAGE, "report needs a name for its page: add -o FILE.html");
    if (is_standard_output(command->files.output))
        fault_set(fault, STATUS_USAGE, "-o needs a file; without -o a small result is printed");
    if (is_standard_output(command->trace))
        fault_set(fault, STATUS_USAGE, "--trace needs a file, not standard output");
}

Status command_finish(Command *command, const Command *parent, Fault *fault)
{
    const Operation *operation = command->operation;
    sort_options(command, parent, fault);
    store_options(command, fault);
    if (command->help || command->version)
        return fault->status;
    if (!operation)
        return fault_set(
            fault, STATUS_USAGE,
            "name an operation, as in `echelon cholesky gen:spd:4`; `echelon --help` lists them");
    take_operands(command, fault);
    settle_adjoints(&command->settings, fault);
    check_depth(&command->settings, fault);
    if (!faulted(fault) && operation->generates)
        name_generator(command, fault);
    if (!faulted(fault) && operation->check_settings)
        operation->check_settings(fault, &command->settings);
    check_files(command, parent, fault);
    return fault->status;
}

void command_destroy(Command *command)
{
    for (const Given *given = command->given; given->option; given++) {
        const Reals *reals =
            given->option->kind == VALUE_POSITIVES ? locate(command, given->option->field) : NULL;
        free(reals ? reals->values : NULL);
    }
    free(command->operands);
    free(command->text);
    free(command->own);
    free(command->generator);
}

bool is_standard_output(const char *path)
{
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0);
}
