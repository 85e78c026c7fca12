#include "base/message.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

char *message_mark(char *text)
{
    bool is_quoted = false;
    for (char *at = text; *at; at++) {
        is_quoted ^= *at == '`';
        if (!is_quoted && at[0] == '-' && at[1] == '-' && (at[2] == '%' || (at[2] >= 'a' && at[2] <= 'z'))) {
            at[0] = OPTION_MARK[0];
            at[1] = OPTION_MARK[1];
        }
    }
    return text;
}

int message_vformat(char *text, size_t size, const char *format, va_list arguments)
{
    char marked[MESSAGE_SIZE];
    snprintf(marked, sizeof marked, "%s", format);
    return vsnprintf(text, size, message_mark(marked), arguments);
}

int message_format(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = message_vformat(text, size, format, arguments);
    va_end(arguments);
    return length;
}

void message_unmark(char *text)
{
    while ((text = strstr(text, OPTION_MARK)))
        text[0] = text[1] = '-';
}
