/* Matrix names: FILE, FILE:PART, FILE[SLICE], FILE:PART[SLICE] and gen:KIND:SIZE. All local. */
#pragma once

#include "base/index.h"

#include <limits.h>

typedef struct {
    char path[PATH_MAX]; /* empty for a generator */
    const char
        *part; /* into the name: what follows the file and its colon, or "gen:"; NULL if nothing does */
    bool is_generator;
} MatrixName;

/* The longest leading part that exists is the file. If none does, the name ends at its first colon. */
MatrixName name_split(const char *name);

/* The length of `part` without a final "[3]". *slice is that number, or -1. */
size_t name_slice(const char *part, Index *slice);

/* True if both exist and are one file, by whatever links. */
bool paths_are_same_file(const char *a, const char *b);
bool path_has_extension(const char *path, const char *extension);
