/* An operation's descriptor, as text for the bindings of other languages. */
#include "api/internal.h"

#include <stdio.h>
#include <string.h>

enum { DESCRIPTION_SIZE = 4096 };

static void add_line(char *text, const char *first, const char *second, const char *third)
{
    const size_t used = strlen(text);
    snprintf(text + used, DESCRIPTION_SIZE - used, "%s %s%s%s\n", first, second, *third ? " " : "", third);
}

static const char *value_name(const Option *option)
{
    static const char *const names[] = {
        [VALUE_NONE] = "switch",     [VALUE_FILE] = "file",
        [VALUE_MATRIX] = "matrix",   [VALUE_DEVICE] = "text",
        [VALUE_TEXT] = "text",       [VALUE_COUNT] = "integer",
        [VALUE_COUNTS] = "integers", [VALUE_SIZE] = "size",
        [VALUE_SEED] = "integer",    [VALUE_REAL] = "real",
        [VALUE_POSITIVE] = "real",   [VALUE_POSITIVES] = "reals",
        [VALUE_SCALAR] = "complex",  [VALUE_REAL_OR_MATRIX] = "real-or-matrix"};
    return option->kind == VALUE_CHOICE ? option->value : names[option->kind];
}

static void describe(char *text, const Operation *operation)
{
    static const char *const shapes[] = {[SHAPE_MATRIX] = "matrix",
                                         [SHAPE_VECTOR] = "vector",
                                         [SHAPE_AS_FIRST] = "as-first",
                                         [SHAPE_AS_SECOND] = "as-second"};
    add_line(text, "operands", operation->operands, "");
    const Options options = options_of(operation);
    for (int i = 0; options.each[i]; i++)
        if (!(options.each[i]->flags & OPTION_OF_PROGRAM))
            add_line(text, "setting", options.each[i]->name, value_name(options.each[i]));
    for (int i = 0; i < DATASET_FORM_LIMIT && operation->datasets[i].name; i++) {
        const DatasetForm *form = &operation->datasets[i];
        add_line(text, "dataset", form->name + 1, shapes[form->shape]);
        if (form->is_unlabelled)
            add_line(text, "unlabelled", form->name + 1, "");
    }
    if (operation->gives_factor)
        add_line(text, "trait", "gives-factor", "");
    if (operation->only_copies)
        add_line(text, "trait", "only-copies", "");
}

const char *echelon_describe(const char *operation)
{
    static _Thread_local char text[DESCRIPTION_SIZE];
    *text = '\0';
    const Operation *known = operation ? operation_named(operation) : NULL;
    if (known && known->run)
        describe(text, known);
    for (int i = 0; !operation && operations[i]; i++)
        if (operations[i]->run)
            add_line(text, "operation", operations[i]->name, "");
    return text;
}
