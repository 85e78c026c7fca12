/* The labels in echelon's own outputs. Without them an operand in another order would be paired by position,
 * so labels that are there must be read whole. */
#include "file/hdf5/contents.h"
#include "file/hdf5/label_storage.h"
#include "file/hdf5/labels.h"
#include "file/hdf5/variable.h"

#include <string.h>

enum { NAME_SIZE = 64 };

static herr_t is_one_bit_from(hid_t file, const char *name, const H5L_info_t *link, void *path)
{
    (void)file, (void)link;
    const char *right = (const char *)path + 1;
    int wrong_bits = 0;
    for (size_t at = 0; strlen(name) >= strlen(right) && at <= strlen(right); at++)
        wrong_bits += __builtin_popcount((unsigned char)(name[at] ^ right[at]));
    return wrong_bits == 1;
}

/* The names in a file without a list of contents have no checksum either. */
static bool is_lost(hid_t file, const char *owner, const char *kind, bool has_others)
{
    LabelPath path = h5_label_path(owner, kind);
    if (h5_has_link(file, path.text))
        return false;
    if (h5_has_list(file))
        return has_others && h5_lacks_listed_part(file, path.text);
    return !owner && H5Literate(file, H5_INDEX_NAME, H5_ITER_INC, NULL, is_one_bit_from, path.text) != 0;
}

static Status refuse(Reader *reader, const char *owner, const char *kind, const char *state)
{
    return reader_refuse(reader,
                         "it is damaged: its labels in %s %s; write it again, or remove both %s and %s to go "
                         "without labels",
                         h5_label_path(owner, kind).text, state, h5_label_path(owner, ROW_LABELS).text,
                         h5_label_path(owner, COLUMN_LABELS).text);
}

static Status require_none_lost(Reader *reader, hid_t file, const char *owner)
{
    static const char *const kinds[] = {ROW_LABELS, COLUMN_LABELS, ROW_ALIASES, COLUMN_ALIASES};
    const bool has_some = h5_has_link(file, h5_label_path(owner, ROW_LABELS).text) ||
                          h5_has_link(file, h5_label_path(owner, COLUMN_LABELS).text);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (is_lost(file, owner, kinds[i], has_some))
            return refuse(reader, owner, kinds[i], "are missing");
    return STATUS_OK;
}

/* Up to `most` lists of `count` labels, one after the other. */
static Labels read_lists(Reader *reader, hid_t file, const char *owner, const char *kind, Index count,
                         Index most)
{
    const LabelPath path = h5_label_path(owner, kind);
    if (count == 0 || faulted(reader->fault) || !h5_has_link(file, path.text))
        return (Labels){0};
    SCOPED const hid_t dataset = H5Dopen2(file, path.text, H5P_DEFAULT);
    Labels labels = axis_read_labels(reader, (Axis){dataset, NULL}, count * most);
    if (labels.count == 0 || (!h5_has_list(file) && h5_are_labels_misplaced(reader->fault, dataset)))
        refuse(reader, owner, kind, "cannot be read, or are too many");
    else if (labels.count % count != 0)
        refuse(reader, owner, kind, "are too few");
    return labels;
}

static Labels read_axis(Reader *reader, hid_t file, const char *owner, const char *kind, const char *aliases,
                        Index count)
{
    enum { MOST_ALIASES = 1 << 20 };
    Labels labels = read_lists(reader, file, owner, kind, count, 1);
    Labels all = read_lists(reader, file, owner, aliases, labels.count, MOST_ALIASES), alias = {0};
    for (Index i = 0; i < all.count; i++) {
        labels_add(reader->fault, &alias, label_at(&all, i), strlen(label_at(&all, i)));
        if (alias.count == labels.count)
            labels_add_alias(reader->fault, &labels, &alias);
    }
    labels_destroy(&alias);
    labels_destroy(&all);
    return labels;
}

void h5_heed_stray_labels(Reader *reader, hid_t file)
{
    if (!h5_has_attribute(file, "operation") || !h5_has_attribute(file, "command") ||
        !(h5_has_link(file, ROW_LABELS) || h5_has_link(file, COLUMN_LABELS)))
        return;
    reader->advice.unread_labels = "belong to no dataset; write it again";
    reader_warn(reader,
                "the file's labels are not read, so no result bears them: its attribute echelon_format "
                "or main_dataset is damaged, or that dataset is gone");
}

Status h5_read_own_labels(Reader *reader, hid_t file, hid_t dataset)
{
    char name[NAME_SIZE];
    h5_text_attribute(file, "main_dataset", name, sizeof name);
    SCOPED const hid_t main_dataset = H5Oopen(file, name, H5P_DEFAULT);
    if (main_dataset < 0) {
        h5_heed_stray_labels(reader, file);
        return STATUS_OK;
    }
    const bool is_main = h5_same_object(dataset, main_dataset);
    if (!is_main && H5Iget_name(dataset, name, sizeof name) <= 0)
        return STATUS_OK;
    /* They are A's, and the rows of /LU stand in another order. */
    const bool is_permuted = strcmp(name, "/LU") == 0 && !*reader->main_dataset;
    const char *owner = is_main ? NULL : name;
    const Extent shape = reader_shape(reader);
    TRY(require_none_lost(reader, file, owner));
    const Labels rows = read_axis(reader, file, owner, ROW_LABELS, ROW_ALIASES, is_permuted ? 0 : shape.rows);
    h5_keep_labels(reader, rows,
                   read_axis(reader, file, owner, COLUMN_LABELS, COLUMN_ALIASES, shape.columns));
    return reader->fault->status;
}
