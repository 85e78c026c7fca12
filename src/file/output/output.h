/* Files that appear under their name only when complete, and that replace nothing by accident. All local. */
#pragma once

#include "file/version.h"

#include <limits.h>

/* The files that an HDF5 matrix is read from, its own included; none for any other. Destroy it. */
Watch input_files(const char *name);
/* True if the matrix `name` is read from the file at `path`, also through links inside an HDF5 file. */
bool output_is_input(const char *path, const char *name);
/* Refuses to replace a file that is not empty, unless it is HDF5 with echelon's mark and nothing added. */
Status output_require_replaceable(Fault *fault, const char *path);
/* Copies the fingerprint that a finished output was written with; false if it has none. */
bool output_read_fingerprint(const char *path, char *fingerprint, size_t size);
/* For the formats that cannot store it inside; does nothing where the file system cannot keep it. */
void output_attach_fingerprint(const char *path, const char *fingerprint);
/* Makes this node forget what it has cached about a name that another node has just replaced. */
void output_refresh(const char *path);
/* Refuses a size beyond the file-size limit or the free space. */
Status output_require_space(Fault *fault, const char *path, Index bytes);

/* A temporary file beside its target. Failures are STATUS_RESOURCE; after one, writes do nothing. */
typedef struct {
    Fault *fault;
    const char *path;      /* as the user gave it */
    char target[PATH_MAX]; /* with symbolic links followed */
    char temporary[PATH_MAX];
    int descriptor;
    bool is_open, is_owner;
    bool skips_zeros; /* leaves long runs of zeros unwritten; for a place that is written only once */
    Index length;     /* of what draft_append has written */
} Draft;

/* Refuses a target that is no regular file, or is write-protected. */
Status draft_create(Draft *draft, Fault *fault, const char *path);
/* Opens the temporary file of another process's draft, to write a part of it. */
Status draft_join(Draft *draft, Fault *fault, const char *path, const char *temporary);
/* Gives the file this size, and claims the disk space now where the file system can. */
Status draft_reserve(Draft *draft, Index bytes);
/* Comes between laying the file out and the other processes' joining it. */
Status draft_share(Draft *draft);
Status draft_append(Draft *draft, const void *data, size_t bytes);
Status draft_write_at(Draft *draft, Index offset, const void *data, size_t bytes, int threads);
/* Syncs and closes. */
Status draft_flush(Draft *draft);
/* Flushes if that is still to do, and renames. */
Status draft_commit(Draft *draft);
/* Closes, and removes a temporary file that was not committed. Accepts a zeroed Draft. */
void draft_discard(Draft *draft);
