/* From a call's settings to a command, so that the program's descriptors and checks serve the library too. */
#include "api/internal.h"

#include "command/spelling.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Gives the word's last part, which lives as long as the request; NULL after a fault. */
static const char *add_word(Request *request, Fault *fault, const char *name, const char *last)
{
    const size_t size = sizeof "--=" + (name ? strlen(name) : 0) + (last ? strlen(last) : 0);
    char *word = allocate(fault, 1, size);
    if (!word)
        return NULL;
    const int start = name ? snprintf(word, size, "--%s%s", name, last ? "=" : "") : 0;
    snprintf(word + start, size - (size_t)start, "%s", last ? last : "");
    request->words[request->count++] = word;
    return word + start;
}

static const Option *nearest_option(const char *name)
{
    const Option *nearest = NULL;
    size_t least = strlen(name) < 5 ? 2 : 3;
    const Options all = options_of(NULL);
    for (int i = 0; all.each[i]; i++) {
        const size_t distance = edit_distance(name, strlen(name), all.each[i]->name);
        if (distance < least && !(all.each[i]->flags & OPTION_OF_PROGRAM)) {
            nearest = all.each[i];
            least = distance;
        }
    }
    return nearest;
}

/* NULL with a fault. One that only other operations take is left for command_finish to refuse. */
static const Option *find_option(const Operation *operation, const Setting *setting, Fault *fault)
{
    const char *name = setting->name;
    const bool is_for_context = operation == &utility_run;
    const Option *own = option_named(operation, name, strlen(name));
    const Option *option = own ? own : option_named(NULL, name, strlen(name));
    const Option *nearest = option ? option : nearest_option(name);
    if (!option && nearest)
        fault_set(fault, STATUS_USAGE, "unknown setting '%s'; did you mean --%s?", name, nearest->name);
    else if (!option)
        fault_set(fault, STATUS_USAGE, "unknown setting '%s'; the names are those of the program's options",
                  name);
    else if (option->flags & OPTION_OF_PROGRAM)
        fault_set(fault, STATUS_USAGE, "--%s is for the program alone", name);
    else if (is_for_context && !(option->flags & OPTION_INHERITED))
        fault_set(fault, STATUS_USAGE, "--%s is a setting of an operation, not of a context", name);
    else if (!is_for_context && option->flags & OPTION_OF_CONTEXT)
        fault_set(fault, STATUS_USAGE, "--%s is a setting of a context, not of an operation", name);
    else if (setting->matrix && !option_takes_matrix(option))
        fault_set(fault, STATUS_USAGE, "--%s takes no matrix", name);
    return faulted(fault) ? NULL : option;
}

static void give_switch(Request *request, const Option *option, const char *text, Fault *fault)
{
    if (strcmp(text, "true") == 0 || strcmp(text, "1") == 0)
        command_give(&request->command,
                     (Given){.option = option, .text = add_word(request, fault, option->name, NULL)});
    else if (strcmp(text, "false") == 0 || strcmp(text, "0") == 0)
        command_give(&request->command, (Given){.option = option});
    else
        fault_set(fault, STATUS_USAGE, "--%s is true or false, not '%s'", option->name, text);
}

static void give(Request *request, const Setting *setting, Fault *fault)
{
    const Option *option = find_option(request->command.operation, setting, fault);
    if (!option)
        return;
    if (option->kind == VALUE_NONE) {
        give_switch(request, option, setting->text, fault);
        return;
    }
    Scalar *numbers = setting->count ? allocate(fault, setting->count, sizeof *numbers) : NULL;
    if (numbers)
        request->numbers[request->count] =
            memcpy(numbers, setting->numbers, (size_t)setting->count * sizeof *numbers);
    const char *text =
        add_word(request, fault, option->name, setting->matrix ? option->value : setting->text);
    command_give(&request->command, (Given){option, text, numbers, setting->count});
}

static bool is_word(const Operation *operation, const char *name)
{
    for (int i = 0; i < operation_word_count(operation); i++)
        if (strcmp(name, operation->words[i]) == 0)
            return true;
    return false;
}

Status request_create(Request *request, const Operation *operation, const char *const *operands, int count,
                      echelon_settings settings, const Request *defaults, Fault *fault)
{
    const int setting_count = settings ? settings->count : 0, capacity = 2 + setting_count + count;
    *request = (Request){.capacity = capacity,
                         .words = allocate(fault, capacity, sizeof *request->words),
                         .numbers = allocate(fault, capacity, sizeof *request->numbers)};
    Command *command = &request->command;
    TRY(command_begin(command, WORD_LIMIT + count, fault));
    command->operation = operation;
    add_word(request, fault, NULL, operation->name);
    for (int i = 0; i < setting_count; i++)
        if (settings->items[i].text && !is_word(operation, settings->items[i].name))
            give(request, &settings->items[i], fault);
    add_word(request, fault, NULL, "--");
    for (int i = 0; i < operation_word_count(operation); i++) {
        const Setting *setting = settings_find(settings, operation->words[i]);
        if (!setting || !setting->text)
            return fault_set(fault, STATUS_USAGE, "%s needs the setting `%s`", operation->name,
                             operation->words[i]);
        command->operands[command->operand_count++] = add_word(request, fault, NULL, setting->text);
    }
    for (int i = 0; i < count; i++)
        command->operands[command->operand_count++] = add_word(request, fault, NULL, operands[i]);
    command->text = shell_line("echelon", request->words, request->count, fault);
    return faulted(fault) ? fault->status
                          : command_finish(command, defaults ? &defaults->command : NULL, fault);
}

void request_destroy(Request *request)
{
    command_destroy(&request->command);
    for (int i = 0; request->words && request->numbers && i < request->capacity; i++) {
        free(request->words[i]);
        free(request->numbers[i]);
    }
    free(request->words);
    free(request->numbers);
    *request = (Request){0};
}
