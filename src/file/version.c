#include "file/version.h"

#include "base/hash.h"
#include "file/name.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct Watched {
    Watched *next;
    FileVersion version;
    char path[];
};

FileVersion file_version(const char *path)
{
    struct statx about;
    if (statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &about) != 0)
        return (FileVersion){0};
    return (FileVersion){about.stx_ino,
                         about.stx_size,
                         {about.stx_mtime.tv_sec, about.stx_mtime.tv_nsec},
                         {about.stx_ctime.tv_sec, about.stx_ctime.tv_nsec}};
}

void watch_add(Watch *watch, Fault *fault, const char *path)
{
    for (const Watched *file = watch->first; file; file = file->next)
        if (strcmp(file->path, path) == 0)
            return;
    const size_t path_size = strlen(path) + 1;
    Watched *file = allocate(fault, 1, sizeof *file + path_size);
    if (!file)
        return;
    file->next = watch->first;
    file->version = file_version(path);
    memcpy(file->path, path, path_size);
    watch->first = file;
}

/* A file that was only removed keeps its content for those who have it open. */
const char *watch_find_change(const Watch *watch)
{
    for (const Watched *file = watch->first; file; file = file->next) {
        const FileVersion now = file_version(file->path);
        if (now.inode != 0 && memcmp(&now, &file->version, sizeof now) != 0)
            return file->path;
    }
    return NULL;
}

Index watch_count(const Watch *watch)
{
    Index count = 0;
    for (const Watched *file = watch->first; file; file = file->next)
        count++;
    return count;
}

bool watch_includes(const Watch *watch, const char *path)
{
    for (const Watched *file = watch->first; file; file = file->next)
        if (paths_are_same_file(file->path, path))
            return true;
    return false;
}

uint64_t watch_hash(const Watch *watch, uint64_t hash)
{
    for (const Watched *file = watch->first; file; file = file->next) {
        FileVersion version = file->version;
        version.inode = 0;
        hash = hash_bytes(hash, &version, sizeof version);
    }
    return hash;
}

void watch_destroy(Watch *watch)
{
    while (watch->first) {
        Watched *file = watch->first;
        watch->first = file->next;
        free(file);
    }
}
