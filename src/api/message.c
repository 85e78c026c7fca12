/* The thread's message, and the program's wording turned into the library's. */
#include "api/internal.h"

#include "command/options.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[MESSAGE_SIZE];

const char *echelon_message(void)
{
    return message;
}

static size_t word_length(const char *text)
{
    return strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-");
}

/* Of the option's value at the start of `text`; 0 if the sentence just goes on. */
static size_t value_length(const Option *option, const char *text)
{
    if (isdigit((unsigned char)*text)) {
        size_t length = strcspn(text, " ;:)");
        while (text[length - 1] == '.' || text[length - 1] == ',')
            length--;
        return length;
    }
    const size_t length = word_length(text);
    for (const char *choice = option->value; choice && length > 0; choice = strchr(choice, '|')) {
        choice += *choice == '|';
        if (word_length(choice) == length && strncmp(choice, text, length) == 0)
            return length;
    }
    return 0;
}

/* Of the quotation that opens at `at`, or 0. */
static size_t quotation_length(const char *at)
{
    if (!strchr("\"'`", *at))
        return 0;
    const char *end = strchr(at + 1, *at);
    while (end && isalnum((unsigned char)end[1])) /* an apostrophe */
        end = strchr(end + 1, *at);
    return end ? (size_t)(end + 1 - at) : 0;
}

/* Whether the `length` letters at `at`, with the word before them, come from one of the caller's texts. A
 * message may hold only a part of such a text: a folder, a dataset or a column. */
static bool is_callers(const Labels *callers, const char *text, const char *at, size_t length)
{
    for (Index i = 0; callers && i < callers->count; i++) {
        const char *own = label_at(callers, i);
        for (const char *dashes = strstr(own, "--"); dashes; dashes = strstr(dashes + 1, "--")) {
            const char *start = dashes - (dashes > own && strchr(" (", dashes[-1]));
            while (start > own && !strchr(" /:,", start[-1]))
                start--;
            const ptrdiff_t before = dashes - start;
            if (before <= at - text && strncmp(at - before, start, (size_t)before + length) == 0)
                return true;
        }
    }
    return false;
}

/* Gives the end of the option and its value in the text. */
static const char *spell_setting(const Option *option, const char *after_name, char *spelt, size_t size)
{
    const char *value = after_name + (*after_name == ' ');
    const int length =
        value > after_name && option->kind != VALUE_NONE ? (int)value_length(option, value) : 0;
    const char *quote = length > 0 && value + strspn(value, "0123456789.e+-") < value + length ? "\"" : "";
    snprintf(spelt, size, "`%s%s%s%.*s%s`", option->name, length ? "=" : "", quote, length, value, quote);
    for (char *at = spelt; *at && *at != '='; at++)
        *at = (char)(*at == '-' ? '_' : *at);
    return length ? value + length : after_name;
}

void respell(const char *text, const Labels *callers, char *respelt, size_t size)
{
    size_t used = 0;
    for (const char *at = text, *quoted_until = text; *at && used + 1 < size;) {
        const bool starts_word = at >= quoted_until && (at == text || strchr(" (", at[-1]));
        quoted_until = starts_word ? at + quotation_length(at) : quoted_until;
        const size_t length = starts_word && strncmp(at, "--", 2) == 0 ? word_length(at + 2) : 0;
        const Option *option = length > 0 ? option_named(NULL, at + 2, length) : NULL;
        if (option && !is_callers(callers, text, at, 2 + length)) {
            at = spell_setting(option, at + 2 + length, respelt + used, size - used);
            used += strlen(respelt + used);
        } else {
            respelt[used++] = *at++;
        }
    }
    respelt[used] = '\0';
}

echelon_status conclude(const Fault *fault, const Labels *callers)
{
    account_keep_failure(NULL);
    respell(fault->status == STATUS_INTERRUPTED ? "interrupted" : fault->message, callers, message,
            sizeof message);
    return (echelon_status)fault->status;
}

echelon_status conclude_ok(void)
{
    account_keep_failure(NULL);
    *message = '\0';
    return ECHELON_OK;
}

echelon_status refuse(const char *format, ...)
{
    account_keep_failure(NULL);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return ECHELON_USAGE;
}
