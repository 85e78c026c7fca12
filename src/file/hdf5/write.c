/* The library lays the file out, inside space that is already reserved, and never sees the values: it does
 * not survive a full disk, and the ranks write their rows themselves. */
#include "file/hdf5/contents.h"
#include "file/output/writer.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNED_FROM_BYTES = 1 << 20, ALIGNMENT = 4096, METADATA_BYTES = 8192, DATASET_METADATA_BYTES = 2048 };

static bool write_attribute(hid_t file, const char *name, hid_t type, hsize_t count, const void *value)
{
    SCOPED const hid_t space = H5Screate_simple(count > 1, &count, NULL);
    SCOPED const hid_t attribute = H5Acreate2(file, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(attribute, type, value) >= 0;
}

static bool write_text(hid_t file, const char *name, const char *text)
{
    SCOPED const hid_t type = H5Tcopy(H5T_C_S1);
    return !text || (H5Tset_size(type, H5T_VARIABLE) >= 0 && H5Tset_cset(type, H5T_CSET_UTF8) >= 0 &&
                     write_attribute(file, name, type, 1, (const void *)&text));
}

static bool write_fact(hid_t file, const Fact *fact)
{
    if (fact->kind == FACT_TEXT)
        return write_text(file, fact->name, fact->text);
    if (fact->kind == FACT_REAL || fact->kind == FACT_PAIR)
        return write_attribute(file, fact->name, H5T_NATIVE_DOUBLE, fact->kind == FACT_PAIR ? 2 : 1,
                               fact->real);
    return write_attribute(file, fact->name, H5T_NATIVE_INT64, 1, &fact->integer);
}

static bool write_attributes(hid_t file, const char *main_dataset, const Attributes *attributes)
{
    bool is_written = write_attribute(file, "echelon_format", H5T_NATIVE_INT64, 1, &(Index){OUTPUT_FORMAT}) &&
                      write_text(file, "operation", attributes->operation) &&
                      write_text(file, "version", ECHELON_VERSION) &&
                      write_text(file, "command", attributes->command) &&
                      write_text(file, "order", attributes->order == ORDER_COLUMN ? "column" : "row") &&
                      write_text(file, "main_dataset", main_dataset) &&
                      write_text(file, "fingerprint", attributes->fingerprint);
    for (int i = 0; is_written && attributes->facts && i < attributes->facts->count; i++)
        is_written = write_fact(file, &attributes->facts->items[i]);
    return is_written;
}

static bool create_dataset(hid_t file, Array *array)
{
    const hsize_t sizes[] = {(hsize_t)(array->is_reversed ? array->shape.columns : array->shape.rows),
                             (hsize_t)(array->is_reversed ? array->shape.rows : array->shape.columns)};
    SCOPED const hid_t space = H5Screate_simple(array->dimensions, sizes, NULL);
    SCOPED const hid_t type = h5_memory_type(array->type, "r", "i");
    SCOPED const hid_t link = H5Pcreate(H5P_LINK_CREATE), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(link, true);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    H5Pset_obj_track_times(creation, false);
    SCOPED const hid_t dataset = H5Dcreate2(file, array->name, type, space, link, creation, H5P_DEFAULT);
    if (dataset < 0 || array_bytes(array) == 0)
        return dataset >= 0;
    array->offset = (Index)H5Dget_offset(dataset);
    return array->offset > 0;
}

/* HDF5 1.8's format is the oldest with checksums on its metadata. */
static hid_t create_access(void)
{
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    return access;
}

/* Attributes and links stay in their group's header, and with them the mark stays at the file's start. */
static hid_t create_root_properties(void)
{
    enum { MOST_IN_HEADER = 256 };
    const hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_attr_phase_change(creation, MOST_IN_HEADER, MOST_IN_HEADER);
    H5Pset_link_phase_change(creation, MOST_IN_HEADER, MOST_IN_HEADER);
    H5Pset_obj_track_times(creation, false);
    return creation;
}

/* Creating a file on disk would give the reserved space back, so an empty one is made in memory. */
static Status write_empty_file(Draft *draft)
{
    SCOPED const hid_t access = create_access(), creation = create_root_properties();
    H5Pset_fapl_core(access, METADATA_BYTES, false);
    SCOPED const hid_t file = H5Fcreate(draft->temporary, H5F_ACC_TRUNC, creation, access);
    /* The copy that H5Fget_file_image makes has a wrong checksum, in HDF5 1.10. */
    void **image = NULL;
    const ssize_t bytes = H5Fflush(file, H5F_SCOPE_LOCAL) >= 0 ? H5Fget_file_image(file, NULL, 0) : -1;
    if (bytes <= 0 || H5Fget_vfd_handle(file, H5P_DEFAULT, (void **)&image) < 0)
        return fault_set(draft->fault, STATUS_RESOURCE, "cannot write %s: HDF5 fails to start a file (%s)",
                         draft->path, h5_last_error().text);
    return draft_append(draft, *image, (size_t)bytes);
}

static size_t label_size(const Labels *labels)
{
    size_t size = 1;
    for (Index i = 0; i < labels->count; i++)
        size = strlen(label_at(labels, i)) > size ? strlen(label_at(labels, i)) : size;
    return size;
}

static Index label_bytes(const Labels *labels)
{
    if (!labels)
        return 0;
    Index alias_size = 0;
    for (Index k = 0; k < labels->alias_count; k++)
        alias_size = index_max(alias_size, (Index)label_size(&labels->aliases[k]));
    return labels->count * ((Index)label_size(labels) + labels->alias_count * alias_size) +
           (labels->alias_count ? 2 : 1) * (Index)(DATASET_METADATA_BYTES + ALIGNMENT);
}

static bool write_labels(Fault *fault, hid_t file, const char *name, const Labels *labels)
{
    if (!labels)
        return true;
    const size_t size = label_size(labels);
    char *padded = allocate(fault, labels->count, size);
    for (Index i = 0; padded && i < labels->count; i++)
        memcpy(padded + (size_t)i * size, label_at(labels, i), strlen(label_at(labels, i)));
    SCOPED const hid_t type = H5Tcopy(H5T_C_S1),
                       space = H5Screate_simple(1, &(hsize_t){(hsize_t)labels->count}, NULL);
    SCOPED const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Tset_size(type, size);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    H5Pset_obj_track_times(creation, false);
    SCOPED const hid_t dataset = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    const bool is_written = padded && H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, padded) >= 0;
    free(padded);
    return is_written;
}

static bool write_aliases(Fault *fault, hid_t file, const char *name, const Labels *labels)
{
    Labels all = {0};
    for (Index k = 0; labels && k < labels->alias_count; k++)
        for (Index i = 0; i < labels->count; i++)
            labels_add(fault, &all, label_at(&labels->aliases[k], i),
                       strlen(label_at(&labels->aliases[k], i)));
    const bool is_written = write_labels(fault, file, name, all.count ? &all : NULL);
    labels_destroy(&all);
    return is_written;
}

static bool write_both_axes(Fault *fault, hid_t file, const char *dataset, AxisLabels labels)
{
    return write_labels(fault, file, h5_label_path(dataset, ROW_LABELS).text, labels.rows) &&
           write_labels(fault, file, h5_label_path(dataset, COLUMN_LABELS).text, labels.columns) &&
           write_aliases(fault, file, h5_label_path(dataset, ROW_ALIASES).text, labels.rows) &&
           write_aliases(fault, file, h5_label_path(dataset, COLUMN_ALIASES).text, labels.columns);
}

static bool fill_file(Fault *fault, const char *path, Array *arrays, int count, const Attributes *attributes)
{
    SCOPED const hid_t access = create_access();
    H5Pset_alignment(access, ALIGNED_FROM_BYTES, ALIGNMENT);
#if H5_VERSION_GE(1, 10, 7) && !(H5_VERS_MINOR == 12 && H5_VERS_RELEASE == 0)
    H5Pset_file_locking(access, false, true);
#endif
    const hid_t file = H5Fopen(path, H5F_ACC_RDWR, access);
    bool is_written = file >= 0 && write_attributes(file, arrays[0].name, attributes);
    for (int i = 0; is_written && i < count; i++)
        is_written = create_dataset(file, &arrays[i]);
    for (int i = 0; is_written && i < count; i++)
        is_written = write_both_axes(fault, file, i > 0 ? arrays[i].name : NULL, arrays[i].labels);
    is_written = is_written && h5_write_contents(file);
    return H5Fclose(file) >= 0 && is_written;
}

Status h5_write_frame(Draft *draft, Array *arrays, int count, const Attributes *attributes)
{
    Index bytes = METADATA_BYTES + 2 * (attributes->command ? (Index)strlen(attributes->command) : 0);
    for (int i = 0; i < count; i++)
        bytes += array_bytes(&arrays[i]) + DATASET_METADATA_BYTES +
                 (array_bytes(&arrays[i]) >= ALIGNED_FROM_BYTES ? ALIGNMENT : 0) +
                 label_bytes(arrays[i].labels.rows) + label_bytes(arrays[i].labels.columns);
    h5_prepare();
    TRY(write_empty_file(draft));
    TRY(draft_reserve(draft, bytes));
    if (!fill_file(draft->fault, draft->temporary, arrays, count, attributes))
        return fault_set(
            draft->fault, STATUS_RESOURCE,
            "cannot write %s: HDF5 fails to lay the file out; check the free space or write elsewhere",
            draft->path);
    return STATUS_OK;
}
