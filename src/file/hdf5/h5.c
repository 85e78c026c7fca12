#include "file/hdf5/h5.h"

#include "file/hdf5/guest.h"
#include "file/hdf5/lzf.h"
#include "file/hdf5/soundness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void h5_release(const hid_t *handle)
{
    if (*handle > 0)
        H5Idec_ref(*handle);
}

/* h5py stores the size of a chunk as the filter's third parameter. */
static size_t undo_lzf(unsigned flags, size_t count, const unsigned parameters[], size_t bytes,
                       size_t *capacity, void **buffer)
{
    if (!(flags & H5Z_FLAG_REVERSE))
        return 0;
    const size_t most = bytes * LZF_GROWTH_LIMIT;
    size_t size = count >= 3 && parameters[2] > 0 && parameters[2] <= most ? parameters[2] : bytes;
    for (; size > 0 && size <= 2 * most; size *= 2) {
        void *plain = H5allocate_memory(size, false);
        const size_t made = plain ? lzf_unpack(*buffer, bytes, plain, size) : 0;
        if (made > 0) {
            H5free_memory(*buffer);
            *buffer = plain;
            *capacity = size;
            return made;
        }
        H5free_memory(plain);
    }
    return 0;
}

void h5_prepare(void)
{
    enum { LZF_FILTER = 32000 };
    static const H5Z_class2_t lzf = {H5Z_CLASS_T_VERS, LZF_FILTER, 0, 1, "lzf", NULL, NULL, undo_lzf};
    const bool is_guest = h5_silence();
    if (!is_guest || H5Zfilter_avail(LZF_FILTER) <= 0) /* the host's own can also compress */
        H5Zregister(&lzf);
}

hid_t h5_open_file(const char *path)
{
    h5_prepare();
    if (!h5_is_damaged_output(path))
        return H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    H5Eclear2(H5E_DEFAULT);
    H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_FILE, H5E_BADVALUE,
             "its metadata contradicts itself");
    return H5I_INVALID_HID;
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *cause)
{
    if (depth == 0 && error->desc)
        snprintf(((Quoted *)cause)->text, sizeof(Quoted), "%.*s", (int)strcspn(error->desc, "\n"),
                 error->desc);
    return 0;
}

Quoted h5_last_error(void)
{
    Quoted cause = {"no cause given"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
    return cause;
}

Status h5_refuse(Reader *reader, const char *action)
{
    const Quoted cause = h5_last_error();
    if (strstr(cause.text, "version number"))
        return reader_refuse(
            reader,
            "cannot %s: it is damaged, or needs a newer HDF5 than this build's %d.%d (%s); with "
            "the h5py that wrote it, convert it by: python3 -c 'import sys, h5py, numpy; "
            "numpy.save(sys.argv[1] + \".npy\", h5py.File(sys.argv[1])[sys.argv[2]][()])' %s DATASET",
            action, H5_VERS_MAJOR, H5_VERS_MINOR, cause.text, shell_word(reader->path).text);
    if (strstr(cause.text, "lock") && strstr(cause.text, "errno"))
        return reader_refuse(reader,
                             "cannot %s (%s); close it in the program that is writing it, or where the file "
                             "system has no locks set HDF5_USE_FILE_LOCKING=FALSE",
                             action, cause.text);
    return reader_refuse(reader, "cannot %s: the file is damaged or truncated (%s); copy or write it again",
                         action, cause.text);
}

bool h5_has_link(hid_t group, const char *path)
{
    return H5Lexists(group, path, H5P_DEFAULT) > 0;
}

bool h5_has_attribute(hid_t object, const char *name)
{
    return H5Aexists(object, name) > 0;
}

static herr_t read_whole(hid_t source, hid_t memory_type, void *values)
{
    return H5Iget_type(source) == H5I_ATTR
               ? H5Aread(source, memory_type, values)
               : H5Dread(source, memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
}

Index h5_element_count(hid_t dataset)
{
    SCOPED const hid_t space =
        H5Iget_type(dataset) == H5I_ATTR ? H5Aget_space(dataset) : H5Dget_space(dataset);
    return H5Sget_simple_extent_npoints(space);
}

static bool read_text(hid_t source, hid_t stored_type, char *text, size_t size)
{
    *text = '\0';
    if (H5Tget_class(stored_type) != H5T_STRING || h5_element_count(source) != 1)
        return false;
    SCOPED const hid_t type = H5Tcopy(stored_type);
    if (H5Tis_variable_str(type) <= 0)
        return H5Tset_size(type, size) >= 0 && H5Tset_strpad(type, H5T_STR_NULLTERM) >= 0 &&
               read_whole(source, type, text) >= 0;
    char *string = NULL;
    if (read_whole(source, type, (void *)&string) < 0 || !string)
        return false;
    snprintf(text, size, "%s", string);
    H5free_memory(string);
    return true;
}

bool h5_text_attribute(hid_t object, const char *name, char *text, size_t size)
{
    *text = '\0';
    if (!h5_has_attribute(object, name))
        return false;
    SCOPED const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), type = H5Aget_type(attribute);
    return read_text(attribute, type, text, size);
}

bool h5_text_dataset(hid_t group, const char *name, char *text, size_t size)
{
    SCOPED const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT), type = H5Dget_type(dataset);
    return read_text(dataset, type, text, size);
}

int h5_number_attribute(hid_t object, const char *name, double *values, int limit)
{
    if (!h5_has_attribute(object, name))
        return 0;
    SCOPED const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    const Index count = h5_element_count(attribute);
    return count > 0 && count <= limit && H5Aread(attribute, H5T_NATIVE_DOUBLE, values) >= 0 ? (int)count : 0;
}

bool h5_flag_attribute(hid_t object, const char *name)
{
    SCOPED const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), type = H5Aget_type(attribute);
    const hid_t word = H5Tget_class(type) == H5T_BITFIELD ? H5T_NATIVE_B64 : H5T_NATIVE_INT64;
    int64_t flag = 0;
    return h5_element_count(attribute) == 1 && H5Aread(attribute, word, &flag) >= 0 && flag != 0;
}

bool h5_read_rows(hid_t dataset, hid_t memory_type, Range rows, void *values)
{
    SCOPED const hid_t space = H5Dget_space(dataset);
    hsize_t start[H5S_MAX_RANK] = {(hsize_t)rows.begin}, count[H5S_MAX_RANK];
    const int dimensions = H5Sget_simple_extent_dims(space, count, NULL);
    if (dimensions == 0)
        return read_whole(dataset, memory_type, values) >= 0;
    count[0] = (hsize_t)range_size(rows);
    SCOPED const hid_t memory = H5Screate_simple(dimensions, count, NULL);
    return H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
           H5Dread(dataset, memory_type, memory, space, H5P_DEFAULT, values) >= 0;
}
