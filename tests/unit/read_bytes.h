/* Reads a matrix from bytes in memory the way a run does, for the property tests and the fuzz targets. */
#pragma once

#include "file/reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { READ_LIMIT = 1 << 12 };

typedef struct {
    Fault fault;
    Extent shape;
    char last_row_label[32], last_column_label[32];
    Scalar values[READ_LIMIT]; /* row by row; left alone if the matrix is larger */
} Read;

static inline void gather_entries(Reader *reader, Read *read)
{
    for (Index done = 0; done < reader->entry_count && !faulted(reader->fault); done++) {
        Entry entries[2];
        const Index count = reader_read_entries(reader, 1, TYPE_COMPLEX128, entries);
        for (Index k = 0; k < count; k++) {
            if (entries[k].row >= read->shape.rows || entries[k].column >= read->shape.columns)
                abort();
            read->values[entries[k].row * read->shape.columns + entries[k].column] += entries[k].value;
        }
    }
}

static inline void gather_tiles(Reader *reader, Index capacity, Read *read)
{
    const Tiling tiling = tiling_plan(reader->stored, reader->chunk, capacity);
    Scalar *values = calloc((size_t)capacity, sizeof *values);
    for (Index k = 0; k < tiling_count(tiling) && !faulted(reader->fault); k++) {
        const Tile tile = tiling_tile(tiling, k);
        reader_read_tile(reader, tile, TYPE_COMPLEX128, values);
        for (Index i = tile.rows.begin, at = 0; i < tile.rows.end; i++)
            for (Index j = tile.columns.begin; j < tile.columns.end; j++)
                read->values[reader->is_reversed ? j * read->shape.columns + i
                                                 : i * read->shape.columns + j] = values[at++];
    }
    free(values);
}

static inline void keep_last_label(const Labels *labels, char *text, size_t size)
{
    if (labels)
        snprintf(text, size, "%s", label_at(labels, labels->count - 1));
}

/* In tiles of at most `capacity` entries. */
static inline Status read_bytes(const void *bytes, size_t size, const char *part, ReadOptions options,
                                Index capacity, Read *read)
{
    const int descriptor = memfd_create("matrix", 0);
    if (write(descriptor, bytes, size) != (ssize_t)size)
        abort();
    MatrixName name = {.part = part};
    snprintf(name.path, sizeof name.path, "/proc/self/fd/%d", descriptor);
    *read = (Read){0};
    Reader reader;
    if (reader_open(&reader, &read->fault, &name, options) == STATUS_OK) {
        read->shape = reader_shape(&reader);
        const AxisLabels labels = reader_labels(&reader);
        if ((labels.rows && labels.rows->count != read->shape.rows) ||
            (labels.columns && labels.columns->count != read->shape.columns))
            abort();
        keep_last_label(labels.rows, read->last_row_label, sizeof read->last_row_label);
        keep_last_label(labels.columns, read->last_column_label, sizeof read->last_column_label);
        reader_start(&reader);
        if (read->shape.rows * read->shape.columns <= READ_LIMIT)
            reader_is_sparse(&reader) ? gather_entries(&reader, read) : gather_tiles(&reader, capacity, read);
    }
    reader_close(&reader);
    close(descriptor);
    return read->fault.status;
}
