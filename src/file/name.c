#include "file/name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static MatrixName split_at(const char *name, size_t length)
{
    MatrixName split = {.part = name[length] == ':' && name[length + 1] ? name + length + 1 : NULL};
    snprintf(split.path, sizeof split.path, "%.*s", (int)index_min((Index)length, PATH_MAX - 1), name);
    return split;
}

MatrixName name_split(const char *name)
{
    static const char generator[] = "gen:";
    const bool is_generator = strncmp(name, generator, strlen(generator)) == 0;
    for (size_t length = strnlen(name, PATH_MAX - 1); length > 0; length--) {
        if (name[length] != ':' && name[length] != '\0')
            continue;
        if (is_generator && length < strlen(generator))
            break;
        const MatrixName split = split_at(name, length);
        struct stat status;
        if (stat(split.path, &status) == 0 && (name[length] == '\0' || !S_ISDIR(status.st_mode)))
            return split;
    }
    if (is_generator)
        return (MatrixName){.part = name + strlen(generator), .is_generator = true};
    Index slice;
    const size_t stem = name_slice(name, &slice);
    MatrixName stack = split_at(name, stem);
    stack.part = name + stem;
    return slice >= 0 && access(stack.path, F_OK) == 0 ? stack : split_at(name, strcspn(name, ":"));
}

size_t name_slice(const char *part, Index *slice)
{
    const size_t length = strlen(part);
    const char *bracket = strrchr(part, '[');
    const size_t digits = bracket ? strspn(bracket + 1, "0123456789") : 0;
    *slice = -1;
    if (digits == 0 || strcmp(bracket + 1 + digits, "]") != 0)
        return length;
    *slice = strtoll(bracket + 1, NULL, 10);
    return (size_t)(bracket - part);
}

bool paths_are_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool path_has_extension(const char *path, const char *extension)
{
    const size_t length = strlen(path), tail = strlen(extension);
    return length >= tail && strcasecmp(path + length - tail, extension) == 0;
}
