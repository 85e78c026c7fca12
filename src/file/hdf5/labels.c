#include "file/hdf5/labels.h"

#include "file/hdf5/variable.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_SIZE = 64, TEXT_BYTES_LIMIT = 1 << 30 };

hid_t axis_type(Axis axis)
{
    SCOPED const hid_t stored = H5Dget_type(axis.dataset);
    return axis.field ? H5Tget_member_type(stored, (unsigned)H5Tget_member_index(stored, axis.field))
                      : H5Tcopy(stored);
}

void *axis_read(Reader *reader, Axis axis, hid_t type)
{
    const size_t size = H5Tget_size(type);
    const Index count = h5_element_count(axis.dataset);
    if (size == 0 || count <= 0 || (double)count * (double)size > TEXT_BYTES_LIMIT)
        return NULL;
    SCOPED const hid_t record = axis.field ? H5Tcreate(H5T_COMPOUND, size) : H5Tcopy(type);
    if (axis.field)
        H5Tinsert(record, axis.field, 0, type);
    void *values = allocate(reader->fault, count, size);
    if (values && H5Dread(axis.dataset, record, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0)
        return values;
    free(values);
    return NULL;
}

int64_t *axis_read_integers(Reader *reader, Axis axis)
{
    SCOPED const hid_t type = axis_type(axis);
    if (H5Tget_class(type) != H5T_TIME)
        return H5Tget_class(type) == H5T_INTEGER ? axis_read(reader, axis, H5T_NATIVE_INT64) : NULL;
    /* PyTables's dates are of a class that HDF5 does not convert. */
    const Index count = h5_element_count(axis.dataset);
    int32_t *narrow = H5Tequal(type, H5T_UNIX_D32LE) > 0 ? axis_read(reader, axis, type) : NULL;
    int64_t *values = narrow ? allocate(reader->fault, count, sizeof *values) : NULL;
    for (Index i = 0; values && i < count; i++)
        values[i] = narrow[i];
    free(narrow);
    return values;
}

static void add_texts(Reader *reader, Axis axis, hid_t type, Index count, Labels *labels)
{
    const bool is_variable = H5Tis_variable_str(type) > 0;
    const size_t size = H5Tget_size(type);
    void *values = axis_read(reader, axis, type);
    for (Index i = 0; values && i < count; i++) {
        char *text = is_variable ? ((char **)values)[i] : (char *)values + (size_t)i * size;
        labels_add(reader->fault, labels, text,
                   text ? strnlen(text, is_variable ? TEXT_BYTES_LIMIT : size) : 0);
        if (is_variable)
            H5free_memory(text);
    }
    free(values);
}

/* The fewest digits that read back. NaN is a missing label. */
static void spell_real(double value, bool is_single, char text[NAME_SIZE])
{
    enum { MOST_DECIMALS = 16 };
    int decimals = -1;
    do
        snprintf(text, NAME_SIZE, "%.*e", ++decimals, value);
    while (decimals < MOST_DECIMALS && (is_single ? strtof(text, NULL) : strtod(text, NULL)) != value);
    const long exponent = isfinite(value) ? strtol(strchr(text, 'e') + 1, NULL, 10) : MOST_DECIMALS;
    if (exponent >= -4 && exponent < MOST_DECIMALS)
        snprintf(text, NAME_SIZE, "%.*f", (int)index_max(decimals - exponent, 1), value);
    if (isnan(value))
        *text = '\0';
}

static void add_numbers(Reader *reader, Axis axis, hid_t type, Index count, Labels *labels)
{
    const H5T_class_t class = H5Tget_class(type);
    const bool is_unsigned = class == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_NONE;
    const bool is_single = H5Tget_size(type) <= sizeof(float);
    void *values = axis_read(reader, axis,
                             class == H5T_FLOAT      ? H5T_NATIVE_DOUBLE
                             : class == H5T_BITFIELD ? H5T_NATIVE_B64
                             : is_unsigned           ? H5T_NATIVE_UINT64
                                                     : H5T_NATIVE_INT64);
    const locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0), earlier = uselocale(neutral);
    for (Index i = 0; values && i < count; i++) {
        char text[NAME_SIZE];
        if (class == H5T_FLOAT)
            spell_real(((const double *)values)[i], is_single, text);
        else if (class == H5T_BITFIELD)
            snprintf(text, sizeof text, "%s", ((const uint64_t *)values)[i] ? "True" : "False");
        else if (is_unsigned)
            snprintf(text, sizeof text, "%" PRIu64, ((const uint64_t *)values)[i]);
        else
            snprintf(text, sizeof text, "%" PRId64, ((const int64_t *)values)[i]);
        labels_add(reader->fault, labels, text, strlen(text));
    }
    uselocale(earlier);
    freelocale(neutral);
    free(values);
}

Labels axis_read_labels(Reader *reader, Axis axis, Index limit)
{
    SCOPED const hid_t type = axis_type(axis);
    const Index count = h5_element_count(axis.dataset);
    const H5T_class_t class = count <= limit ? H5Tget_class(type) : H5T_NO_CLASS;
    Labels labels = {0};
    if (class == H5T_STRING)
        add_texts(reader, axis, type, count, &labels);
    else if (class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_BITFIELD)
        add_numbers(reader, axis, type, count, &labels);
    return labels;
}

Labels h5_read_labels(Reader *reader, hid_t group, const char *name, Index count)
{
    SCOPED const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    return axis_read_labels(reader, (Axis){dataset, NULL}, count);
}

void h5_keep_labels(Reader *reader, Labels rows, Labels columns)
{
    reader->row_labels = reader->is_reversed ? columns : rows;
    reader->column_labels = reader->is_reversed ? rows : columns;
    if (reader->row_labels.count != reader->stored.rows)
        labels_destroy(&reader->row_labels);
    if (reader->column_labels.count != reader->stored.columns)
        labels_destroy(&reader->column_labels);
}
