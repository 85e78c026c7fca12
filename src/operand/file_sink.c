#include "operand/file_sink.h"

#include "file/checksum.h"
#include "file/name.h"
#include "file/raw.h"
#include "operand/store.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { DATASET_LIMIT = 32, LEAST_TEXT_BYTES = 2 /* a digit and a separator */ };

typedef struct {
    Sink base;
    SinkOptions options;
    OutputFormat format;
    Draft draft; /* rank 0 owns it */
} FileSink;

static bool is_first_rank(const Context *cx)
{
    return comm_rank(cx->comm) == 0;
}

Status sink_check(Fault *fault, const SinkOptions *options)
{
    if (options->needs_hdf5 && output_format(options->path) != OUTPUT_HDF5)
        return fault_set(fault, STATUS_USAGE,
                         "%s writes several datasets, which only HDF5 holds; name a .h5 file, not %s",
                         options->operation, options->path);
    for (size_t i = 0; i < COUNT_OF(options->inputs); i++)
        if (options->inputs[i] && output_is_input(options->path, options->inputs[i]))
            return fault_set(
                fault, STATUS_USAGE,
                "the output %s is the file of the input %s, which is never replaced; choose another name",
                options->path, options->inputs[i]);
    return options->overwrite ? STATUS_OK : output_require_replaceable(fault, options->path);
}

static void warn_of_misleading_name(Context *cx, const char *path)
{
    static const char *const extensions[] = {".txt", ".tsv", ".gz", ".npz", ".mat", ".xlsx", ".json"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (path_has_extension(path, extensions[i]))
            notes_add(cx->warnings, "%s is written as plain HDF5; the other formats are .mtx, .npy and .csv",
                      path);
}

static bool holds_labels(OutputFormat format)
{
    return format == OUTPUT_HDF5 || format == OUTPUT_CSV;
}

static void warn_of_what_is_left_out(Context *cx, const FileSink *sink)
{
    if (sink->options.is_factor && sink->format != OUTPUT_HDF5)
        notes_add(cx->warnings,
                  "%s will hold a plain triangular matrix, which `solve` would take for A itself; only HDF5 "
                  "makes a "
                  "factor for `solve`, so for that name a .h5 file",
                  sink->options.path);
    if (sink->options.wants_labels && !holds_labels(sink->format))
        notes_add(cx->warnings, "%s cannot hold --labels; name a .csv or .h5 file to keep them",
                  sink->options.path);
}

/* Collective. The other ranks open the file that rank 0 has created. */
static Status join_draft(Context *cx, FileSink *sink)
{
    TRY(agree(cx));
    char temporary[PATH_MAX];
    memcpy(temporary, sink->draft.temporary, sizeof temporary);
    comm_broadcast(cx->comm, temporary, sizeof temporary, 0);
    if (!is_first_rank(cx))
        draft_join(&sink->draft, cx->fault, sink->options.path, temporary);
    return agree(cx);
}

/* The trial is removed again, so that a kill during the computation leaves nothing behind. */
static Status try_writing(Context *cx, FileSink *sink)
{
    const SinkOptions *options = &sink->options;
    if (is_first_rank(cx) && sink_check(cx->fault, options) == STATUS_OK &&
        draft_create(&sink->draft, cx->fault, options->path) == STATUS_OK)
        draft_append(&sink->draft, "", 1);
    const Status status = join_draft(cx, sink);
    draft_discard(&sink->draft);
    return status;
}

static Status require_space(Context *cx, Sink *base, ScalarType type, Index entries)
{
    const FileSink *sink = (const FileSink *)base;
    const bool is_text = sink->format == OUTPUT_MARKET || sink->format == OUTPUT_CSV;
    if (is_first_rank(cx))
        output_require_space(cx->fault, sink->options.path,
                             entries * (is_text ? LEAST_TEXT_BYTES : (Index)type_size(type)));
    return agree(cx);
}

static AxisLabels labels_to_write(const FileSink *sink, const Dataset *dataset, Extent shape)
{
    if (sink->format != OUTPUT_HDF5 && !(sink->format == OUTPUT_CSV && sink->options.wants_labels))
        return (AxisLabels){0};
    const Index columns = dataset->matrix ? dataset->matrix->columns : dataset->columns;
    const bool is_turned = dataset->as_row || (dataset->dimensions < 2 && columns > 1); /* into a column */
    const AxisLabels labels = is_turned ? labels_transposed(dataset->labels) : dataset->labels;
    return (AxisLabels){labels.rows && labels.rows->count == shape.rows ? labels.rows : NULL,
                        labels.columns && labels.columns->count == shape.columns ? labels.columns : NULL};
}

static Array array_of(const FileSink *sink, const Dataset *dataset)
{
    const Matrix *matrix = dataset->matrix;
    Extent shape =
        matrix ? (Extent){matrix->rows, matrix->columns} : (Extent){dataset->rows, dataset->columns};
    if (dataset->dimensions < 2)
        shape = (Extent){dataset->dimensions == 0 ? 1 : shape.rows * shape.columns, 1};
    else if (dataset->as_row)
        shape = (Extent){1, shape.rows};
    const bool is_by_columns =
        sink->format == OUTPUT_MARKET || (sink->format != OUTPUT_CSV && sink->options.order == ORDER_COLUMN);
    return (Array){.name = dataset->name,
                   .dimensions = dataset->dimensions,
                   .type = matrix ? matrix_type(*matrix) : dataset->type,
                   .shape = shape,
                   .is_reversed = dataset->dimensions == 2 && is_by_columns,
                   .labels = labels_to_write(sink, dataset, shape)};
}

static Status write_frame(Context *cx, FileSink *sink, Array *arrays, int count, const Facts *facts)
{
    const SinkOptions *options = &sink->options;
    TRY(draft_create(&sink->draft, cx->fault, options->path));
    if (sink->format == OUTPUT_HDF5)
        return h5_write_frame(
            &sink->draft, arrays, count,
            &(Attributes){options->operation, options->command, options->fingerprint, options->order, facts});
    return sink->format == OUTPUT_NPY ? npy_write_frame(&sink->draft, arrays)
                                      : text_write_frame(&sink->draft, sink->format, arrays);
}

static void store_host_array(Context *cx, const Destination *destination, const void *values)
{
    const Array *array = &destination->array;
    const Index count = array->shape.rows * array->shape.columns;
    void *transposed = array->is_reversed ? allocate(cx->fault, count, type_size(array->type)) : NULL;
    if (transposed)
        transpose_values(array->shape, type_size(array->type), values, transposed);
    store_values(destination, 0, count, transposed ? transposed : values);
    free(transposed);
}

static Status publish(Context *cx, FileSink *sink)
{
    draft_flush(&sink->draft);
    TRY(agree(cx));
    /* Asked again, as a file may have appeared during a long computation. */
    if (is_first_rank(cx) && sink_check(cx->fault, &sink->options) == STATUS_OK) {
        if (sink->options.fingerprint && sink->format != OUTPUT_HDF5)
            output_attach_fingerprint(sink->draft.temporary, sink->options.fingerprint);
        draft_commit(&sink->draft);
    }
    TRY(agree(cx));
    output_refresh(sink->options.path); /* a job's next step may read it */
    return STATUS_OK;
}

static void store_checksums(Context *cx, FileSink *sink, Array array, const uint32_t own[CHECKSUM_COUNT])
{
    for (Index at = 0; at < CHECKSUM_COUNT; at++) {
        double sum = own[at];
        comm_reduce_all(cx->comm, &sum, 1, REDUCE_SUM);
        if (is_first_rank(cx))
            store_values(&(Destination){&sink->draft, sink->format, array, .threads = 1}, at, 1,
                         &(Index){(Index)sum & UINT32_MAX});
    }
}

static Status write_file(Context *cx, Sink *base, const Dataset *datasets, int count, const Facts *facts)
{
    FileSink *sink = (FileSink *)base;
    assert(count >= 1 && count <= DATASET_LIMIT);
    draft_discard(&sink->draft); /* an earlier attempt's */
    const int written = sink->format == OUTPUT_HDF5 ? count : 1;
    Array arrays[DATASET_LIMIT + 1];
    bool is_factor = false;
    for (int i = 0; i < written; i++) {
        arrays[i] = array_of(sink, &datasets[i]);
        is_factor |= strstr(datasets[i].name, "/check/") != NULL;
    }
    arrays[written] =
        (Array){.name = CHECKSUM_DATASET, .dimensions = 1, .type = TYPE_INDEX, .shape = {CHECKSUM_COUNT, 1}};
    if (is_first_rank(cx) && write_frame(cx, sink, arrays, written + is_factor, facts) == STATUS_OK &&
        comm_size(cx->comm) > 1)
        draft_share(&sink->draft);
    TRY(join_draft(cx, sink));
    uint32_t checksums[CHECKSUM_COUNT] = {0};
    for (int i = 0; i < written; i++) {
        comm_broadcast(cx->comm, &arrays[i].offset, sizeof arrays[i].offset, 0);
        uint32_t *checksum = &checksums[i == 0 ? CHECKSUM_OF_FACTORS : CHECKSUM_OF_MATRIX];
        const Destination destination = {&sink->draft, sink->format, arrays[i],
                                         raw_threads(comm_node_size(cx->comm)),
                                         is_factor && datasets[i].matrix ? checksum : NULL};
        sink->draft.skips_zeros = datasets[i].is_triangular;
        if (datasets[i].matrix)
            TRY(store_matrix(cx, &destination, *datasets[i].matrix));
        else if (is_first_rank(cx))
            store_host_array(cx, &destination, datasets[i].values);
    }
    if (is_factor)
        store_checksums(cx, sink, arrays[written], checksums);
    return publish(cx, sink);
}

static void close_file(Sink *base)
{
    draft_discard(&((FileSink *)base)->draft);
    free(base);
}

Status sink_open(Context *cx, SinkOptions options, Sink **sink)
{
    static const SinkKind kind = {.require_space = require_space, .write = write_file, .close = close_file};
    FileSink *file = allocate(cx->fault, 1, sizeof *file);
    Status status = agree(cx);
    if (file && status == STATUS_OK) {
        *file = (FileSink){.base = {&kind}, .options = options, .format = output_format(options.path)};
        warn_of_misleading_name(cx, options.path);
        warn_of_what_is_left_out(cx, file);
        status = try_writing(cx, file);
    }
    *sink = file && status == STATUS_OK ? &file->base : NULL;
    if (!*sink)
        free(file);
    return status;
}
