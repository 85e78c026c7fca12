/* The small datasets beside a stored factor. */
#include "file/hdf5/variable.h"

#include <stdlib.h>
#include <string.h>

bool reader_has_dataset(const Reader *reader, const char *dataset)
{
    return *reader->main_dataset &&
           H5Lexists(((const Location *)reader->state)->file, dataset, H5P_DEFAULT) > 0;
}

static Status restore_row_order(Reader *reader, hid_t dataset, size_t size, Index count, char *values)
{
    SCOPED const hid_t space = H5Dget_space(dataset);
    hsize_t sizes[H5S_MAX_RANK];
    char order[16];
    h5_text_attribute(((const Location *)reader->state)->file, "order", order, sizeof order);
    if (strcmp(order, "column") != 0 || H5Sget_simple_extent_dims(space, sizes, NULL) != 2)
        return STATUS_OK;
    char *stored = allocate(reader->fault, count, size);
    if (stored)
        transpose_values((Extent){(Index)sizes[0], (Index)sizes[1]}, size,
                         memcpy(stored, values, (size_t)count * size), values);
    free(stored);
    return reader->fault->status;
}

Status reader_read_array(Reader *reader, const char *dataset, ScalarType type, Index count, void *values)
{
    if (!*reader->main_dataset)
        return reader_refuse(reader, "this is no file that echelon wrote, so it lacks %s", dataset);
    SCOPED const hid_t array = H5Dopen2(((const Location *)reader->state)->file, dataset, H5P_DEFAULT);
    if (h5_element_count(array) != count)
        return reader_refuse(reader, "%s is missing or has the wrong size; factor the matrix again", dataset);
    SCOPED const hid_t stored_type = H5Dget_type(array);
    const bool is_widened = type_is_complex(type) && H5Tget_class(stored_type) != H5T_COMPOUND;
    const ScalarType read_as = is_widened ? type_real(type) : type;
    SCOPED const hid_t memory_type = h5_memory_type(read_as, "r", "i");
    if (count > 0 && H5Dread(array, memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
        return h5_refuse(reader, "read a part of this factor");
    for (Index i = count - 1; is_widened && i >= 0; i--) {
        Scalar original;
        memcpy(&original, (char *)values + (size_t)i * type_size(read_as), type_size(read_as));
        scalar_put(type, values, i, scalar_get(read_as, &original, 0));
    }
    return restore_row_order(reader, array, type_size(type), count, values);
}
