/* Compressed sparse columns, as MATLAB and Octave store them. */
#include "file/hdf5/variable.h"

#include <inttypes.h>
#include <stdio.h>

enum { STRETCH = 4096, CACHE_SLOTS = 521 };

typedef struct {
    Location location;
    hid_t starts, rows, values;
    Numbers numbers;
    Index taken, column, column_end;
    Range known; /* the part of `starts` that is in the window */
    Index window[STRETCH];
} Sparse;

static Status refuse_indices(Reader *reader)
{
    return reader_refuse(reader, "the indices of this sparse matrix are damaged; save it again");
}

static Index column_start(Reader *reader, Sparse *sparse, Index column)
{
    if (column < sparse->known.begin || column >= sparse->known.end) {
        sparse->known = range(column, index_min(column + STRETCH, reader->stored.columns + 1));
        if (!h5_read_rows(sparse->starts, H5T_NATIVE_INT64, sparse->known, sparse->window))
            h5_refuse(reader, "read its column starts");
    }
    return sparse->window[column - sparse->known.begin];
}

static void sparse_start(Reader *reader)
{
    Sparse *sparse = reader->state;
    sparse->taken = sparse->column_end = 0;
    sparse->column = -1;
}

static Status find_column(Reader *reader, Sparse *sparse)
{
    while (sparse->taken == sparse->column_end && !faulted(reader->fault)) {
        if (++sparse->column == reader->stored.columns)
            return refuse_indices(reader);
        sparse->column_end = column_start(reader, sparse, sparse->column + 1);
        if (sparse->column_end < sparse->taken || sparse->column_end > reader->entry_count)
            return refuse_indices(reader);
    }
    return reader->fault->status;
}

static Status read_stretch(Reader *reader, Sparse *sparse, Index first, Index count, Entry *entries)
{
    Index rows[STRETCH] = {0};
    Scalar values[STRETCH];
    const Range stretch = range(sparse->taken, sparse->taken + count);
    if (!h5_read_rows(sparse->rows, H5T_NATIVE_INT64, stretch, rows) ||
        !h5_read_rows(sparse->values, sparse->numbers.memory_type, stretch, values))
        return h5_refuse(reader, "read its entries");
    WideReal exact[STRETCH];
    const bool has_rounded = h5_may_have_rounded(&sparse->numbers, values, count);
    if (has_rounded && !h5_read_rows(sparse->values, H5T_NATIVE_LDOUBLE, stretch, exact))
        return h5_refuse(reader, "read its entries");
    for (Index i = 0; i < count; i++, sparse->taken++) {
        TRY(find_column(reader, sparse));
        if (rows[i] < 0 || rows[i] >= reader->stored.rows)
            return refuse_indices(reader);
        reader_put_remainder(reader, first + i, has_rounded ? remainder_of(exact[i]) : 0);
        entries[first + i] = (Entry){rows[i], sparse->column, scalar_get(reader->type, values, i)};
    }
    return STATUS_OK;
}

static Index sparse_read_entries(Reader *reader, Index count, Entry *entries)
{
    for (Index made = 0; made < count; made += STRETCH)
        if (read_stretch(reader, reader->state, made, index_min(STRETCH, count - made), entries) != STATUS_OK)
            return 0;
    return count;
}

static void sparse_close(void *state)
{
    const Sparse *sparse = state;
    h5_release(&sparse->numbers.memory_type);
    h5_release(&sparse->starts);
    h5_release(&sparse->rows);
    h5_release(&sparse->values);
    h5_release(&sparse->location.file);
}

/* Opens a dataset of shape (n) or (n, 1), and gives n. */
static Status open_vector(Reader *reader, hid_t group, const char *name, hid_t *dataset, Index *length)
{
    SCOPED const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, CACHE_SLOTS, reader->options.tile_bytes, 1);
    *dataset = H5Dopen2(group, name, access);
    if (*dataset < 0)
        return h5_refuse(reader, "open a part of this sparse matrix");
    SCOPED const hid_t space = H5Dget_space(*dataset);
    hsize_t sizes[H5S_MAX_RANK] = {0, 1};
    const int dimensions = H5Sget_simple_extent_dims(space, sizes, NULL);
    if (dimensions < 1 || dimensions > 2 || sizes[1] != 1 || sizes[0] > ENTRY_LIMIT)
        return refuse_indices(reader);
    *length = (Index)sizes[0];
    return h5_require_storage(reader, *dataset);
}

static Status open_entries(Variable *variable, Sparse *sparse, hid_t group, SparseNames names)
{
    Reader *reader = variable->reader;
    Index row_count = 0, value_count = 0;
    TRY(open_vector(reader, group, names.rows, &sparse->rows, &row_count));
    TRY(open_vector(reader, group, names.values, &sparse->values, &value_count));
    if (row_count < reader->entry_count || value_count < reader->entry_count)
        return refuse_indices(reader);
    SCOPED const hid_t type = H5Dget_type(sparse->values);
    const char *content = h5_numbers(type, &sparse->numbers);
    if (content || sparse->numbers.is_bits)
        return variable_refuse_content(variable, content ? content : "bit fields");
    reader->type = sparse->numbers.type;
    return STATUS_OK;
}

Status h5_sparse_open(Variable *variable, SparseNames names)
{
    static const ReaderMethods methods = {sparse_start, NULL, sparse_read_entries, sparse_close};
    Reader *reader = variable->reader;
    Sparse *sparse = variable_attach(variable, names.child, &methods, sizeof *sparse);
    if (!sparse)
        return reader->fault->status;
    SCOPED const hid_t group = H5Gopen2(variable->file, sparse->location.path, H5P_DEFAULT);
    Index start_count = 0;
    TRY(open_vector(reader, group, names.starts, &sparse->starts, &start_count));
    if (!(names.row_count >= 1) || start_count < 2)
        return variable_refuse_content(variable, "an empty array");
    TRY(reader_set_extent(reader, names.row_count < 0x1p64 ? (uint64_t)names.row_count : UINT64_MAX,
                          (uint64_t)start_count - 1));
    reader->entry_count = column_start(reader, sparse, start_count - 1);
    if (reader->entry_count < 0 || column_start(reader, sparse, 0) != 0)
        return refuse_indices(reader);
    if (reader->entry_count > 0)
        TRY(open_entries(variable, sparse, group, names));
    snprintf(reader->stored_type, sizeof reader->stored_type, "sparse %s",
             reader->entry_count > 0 ? sparse->numbers.name : "float64");
    reader_remark(reader, "%" PRId64 " entries by row and column, so order plays no part",
                  reader->entry_count);
    return reader->fault->status;
}
