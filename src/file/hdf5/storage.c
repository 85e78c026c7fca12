/* What a dataset needs besides its own file: filters, and other files that hold its values. */
#include "file/hdf5/variable.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static Status require_filters(Reader *reader, hid_t creation)
{
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name - 1, name, NULL);
        if (H5Zfilter_avail(filter) > 0)
            continue;
        return reader_refuse(
            reader,
            "it is compressed by filter %d, %s, whose plug-in is missing; set HDF5_PLUGIN_PATH to "
            "it, or convert the file with: HDF5_PLUGIN_PATH=$(python3 -c 'import hdf5plugin; "
            "print(hdf5plugin.PLUGIN_PATH)') h5repack -f NONE %s new.h5",
            filter, excerpt(name, strlen(name)).text, shell_word(reader->path).text);
    }
    return STATUS_OK;
}

/* Where HDF5 looks for a virtual dataset's source: as named if absolute, beside the file, then here. */
static void locate_source(hid_t dataset, const char *name, char path[PATH_MAX])
{
    H5Fget_name(dataset, path, PATH_MAX);
    if (strcmp(name, ".") == 0)
        return;
    const char *slash = strrchr(path, '/');
    const size_t folder = slash ? (size_t)(slash - path) + 1 : 0;
    snprintf(path + folder, PATH_MAX - folder, "%s", *name == '/' ? strrchr(name, '/') + 1 : name);
    if (access(path, F_OK) != 0 || (*name == '/' && access(name, F_OK) == 0))
        snprintf(path, PATH_MAX, "%s", name);
}

static size_t source_count(hid_t creation)
{
    size_t count = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5Pget_virtual_count(creation, &count);
    return count;
}

/* HDF5 would give fill values for a missing source, and no error. */
static Status require_sources(Reader *reader, hid_t dataset, hid_t creation)
{
    for (size_t i = 0; i < source_count(creation); i++) {
        char name[PATH_MAX] = "", path[PATH_MAX] = "", source[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, name, sizeof name - 1);
        H5Pget_virtual_dsetname(creation, i, source, sizeof source - 1);
        if (strstr(name, "%b") || strstr(source, "%b"))
            continue;
        locate_source(dataset, name, path);
        SCOPED const hid_t file = h5_open_file(path), values = H5Dopen2(file, source, H5P_DEFAULT);
        if (values < 0)
            return reader_refuse(reader,
                                 "this virtual dataset takes values from %s:%s, which cannot be opened; "
                                 "put that file beside it",
                                 name, source);
    }
    return STATUS_OK;
}

/* The library would read past the end of what the header holds. */
static bool is_short_compact(hid_t dataset, hid_t creation)
{
    SCOPED const hid_t type = H5Dget_type(dataset);
    return H5Pget_layout(creation) == H5D_COMPACT &&
           (double)H5Dget_storage_size(dataset) <
               (double)h5_element_count(dataset) * (double)H5Tget_size(type);
}

/* The dataset's own file, and those that it refers to. */
static void visit_files(hid_t dataset, void (*visit)(void *visitor, const char *path), void *visitor)
{
    char name[PATH_MAX] = "", other[PATH_MAX] = "";
    if (H5Fget_name(dataset, name, sizeof name) > 0)
        visit(visitor, name);
    if (H5Iget_type(dataset) != H5I_DATASET)
        return;
    SCOPED const hid_t creation = H5Dget_create_plist(dataset);
    for (size_t i = 0; i < source_count(creation); i++) {
        H5Pget_virtual_filename(creation, i, name, sizeof name - 1);
        locate_source(dataset, name, other);
        visit(visitor, other);
    }
    for (int i = 0; i < H5Pget_external_count(creation); i++)
        if (H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, NULL, NULL) >= 0)
            visit(visitor, name);
}

static void watch_file(void *visitor, const char *path)
{
    Reader *reader = visitor;
    watch_add(&reader->files, reader->fault, path);
}

Status h5_require_storage(Reader *reader, hid_t dataset)
{
    SCOPED const hid_t creation = H5Dget_create_plist(dataset);
    if (creation < 0)
        return h5_refuse(reader, "tell how it is stored");
    if (is_short_compact(dataset, creation))
        return reader_refuse(reader,
                             "it is damaged: it holds fewer values than its shape says; write it again");
    visit_files(dataset, watch_file, reader);
    TRY(require_filters(reader, creation));
    return require_sources(reader, dataset, creation);
}

typedef struct {
    const char *path;
    bool is_found;
} Search;

static void compare_file(void *visitor, const char *path)
{
    Search *search = visitor;
    search->is_found |= paths_are_same_file(path, search->path);
}

bool h5_dataset_uses(hid_t dataset, const char *path)
{
    Search search = {path, false};
    visit_files(dataset, compare_file, &search);
    return search.is_found;
}
