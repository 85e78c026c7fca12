/* The kernel texts, embedded by cmake/embed_kernels.cmake. */
#pragma once

typedef struct {
    const char *name, *text;
} ProgramSource;

/* One for each folder of kernels/; a NULL name ends the table. */
extern const ProgramSource program_sources[];
/* Changes with any of them. */
extern const char program_sources_digest[];
