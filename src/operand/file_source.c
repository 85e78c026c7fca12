#include "operand/file_source.h"

#include "file/checksum.h"
#include "file/raw.h"
#include "matrix/host/underflow.h"
#include "operand/factor_format.h"
#include "operand/generator.h"
#include "operand/load.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Source source;
    Reader reader;
    bool needs_every_row_and_column;
} FileSource;

static const FactorFormat *format_of(const Reader *reader)
{
    const FactorFormat *format = factor_format(reader->main_dataset);
    return format && strcmp(reader->operation, format->operation) == 0 ? format : NULL;
}

static void pass_warning_on(Context *cx, const Reader *reader)
{
    if (*reader->warning)
        notes_add(cx->warnings, "%s: %s", reader->name, reader->warning);
}

static Status load_file(Context *cx, Source *source, bool transposed, Matrix into, Range rows)
{
    FileSource *file = (FileSource *)source;
    Reader *reader = &file->reader;
    const bool narrows = reader_narrows(reader, matrix_type(into));
    Underflow *const notes[] = {reader->is_text ? &reader->text_underflow : NULL,
                                narrows ? &reader->underflow : NULL};
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (notes[i] && notes[i]->rows == 0)
            *notes[i] = underflow_create(cx->fault, reader->stored.rows, reader->stored.columns,
                                         reader->options.triangle != TRIANGLE_BOTH);
    reader_require_unchanged(reader);
    TRY(load_matrix(cx, reader, transposed, into, rows));
    reader_require_unchanged(reader);
    TRY(agree(cx));
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (notes[i] && rows.end >= into.rows)
            TRY(refuse_vanishing(cx, notes[i], reader->is_reversed, file->needs_every_row_and_column,
                                 reader->name, i == 0 ? reader->type : matrix_type(into)));
    pass_warning_on(cx, reader);
    return STATUS_OK;
}

static Status read_array(Context *cx, Source *source, const char *dataset, ScalarType type, Index count,
                         void *values)
{
    Reader *reader = &((FileSource *)source)->reader;
    if (reader_require_unchanged(reader) == STATUS_OK)
        reader_read_array(reader, dataset, type, count, values);
    reader_require_unchanged(reader);
    return agree(cx);
}

static void close_file(Source *source)
{
    reader_close(&((FileSource *)source)->reader);
    free(source);
}

static bool has_dataset(const Source *source, const char *dataset)
{
    return reader_has_dataset(&((const FileSource *)source)->reader, dataset);
}

/* The files of version 0.1.0 have no checksums. */
static Status require_checksum(Context *cx, Source *factors, FileSource *matrix, int which)
{
    TRY(agree(cx));
    if (!source_has_dataset(cx, factors, CHECKSUM_DATASET))
        return STATUS_OK;
    Index expected[CHECKSUM_COUNT] = {0};
    TRY(read_array(cx, factors, CHECKSUM_DATASET, TYPE_INDEX, CHECKSUM_COUNT, expected));
    double sum = checksum_part(&matrix->reader, comm_rank(cx->comm), comm_size(cx->comm));
    comm_reduce_all(cx->comm, &sum, 1, REDUCE_SUM);
    TRY(agree(cx));
    if (((Index)sum & UINT32_MAX) != expected[which])
        fault_set(cx->fault, STATUS_INPUT,
                  "%s is damaged: its values fail their checksum; factor the matrix again",
                  factors->info.name);
    return agree(cx);
}

static Status require_intact(Context *cx, Source *source)
{
    return require_checksum(cx, source, (FileSource *)source, CHECKSUM_OF_FACTORS);
}

static Status open_dataset(Context *cx, Source *source, const char *dataset, Source **opened);

static const SourceKind file_kind = {.load = load_file,
                                     .has_dataset = has_dataset,
                                     .open_dataset = open_dataset,
                                     .read_array = read_array,
                                     .close = close_file,
                                     .require_intact = require_intact};

static FileSource *open_file(Context *cx, const char *name, const MatrixName *split, SourceOptions options)
{
    FileSource *file = allocate(cx->fault, 1, sizeof *file);
    if (!file)
        return NULL;
    file->source.kind = &file_kind;
    file->needs_every_row_and_column = options.needs_every_row_and_column;
    Reader *reader = &file->reader;
    const ReadOptions reading = {.order = options.order,
                                 .triangle = options.triangle,
                                 .threads = raw_threads(comm_node_size(cx->comm)),
                                 .tile_bytes = STAGING_BYTES,
                                 .stop = cx->stop,
                                 .text = options.text};
    if (reader_open(reader, cx->fault, split, reading) != STATUS_OK)
        return file;
    const Extent shape = reader_shape(reader);
    SourceInfo *info = &file->source.info;
    *info = (SourceInfo){.rows = shape.rows,
                         .columns = shape.columns,
                         .is_one_dimensional = reader->is_one_dimensional,
                         .type = reader->type,
                         .factor = format_of(reader),
                         .labels = reader_labels(reader),
                         .advice = reader->advice,
                         .intake = &reader->intake};
    snprintf(info->name, sizeof info->name, "%s", name);
    reader_describe(reader, info->description, sizeof info->description);
    pass_warning_on(cx, reader);
    return file;
}

static Status open_dataset(Context *cx, Source *source, const char *dataset, Source **opened)
{
    Reader *reader = &((FileSource *)source)->reader;
    MatrixName split = {.part = dataset};
    memcpy(split.path, reader->path, sizeof split.path);
    FileSource *file = open_file(cx, source->info.name, &split, (SourceOptions){0});
    *opened = file ? &file->source : NULL;
    reader_require_unchanged(reader); /* it is still the same file */
    if (require_checksum(cx, source, file, CHECKSUM_OF_MATRIX) != STATUS_OK) {
        source_close(*opened);
        *opened = NULL;
    }
    return cx->fault->status;
}

/* Nodes can have different files under one name. The ranks would then take different numbers of steps. */
static Status require_same_everywhere(Context *cx, const Source *source, const FileSource *file)
{
    const Reader *reader = file ? &file->reader : &(const Reader){0};
    const Index mine[] = {source->info.rows,   source->info.columns,  source->info.type,
                          reader->chunk.rows,  reader->chunk.columns, reader->entry_count,
                          reader->is_reversed, reader->is_text,       file != NULL};
    Index first[COUNT_OF(mine)];
    memcpy(first, mine, sizeof mine);
    comm_broadcast(cx->comm, first, sizeof first, 0);
    if (memcmp(first, mine, sizeof mine) != 0)
        fault_set(cx->fault, STATUS_INPUT,
                  "%s is not the same file on every rank; put it on a shared file system", source->info.name);
    return agree(cx);
}

/* Only the reader knows the files behind HDF5 links and virtual datasets. */
static void tie_checkpoints_to(Context *cx, const Reader *reader)
{
    CheckpointKey *key = &cx->checkpoints;
    key->fingerprint = watch_hash(&reader->files, key->fingerprint);
    comm_broadcast(cx->comm, &key->fingerprint, sizeof key->fingerprint, 0);
}

Status source_open(Context *cx, const char *name, SourceOptions options, Source **source)
{
    const MatrixName split = name_split(name);
    FileSource *file = split.is_generator ? NULL : open_file(cx, name, &split, options);
    Source *opened = file ? &file->source : NULL;
    if (split.is_generator)
        opened = generator_open(cx->fault, split.part, options.seed);
    Status status = agree(cx);
    if (opened && status == STATUS_OK)
        status = require_same_everywhere(cx, opened, file);
    if (file && status == STATUS_OK)
        tie_checkpoints_to(cx, &file->reader);
    if (status != STATUS_OK)
        source_close(opened);
    *source = status == STATUS_OK ? opened : NULL;
    return status;
}
