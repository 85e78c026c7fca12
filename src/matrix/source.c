#include "matrix/source.h"

#include "matrix/generator.h"
#include "matrix/load.h"
#include "file/raw.h"

#include <stdlib.h>
#include <string.h>

struct Source {
    SourceInfo info;
    bool is_generated;
    Formula formula;
    Reader reader;
};

static FactorKind factor_kind(const Reader *reader)
{
    if (strcmp(reader->operation, "lu") == 0)
        return FACTOR_LU;
    if (strcmp(reader->operation, "cholesky") != 0)
        return FACTOR_NONE;
    return strcmp(reader->main_dataset, "/L") == 0 ? FACTOR_CHOLESKY_LOWER : FACTOR_CHOLESKY_UPPER;
}

static void pass_warning_on(Context *cx, const Reader *reader)
{
    if (*reader->warning)
        notes_add(cx->warnings, "%s: %s", reader->name, reader->warning);
}

static void open_file(Context *cx, Source *source, const MatrixName *name, SourceOptions options)
{
    Reader *reader = &source->reader;
    const ReadOptions reading = {options.order, options.triangle, raw_threads(comm_node_size(cx->comm)),
                                 STAGING_BYTES, cx->stop};
    if (reader_open(reader, cx->fault, name, reading) != STATUS_OK)
        return;
    const Extent shape = reader_shape(reader);
    source->info = (SourceInfo){shape.rows,   shape.columns,       reader->is_one_dimensional,
                                reader->type, factor_kind(reader), ""};
    reader_describe(reader, source->info.description, sizeof source->info.description);
    pass_warning_on(cx, reader);
}

/* Nodes can have different files under one name. The ranks would then take different numbers of steps. */
static Status require_same_everywhere(Context *cx, const char *name, const Source *source)
{
    const Reader *reader = &source->reader;
    const Index mine[] = {source->info.rows,     source->info.columns, source->info.type,  reader->chunk.rows,
                          reader->chunk.columns, reader->entry_count,  reader->is_reversed};
    Index first[COUNT_OF(mine)];
    memcpy(first, mine, sizeof mine);
    comm_broadcast(cx->comm, first, sizeof first, 0);
    if (memcmp(first, mine, sizeof mine) != 0)
        fault_set(cx->fault, STATUS_INPUT,
                  "%s is not the same file on every rank; put it on a shared file system", name);
    return agree(cx);
}

Status source_check_generator(Fault *fault, const char *kind_and_size)
{
    Formula formula;
    SourceInfo info = {0};
    return generator_parse(fault, kind_and_size, 0, &formula, &info);
}

Status source_open(Context *cx, const char *name, SourceOptions options, Source **source)
{
    Source *opened = allocate(cx->fault, 1, sizeof *opened);
    const MatrixName split = name_split(name);
    if (opened && split.is_generator)
        generator_parse(cx->fault, split.part, options.seed, &opened->formula, &opened->info);
    else if (opened)
        open_file(cx, opened, &split, options);
    Status status = agree(cx);
    if (opened && status == STATUS_OK) {
        opened->is_generated = split.is_generator;
        status = require_same_everywhere(cx, name, opened);
    }
    if (status != STATUS_OK)
        source_close(opened);
    *source = status == STATUS_OK ? opened : NULL;
    return status;
}

const SourceInfo *source_info(const Source *source)
{
    return &source->info;
}

Status source_load(Context *cx, Source *source, bool transposed, Matrix into)
{
    if (!source->is_generated) {
        TRY(load_matrix(cx, &source->reader, transposed, into));
        pass_warning_on(cx, &source->reader);
        return STATUS_OK;
    }
    if (source->formula.kind == GENERATOR_FOURIER && !type_is_complex(matrix_type(into)))
        fault_set(cx->fault, STATUS_INPUT,
                  "the fourier matrix has imaginary parts, which %s would drop; use --type %s",
                  type_name(matrix_type(into)), type_name(type_complex(matrix_type(into))));
    local_generate(cx->bulk, into.local, into.layout, source->formula, transposed);
    return agree(cx);
}

Status source_read_array(Context *cx, Source *source, const char *dataset, ScalarType type, Index count,
                         void *values)
{
    if (source->is_generated)
        fault_set(cx->fault, STATUS_INPUT, "a generated matrix has no %s; name a factor file", dataset);
    if (!faulted(cx->fault))
        reader_read_array(&source->reader, dataset, type, count, values);
    return agree(cx);
}

void source_close(Source *source)
{
    if (source)
        reader_close(&source->reader);
    free(source);
}
