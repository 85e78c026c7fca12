#include "app/job/words.h"

#include <string.h>

/* Steps over a backslash that ends a line, and over that line end. */
static bool skip_continuation(Scanner *scanner)
{
    const char *at = scanner->at;
    const int length = strncmp(at, "\\\n", 2) == 0 ? 2 : strncmp(at, "\\\r\n", 3) == 0 ? 3 : 0;
    scanner->at += length;
    scanner->line += length > 0;
    return length > 0;
}

static void skip_blanks_and_comment(Scanner *scanner)
{
    do
        scanner->at += strspn(scanner->at, " \t\r");
    while (skip_continuation(scanner));
    if (*scanner->at == '#')
        scanner->at += strcspn(scanner->at, "\n");
}

/* Unquotes the word at the scanner, and returns the character that ended it. */
static char take_word(Scanner *scanner, Fault *fault)
{
    char *end = scanner->at, quote = '\0';
    for (;;) {
        if (quote != '\'' && skip_continuation(scanner))
            continue;
        const char c = *scanner->at;
        scanner->at += c != '\0';
        if (!c || c == '\n' || (!quote && strchr(" \t\r", c))) {
            if (quote)
                fault_set(fault, STATUS_USAGE, "the quote %c is not closed on its line", quote);
            scanner->line += c == '\n';
            *end = '\0';
            return c;
        }
        const char next = *scanner->at;
        if (c == quote)
            quote = '\0';
        else if (!quote && (c == '\'' || c == '"'))
            quote = c;
        else if (c == '\\' && next && (!quote || (quote == '"' && strchr("\"\\$`", next))))
            *end++ = *scanner->at++;
        else
            *end++ = c;
    }
}

bool scanner_next(Scanner *scanner, Words *words, Fault *fault)
{
    words->count = 0;
    while (!faulted(fault)) {
        skip_blanks_and_comment(scanner);
        if (*scanner->at == '\0')
            break;
        if (*scanner->at == '\n') {
            scanner->at++;
            scanner->line++;
            if (words->count > 0)
                break;
            continue;
        }
        if (words->count == 0)
            words->line = scanner->line;
        words->words[words->count++] = scanner->at;
        if (take_word(scanner, fault) == '\n')
            break;
    }
    return words->count > 0 && !faulted(fault);
}
