/* Whether the library can give a dataset's values. */
#include "file/hdf5/variable.h"

#include <string.h>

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
            "print(hdf5plugin.PLUGIN_PATH)') h5repack -f NONE %s %s.h5",
            filter, excerpt(name, strlen(name)).text, shell_word(reader->path).text,
            shell_word(reader->path).text);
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

Status h5_require_storage(Reader *reader, hid_t dataset)
{
    SCOPED const hid_t creation = H5Dget_create_plist(dataset);
    if (creation < 0)
        return h5_refuse(reader, "tell how it is stored");
    if (is_short_compact(dataset, creation))
        return reader_refuse(reader,
                             "it is damaged: it holds fewer values than its shape says; write it again");
    return require_filters(reader, creation);
}
