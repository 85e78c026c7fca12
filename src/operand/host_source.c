#include "operand/host_source.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Source source;
    HostMatrix host;
    Intake intake;
} HostSource;

static Status load(Context *cx, Source *source, bool transposed, Matrix into, Range rows)
{
    const HostMatrix host = ((const HostSource *)source)->host;
    return host_matrix_load(cx, transposed ? host_matrix_transposed(host) : host, into, rows);
}

static void close_source(Source *source)
{
    intake_clear(source->info.intake);
    free(source);
}

Status host_source_open(Context *cx, HostMatrix host, Source **source)
{
    static const SourceKind kind = {.load = load, .close = close_source};
    HostSource *opened = allocate(cx->fault, 1, sizeof *opened);
    if (agree(cx) != STATUS_OK || !opened) {
        free(opened);
        return cx->fault->status;
    }
    *opened = (HostSource){.source = {.kind = &kind}, .host = host};
    opened->host.intake = &opened->intake;
    SourceInfo *info = &opened->source.info;
    *info = (SourceInfo){.rows = host.rows,
                         .columns = host.columns,
                         .is_one_dimensional = host.columns == 1,
                         .type = host.type >= TYPE_INDEX ? TYPE_FLOAT64 : host.type,
                         .intake = &opened->intake};
    snprintf(info->name, sizeof info->name, "%s", host.name);
    snprintf(info->description, sizeof info->description, "%s: in memory", host.name);
    *source = &opened->source;
    return STATUS_OK;
}
