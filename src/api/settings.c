/* Settings become the words of a command, so that the program's table and checks serve them. */
#include "api/internal.h"

#include "command/options.h"
#include "command/parse.h"
#include "command/spelling.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

echelon_status echelon_settings_create(echelon_settings *settings)
{
    if (!settings)
        return refuse("the place for the settings is NULL");
    Fault fault = {0};
    *settings = allocate(&fault, 1, sizeof **settings);
    return conclude(&fault, NULL);
}

static Setting *find(echelon_settings settings, const char *name)
{
    for (int i = 0; settings && i < settings->count; i++)
        if (strcmp(settings->items[i].name, name) == 0)
            return &settings->items[i];
    return NULL;
}

static Setting *find_or_add(echelon_settings settings, const char *name, Fault *fault)
{
    char *dashed = copy_text(fault, name);
    for (char *at = dashed; at && *at; at++)
        *at = (char)(*at == '_' ? '-' : *at);
    Setting *found = dashed ? find(settings, dashed) : NULL;
    Setting *items = dashed && !found ? allocate(fault, settings->count + 1, sizeof *items) : NULL;
    if (!items) {
        free(dashed);
        return found;
    }
    for (int i = 0; i < settings->count; i++)
        items[i] = settings->items[i];
    free(settings->items);
    settings->items = items;
    items[settings->count].name = dashed;
    return &items[settings->count++];
}

static echelon_status set(echelon_settings settings, const char *name, const char *value,
                          echelon_matrix matrix)
{
    if (!settings || !name)
        return refuse("the settings or the setting's name is NULL");
    Fault fault = {0};
    Setting *setting = find_or_add(settings, name, &fault);
    if (setting) {
        free(setting->value);
        setting->value = value ? copy_text(&fault, value) : NULL;
        if (matrix)
            matrix->holders++;
        matrix_release(setting->matrix);
        setting->matrix = matrix;
    }
    return conclude(&fault, NULL);
}

echelon_status echelon_settings_set_text(echelon_settings settings, const char *name, const char *value)
{
    return set(settings, name, value, NULL);
}

echelon_status echelon_settings_set_number(echelon_settings settings, const char *name, double value)
{
    const locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0), earlier = uselocale(neutral);
    char text[32];
    snprintf(text, sizeof text, "%.17g", value);
    uselocale(earlier);
    freelocale(neutral);
    return set(settings, name, text, NULL);
}

echelon_status echelon_settings_set_matrix(echelon_settings settings, const char *name, echelon_matrix value)
{
    const bool is_named = value && value->name && !value->result;
    return is_named ? set(settings, name, value->name, NULL)
                    : set(settings, name, value ? SETTING_MATRIX : NULL, value);
}

void echelon_settings_destroy(echelon_settings *handle)
{
    echelon_settings settings = handle ? *handle : NULL;
    if (!settings)
        return;
    for (int i = 0; i < settings->count; i++) {
        free(settings->items[i].name);
        free(settings->items[i].value);
        matrix_release(settings->items[i].matrix);
    }
    free(settings->items);
    free(settings);
    *handle = NULL;
}

echelon_matrix settings_matrix(echelon_settings settings)
{
    for (int i = 0; settings && i < settings->count; i++)
        if (settings->items[i].matrix)
            return settings->items[i].matrix;
    return NULL;
}

static void add_word(Request *request, Fault *fault, const char *dashes, const char *word, const char *value)
{
    const size_t size = strlen(dashes) + strlen(word) + (value ? strlen(value) : 0) + 2;
    char *text = allocate(fault, 1, size);
    if (!text)
        return;
    snprintf(text, size, "%s%s%s%s", dashes, word, value ? "=" : "", value ? value : "");
    request->words[request->count++] = text;
}

static const Option *nearest_option(const char *name)
{
    const Option *nearest = NULL;
    size_t least = strlen(name) < 5 ? 2 : 3;
    const Options all = options_of(NULL);
    for (int i = 0; all.each[i]; i++) {
        const Option *option = all.each[i];
        const size_t distance = edit_distance(name, strlen(name), option->name);
        if (distance < least && !(option->flags & OPTION_OF_PROGRAM)) {
            nearest = option;
            least = distance;
        }
    }
    return nearest;
}

/* A command has no word for a switch that is off, so that is taken out of what it inherits. */
static void add_option(Request *request, const Setting *setting, bool is_for_context, Command *inherited,
                       Fault *fault)
{
    const char *name = setting->name, *value = setting->value;
    const Option *option = option_named(NULL, name, strlen(name));
    const Option *nearest = option ? option : nearest_option(name);
    const bool is_true = strcmp(value, "true") == 0 || strcmp(value, "1") == 0;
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
    else if (setting->matrix && option->kind != VALUE_MATRIX)
        fault_set(fault, STATUS_USAGE, "--%s takes no matrix", name);
    else if (option->kind != VALUE_NONE || is_true)
        add_word(request, fault, "--", name, option->kind == VALUE_NONE ? NULL : value);
    else if (strcmp(value, "false") == 0 || strcmp(value, "0") == 0)
        command_give(inherited, (Given){option, NULL});
    else
        fault_set(fault, STATUS_USAGE, "--%s is true or false, not '%s'", name, value);
}

Status request_parse(Request *request, const char *operation, const char *const *operands, int count,
                     echelon_settings settings, const Request *defaults, Fault *fault)
{
    const int setting_count = settings ? settings->count : 0;
    *request = (Request){.words = allocate(fault, 2 + setting_count + count, sizeof *request->words)};
    if (!request->words)
        return fault->status;
    const char *const *operand_settings = operation_named(operation)->words;
    const size_t leading = (size_t)operation_word_count(operation_named(operation));
    Command inherited = defaults ? defaults->command : (Command){0};
    add_word(request, fault, "", operation, NULL);
    for (int i = 0; i < setting_count; i++)
        if (settings->items[i].value && !is_among(settings->items[i].name, operand_settings, leading))
            add_option(request, &settings->items[i], !defaults, &inherited, fault);
    add_word(request, fault, "--", "", NULL);
    for (size_t i = 0; i < leading; i++) {
        const Setting *setting = find(settings, operand_settings[i]);
        if (setting && setting->value)
            add_word(request, fault, "", setting->value, NULL);
        else
            fault_set(fault, STATUS_USAGE, "%s needs the setting `%s`", operation, operand_settings[i]);
    }
    for (int i = 0; i < count; i++)
        add_word(request, fault, "", operands[i], NULL);
    if (faulted(fault))
        return fault->status;
    return command_parse(&request->command, request->words, request->count, defaults ? &inherited : NULL,
                         fault);
}

void request_destroy(Request *request)
{
    command_destroy(&request->command);
    for (int i = 0; i < request->count; i++)
        free(request->words[i]);
    free(request->words);
    *request = (Request){0};
}
