/* One command, from the command line or from a line of a job file. */
#pragma once

#include "ops/settings.h"
#include "runtime/context.h"

enum { OPTION_LIMIT = 64 };

#define KEPT_PREFIX "kept:"

typedef struct Operation Operation;

/* One for each input, in the order of the command. */
typedef struct {
    Stated each[3];
} Counts;

/* What the options say about files. */
typedef struct {
    const char *output, *fingerprint, *added_diagonal;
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
    const char **operands;      /* a kernel's KIND is in the settings instead */
    int operand_count;
    const char *given[OPTION_LIMIT]; /* each option's value as typed, by its row in the table; else NULL */
    char *text;                      /* the whole command, quoted for a shell */
    const char *job;                 /* the job file that holds it, or NULL */
    int line;

    /* The options' values. */
    Settings settings;
    Files files;
    DeviceChoice choice;
    const char *keep, *report, *trace;
    bool resume, keep_going, alone, quiet, help, version;
} Command;

/* The words must outlive the command. `parent` is the `run` whose options a step inherits, or NULL.
 * Parsing goes on past a mistake, so that the mistake can be written to the command's --report. */
Status command_parse(Command *command, char *const *words, int count, const Command *parent, Fault *fault);
void command_destroy(Command *command);

/* The name of the matrix that is read into that place of Operands.sources, or NULL. */
const char *command_input(const Command *command, int place);

/* `path` may be NULL. */
bool is_standard_output(const char *path);
