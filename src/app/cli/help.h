/* --help, and the tables that it shares with the man page. */
#pragma once

#include "command/catalog.h"

#include <stdio.h>

typedef struct {
    const char *term, *meaning;
} Definition;

/* Each ends with a row whose term is NULL. */
extern const Definition matrix_forms[], exit_codes[];
extern const char program_purpose[];

/* `operation` is NULL for the general help. */
void help_print(FILE *out, const Operation *operation);
