/* A pandas data frame. Its columns are kept in blocks, one for each type, and are put back in order here. */
#include "file/hdf5/variable.h"

#include "file/foreign.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_LIMIT = 32, FRAME_COLUMN_LIMIT = 1 << 24, LABEL_BYTES_LIMIT = 1 << 28, NAME_SIZE = 32 };

typedef struct {
    hid_t dataset;
    Numbers numbers;
    Index first, width; /* in `places` */
} Block;

typedef struct {
    Location location;
    Block blocks[BLOCK_LIMIT];
    int block_count;
    Index *places; /* the frame's column for each column of each block */
} Frame;

static void read_block(Reader *reader, const Frame *frame, const Block *block, Tile tile, void *values)
{
    const Index rows = range_size(tile.rows), width = range_size(tile.columns);
    void *stored = allocate(reader->fault, rows * block->width, type_size(block->numbers.type));
    if (!stored)
        return;
    if (!h5_read_rows(block->dataset, block->numbers.memory_type, tile.rows, stored))
        h5_refuse(reader, "read its values");
    if (block->numbers.is_bits)
        h5_widen_bits(stored, rows * block->width);
    WideReal *exact = h5_may_have_rounded(&block->numbers, stored, rows * block->width)
                          ? allocate(reader->fault, rows * block->width, sizeof *exact)
                          : NULL;
    if (exact && !h5_read_rows(block->dataset, H5T_NATIVE_LDOUBLE, tile.rows, exact))
        h5_refuse(reader, "read its values");
    for (Index i = 0; i < rows; i++)
        for (Index j = 0; j < block->width; j++) {
            const Index column = frame->places[block->first + j] - tile.columns.begin;
            if (column >= 0 && column < width)
                reader_put(reader, values, i * width + column,
                           scalar_get(block->numbers.type, stored, i * block->width + j),
                           exact ? remainder_of(exact[i * block->width + j]) : 0);
        }
    free(exact);
    free(stored);
}

static void frame_read_tile(Reader *reader, Tile tile, void *values)
{
    const Frame *frame = reader->state;
    for (int k = 0; k < frame->block_count; k++)
        read_block(reader, frame, &frame->blocks[k], tile, values);
}

static void frame_close(void *state)
{
    Frame *frame = state;
    for (int k = 0; k < frame->block_count; k++) {
        h5_release(&frame->blocks[k].numbers.memory_type);
        h5_release(&frame->blocks[k].dataset);
    }
    h5_release(&frame->location.file);
    free(frame->places);
}

static Status refuse_frame(Reader *reader, const Frame *frame, const char *trouble)
{
    return reader_refuse(reader,
                         "this data frame %s; convert it with: " //
                         PYTHON_WITH("pandas") "pandas.read_hdf(f, sys.argv[2]).to_csv(f + \".csv\")' %s %s",
                         trouble, shell_word(reader->path).text, shell_word(frame->location.path).text);
}

static Status open_fixed_block(Reader *reader, Frame *frame, hid_t group, hsize_t sizes[H5S_MAX_RANK])
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "block%d_values", frame->block_count);
    Block *block = &frame->blocks[frame->block_count++];
    block->dataset = H5Dopen2(group, name, H5P_DEFAULT);
    SCOPED const hid_t type = H5Dget_type(block->dataset), space = H5Dget_space(block->dataset);
    if (H5Sget_simple_extent_dims(space, sizes, NULL) != 2 || h5_numbers(type, &block->numbers) ||
        h5_has_attribute(block->dataset, "value_type") || !h5_flag_attribute(block->dataset, "transposed") ||
        sizes[1] > FRAME_COLUMN_LIMIT)
        return refuse_frame(reader, frame, "is empty or has columns that are not numbers");
    block->width = (Index)sizes[1];
    return h5_require_storage(reader, block->dataset);
}

/* Reads `count` labels in the type of the frame's own. NULL on failure. */
static char *read_labels(Reader *reader, hid_t dataset, hid_t type, Index count)
{
    const size_t size = H5Tget_size(type);
    if (h5_element_count(dataset) != count || size == 0 || (size_t)count * size > LABEL_BYTES_LIMIT ||
        H5Tis_variable_str(type) != 0 || H5Tdetect_class(type, H5T_VLEN) != 0)
        return NULL;
    char *labels = allocate(reader->fault, count, size);
    if (labels && H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, labels) >= 0)
        return labels;
    free(labels);
    return NULL;
}

/* A block's columns mostly keep their order, so each search starts where the last one ended. */
static bool place_block(Index *places, Index width, const char *items, const char *labels, size_t size,
                        Index columns, bool *is_taken)
{
    Index column = 0;
    for (Index j = 0; j < width; j++) {
        Index tried = 0;
        for (; tried < columns; tried++, column = (column + 1) % columns)
            if (!is_taken[column] &&
                memcmp(labels + (size_t)column * size, items + (size_t)j * size, size) == 0)
                break;
        if (tried == columns)
            return false;
        places[j] = column;
        is_taken[column] = true;
    }
    return true;
}

static Status place_columns(Reader *reader, Frame *frame, hid_t group)
{
    const Index columns = reader->stored.columns;
    SCOPED const hid_t axis = H5Dopen2(group, "axis0", H5P_DEFAULT), type = H5Dget_type(axis);
    char *labels = read_labels(reader, axis, type, columns);
    bool *is_taken = allocate(reader->fault, columns, sizeof *is_taken);
    bool is_placed = labels && is_taken;
    for (int k = 0; k < frame->block_count && is_placed; k++) {
        const Block *block = &frame->blocks[k];
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "block%d_items", k);
        SCOPED const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
        char *items = read_labels(reader, dataset, type, block->width);
        is_placed = items && place_block(frame->places + block->first, block->width, items, labels,
                                         H5Tget_size(type), columns, is_taken);
        free(items);
    }
    free(labels);
    free(is_taken);
    return is_placed ? STATUS_OK
                     : refuse_frame(reader, frame, "has columns of several types in an unknown order");
}

static Status open_fixed(Reader *reader, Frame *frame, hid_t group)
{
    double count = 0;
    if (!h5_number_attribute(group, "nblocks", &count, 1) || !(count >= 1 && count <= BLOCK_LIMIT))
        return refuse_frame(reader, frame, "has a layout that is not read");
    hsize_t rows = 0, columns = 0, sizes[H5S_MAX_RANK];
    for (int k = 0; k < (int)count; k++) {
        TRY(open_fixed_block(reader, frame, group, sizes));
        if (k > 0 && sizes[0] != rows)
            return refuse_frame(reader, frame, "has blocks of different lengths");
        frame->blocks[k].first = (Index)columns;
        rows = sizes[0];
        columns += sizes[1];
    }
    return reader_set_extent(reader, rows, columns);
}

/* In the table format a row is a record: the index, and an array for each block. */
static Status open_table(Reader *reader, Frame *frame, hid_t group)
{
    static const char field[] = "values_block_0";
    Block *block = &frame->blocks[frame->block_count++];
    block->dataset = H5Dopen2(group, "table", H5P_DEFAULT);
    SCOPED const hid_t record = H5Dget_type(block->dataset), space = H5Dget_space(block->dataset);
    if (H5Tget_nmembers(record) != 2 || H5Tget_member_index(record, field) != 1 ||
        H5Sget_simple_extent_ndims(space) != 1)
        return refuse_frame(reader, frame, "is a table with data columns or with columns of several types");
    SCOPED const hid_t array = H5Tget_member_type(record, 1), element = H5Tget_super(array);
    char dtype[NAME_SIZE], role[NAME_SIZE];
    hsize_t width = 0;
    h5_text_attribute(block->dataset, "values_block_0_dtype", dtype, sizeof dtype);
    h5_text_attribute(block->dataset, "values_block_0_meta", role, sizeof role);
    if (H5Tget_array_ndims(array) != 1 || H5Tget_array_dims2(array, &width) < 0 ||
        width > FRAME_COLUMN_LIMIT || h5_numbers(element, &block->numbers) || strstr(dtype, "time") ||
        strstr(role, "category"))
        return refuse_frame(reader, frame, "has columns that are not numbers");
    SCOPED const hid_t number = block->numbers.memory_type, row = H5Tarray_create2(number, 1, &width);
    block->numbers.memory_type = H5Tcreate(H5T_COMPOUND, H5Tget_size(row));
    H5Tinsert(block->numbers.memory_type, field, 0, row);
    block->width = (Index)width;
    TRY(h5_require_storage(reader, block->dataset));
    return reader_set_extent(reader, (uint64_t)h5_element_count(block->dataset), width);
}

Status h5_frame_open(Variable *variable, hid_t group)
{
    static const ReaderMethods methods = {NULL, frame_read_tile, NULL, frame_close};
    Reader *reader = variable->reader;
    Frame *frame = variable_attach(variable, NULL, &methods, sizeof *frame);
    if (!frame)
        return reader->fault->status;
    TRY(H5Lexists(group, "table", H5P_DEFAULT) > 0 ? open_table(reader, frame, group)
                                                   : open_fixed(reader, frame, group));
    reader->type = TYPE_FLOAT32;
    for (int k = 0; k < frame->block_count; k++)
        reader->type = type_common(reader->type, frame->blocks[k].numbers.type);
    snprintf(reader->stored_type, sizeof reader->stored_type, "%s",
             frame->block_count == 1 ? frame->blocks[0].numbers.name : "mixed");
    frame->places = allocate(reader->fault, reader->stored.columns, sizeof *frame->places);
    for (Index j = 0; frame->places && j < reader->stored.columns; j++)
        frame->places[j] = j;
    return frame->places && frame->block_count > 1 ? place_columns(reader, frame, group)
                                                   : reader->fault->status;
}
