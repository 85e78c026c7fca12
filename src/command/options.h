/* The options that an operation takes, behind parsing, help, the man page, completion and the library. */
#pragma once

#include "ops/operation.h"

enum { OPTION_LIMIT = 96 };

/* In the order of the help, and ended by NULL. */
typedef struct {
    const Option *each[OPTION_LIMIT + 1];
} Options;

/* The common ones that apply to it, and its own. NULL gives those of all operations, namesakes side by side.
 */
Options options_of(const Operation *operation);
/* The first of them with that name, or NULL. */
const Option *option_named(const Operation *operation, const char *name, size_t length);
/* Whether every operation and utility takes it. */
bool option_is_universal(const Option *option);
