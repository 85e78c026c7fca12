#include "file/binary/members.h"

#include <stdio.h>
#include <string.h>

/* format_detect gives only those that are filled in. */
static const struct {
    Status (*list)(Reader *reader, Members *members);
    Status (*open)(Reader *reader, const char *name, Index slice);
} containers[FORMAT_COUNT] = {
    [FORMAT_TABLE] = {NULL, NULL},
#ifdef ECHELON_HAS_LIBZIP
    [FORMAT_NPZ] = {npz_list, npz_open},
#endif
#ifdef ECHELON_HAS_MATIO
    [FORMAT_MAT] = {mat_list, mat_open},
#endif
};

bool format_has_members(Format format)
{
    return containers[format].list != NULL;
}

Status members_list(Reader *reader, Format format, Members *members)
{
    *members = (Members){0};
    return containers[format].list(reader, members);
}

void members_destroy(Members *members)
{
    labels_destroy(&members->all);
    labels_destroy(&members->matrices);
    labels_destroy(&members->single_numbers);
}

void members_add(Fault *fault, Members *members, const char *name, double entries)
{
    labels_add(fault, &members->all, name, strlen(name));
    if (entries > 0)
        labels_add(fault, entries > 1 ? &members->matrices : &members->single_numbers, name, strlen(name));
}

static const char *find_member(const Members *members, const char *name, size_t length)
{
    for (Index i = 0; i < members->all.count; i++) {
        const char *member = label_at(&members->all, i);
        if (strlen(member) == length && strncmp(member, name, length) == 0)
            return member;
    }
    return NULL;
}

static Quoted list_names(const Labels *names)
{
    enum { LISTED_LIMIT = 20 };
    Quoted list = {"none"};
    for (Index i = 0; i < index_min(names->count, LISTED_LIMIT + 1); i++) {
        const size_t used = i == 0 ? 0 : strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s%s", i > 0 ? ", " : "",
                 i < LISTED_LIMIT ? label_at(names, i) : "...");
    }
    return list;
}

static Status open_among(Reader *reader, Format format, const Members *members, const char *part)
{
    const Labels *candidates = members->matrices.count > 0 ? &members->matrices : &members->single_numbers;
    Index slice = NO_SLICE;
    part = part ? part + (*part == '/') : "";
    const size_t length = find_member(members, part, strlen(part)) ? strlen(part) : name_slice(part, &slice);
    const char *name = find_member(members, part, length);
    if (length > 0 && !name)
        return reader_refuse(reader, "the file has no such variable; its matrices are: %s",
                             list_names(candidates).text);
    if (length > 0)
        return containers[format].open(reader, name, slice);
    if (candidates->count == 0)
        return reader_refuse(reader, "the file holds no matrix; see what it holds with: echelon inspect %s",
                             shell_word(reader->path).text);
    name = label_at(candidates, 0);
    if (candidates->count > 1)
        return reader_refuse(reader, "the file holds several matrices (%s); name one, as in %s:%s",
                             list_names(candidates).text, reader->path, name);
    snprintf(reader->name, sizeof reader->name, "%.600s:%.200s%.100s", reader->path, name, part);
    return containers[format].open(reader, name, slice);
}

Status members_open(Reader *reader, Format format, const char *part)
{
    Members members;
    if (members_list(reader, format, &members) == STATUS_OK)
        open_among(reader, format, &members, part);
    members_destroy(&members);
    return reader->fault->status;
}
