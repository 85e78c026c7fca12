/* The files that a variable's values lie in, or are found through: external links, the sources of virtual
 * datasets, and external storage, each of which may lead to more. */
#include "file/hdf5/variable.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SOURCE_DEPTH_LIMIT = 16, MEMBER_DEPTH = 2 /* Octave's value/data */ };

typedef struct {
    Reader *reader;
    hid_t link_access; /* reports every external link that is followed */
    int source_depth, member_depth;
    Index visited;
} Search;

static bool search_object(Search *search, hid_t location, const char *name);

static void watch_file(const Search *search, const char *path)
{
    watch_add(&search->reader->files, search->reader->fault, path);
}

/* NOLINTBEGIN(readability-non-const-parameter): the library's signature */
static herr_t watch_link(const char *parent_file, const char *parent_group, const char *file,
                         const char *object, unsigned *flags, hid_t access, void *search)
{
    (void)parent_group, (void)file, (void)object, (void)flags, (void)access;
    watch_file(search, parent_file);
    return 0;
}
/* NOLINTEND(readability-non-const-parameter) */

static bool exists_in(const char *folder, size_t length, const char *name, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%.*s%s%s", (int)length, folder, length ? "/" : "", name) < PATH_MAX &&
           access(path, F_OK) == 0;
}

/* Where HDF5 looks for a source: as named if absolute, under HDF5_VDS_PREFIX, beside the file, then here. */
static void locate_source(hid_t dataset, const char *name, char path[PATH_MAX])
{
    char own[PATH_MAX] = "", prefixes[PATH_MAX] = "";
    H5Fget_name(dataset, own, sizeof own);
    if (strcmp(name, ".") == 0) {
        memcpy(path, own, sizeof own);
        return;
    }
    if (*name == '/' && exists_in("", 0, name, path))
        return;
    if (*name == '/')
        name = strrchr(name, '/') + 1;
    SCOPED const hid_t access = H5Dget_access_plist(dataset);
    H5Pget_virtual_prefix(access, prefixes, sizeof prefixes - 1);
    for (const char *prefix = prefixes; *prefix; prefix += strcspn(prefix, ":"), prefix += *prefix == ':')
        if (exists_in(prefix, strcspn(prefix, ":"), name, path))
            return;
    const char *slash = strrchr(own, '/');
    if (!slash || !exists_in(own, (size_t)(slash - own) + 1, name, path))
        snprintf(path, PATH_MAX, "%s", name);
}

/* In a source's names, %b counts the blocks of an unlimited mapping, and %% is a percent sign. Returns
 * whether there was a %b. */
static bool spell_out(const char *pattern, int block, char name[PATH_MAX])
{
    bool is_numbered = false;
    int length = 0;
    for (*name = '\0'; *pattern && length < PATH_MAX; pattern++) {
        const bool is_escaped = *pattern == '%' && pattern[1];
        pattern += is_escaped;
        is_numbered |= is_escaped && *pattern == 'b';
        length += is_escaped && *pattern == 'b'
                      ? snprintf(name + length, (size_t)(PATH_MAX - length), "%d", block)
                      : snprintf(name + length, (size_t)(PATH_MAX - length), "%c", *pattern);
    }
    return is_numbered;
}

/* HDF5 would give fill values for a missing source, and no error. Numbered ones end at the first gap. */
static void search_mapping(Search *search, hid_t dataset, const char *file_pattern,
                           const char *source_pattern)
{
    for (int block = 0; !faulted(search->reader->fault); block++) {
        char name[PATH_MAX], source[PATH_MAX], path[PATH_MAX];
        const bool numbers_files = spell_out(file_pattern, block, name);
        const bool is_numbered = spell_out(source_pattern, block, source) || numbers_files;
        locate_source(dataset, name, path);
        watch_file(search, path);
        SCOPED const hid_t file = h5_open_file(path);
        const bool is_found = search_object(search, file, source);
        if (!is_found && !is_numbered)
            reader_refuse(search->reader,
                          "this virtual dataset takes values from %s:%s, which cannot be opened; "
                          "put that file beside it",
                          name, source);
        if (!is_found || !is_numbered)
            return;
    }
}

static void search_sources(Search *search, hid_t dataset, hid_t creation)
{
    size_t count = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5Pget_virtual_count(creation, &count);
    search->source_depth++;
    for (size_t i = 0; i < count && !faulted(search->reader->fault); i++) {
        char file[PATH_MAX] = "", source[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, file, sizeof file - 1);
        H5Pget_virtual_dsetname(creation, i, source, sizeof source - 1);
        if (search->source_depth > SOURCE_DEPTH_LIMIT || ++search->visited > OBJECT_LIMIT)
            reader_refuse(
                search->reader,
                "its virtual datasets refer to each other more than %d levels deep, or to more than "
                "%d sources; copy the values into a plain dataset",
                SOURCE_DEPTH_LIMIT, OBJECT_LIMIT);
        else
            search_mapping(search, dataset, file, source);
    }
    search->source_depth--;
}

static void search_external_storage(const Search *search, hid_t dataset, hid_t creation)
{
    for (int i = 0; i < H5Pget_external_count(creation); i++) {
        char prefix[PATH_MAX] = "", name[PATH_MAX] = "", path[PATH_MAX];
        SCOPED const hid_t access = H5Dget_access_plist(dataset);
        H5Pget_efile_prefix(access, prefix, sizeof prefix - 1);
        H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, NULL, NULL);
        exists_in(prefix, *name == '/' ? 0 : strlen(prefix), name, path);
        watch_file(search, path);
    }
}

static herr_t search_member(hid_t group, const char *name, const H5L_info_t *link, void *search)
{
    (void)link;
    search_object(search, group, name);
    return faulted(((Search *)search)->reader->fault);
}

/* False if there is no such object. */
static bool search_object(Search *search, hid_t location, const char *name)
{
    SCOPED const hid_t object = H5Oopen(location, name, search->link_access);
    char path[PATH_MAX] = "";
    if (H5Fget_name(object, path, sizeof path) <= 0)
        return false;
    watch_file(search, path);
    if (H5Iget_type(object) == H5I_DATASET) {
        SCOPED const hid_t creation = H5Dget_create_plist(object);
        search_sources(search, object, creation);
        search_external_storage(search, object, creation);
    } else if (H5Iget_type(object) == H5I_GROUP && search->member_depth < MEMBER_DEPTH) {
        search->member_depth++;
        H5Literate(object, H5_INDEX_NAME, H5_ITER_INC, NULL, search_member, search);
        search->member_depth--;
    }
    return true;
}

Status variable_watch_files(const Variable *variable)
{
    SCOPED const hid_t link_access = H5Pcreate(H5P_LINK_ACCESS);
    Search search = {.reader = variable->reader, .link_access = link_access};
    H5Pset_elink_cb(link_access, watch_link, &search);
    search_object(&search, variable->file, variable->path);
    return variable->reader->fault->status;
}
