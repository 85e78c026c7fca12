/* Files that hold arrays by name, other than HDF5: .npz, and MATLAB's v4 to v7. */
#pragma once

#include "file/formats.h"

typedef struct {
    Labels all, matrices, single_numbers;
} Members;

/* Destroy them after a failure too. */
Status members_list(Reader *reader, Format format, Members *members);
void members_destroy(Members *members);
/* For the formats' own lists. `entries` is 0 for what is no numeric array. */
void members_add(Fault *fault, Members *members, const char *name, double entries);

/* A build without the library has none of these. */
Status npz_list(Reader *reader, Members *members);
Status npz_open(Reader *reader, const char *name, Index slice);
Status mat_list(Reader *reader, Members *members);
Status mat_open(Reader *reader, const char *name, Index slice);
