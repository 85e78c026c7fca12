/* A dataset of up to two dimensions, or a slice of one of three. */
#include "file/hdf5/variable.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { CACHE_SLOTS = 65521 };

typedef struct {
    Location location;
    hid_t dataset, space;
    int dimensions;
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
    dense->is_raw = !dense->has_gaps && address <= INT64_MAX / 2 && dense->slice < ENTRY_LIMIT / count &&
                    H5Tequal(type, dense->numbers.memory_type) > 0 && H5Pget_driver(access) == H5FD_SEC2 &&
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

static void read_through_library(Reader *reader, Dense *dense, Tile tile, void *values)
{
    const hsize_t start[] = {(hsize_t)dense->slice, (hsize_t)tile.rows.begin, (hsize_t)tile.columns.begin};
    const hsize_t count[] = {1, (hsize_t)range_size(tile.rows), (hsize_t)range_size(tile.columns)};
    const int first = dense->dimensions < 3;
    SCOPED const hid_t memory = H5Screate_simple(dense->dimensions, count + first, NULL);
    if (dense->has_gaps)
        memset(values, 0, (size_t)tile_size(tile) * type_size(reader->type));
    if ((dense->dimensions > 0 &&
         H5Sselect_hyperslab(dense->space, H5S_SELECT_SET, start + first, NULL, count + first, NULL) < 0) ||
        H5Dread(dense->dataset, dense->numbers.memory_type, memory, dense->space, H5P_DEFAULT, values) < 0)
        h5_refuse(reader, "read its values");
}

static void dense_read_tile(Reader *reader, Tile tile, void *values)
{
    Dense *dense = reader->state;
    if (dense->is_raw)
        reader_read_raw(reader, dense->descriptor, dense->offset, type_size(reader->type), tile, values);
    else
        read_through_library(reader, dense, tile, values);
    if (dense->numbers.is_bits)
        h5_widen_bits(values, tile_size(tile));
    conventions_apply(reader, &dense->conventions, tile, values);
}

static void dense_close(void *state)
{
    const Dense *dense = state;
    h5_release(&dense->numbers.memory_type);
    h5_release(&dense->space);
    h5_release(&dense->dataset);
    h5_release(&dense->location.file);
}

static Status choose_slice(Variable *variable, Dense *dense, hsize_t slices)
{
    Reader *reader = variable->reader;
    if (slices > DIMENSION_LIMIT)
        return reader_set_extent(reader, slices, 1);
    reader->slices = (Index)slices;
    dense->slice = index_max(variable->slice, 0);
    if (variable->slice == NO_SLICE)
        return reader_refuse(
            reader, "this is a stack of %" PRId64 " matrices; add a slice, from [0] to [%" PRId64 "]",
            reader->slices, reader->slices - 1);
    if (variable->slice >= reader->slices)
        return reader_refuse(reader, "there is no such slice; choose from [0] to [%" PRId64 "]",
                             reader->slices - 1);
    return STATUS_OK;
}

static Status read_shape(Variable *variable, Dense *dense, hid_t space)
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
    if (dense->dimensions > 3)
        return reader_refuse(reader, "it has %d dimensions, and at most 3 are read; save a 2-D part of it",
                             dense->dimensions);
    reader->is_one_dimensional = dense->dimensions == 1;
    const int first = dense->dimensions == 3;
    TRY(reader_set_extent(reader, sizes[first], sizes[first + 1]));
    return first ? choose_slice(variable, dense, sizes[0]) : STATUS_OK;
}

static void read_chunking(Reader *reader, Dense *dense, hid_t dataset, hid_t space, size_t element_bytes)
{
    SCOPED const hid_t creation = H5Dget_create_plist(dataset);
    const H5D_layout_t layout = H5Pget_layout(creation);
    hsize_t chunk[3] = {1, 1, 1}, sizes[3] = {1, 1, 1}, written = 0;
    if (layout != H5D_CHUNKED || H5Pget_chunk(creation, 3, chunk) < 0 || !chunk[0] || !chunk[1] ||
        !chunk[2]) {
        dense->has_gaps = layout == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0 &&
                          H5Dget_storage_size(dataset) == 0;
        return;
    }
    const int first = dense->dimensions == 3;
    reader->chunk = (Extent){(Index)chunk[first], (Index)chunk[first + 1]};
    dense->chunk_bytes = (size_t)(chunk[0] * chunk[1] * chunk[2]) * element_bytes;
    H5Sget_simple_extent_dims(space, sizes, NULL);
    hsize_t all = 1;
    for (int i = 0; i < 3; i++)
        all *= (sizes[i] + chunk[i] - 1) / chunk[i];
    dense->has_gaps = H5Dget_num_chunks(dataset, space, &written) < 0 || written < all;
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
    reader->type = dense->numbers.type;
    snprintf(reader->stored_type, sizeof reader->stored_type, "%s", dense->numbers.name);
    TRY(read_shape(variable, dense, space));
    TRY(h5_require_storage(reader, dataset));
    read_chunking(reader, dense, dataset, space, H5Tget_size(type));
    dense->conventions = conventions_of(reader, dataset, &dense->numbers);
    if (dense->has_gaps && dense->conventions.marker_count == 0)
        reader_warn(reader, "some or all of it was never written, and reads as zeros");
    return STATUS_OK;
}
