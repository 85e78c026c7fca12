/* Telling whether a file has changed. All local. */
#pragma once

#include "base/fault.h"

/* All zero for a file that does not exist. */
typedef struct {
    uint64_t inode, bytes;
    int64_t modified[2], changed[2]; /* seconds and nanoseconds; `cp -p` can set only the first */
} FileVersion;

/* Asks a network file system's server, where stat may answer from a cache that is a minute old. */
FileVersion file_version(const char *path);

/* The files that one matrix is read from, as they were when it was opened. A zeroed Watch is empty. */
typedef struct Watched Watched;
typedef struct {
    Watched *first;
} Watch;

void watch_add(Watch *watch, Fault *fault, const char *path);
/* The path of a file that was since written or replaced, or NULL. */
const char *watch_find_change(const Watch *watch);
Index watch_count(const Watch *watch);
/* By whatever name or link. */
bool watch_includes(const Watch *watch, const char *path);
/* Mixes in the files' sizes and time stamps, which every host sees alike. */
uint64_t watch_hash(const Watch *watch, uint64_t hash);
void watch_destroy(Watch *watch);
