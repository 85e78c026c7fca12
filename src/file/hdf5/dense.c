/* A dataset of up to two dimensions, or a slice of one of three, besides an axis of complex parts. */
#include "file/hdf5/variable.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_SLOTS = 65521, AXIS_LIMIT = 4 };

typedef struct {
    Location location;
    hid_t dataset, space;
    int dimensions; /* without the complex axis */
    ComplexAxis parts;
    Index slice;
    size_t chunk_bytes;
    Numbers numbers;
    Conventions conventions;
    bool has_gaps; /* never written, so HDF5 may leave the memory as it is */
    bool is_raw;   /* the file holds the very bytes that memory needs */
    int descriptor;
    Index offset;
} Dense;

static void find_raw_bytes(Reader *reader, Dense *dense)
{
    SCOPED const hid_t type = H5Dget_type(dense->dataset), file = H5Iget_file_id(dense->dataset);
    SCOPED const hid_t access = H5Fget_access_plist(file);
    const haddr_t address = H5Dget_offset(dense->dataset);
    const Index count = reader->stored.rows * reader->stored.columns;
    int *descriptor = NULL;
    dense->is_raw = dense->parts.axis < 0 && !dense->has_gaps && address <= INT64_MAX / 2 &&
                    dense->slice < ENTRY_LIMIT / count && H5Tequal(type, dense->numbers.memory_type) > 0 &&
                    H5Pget_driver(access) == H5FD_SEC2 &&
                    H5Fget_vfd_handle(file, H5P_DEFAULT, (void **)&descriptor) >= 0;
    if (!dense->is_raw)
        return;
    const size_t size = type_size(reader->type);
    dense->descriptor = *descriptor;
    dense->offset = (Index)address + dense->slice * count * (Index)size;
    reader_require_raw(reader, dense->descriptor, dense->offset, size);
}

/* The cache holds the chunks of one tile, which is read in several runs when there are several ranks. */
static void dense_start(Reader *reader)
{
    Dense *dense = reader->state;
    if (dense->dataset > 0)
        return;
    SCOPED const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, CACHE_SLOTS, reader->options.tile_bytes + dense->chunk_bytes, 1);
    dense->dataset = H5Dopen2(dense->location.file, dense->location.path, access);
    if (dense->dataset < 0) {
        h5_refuse(reader, "open it");
        return;
    }
    dense->space = H5Dget_space(dense->dataset);
    find_raw_bytes(reader, dense);
}

static void drop_complex_axis(const Dense *dense, hsize_t *sizes)
{
    for (int i = dense->parts.axis; i >= 0 && i < AXIS_LIMIT; i++)
        sizes[i] = i < dense->dimensions ? sizes[i + 1] : 1;
}

/* `part` is the place on the complex axis, if there is one. */
static void read_through_library(Reader *reader, Dense *dense, Tile tile, hsize_t part, hid_t memory_type,
                                 void *values)
{
    const hsize_t tile_start[] = {(hsize_t)dense->slice, (hsize_t)tile.rows.begin,
                                  (hsize_t)tile.columns.begin};
    const hsize_t tile_count[] = {1, (hsize_t)range_size(tile.rows), (hsize_t)range_size(tile.columns)};
    const int axes = dense->dimensions + (dense->parts.axis >= 0);
    hsize_t start[AXIS_LIMIT] = {0}, count[AXIS_LIMIT] = {0};
    for (int axis = 0, next = dense->dimensions < 3; axis < axes; axis++) {
        const bool is_complex_axis = axis == dense->parts.axis || next == 3;
        start[axis] = is_complex_axis ? part : tile_start[next];
        count[axis] = is_complex_axis ? 1 : tile_count[next++];
    }
    SCOPED const hid_t memory = H5Screate_simple(axes, count, NULL);
    if (dense->has_gaps)
        memset(values, 0, (size_t)tile_size(tile) * type_size(dense->numbers.type));
    if ((axes > 0 && H5Sselect_hyperslab(dense->space, H5S_SELECT_SET, start, NULL, count, NULL) < 0) ||
        H5Dread(dense->dataset, memory_type, memory, dense->space, H5P_DEFAULT, values) < 0)
        h5_refuse(reader, "read its values");
}

static void read_remainders(Reader *reader, Dense *dense, Tile tile)
{
    WideReal *exact = allocate(reader->fault, tile_size(tile), sizeof *exact);
    if (!exact)
        return;
    read_through_library(reader, dense, tile, 0, H5T_NATIVE_LDOUBLE, exact);
    const Conventions *conventions = &dense->conventions;
    for (Index at = 0; at < tile_size(tile) && !faulted(reader->fault); at++) {
        const WideReal stored = exact[at] < 0 ? exact[at] + conventions->wrap : exact[at];
        reader_put_remainder(reader, at,
                             remainder_of(stored) * (conventions->is_packed ? conventions->scale : 1));
    }
    free(exact);
}

static void read_part(Reader *reader, Dense *dense, Tile tile, hsize_t part, void *values)
{
    if (dense->is_raw)
        reader_read_raw(reader, dense->descriptor, dense->offset, type_size(reader->type), tile, values);
    else
        read_through_library(reader, dense, tile, part, dense->numbers.memory_type, values);
    if (dense->parts.axis < 0 && h5_may_have_rounded(&dense->numbers, values, tile_size(tile)))
        read_remainders(reader, dense, tile);
    if (dense->numbers.is_bits)
        h5_widen_bits(values, tile_size(tile));
    conventions_apply(reader, &dense->conventions, tile, dense->numbers.type, values);
}

static void dense_read_tile(Reader *reader, Tile tile, void *values)
{
    Dense *dense = reader->state;
    if (dense->parts.axis < 0) {
        read_part(reader, dense, tile, 0, values);
        return;
    }
    const size_t size = type_size(dense->numbers.type), count = (size_t)tile_size(tile);
    char *stored = allocate(reader->fault, tile_size(tile), size);
    for (size_t part = 0; stored && part < 2; part++) {
        read_part(reader, dense, tile, part ^ dense->parts.starts_with_imaginary, stored);
        for (size_t i = 0; i < count; i++)
            memcpy((char *)values + (2 * i + part) * size, stored + i * size, size);
    }
    free(stored);
}

static void dense_close(void *state)
{
    const Dense *dense = state;
    h5_release(&dense->numbers.memory_type);
    h5_release(&dense->space);
    h5_release(&dense->dataset);
    h5_release(&dense->location.file);
}

/* A slice along that very axis is one of the parts. */
static void heed_complex_axis(Variable *variable, Dense *dense, hid_t dataset, hsize_t *sizes)
{
    Reader *reader = variable->reader;
    if (type_is_complex(reader->type) || dense->dimensions > AXIS_LIMIT)
        return;
    const ComplexAxis parts = h5_find_complex_axis(reader, dataset, sizes, dense->dimensions);
    if (parts.axis < 0)
        return;
    if (dense->dimensions == 3 && variable->slice >= 0) {
        reader_warn(reader, "it has an axis named complex, so a slice is only a part of it; leave out the "
                            "brackets to read the complex matrix");
        return;
    }
    dense->parts = parts;
    dense->dimensions--;
    drop_complex_axis(dense, sizes);
    reader->type = type_complex(reader->type);
    snprintf(reader->stored_type, sizeof reader->stored_type, "%s", type_name(reader->type));
    reader_remark(reader, "its axis named complex holds the real and imaginary parts");
}

static Status read_shape(Variable *variable, Dense *dense, hid_t dataset, hid_t space)
{
    Reader *reader = variable->reader;
    hsize_t sizes[H5S_MAX_RANK] = {1, 1};
    dense->dimensions = H5Sget_simple_extent_dims(space, sizes, NULL);
    if (dense->dimensions < 0)
        return h5_refuse(reader, "read its shape");
    bool is_empty = H5Sget_simple_extent_type(space) == H5S_NULL;
    for (int i = 0; i < dense->dimensions; i++)
        is_empty |= sizes[i] == 0;
    if (is_empty)
        return variable_refuse_content(variable, "an empty array");
    heed_complex_axis(variable, dense, dataset, sizes);
    if (dense->dimensions > 3)
        return reader_refuse(reader, "it has %d dimensions, and at most 3 are read; save a 2-D part of it",
                             dense->dimensions);
    reader->is_one_dimensional = dense->dimensions == 1;
    const int first = dense->dimensions == 3;
    TRY(reader_set_extent(reader, sizes[first], sizes[first + 1]));
    dense->slice = first ? index_max(variable->slice, 0) : 0;
    return first ? reader_choose_slice(reader, sizes[0], variable->slice) : STATUS_OK;
}

static void read_chunking(Reader *reader, Dense *dense, hid_t dataset, hid_t space, size_t element_bytes)
{
    SCOPED const hid_t creation = H5Dget_create_plist(dataset);
    const H5D_layout_t layout = H5Pget_layout(creation);
    hsize_t chunk[AXIS_LIMIT] = {1, 1, 1, 1}, sizes[AXIS_LIMIT] = {1, 1, 1, 1}, written = 0;
    if (layout != H5D_CHUNKED || H5Pget_chunk(creation, AXIS_LIMIT, chunk) < 0 || !chunk[0] || !chunk[1] ||
        !chunk[2] || !chunk[3]) {
        dense->has_gaps = layout == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0 &&
                          H5Dget_storage_size(dataset) == 0;
        return;
    }
    dense->chunk_bytes = (size_t)(chunk[0] * chunk[1] * chunk[2] * chunk[3]) * element_bytes;
    H5Sget_simple_extent_dims(space, sizes, NULL);
    hsize_t all = 1;
    for (int i = 0; i < AXIS_LIMIT; i++)
        all *= (sizes[i] + chunk[i] - 1) / chunk[i];
    dense->has_gaps = H5Dget_num_chunks(dataset, space, &written) < 0 || written < all;
    drop_complex_axis(dense, chunk);
    const int first = dense->dimensions == 3;
    reader->chunk = (Extent){(Index)chunk[first], (Index)chunk[first + 1]};
}

Status h5_dense_open(Variable *variable, const char *child)
{
    static const ReaderMethods methods = {dense_start, dense_read_tile, NULL, dense_close};
    Reader *reader = variable->reader;
    Dense *dense = variable_attach(variable, child, &methods, sizeof *dense);
    if (!dense)
        return reader->fault->status;
    SCOPED const hid_t dataset = H5Dopen2(variable->file, dense->location.path, H5P_DEFAULT);
    if (dataset < 0)
        return h5_refuse(reader, "open it");
    SCOPED const hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    const char *content = h5_numbers(type, &dense->numbers);
    if (content)
        return variable_refuse_content(variable, content);
    if (h5_has_attribute(dataset, "value_type") && h5_has_attribute(dataset, "CLASS"))
        return variable_refuse_content(variable, "dates, or the marker of an empty array");
    dense->parts.axis = -1;
    reader->type = dense->numbers.type;
    snprintf(reader->stored_type, sizeof reader->stored_type, "%s", dense->numbers.name);
    TRY(read_shape(variable, dense, dataset, space));
    TRY(h5_require_storage(reader, dataset));
    read_chunking(reader, dense, dataset, space, H5Tget_size(type));
    dense->conventions = conventions_of(reader, dataset, &dense->numbers);
    if (dense->has_gaps && dense->conventions.marker_count == 0)
        reader_warn(reader, "some or all of it was never written, and reads as zeros");
    return STATUS_OK;
}
