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
    bool follows_other, could_follow_other;
} Storage;

/* Empty unless it is contiguous. */
static Range place_of(hid_t dataset)
{
    const haddr_t offset = H5Dget_offset(dataset);
    const hsize_t bytes = H5Dget_storage_size(dataset);
    return offset < INT64_MAX / 2 && bytes < INT64_MAX / 2 ? range((Index)offset, (Index)(offset + bytes))
                                                           : range(0, 0);
}

/* As echelon writes them: without control characters, and padded with zeros to the width of the longest. */
static bool holds_labels(const Storage *storage, Index offset)
{
    const Index size = range_size(storage->place), width = storage->width;
    const unsigned char *bytes = storage->bytes;
    if (raw_read(storage->descriptor, offset, storage->bytes, (size_t)size, 1) != 0)
        return false;
    bool has_text = false;
    for (Index at = 0; at < size; at++) {
        if (bytes[at] && (bytes[at] < ' ' || (at % width > 0 && !bytes[at - 1])))
            return false;
        has_text |= bytes[at] != 0;
    }
    return has_text || (width == 1 && storage->follows_other);
}

/* Positive for a dataset that overlaps the labels. */
static herr_t compare_places(hid_t root, const char *name, const H5L_info_t *link, void *state)
{
    Storage *storage = state;
    SCOPED const hid_t other = link->type == H5L_TYPE_HARD ? H5Dopen2(root, name, H5P_DEFAULT) : -1;
    const Range place =
        other >= 0 && !h5_same_object(other, storage->dataset) ? place_of(other) : range(0, 0);
    if (range_size(place) == 0)
        return 0;
    storage->could_follow_other |= __builtin_popcountll((uint64_t)(place.end ^ storage->place.begin)) == 1 &&
                                   holds_labels(storage, place.end);
    storage->follows_other |= place.end == storage->place.begin;
    return range_size(range_intersection(place, storage->place)) > 0;
}

/* The library packs small datasets end to end. So labels that follow none are misplaced if there are others,
 * one bit away, that do. */
static bool is_misplaced(Storage *storage, hid_t file)
{
    return H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, compare_places, storage) > 0 ||
           !holds_labels(storage, storage->place.begin) ||
           (!storage->follows_other && storage->could_follow_other);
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
