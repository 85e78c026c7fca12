#include "command/command.h"

#include "command/operation.h"
#include "command/options.h"
#include "command/spelling.h"
#include "file/name.h"
#include "ops/products/kernel.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Keeps the known name nearest to a mistyped word. */
typedef struct {
    const char *word;
    size_t length;
    const char *best;
    size_t distance;
} Guess;

static Guess guess_start(const char *word, size_t length)
{
    return (Guess){word, length, NULL, length < 5 ? 2 : 3};
}

static void guess_consider(Guess *guess, const char *name)
{
    const bool abbreviates = guess->length >= 3 && strncmp(guess->word, name, guess->length) == 0;
    const size_t distance = abbreviates ? 0 : edit_distance(guess->word, guess->length, name);
    if (distance < guess->distance) {
        guess->best = name;
        guess->distance = distance;
    }
}

static void refuse_option(const char *word, Fault *fault)
{
    const char *name = word + strspn(word, "-");
    Guess guess = guess_start(name, strcspn(name, "="));
    for (const Option *option = options; option->name; option++)
        guess_consider(&guess, option->name);
    if (guess.best)
        fault_set(fault, STATUS_USAGE, "unknown option '%s'; did you mean --%s?", word, guess.best);
    else
        fault_set(fault, STATUS_USAGE, "unknown option '%s'; `echelon OPERATION --help` lists the options",
                  word);
}

/* Results that users look for as operations, and that come with another. */
static const char *find_byproduct(const char *word)
{
    static const char determinant[] = "`lu` reports the determinant's sign and logarithm",
                      condition[] = "`lu` reports the reciprocal condition number";
    static const char *const byproducts[][2] = {{"det", determinant},
                                                {"determinant", determinant},
                                                {"logdet", determinant},
                                                {"slogdet", determinant},
                                                {"cond", condition},
                                                {"rcond", condition},
                                                {"rank", "`ref` reports the rank"},
                                                {"fft", "`dft` is the fast Fourier transform"},
                                                {"transpose", "`convert --transpose` writes the transpose"}};
    for (size_t i = 0; i < COUNT_OF(byproducts); i++)
        if (strcmp(word, byproducts[i][0]) == 0)
            return byproducts[i][1];
    return NULL;
}

static void refuse_operation(const char *word, Fault *fault)
{
    Guess guess = guess_start(word, strlen(word));
    for (const Operation *operation = operations; operation->name; operation++)
        guess_consider(&guess, operation->name);
    if (find_byproduct(word))
        fault_set(fault, STATUS_USAGE, "unknown operation '%s'; %s", word, find_byproduct(word));
    else if (guess.best)
        fault_set(fault, STATUS_USAGE, "unknown operation '%s'; did you mean %s?", word, guess.best);
    else if (strcmp(word, "echelon") == 0)
        fault_set(fault, STATUS_USAGE, "a command starts with its operation; leave out the word 'echelon'");
    else
        fault_set(fault, STATUS_USAGE, "unknown operation '%s'; `echelon --help` lists the operations", word);
}

/* Sets *attached to the value in --name=value, if there is one. */
static const Option *find_option(const char *word, const char **attached)
{
    if (word[1] == '-') {
        const char *end = word + strcspn(word, "=");
        *attached = *end ? end + 1 : NULL;
        return option_named(word + 2, (size_t)(end - word - 2));
    }
    *attached = NULL;
    for (const Option *option = options; option->name; option++)
        if (option->letter == word[1] && !word[2])
            return option;
    return NULL;
}

/* Notes the option in `word`, and returns whether it took `next` as its value. */
static bool take_option(Command *command, const char *word, const char *next, Fault *fault)
{
    const char *value = NULL;
    const Option *option = find_option(word, &value);
    if (!option) {
        refuse_option(word, fault);
        return false;
    }
    const bool is_flag = option->kind == VALUE_NONE;
    const bool takes_next = !is_flag && !value && next && strncmp(next, "--", 2) != 0;
    if (is_flag && value)
        fault_set(fault, STATUS_USAGE, "--%s takes no value", option->name);
    else if (!is_flag && !value && !takes_next)
        fault_set(fault, STATUS_USAGE, "--%s needs a value: --%s %s", option->name, option->name,
                  option->value);
    else
        command->given[option - options] = is_flag ? "" : takes_next ? next : value;
    return takes_next;
}

static void sort_words(Command *command, char *const *words, int count, Fault *fault)
{
    bool options_ended = false, named = false;
    for (int i = 0; i < count; i++) {
        const char *word = words[i];
        if (!options_ended && strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (!options_ended && word[0] == '-' && word[1]) {
            i += take_option(command, word, i + 1 < count ? words[i + 1] : NULL, fault);
        } else if (named) {
            command->operands[command->operand_count++] = word;
        } else if (strcmp(word, "help") == 0) {
            command->help = true;
        } else {
            named = true;
            command->operation = operation_named(word);
            if (!command->operation)
                refuse_operation(word, fault);
        }
    }
}

static void store_options(Command *command, const Command *parent, Fault *fault)
{
    const Operation *operation = command->operation;
    for (const Option *option = options; option->name; option++) {
        const char **given = &command->given[option - options];
        const bool applies = !operation || option_applies(option, operation);
        if (!*given && parent && applies && option->flags & OPTION_INHERITED)
            *given = parent->given[option - options];
        if (*given && applies) {
            option_store(option, *given, command, fault);
        } else if (*given) {
            char names[256];
            operation_list(option->operations, names, sizeof names);
            fault_set(fault, STATUS_USAGE, "--%s does not apply to %s; it is for %s", option->name,
                      operation->name, names);
        }
    }
}

static bool is_given(const Command *command, const char *name)
{
    return command->given[option_named(name, strlen(name)) - options] != NULL;
}

static void complete_settings(Command *command)
{
    Settings *settings = &command->settings;
    settings->operation = command->operation->name;
    command->files.is_layout_stated = is_given(command, "layout");
    settings->spd |= settings->quadratic;
    settings->has_type = is_given(command, "type");
    settings->has_scale = is_given(command, "scale");
    settings->has_tolerance = is_given(command, "tolerance");
}

static void check_operands(const Command *command, Fault *fault)
{
    const Operation *operation = command->operation;
    const int wanted = operation->operand_count, most = wanted + operation->optional_operands;
    if (command->operand_count < abs(wanted))
        fault_set(fault, STATUS_USAGE, "%s needs %s, as in: %s", operation->name, operation->operands,
                  operation->examples[0]);
    else if (wanted != ONE_OR_MORE && command->operand_count > most)
        fault_set(fault, STATUS_USAGE, "'%s' is one operand too many: %s takes %s%s", command->operands[most],
                  operation->name, wanted ? operation->operands : "none",
                  operation->compute ? ", and an output file follows -o" : "");
}

static void take_kernel_kind(Command *command, Fault *fault)
{
    if (!command_is(command, OP_KERNEL) || command->operand_count == 0)
        return;
    command->settings.kernel = command->operands[0];
    memmove(command->operands, command->operands + 1,
            (size_t)--command->operand_count * sizeof *command->operands);
    kernel_check_settings(fault, &command->settings);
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
        refuse_kept_name(command_input(command, place), fault);
    if (command_is(command, OP_INSPECT) && command->operand_count > 0)
        refuse_kept_name(command->operands[0], fault);
}

static void check_combinations(const Command *command, const Command *parent, Fault *fault)
{
    const Settings *settings = &command->settings;
    const OperationId id = command->operation->id;
    if (settings->jitter && id != OP_CHOLESKY && !settings->spd)
        fault_set(fault, STATUS_USAGE, "--jitter retries a Cholesky factorization; add --spd");
    if (!parent)
        refuse_kept_names(command, fault);
    if (settings->quadratic && settings->mixed)
        fault_set(fault, STATUS_USAGE,
                  "--mixed refines a solution, and --quadratic forms none; leave one out");
    if (id == OP_SOLVE && settings->variance > 0 && !settings->quadratic)
        fault_set(fault, STATUS_USAGE,
                  "--variance is what the quadratic forms are subtracted from; add --quadratic");
    if (command->keep && !parent)
        fault_set(fault, STATUS_USAGE,
                  "--keep is for the steps of a job file (`echelon run`); a single command keeps its result "
                  "with -o");
    if (id == OP_REPORT && !command->files.output)
        fault_set(fault, STATUS_USAGE, "report needs a name for its page: add -o FILE.html");
    if (is_standard_output(command->files.output))
        fault_set(fault, STATUS_USAGE, "-o needs a file; without -o a small result is printed");
    if (is_standard_output(command->trace))
        fault_set(fault, STATUS_USAGE, "--trace needs a file, not standard output");
}

Status command_parse(Command *command, char *const *words, int count, const Command *parent, Fault *fault)
{
    *command = (Command){.settings = {.seed = 1, .scale = 1}};
    command->operands = allocate(fault, count, sizeof *command->operands);
    command->text = shell_line("echelon", words, count, fault);
    if (!command->operands || !command->text)
        return fault->status;

    sort_words(command, words, count, fault);
    store_options(command, parent, fault);
    if (command->help || command->version)
        return fault->status;
    if (!command->operation)
        return fault_set(
            fault, STATUS_USAGE,
            "name an operation, as in `echelon cholesky gen:spd:4`; `echelon --help` lists them");
    complete_settings(command);
    check_operands(command, fault);
    take_kernel_kind(command, fault);
    check_combinations(command, parent, fault);
    return fault->status;
}

void command_destroy(Command *command)
{
    free(command->operands);
    free(command->text);
}

const char *command_input(const Command *command, int place)
{
    if (!command->operation || !command->operation->compute || command_is(command, OP_GENERATE))
        return NULL;
    if (place == ADDED_DIAGONAL)
        return command->files.added_diagonal;
    return place < command->operand_count ? command->operands[place] : NULL;
}

bool is_standard_output(const char *path)
{
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0);
}
