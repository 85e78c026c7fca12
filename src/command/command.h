/* One command, from the command line, a line of a job file or a call of the library. */
#pragma once

#include "command/catalog.h"
#include "command/options.h"
#include "command/value.h"
#include "runtime/context.h"

#define KEPT_PREFIX "kept:"

/* What the options say about files. */
typedef struct {
    const char *output, *fingerprint;
    const char *current_output; /* in place of `output`, where that is up to date and is left alone */
    bool overwrite;
    Order order, output_order;
    TextLayout layout;
    bool is_layout_stated;
    Counts header_rows, label_columns;
} Files;

/* Of input number `place` among `count`. */
static inline TextOptions text_options(const Files *files, int place, int count)
{
    return (TextOptions){place == 0 ? files->layout : TEXT_TABLE,
                         files->is_layout_stated,
                         files->header_rows.each[place],
                         files->label_columns.each[place],
                         place,
                         count};
}

typedef struct {
    const Operation *operation; /* NULL if none was named, or an unknown one */
    const char **operands;      /* once it is finished, without the operation's words */
    int operand_count;
    Given given[OPTION_LIMIT + 1]; /* ends with a NULL option */
    char *text;                    /* the whole command, quoted for a shell */
    const char *job;               /* the job file that holds it, or NULL */
    int line;

    /* What command_finish makes of those. */
    const char *inputs[SOURCE_LIMIT]; /* the names of the matrices in Operands.sources, or NULL */
    Settings settings;
    Files files;
    DeviceChoice choice;
    const char *keep, *report, *trace;
    bool resume, keep_going, alone, quiet, help, version;
    char *own, *generator; /* the memory of settings.own, and of a name that the words make */
} Command;

/* A command is begun, gets its operation, operands and options in any order, and is finished. Their texts
 * must outlive it. Destroy it after a failure too. */
Status command_begin(Command *command, int most_operands, Fault *fault);
/* Only the option's name counts. A later value replaces an earlier one. */
void command_give(Command *command, Given given);
/* Checks and stores all that was given. `parent` is the `run` whose options a step inherits, or NULL. */
Status command_finish(Command *command, const Command *parent, Fault *fault);
void command_destroy(Command *command);

/* The option's value as typed, or NULL. */
const char *command_given(const Command *command, const char *name);

/* `path` may be NULL. */
bool is_standard_output(const char *path);
