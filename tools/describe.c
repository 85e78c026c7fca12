/* Writes the man page and the bash completion from the tables of operations and options, at build time. */
#include "app/cli/help.h"
#include "command/options.h"

#include <ctype.h>
#include <string.h>

static void roff_line(FILE *out, const char *text)
{
    fputs("\\&", out);
    for (; *text; text++) {
        if (*text == '\\' || *text == '-')
            fputs(*text == '-' ? "\\-" : "\\e", out);
        else if (*text == '^')
            fputs("\\(ha", out);
        else if (*text != '`')
            fputc(*text, out);
    }
    fputc('\n', out);
}

static void roff_definitions(FILE *out, const char *title, const Definition *definitions)
{
    fprintf(out, ".SH %s\n", title);
    for (; definitions->term; definitions++) {
        fputs(".TP\n.B\n", out);
        roff_line(out, definitions->term);
        roff_line(out, definitions->meaning);
    }
}

static void roff_operation(FILE *out, const Operation *operation)
{
    fprintf(out, ".TP\n\\fB%s\\fR \\fI%s\\fR\n", operation->name, operation->operands);
    char purpose[128];
    snprintf(purpose, sizeof purpose, "%c%s.", toupper(operation->purpose[0]), operation->purpose + 1);
    roff_line(out, purpose);
    roff_line(out, operation->details);
}

static void roff_option(FILE *out, const Option *option)
{
    char text[256];
    fputs(".TP\n.B\n", out);
    const int used = option->letter ? snprintf(text, sizeof text, "-%c, ", option->letter) : 0;
    snprintf(text + used, sizeof text - (size_t)used, "--%s %s", option->name,
             option->value ? option->value : "");
    roff_line(out, text);
    roff_line(out, option->help);
    if (!option_is_universal(option))
        fprintf(out, ".br\nFor %s.\n", operations_sharing(option).text);
}

static void write_man_page(FILE *out)
{
    fputs(".TH ECHELON 1 \"\" \"echelon " ECHELON_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
          ".SH NAME\nechelon \\- dense linear algebra from file to file\n"
          ".SH SYNOPSIS\n[\\fBmpirun \\-n\\fR \\fIP\\fR | \\fBsrun\\fR] \\fBechelon\\fR "
          "\\fIOPERATION MATRIX\\fR... [\\fB\\-o\\fR \\fIFILE\\fR] [\\fIoptions\\fR]\n.SH DESCRIPTION\n",
          out);
    roff_line(out, program_purpose);
    fputs("Without a launcher it runs as one rank.\n"
          "Without \\fB\\-o\\fR it prints its summary, and a small result as well.\n.SH OPERATIONS\n",
          out);
    for (const Operation *const *operation = operations; *operation; operation++)
        roff_operation(out, *operation);
    roff_definitions(out, "NAMING A MATRIX", matrix_forms);
    fputs(".SH OPTIONS\n", out);
    const Options all = options_of(NULL);
    for (int i = 0; all.each[i]; i++)
        roff_option(out, all.each[i]);
    roff_definitions(out, "EXIT STATUS", exit_codes);
    fputs(".SH EXAMPLES\n.nf\n", out);
    for (const Operation *const *operation = operations; *operation; operation++)
        for (int i = 0; i < EXAMPLE_LIMIT && (*operation)->examples[i]; i++)
            roff_line(out, (*operation)->examples[i]);
    fputs(".fi\n.SH SEE ALSO\n.BR mpirun (1),\n.BR srun (1).\n"
          "The manual is installed in share/doc/echelon, and examples in share/echelon.\n",
          out);
}

static void complete_values(FILE *out)
{
    fputs("    case $previous in\n", out);
    const Options all = options_of(NULL);
    for (int i = 0; all.each[i]; i++) {
        const Option *option = all.each[i];
        if (option != option_named(NULL, option->name, strlen(option->name)))
            continue;
        if (option->kind == VALUE_NONE || option->kind == VALUE_FILE || option_takes_matrix(option))
            continue;
        const char *choices = option->kind == VALUE_CHOICE   ? option->value
                              : option->kind == VALUE_DEVICE ? "auto|gpu|cpu"
                                                             : "";
        fprintf(out, "    --%s) words='", option->name);
        for (; *choices; choices++)
            fputc(*choices == '|' ? ' ' : *choices, out);
        fputs(" ' ;;\n", out);
    }
    fputs("    esac\n", out);
}

static void complete_options(FILE *out)
{
    fputs("    [[ -z $words && $current == -* ]] && case $operation in\n", out);
    for (const Operation *const *operation = operations; *operation; operation++) {
        fprintf(out, "    %s) words='", (*operation)->name);
        const Options options = options_of(*operation);
        for (int i = 0; options.each[i]; i++)
            fprintf(out, "--%s ", options.each[i]->name);
        fputs("' ;;\n", out);
    }
    fputs("    *) words='--help --version' ;;\n    esac\n", out);
}

static void write_completion(FILE *out)
{
    fputs(
        "# shellcheck shell=bash\n# Completion for echelon. Where it offers nothing, bash offers files.\n"
        "_echelon() {\n    local current=$2 previous=$3 operation='' words='' word\n    local operations=' ",
        out);
    for (const Operation *const *operation = operations; *operation; operation++)
        fprintf(out, "%s ", (*operation)->name);
    fputs("'\n    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
          "        [[ -z $operation && $operations == *\" $word \"* ]] && operation=$word\n    done\n",
          out);
    complete_values(out);
    complete_options(out);
    fputs("    [[ -z $words && -z $operation ]] && words=$operations\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n}\n"
          "complete -o default -F _echelon echelon\n",
          out);
}

static bool write_file(const char *path, void (*write_content)(FILE *out))
{
    FILE *out = fopen(path, "w");
    if (out)
        write_content(out);
    if (out && fclose(out) == 0)
        return true;
    perror(path);
    return false;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: describe MAN_PAGE COMPLETION\n", stderr);
        return 2;
    }
    return write_file(argv[1], write_man_page) && write_file(argv[2], write_completion) ? 0 : 1;
}
