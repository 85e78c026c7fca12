/* The thread's message, in which marked options are spelled as settings. */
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

void message_for_library(const char *text, char *spelt, size_t size)
{
    const size_t mark = strlen(OPTION_MARK);
    size_t used = 0;
    for (const char *at = text; *at && used + 1 < size;) {
        const size_t length = strncmp(at, OPTION_MARK, mark) == 0 ? word_length(at + mark) : 0;
        const Option *option = length > 0 ? option_named(NULL, at + mark, length) : NULL;
        if (option) {
            at = spell_setting(option, at + mark + length, spelt + used, size - used);
            used += strlen(spelt + used);
        } else {
            spelt[used++] = *at++;
        }
    }
    spelt[used] = '\0';
    message_unmark(spelt); /* the options of other programs */
}

echelon_status conclude(const Fault *fault)
{
    account_keep_failure(NULL);
    message_for_library(fault->status == STATUS_INTERRUPTED ? "interrupted" : fault->message, message,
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
