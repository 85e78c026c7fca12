/* The names in an HDF5 file. */
#include "file/hdf5/variable.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    Reader *reader;
    VisitVariable *visit;
    void *visitor;
    char name[PATH_MAX], path[PATH_MAX]; /* the path also has Octave's "value" in it */
    hid_t ancestors[GROUP_DEPTH_LIMIT];
    int depth;
    Index visited;
} Walk;

enum { WALK_ON = 0, WALK_STOP = 1 };

bool h5_same_object(hid_t first, hid_t second)
{
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t a, b;
    return H5Oget_info3(first, &a, H5O_INFO_BASIC) >= 0 && H5Oget_info3(second, &b, H5O_INFO_BASIC) >= 0 &&
           a.fileno == b.fileno && memcmp(&a.token, &b.token, sizeof a.token) == 0;
#else
    H5O_info_t a, b;
    return H5Oget_info2(first, &a, H5O_INFO_BASIC) >= 0 && H5Oget_info2(second, &b, H5O_INFO_BASIC) >= 0 &&
           a.fileno == b.fileno && a.addr == b.addr;
#endif
}

static bool append(char path[PATH_MAX], const char *member, size_t length)
{
    const size_t used = strlen(path);
    return length < PATH_MAX &&
           snprintf(path + used, PATH_MAX - used, "/%.*s", (int)length, member) < (int)(PATH_MAX - used);
}

/* Where MATLAB, Julia and PyTables keep their own metadata. */
static bool is_bookkeeping(const char *member, hid_t object)
{
    static const char *const names[] = {"#refs#", "#subsystem#", "_types", "_refs", "_creator", "_require"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(member, names[i]) == 0)
            return true;
    return strncmp(member, "_i_", 3) == 0 && h5_has_attribute(object, "CLASS");
}

static herr_t visit_link(hid_t group, const char *member, const H5L_info_t *link, void *state);

static herr_t descend(Walk *walk, hid_t group)
{
    for (int i = 0; i < walk->depth; i++)
        if (h5_same_object(walk->ancestors[i], group))
            return WALK_ON;
    if (walk->depth == GROUP_DEPTH_LIMIT) {
        reader_refuse(walk->reader,
                      "its groups are nested deeper than the limit of %d; name the matrix in full",
                      GROUP_DEPTH_LIMIT);
        return WALK_STOP;
    }
    const char *inner = h5_container_member(group);
    if (inner)
        append(walk->path, inner, strlen(inner));
    walk->ancestors[walk->depth++] = group;
    const herr_t result = H5Literate_by_name(group, inner ? inner : ".", H5_INDEX_NAME, H5_ITER_INC, NULL,
                                             visit_link, walk, H5P_DEFAULT);
    walk->depth--;
    if (result < 0)
        h5_refuse(walk->reader, "list its contents");
    return result == WALK_ON ? WALK_ON : WALK_STOP;
}

static herr_t visit_link(hid_t group, const char *member, const H5L_info_t *link, void *state)
{
    (void)link;
    Walk *walk = state;
    const size_t name_length = strlen(walk->name), path_length = strlen(walk->path);
    if (++walk->visited > OBJECT_LIMIT || !append(walk->name, member, strlen(member)) ||
        !append(walk->path, member, strlen(member))) {
        reader_refuse(walk->reader,
                      "it has more than %d objects, or a path of over %d bytes; name the matrix in full",
                      OBJECT_LIMIT, PATH_MAX - 1);
        return WALK_STOP;
    }
    SCOPED const hid_t object = H5Oopen(group, member, H5P_DEFAULT);
    herr_t result = WALK_ON;
    if (h5_is_container(object))
        result = is_bookkeeping(member, object) ? WALK_ON : descend(walk, object);
    else if (H5Iget_type(object) != H5I_DATATYPE)
        result = walk->visit(walk->visitor, walk->name, walk->path) ? WALK_ON : WALK_STOP;
    walk->name[name_length] = walk->path[path_length] = '\0';
    return result;
}

Status h5_walk(Reader *reader, hid_t file, VisitVariable *visit, void *visitor)
{
    Walk walk = {.reader = reader, .visit = visit, .visitor = visitor};
    SCOPED const hid_t root = H5Gopen2(file, "/", H5P_DEFAULT);
    descend(&walk, root);
    return reader->fault->status;
}

/* Octave's "value" may be written or left out, and on its own it stands for the variable around it. */
static bool follow(hid_t file, const char *name, const char *separators, char path[PATH_MAX])
{
    *path = '\0';
    for (name += strspn(name, "/"); *name; name += strspn(name, separators)) {
        const size_t length = strcspn(name, separators), used = strlen(path);
        SCOPED const hid_t parent = H5Oopen(file, *path ? path : "/", H5P_DEFAULT);
        const char *inner = h5_container_member(parent);
        if (inner && append(path, inner, strlen(inner)) && append(path, name, length) &&
            H5Lexists(file, path, H5P_DEFAULT) > 0) {
            name += length;
            continue;
        }
        path[used] = '\0';
        if (!append(path, name, length) || H5Lexists(file, path, H5P_DEFAULT) <= 0)
            return false;
        if (strcmp(path + used, "/value") == 0 && h5_has_attribute(parent, "OCTAVE_NEW_FORMAT"))
            path[used] = '\0';
        name += length;
    }
    return *path || append(path, "", 0);
}

bool h5_resolve(hid_t file, const char *name, char path[PATH_MAX])
{
    return follow(file, name, "/", path) || follow(file, name, "/.", path);
}
