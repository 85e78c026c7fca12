#include "command/parse.h"

#include "command/spelling.h"

#include <string.h>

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
    const Options all = options_of(NULL);
    for (int i = 0; all.each[i]; i++)
        guess_consider(&guess, all.each[i]->name);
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
    for (int i = 0; operations[i]; i++)
        guess_consider(&guess, operations[i]->name);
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
        return option_named(NULL, word + 2, (size_t)(end - word - 2));
    }
    *attached = NULL;
    const Options all = options_of(NULL);
    for (int i = 0; all.each[i]; i++)
        if (all.each[i]->letter == word[1] && !word[2])
            return all.each[i];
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
        command_give(command, (Given){.option = option, .text = is_flag ? "" : takes_next ? next : value});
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

Status command_parse(Command *command, char *const *words, int count, const Command *parent, Fault *fault)
{
    if (command_begin(command, count, fault) != STATUS_OK)
        return fault->status;
    command->text = shell_line("echelon", words, count, fault);
    if (!command->text)
        return fault->status;
    sort_words(command, words, count, fault);
    return command_finish(command, parent, fault);
}
