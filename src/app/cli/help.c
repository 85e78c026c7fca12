#include "app/cli/help.h"

#include "app/report/text.h"
#include "command/options.h"

#include <ctype.h>
#include <string.h>

enum { MEANING_COLUMN = 24 };

const char program_purpose[] = "Dense linear algebra from file to file, on any OpenCL device, across MPI "
                               "ranks. Every result is checked before it is written.";

const Definition matrix_forms[] = {
    {"data.h5", "the file's only matrix, or the main result of a file that echelon wrote"},
    {"data.h5:/group/K", "that dataset; for MATLAB v7.3, data.mat:K"},
    {"data.h5:/stack[3]", "slice 3, counted from 0, of a 3-D dataset"},
    {"a.mtx, a.npy, a.csv", "Matrix Market (also .mtx.gz), NumPy, or delimited text"},
    {"table.csv:NAME", "the column with that header"},
    {"gen:KIND:N",
     "a generated matrix, also gen:KIND:MxN; KIND is random, normal, integers, spd, identity, hilbert, "
     "ramp or fourier"},
    {"kept:NAME", "in a job, what an earlier step kept with --keep NAME"},
    {0}};

const Definition exit_codes[] = {
    {"0", "success"},
    {"2", "a wrong command, option or job line; an output that would replace data"},
    {"3", "an input that is missing, damaged, ambiguous, not finite or of the wrong shape"},
    {"4", "no result: not positive definite, singular, or no convergence"},
    {"5", "no device, too little memory, a device error, or an output that cannot be written"},
    {"6", "the result failed its own check"},
    {"75", "stopped by a signal; finished steps are kept"},
    {0}};

static void print_definition(FILE *out, const char *term, const char *meaning)
{
    int at = fprintf(out, "  %s", term);
    if (at + 2 > MEANING_COLUMN) {
        fputc('\n', out);
        at = 0;
    }
    fprintf(out, "%*s", MEANING_COLUMN - at, "");
    print_wrapped(out, meaning, MEANING_COLUMN, MEANING_COLUMN);
}

static void print_definitions(FILE *out, const char *title, const Definition *definitions)
{
    fprintf(out, "\n%s:\n", title);
    for (; definitions->term; definitions++)
        print_definition(out, definitions->term, definitions->meaning);
}

static bool are_namesakes(const Option *a, const Option *b)
{
    return a && b && strcmp(a->name, b->name) == 0;
}

/* Options of one name stand under one heading, and each says which operations it is for. */
static void print_options(FILE *out, const Operation *operation)
{
    fputs("\nOptions:\n", out);
    const Options options = options_of(operation);
    for (int i = 0; options.each[i]; i++) {
        const Option *option = options.each[i];
        const bool follows = i > 0 && are_namesakes(options.each[i - 1], option);
        const Phrase letter = option->letter ? phrase("-%c, ", option->letter) : (Phrase){""};
        char term[NOTE_SIZE], meaning[NOTE_SIZE];
        snprintf(term, sizeof term, "%s--%s%s%s", letter.text, option->name, option->value ? " " : "",
                 option->value ? option->value : "");
        snprintf(meaning, sizeof meaning, "For %s: %c%s", operations_sharing(option).text,
                 tolower(*option->help), option->help + 1);
        print_definition(out, follows ? "" : term,
                         follows || are_namesakes(option, options.each[i + 1]) ? meaning : option->help);
    }
}

static void print_general_help(FILE *out)
{
    fputs("Usage: [mpirun -n P | srun] echelon OPERATION MATRIX... [-o FILE] [options]\n\n", out);
    print_wrapped(out, program_purpose, 0, 0);
    fputs("\nOperations:\n", out);
    for (int i = 0; operations[i]; i++)
        print_definition(out, phrase("%s %s", operations[i]->name, operations[i]->operands).text,
                         operations[i]->purpose);
    print_definitions(out, "Naming a matrix", matrix_forms);
    print_options(out, NULL);
    print_definitions(out, "Exit codes", exit_codes);
    fputs("\nExamples:\n"
          "  echelon inverse gen:hilbert:4\n"
          "  mpirun -n 4 echelon cholesky cov.h5:/K -o factor.h5\n"
          "  echelon solve --help\n",
          out);
}

void help_print(FILE *out, const Operation *operation)
{
    if (!operation) {
        print_general_help(out);
        return;
    }
    fprintf(out, "Usage: echelon %s %s%s[options]\n\n", operation->name, operation->operands,
            *operation->operands ? " " : "");
    fprintf(out, "%s: %s.\n", operation->name, operation->purpose);
    print_wrapped(out, operation->details, 0, 0);
    if (operation->run && operation_arity(operation).most > 0)
        print_definitions(out, "Naming a matrix", matrix_forms);
    print_options(out, operation);
    fputs("\nExamples:\n", out);
    for (int i = 0; i < EXAMPLE_LIMIT && operation->examples[i]; i++)
        fprintf(out, "  %s\n", operation->examples[i]);
}
