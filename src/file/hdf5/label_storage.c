/* Any bytes pass for texts. So where no checksum covers the width or the address of labels, damage to either
 * gives other labels, which match nothing and would be paired by position. */
#include "file/hdf5/label_storage.h"

#include "file/hdf5/variable.h"
#include "file/raw.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    hid_t dataset;
    Range place; /* of its bytes in the file */
    Index width; /* of a label */
    int descriptor;
    Fault *fault;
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

/* Labels have no control characters but white space, and are padded with zeros. */
static Content content_of(const unsigned char *bytes, Index size, Index width)
{
    Content content = CONTENT_ZEROS;
    for (Index at = 0; at < size; at++) {
        if (bytes[at] && ((bytes[at] < ' ' && !isspace(bytes[at])) || (at % width > 0 && !bytes[at - 1])))
            return CONTENT_OTHER;
        content = bytes[at] ? CONTENT_LABELS : content;
    }
    return content;
}

static Content content_at(Storage storage, hid_t file, Range place, Index width)
{
    storage.place = place;
    if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, find_overlap, &storage) > 0)
        return CONTENT_OTHER;
    unsigned char *bytes = allocate(storage.fault, range_size(place), 1);
    const bool is_read =
        bytes && raw_read(storage.descriptor, place.begin, bytes, (size_t)range_size(place), 1) == 0;
    const Content content = is_read ? content_of(bytes, range_size(place), width) : CONTENT_OTHER;
    free(bytes);
    return content;
}

/* Whether the labels may really begin at `offset`. Those that the file's owner has replaced leave their text
 * behind too; but then it goes on for longer than these labels could. */
static bool is_rival(const Storage *storage, hid_t root, Index offset)
{
    const Range own = storage->place, rival = range(offset, offset + range_size(own));
    if (content_at(*storage, root, rival, storage->width) != CONTENT_LABELS)
        return false;
    return offset > own.begin || content_at(*storage, root, range(offset, own.begin), 1) != CONTENT_LABELS ||
           content_at(*storage, root, range(index_max(own.begin, rival.end), own.end), 1) != CONTENT_LABELS;
}

static herr_t look_behind(hid_t root, const char *name, const H5L_info_t *link, void *state)
{
    Storage *storage = state;
    const Range other = place_of_other(storage, root, name, link);
    const int wrong_bits =
        range_size(other) > 0 ? __builtin_popcountll((uint64_t)(other.end ^ storage->place.begin)) : -1;
    storage->follows_other |= wrong_bits == 0;
    storage->has_rival |= wrong_bits == 1 && is_rival(storage, root, other.end);
    return 0;
}

/* The library packs small datasets end to end. So labels that are empty or follow no dataset are misplaced if
 * stray ones, one bit away, do follow one. The width is the longest label's, and at least 1. */
static bool is_misplaced(Storage *storage, hid_t file)
{
    const Content content = content_at(*storage, file, storage->place, storage->width);
    if (content == CONTENT_OTHER || (content == CONTENT_ZEROS && storage->width > 1))
        return true;
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, look_behind, storage);
    return storage->has_rival && (content == CONTENT_ZEROS || !storage->follows_other);
}

bool h5_are_labels_misplaced(Fault *fault, hid_t dataset)
{
    SCOPED const hid_t type = H5Dget_type(dataset);
    Storage storage = {
        .dataset = dataset, .place = place_of(dataset), .width = (Index)H5Tget_size(type), .fault = fault};
    if (range_size(storage.place) == 0 || H5Tis_variable_str(type) > 0)
        return false;
    if (range_size(storage.place) != h5_element_count(dataset) * storage.width)
        return true;
    char path[PATH_MAX];
    if (H5Tget_cset(type) != H5T_CSET_UTF8 || H5Tget_strpad(type) != H5T_STR_NULLPAD ||
        H5Fget_name(dataset, path, sizeof path) <= 0)
        return false;
    SCOPED const hid_t file = H5Iget_file_id(dataset); /* another, behind a link */
    storage.descriptor = open(path, O_RDONLY | O_CLOEXEC);
    const bool is_wrong = is_misplaced(&storage, file);
    if (storage.descriptor >= 0)
        close(storage.descriptor);
    return is_wrong;
}
