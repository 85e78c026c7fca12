/* The words of a command, as typed and as mistyped. */
#pragma once

#include "base/fault.h"

/* The words after `program`, quoted where a shell needs it. NULL with a fault; release it with free(). */
char *shell_line(const char *program, char *const *words, int count, Fault *fault);

/* Counts the insertions, deletions and replacements between a word and a short name. */
size_t edit_distance(const char *word, size_t length, const char *name);
