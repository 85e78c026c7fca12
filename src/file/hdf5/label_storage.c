/* Any bytes pass for texts. So where no checksum covers the width or the address of labels, damage to either
 * gives other labels, which match nothing and would be paired by position. */
#include "file/hdf5/label_storage.h"

#include "file/hdf5/variable.h"
#include "file/raw.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    hid_t dataset;
    Range place; /* of its bytes in the file */
    Index width; /* of a label */
    int descriptor;
    unsigned char *bytes; /* room for all */
    bool follows_other, has_rival;
} Storage;

typedef enum { CONTENT_LABELS, CONTENT_ZEROS, CONTENT_OTHER } Content;

/* Empty unless it is contiguous. */
static Range place_of(hid_t dataset)
{
    const haddr_t offset = H5Dget_offset(dataset);
    const hsize_t bytes = H5Dget_storage_size(dataset);
    return offset < INT64_MAX / 2 && bytes < INT64_MAX / 2 ? range((Index)offset, (Index)(offset + bytes))
                                                           : range(0, 0);
}

/* Empty for the labels' own dataset too. */
static Range place_of_other(const Storage *storage, hid_t root, const char *name, const H5L_info_t *link)
{
    SCOPED const hid_t other = link->type == H5L_TYPE_HARD ? H5Dopen2(root, name, H5P_DEFAULT) : -1;
    return other >= 0 && !h5_same_object(other, storage->dataset) ? place_of(other) : range(0, 0);
}

static herr_t find_overlap(hid_t root, const char *name, const H5L_info_t *link, void *state)
{
    const Storage *storage = state;
    return range_size(range_intersection(place_of_other(storage, root, name, link), storage->place)) > 0;
}

/* echelon's labels have no control characters, and are padded with zeros. */
static Content content_at(Storage storage, hid_t file, Index offset)
{
    const Index size = range_size(storage.place);
    const unsigned char *bytes = storage.bytes;
    storage.place = range(offset, offset + size);
    if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, find_overlap, &storage) > 0 ||
        raw_read(storage.descriptor, offset, storage.bytes, (size_t)size, 1) != 0)
        return CONTENT_OTHER;
    Content content = CONTENT_ZEROS;
    for (Index at = 0; at < size; at++) {
        if (bytes[at] && (bytes[at] < ' ' || (at % storage.width > 0 && !bytes[at - 1])))
            return CONTENT_OTHER;
        content = bytes[at] ? CONTENT_LABELS : content;
    }
    return content;
}

static herr_t look_behind(hid_t root, const char *name, const H5L_info_t *link, void *state)
{
    Storage *storage = state;
    const Range other = place_of_other(storage, root, name, link);
    const int wrong_bits =
        range_size(other) > 0 ? __builtin_popcountll((uint64_t)(other.end ^ storage->place.begin)) : -1;
    storage->follows_other |= wrong_bits == 0;
    storage->has_rival |= wrong_bits == 1 && content_at(*storage, root, other.end) == CONTENT_LABELS;
    return 0;
}

/* The library packs small datasets end to end. So labels that are empty or follow no dataset are misplaced if
 * stray ones, one bit away, do follow one. The width is the longest label's, and at least 1. */
static bool is_misplaced(Storage *storage, hid_t file)
{
    const Content content = content_at(*storage, file, storage->place.begin);
    if (content == CONTENT_OTHER || (content == CONTENT_ZEROS && storage->width > 1))
        return true;
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, look_behind, storage);
    return storage->has_rival && (content == CONTENT_ZEROS || !storage->follows_other);
}

bool h5_are_labels_misplaced(Fault *fault, hid_t file, hid_t dataset)
{
    SCOPED const hid_t type = H5Dget_type(dataset);
    Storage storage = {.dataset = dataset, .place = place_of(dataset), .width = (Index)H5Tget_size(type)};
    if (range_size(storage.place) == 0 || H5Tis_variable_str(type) > 0)
        return false;
    if (range_size(storage.place) != h5_element_count(dataset) * storage.width)
        return true;
    char path[PATH_MAX];
    if (H5Tget_cset(type) != H5T_CSET_UTF8 || H5Tget_strpad(type) != H5T_STR_NULLPAD ||
        H5Fget_name(dataset, path, sizeof path) <= 0)
        return false;
    storage.bytes = allocate(fault, range_size(storage.place), 1);
    storage.descriptor = open(path, O_RDONLY | O_CLOEXEC);
    const bool is_wrong = storage.bytes && is_misplaced(&storage, file);
    if (storage.descriptor >= 0)
        close(storage.descriptor);
    free(storage.bytes);
    return is_wrong;
}
