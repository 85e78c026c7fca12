/* A message marks the options that it names, so that the program can spell one as --max-iterations and the
 * library as `max_iterations`. In a format, each --name outside backquotes is marked. What comes in through
 * %s may be the user's own text, and stays as it is, so a clause that is passed that way is MARKED.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum { MESSAGE_SIZE = 4096 };

/* It stands for the two dashes. No UTF-8 text has these bytes. */
#define OPTION_MARK "\xc0\xad"

/* In place; returns the text. */
char *message_mark(char *text);
/* A literal with its options marked. It lasts as long as the thread. */
#define MARKED(literal)                                                                                      \
    __extension__({                                                                                          \
        static _Thread_local char marked_text[] = "" literal;                                                \
        message_mark(marked_text);                                                                           \
    })

/* As snprintf and vsnprintf, with the format's options marked. */
int message_format(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
int message_vformat(char *text, size_t size, const char *format, va_list arguments);

/* Puts the dashes back. */
void message_unmark(char *text);
