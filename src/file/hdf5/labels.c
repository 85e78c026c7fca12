/* The labels of a pandas frame or series, and of a result that echelon wrote. Those that cannot be read are
 * left out: the values do not depend on them. */
#include "file/hdf5/variable.h"

#include "file/text/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { NAME_SIZE = 64, LEVEL_LIMIT = 32, TEXT_BYTES_LIMIT = 1 << 30, PICKLE_BYTES = 1 << 16 };

/* One array of labels: a dataset, or a field of its records. */
typedef struct {
    hid_t dataset;
    const char *field;
    char kind[NAME_SIZE]; /* pandas's word, such as datetime64[ns] */
} Axis;

static void *read_axis(Reader *reader, const Axis *axis, hid_t type, Index count)
{
    const size_t size = H5Tget_size(type);
    if (size == 0 || (double)count * (double)size > TEXT_BYTES_LIMIT)
        return NULL;
    SCOPED const hid_t record = axis->field ? H5Tcreate(H5T_COMPOUND, size) : H5Tcopy(type);
    if (axis->field)
        H5Tinsert(record, axis->field, 0, type);
    void *values = allocate(reader->fault, count, size);
    if (values && H5Dread(axis->dataset, record, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0)
        return values;
    free(values);
    return NULL;
}

static void add_texts(Reader *reader, const Axis *axis, hid_t type, Index count, Labels *labels)
{
    const bool is_variable = H5Tis_variable_str(type) > 0;
    const size_t size = H5Tget_size(type);
    void *values = read_axis(reader, axis, type, count);
    for (Index i = 0; values && i < count; i++) {
        char *text = is_variable ? ((char **)values)[i] : (char *)values + (size_t)i * size;
        labels_add(reader->fault, labels, text,
                   text ? strnlen(text, is_variable ? TEXT_BYTES_LIMIT : size) : 0);
        if (is_variable)
            H5free_memory(text);
    }
    free(values);
}

/* As pandas writes it to a CSV file, to the second. */
static void format_time(const char *kind, int64_t ticks, char text[NAME_SIZE])
{
    enum { DAY = 86400 };
    const int64_t per_second = strstr(kind, "[s")    ? 1
                               : strstr(kind, "[ms") ? 1000
                               : strstr(kind, "[us") ? 1000000
                                                     : 1000000000;
    const time_t seconds = ticks / per_second;
    struct tm parts;
    if (ticks % per_second == 0 && gmtime_r(&seconds, &parts))
        strftime(text, NAME_SIZE, seconds % DAY == 0 ? "%Y-%m-%d" : "%Y-%m-%d %H:%M:%S", &parts);
}

static void add_numbers(Reader *reader, const Axis *axis, bool is_integer, Index count, Labels *labels)
{
    void *values = read_axis(reader, axis, is_integer ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE, count);
    for (Index i = 0; values && i < count; i++) {
        char text[NAME_SIZE];
        if (is_integer) {
            snprintf(text, sizeof text, "%" PRId64, ((const int64_t *)values)[i]);
            if (strstr(axis->kind, "datetime64"))
                format_time(axis->kind, ((const int64_t *)values)[i], text);
        } else {
            char *end = number_format(text, ((const double *)values)[i]);
            if (!strpbrk(text, ".en"))
                stpcpy(end, ".0");
        }
        labels_add(reader->fault, labels, text, strlen(text));
    }
    free(values);
}

/* `count` is the most that is of use. */
static Labels read_labels(Reader *reader, hid_t group, const char *name, const char *field, Index count)
{
    SCOPED const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT), stored = H5Dget_type(dataset);
    SCOPED const hid_t type =
        field ? H5Tget_member_type(stored, (unsigned)H5Tget_member_index(stored, field)) : H5Tcopy(stored);
    Axis axis = {dataset, field, ""};
    h5_text_attribute(dataset, field ? "index_kind" : "kind", axis.kind, sizeof axis.kind);
    const Index length = h5_element_count(dataset);
    const H5T_class_t class = H5Tget_class(type);
    Labels labels = {0};
    if (length > 0 && length <= count && class == H5T_STRING)
        add_texts(reader, &axis, type, length, &labels);
    else if (length > 0 && length <= count && (class == H5T_INTEGER || class == H5T_FLOAT))
        add_numbers(reader, &axis, class == H5T_INTEGER, length, &labels);
    return labels;
}

Labels h5_read_labels(Reader *reader, hid_t group, const char *name, Index count)
{
    return read_labels(reader, group, name, NULL, count);
}

/* A MultiIndex keeps each level's distinct labels, and for each row its number among them. */
static Labels add_level(Reader *reader, hid_t group, const char *axis, int level, Index count,
                        const Labels *earlier)
{
    enum { UNUSED_LABELS_LIMIT = 1 << 24 };
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s_level%d", axis, level);
    Labels distinct = read_labels(reader, group, name, NULL, count + UNUSED_LABELS_LIMIT), joined = {0};
    snprintf(name, sizeof name, "%s_label%d", axis, level);
    SCOPED const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    int64_t *codes = h5_element_count(dataset) == count
                         ? read_axis(reader, &(Axis){.dataset = dataset}, H5T_NATIVE_INT64, count)
                         : NULL;
    for (Index i = 0; codes && i < count && codes[i] >= 0 && codes[i] < distinct.count; i++) {
        const char *start = level > 0 ? label_at(earlier, i) : "", *text = label_at(&distinct, codes[i]);
        labels_add(reader->fault, &joined, start, strlen(start));
        labels_extend(reader->fault, &joined, text, strlen(text));
    }
    free(codes);
    labels_destroy(&distinct);
    return joined;
}

static Labels read_index(Reader *reader, hid_t group, const char *axis, Index count)
{
    char name[NAME_SIZE];
    double levels = 0;
    snprintf(name, sizeof name, "%s_nlevels", axis);
    if (!h5_number_attribute(group, name, &levels, 1))
        return read_labels(reader, group, axis, NULL, count);
    Labels labels = {0};
    for (int level = 0; level < levels && level < LEVEL_LIMIT && (level == 0 || labels.count == count);
         level++) {
        const Labels joined = add_level(reader, group, axis, level, count, &labels);
        labels_destroy(&labels);
        labels = joined;
    }
    return labels;
}

/* Python's raw-unicode-escape: Latin-1, and \uXXXX beyond it. Decodes to UTF-8. */
static void add_escaped(Fault *fault, Labels *labels, const char *at, const char *end)
{
    char text[NOTE_SIZE], *next = text;
    while (at < end && next + 4 < text + sizeof text) {
        const int digits = *at != '\\' ? 0 : at[1] == 'u' ? 4 : at[1] == 'U' ? 8 : 0;
        char hex[9] = "";
        snprintf(hex, sizeof hex, "%.*s", digits, digits ? at + 2 : "");
        const unsigned long code = digits ? strtoul(hex, NULL, 16) : (unsigned char)*at;
        const int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *next++ = (char)((tail ? 0xFF80U >> tail : 0) | code >> 6 * tail);
        for (int i = tail - 1; i >= 0; i--)
            *next++ = (char)(0x80 | (code >> 6 * i & 0x3F));
        at += digits ? 2 + strlen(hex) : 1;
    }
    labels_add(fault, labels, text, (size_t)(next - text));
}

/* The table format pickles a list of its columns' names as text, in which each takes a line. */
static Labels read_pickled(Reader *reader, hid_t group)
{
    SCOPED const hid_t table = H5Dopen2(group, "table", H5P_DEFAULT);
    char pickle[PICKLE_BYTES];
    Labels labels = {0};
    h5_text_attribute(table, "values_block_0_kind", pickle, sizeof pickle);
    for (const char *line = pickle, *end; (end = strchr(line, '\n')); line = end + 1) {
        line += *line == 'a';
        if (*line == 'c') /* objects, not plain names */
            break;
        if (*line == 'V' || *line == 'I')
            add_escaped(reader->fault, &labels, line + 1, end);
    }
    return labels;
}

static Status keep_labels(Reader *reader, Labels rows, Labels columns)
{
    reader->row_labels = reader->is_reversed ? columns : rows;
    reader->column_labels = reader->is_reversed ? rows : columns;
    if (reader->row_labels.count != reader->stored.rows)
        labels_destroy(&reader->row_labels);
    if (reader->column_labels.count != reader->stored.columns)
        labels_destroy(&reader->column_labels);
    return reader->fault->status;
}

Status h5_read_pandas_labels(Reader *reader, hid_t group, bool is_series)
{
    const Extent shape = reader->stored;
    if (is_series)
        return keep_labels(reader, read_index(reader, group, "index", shape.rows), (Labels){0});
    if (H5Lexists(group, "table", H5P_DEFAULT) > 0)
        return keep_labels(reader, read_labels(reader, group, "table", "index", shape.rows),
                           read_pickled(reader, group));
    return keep_labels(reader, read_index(reader, group, "axis1", shape.rows),
                       read_index(reader, group, "axis0", shape.columns));
}

Status h5_read_own_labels(Reader *reader, hid_t file, hid_t dataset)
{
    char name[NAME_SIZE];
    h5_text_attribute(file, "main_dataset", name, sizeof name);
    SCOPED const hid_t main_dataset = H5Oopen(file, name, H5P_DEFAULT);
    if (main_dataset < 0 || !h5_same_object(dataset, main_dataset))
        return STATUS_OK;
    /* They are A's, and the rows of /LU stand in another order. */
    const bool is_permuted = strcmp(name, "/LU") == 0 && !*reader->main_dataset;
    const Extent shape = reader_shape(reader);
    return keep_labels(reader, read_labels(reader, file, ROW_LABELS, NULL, is_permuted ? 0 : shape.rows),
                       read_labels(reader, file, COLUMN_LABELS, NULL, shape.columns));
}
