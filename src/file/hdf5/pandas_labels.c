/* The labels of a pandas frame or series, as they would be read from what its `to_csv` writes. */
#include "file/hdf5/labels.h"

#include "file/hdf5/pandas_times.h"
#include "file/hdf5/variable.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_SIZE = 64, LEVEL_LIMIT = 32, ATTRIBUTE_BYTES = 1 << 16, UNUSED_LABELS_LIMIT = 1 << 24 };

/* PyTables stores a text as it is, and pickles anything else. */
typedef struct {
    char *text;
    Pickle pickle;
    Pickled plain;
} Attribute;

/* NULL if there is none. */
static const Pickled *read_attribute(Reader *reader, hid_t object, const char *name, Attribute *attribute)
{
    *attribute = (Attribute){.text = allocate(reader->fault, ATTRIBUTE_BYTES, 1)};
    if (!attribute->text || !h5_text_attribute(object, name, attribute->text, ATTRIBUTE_BYTES))
        return NULL;
    attribute->pickle = pickle_parse(reader->fault, attribute->text);
    attribute->plain = (Pickled){.kind = PICKLED_TEXT, .text = attribute->text};
    return attribute->pickle.root ? attribute->pickle.root : &attribute->plain;
}

static void attribute_destroy(Attribute *attribute)
{
    pickle_destroy(&attribute->pickle);
    free(attribute->text);
}

/* Adds a level to the last label, without the spaces around it. */
static void extend(Reader *reader, Labels *labels, const char *text)
{
    const char *end = text + strlen(text);
    while (text < end && (unsigned char)*text <= ' ')
        text++;
    while (text < end && (unsigned char)end[-1] <= ' ')
        end--;
    labels_extend(reader->fault, labels, text, (size_t)(end - text));
}

static Labels read_values(Reader *reader, Axis axis, TimeKind kind, Index limit)
{
    const Index count = h5_element_count(axis.dataset);
    Labels labels = {0};
    if (pandas_is_time(kind)) {
        int64_t *counts = count <= limit ? axis_read_integers(reader, axis) : NULL;
        if (counts)
            labels = pandas_spell_times(reader->fault, kind, counts, count);
        free(counts);
        return labels;
    }
    Labels padded = axis_read_labels(reader, axis, limit);
    for (Index i = 0; i < padded.count; i++) {
        labels_add(reader->fault, &labels, "", 0);
        extend(reader, &labels, label_at(&padded, i));
    }
    labels_destroy(&padded);
    return labels;
}

static Labels read_dataset(Reader *reader, hid_t group, const char *name, Index limit)
{
    SCOPED const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    char word[NAME_SIZE];
    h5_text_attribute(dataset, "kind", word, sizeof word);
    Attribute frequency, zone;
    const TimeKind kind = {word, read_attribute(reader, dataset, "freq", &frequency),
                           read_attribute(reader, dataset, "tz", &zone)};
    const Labels labels = read_values(reader, (Axis){dataset, NULL}, kind, limit);
    attribute_destroy(&frequency);
    attribute_destroy(&zone);
    return labels;
}

/* Categories and levels keep their distinct labels, and for each row its number among them, or -1. Takes over
 * `distinct`. `earlier` holds the levels before this one, or is NULL. */
static Labels decode(Reader *reader, Axis axis, Index count, Labels distinct, const Labels *earlier)
{
    int64_t *codes = h5_element_count(axis.dataset) == count ? axis_read_integers(reader, axis) : NULL;
    Labels labels = {0};
    for (Index i = 0; codes && i < count && codes[i] < distinct.count; i++) {
        const char *start = earlier ? label_at(earlier, i) : "";
        labels_add(reader->fault, &labels, start, strlen(start));
        if (codes[i] >= 0)
            extend(reader, &labels, label_at(&distinct, codes[i]));
    }
    free(codes);
    labels_destroy(&distinct);
    return labels;
}

static Labels read_coded(Reader *reader, hid_t group, const char *codes, const char *distinct, Index count,
                         const Labels *earlier)
{
    SCOPED const hid_t dataset = H5Dopen2(group, codes, H5P_DEFAULT);
    return decode(reader, (Axis){dataset, NULL}, count,
                  read_dataset(reader, group, distinct, count + UNUSED_LABELS_LIMIT), earlier);
}

static Labels read_fixed_index(Reader *reader, hid_t group, const char *axis, Index count)
{
    char name[NAME_SIZE], codes[NAME_SIZE];
    snprintf(name, sizeof name, "%s_categories", axis);
    if (H5Lexists(group, name, H5P_DEFAULT) > 0)
        return read_coded(reader, group, axis, name, count, NULL);
    double levels = 0;
    snprintf(name, sizeof name, "%s_nlevels", axis);
    if (!h5_number_attribute(group, name, &levels, 1))
        return read_dataset(reader, group, axis, count);
    Labels labels = {0};
    for (int level = 0; level < levels && levels <= LEVEL_LIMIT && (level == 0 || labels.count == count);
         level++) {
        snprintf(name, sizeof name, "%s_level%d", axis, level);
        snprintf(codes, sizeof codes, "%s_label%d", axis, level);
        const Labels joined = read_coded(reader, group, codes, name, count, level ? &labels : NULL);
        labels_destroy(&labels);
        labels = joined;
    }
    return labels;
}

/* A field of the records of a frame in the table format. */
static Labels read_field(Reader *reader, hid_t group, const char *field, const char *kind_name, Index limit)
{
    SCOPED const hid_t table = H5Dopen2(group, "table", H5P_DEFAULT);
    char word[NAME_SIZE];
    h5_text_attribute(table, kind_name, word, sizeof word);
    Attribute info;
    const Pickled *own = pickled_entry(read_attribute(reader, group, "info", &info), field);
    const TimeKind kind = {word, pickled_entry(own, "freq"), pickled_entry(own, "tz")};
    const Labels labels = own ? read_values(reader, (Axis){table, field}, kind, limit) : (Labels){0};
    attribute_destroy(&info);
    return labels;
}

static Labels read_table_index(Reader *reader, hid_t group, Index count)
{
    SCOPED const hid_t table = H5Dopen2(group, "table", H5P_DEFAULT);
    char role[NAME_SIZE];
    h5_text_attribute(table, "index_meta", role, sizeof role);
    if (strcmp(role, "category") != 0)
        return read_field(reader, group, "index", "index_kind", count);
    SCOPED const hid_t categories = H5Gopen2(group, "meta/index/meta", H5P_DEFAULT);
    return decode(reader, (Axis){table, "index"}, count,
                  read_field(reader, categories, "values", "values_dtype", count + UNUSED_LABELS_LIMIT),
                  NULL);
}

/* False unless it is a text, a number, or a tuple of those. */
static bool add_name(Reader *reader, Labels *labels, const Pickled *name)
{
    const bool has_levels = name->kind == PICKLED_GROUP;
    labels_add(reader->fault, labels, "", 0);
    for (const Pickled *level = has_levels ? name->first : name; level;
         level = has_levels ? level->next : NULL) {
        if (level->kind == PICKLED_GROUP || level->kind == PICKLED_OBJECT)
            return false;
        if (level->kind != PICKLED_NUMBER || strcmp(level->text, "nan") != 0)
            extend(reader, labels, level->text);
    }
    return true;
}

static Labels read_table_columns(Reader *reader, hid_t group)
{
    SCOPED const hid_t table = H5Dopen2(group, "table", H5P_DEFAULT);
    Attribute names;
    Labels labels = {0};
    const Pickled *name = pickled_member(read_attribute(reader, table, "values_block_0_kind", &names), 0);
    while (name && add_name(reader, &labels, name))
        name = name->next;
    if (name)
        labels_destroy(&labels);
    attribute_destroy(&names);
    return labels;
}

static Labels read_series_name(Reader *reader, hid_t group)
{
    Attribute attribute;
    Labels labels = {0};
    const Pickled *name = read_attribute(reader, group, "name", &attribute);
    if (name && (name->kind == PICKLED_NONE || !add_name(reader, &labels, name)))
        labels_destroy(&labels);
    attribute_destroy(&attribute);
    return labels;
}

Status h5_read_pandas_labels(Reader *reader, hid_t group, bool is_series)
{
    const Extent shape = reader->stored;
    if (is_series)
        h5_keep_labels(reader, read_fixed_index(reader, group, "index", shape.rows),
                       read_series_name(reader, group));
    else if (H5Lexists(group, "table", H5P_DEFAULT) > 0)
        h5_keep_labels(reader, read_table_index(reader, group, shape.rows),
                       read_table_columns(reader, group));
    else
        h5_keep_labels(reader, read_fixed_index(reader, group, "axis1", shape.rows),
                       read_fixed_index(reader, group, "axis0", shape.columns));
    const bool lacks_rows = reader->row_labels.count == 0 && shape.rows > 1;
    if (lacks_rows || (reader->column_labels.count == 0 && shape.columns > 1)) {
        reader->advice.unread_labels = "are of a kind that is not read; store them as text";
        reader_warn(reader,
                    "the labels of its %s are not read, so no result bears them: they are Python objects, or "
                    "times in a zone that this system lacks; store them as text, by .astype(str)",
                    lacks_rows ? "rows" : "columns");
    }
    return reader->fault->status;
}
