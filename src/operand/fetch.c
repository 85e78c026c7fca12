#include "operand/fetch.h"

#include "matrix/host/host_matrix.h"
#include "matrix/slabs/out_of_core.h"
#include "runtime/admission.h"

#include <math.h>
#include <stdlib.h>

enum { BLOCKS_IN_FREE_MEMORY = 8 };

/* In one block, unless that would crowd the device. */
static Matrix create_passage(Context *cx, ScalarType type, Index rows, Index columns)
{
    const double bytes = fmin(context_free_bytes(cx) / BLOCKS_IN_FREE_MEMORY, context_largest_buffer(cx));
    const Index block = index_max((Index)(bytes / (double)columns / (double)type_size(type)), 1);
    return block >= rows ? matrix_create_dense(cx, type, rows, columns, rows)
                         : matrix_create_out_of_core(cx, type, rows, columns,
                                                     ceil_div(block, BLOCKS_IN_FREE_MEMORY), false);
}

static Status fetch_entries(Context *cx, Source *source, bool transposed, Matrix whole, void *entries)
{
    TRY(agree(cx));
    TRY(source_load(cx, source, transposed, whole));
    return host_matrix_store(cx, whole,
                             host_matrix_whole(entries, matrix_type(whole), whole.rows, whole.columns),
                             range(0, whole.rows));
}

static void require_finite(Fault *fault, const SourceInfo *info, bool transposed, const Scalar *values)
{
    const Index columns = transposed ? info->rows : info->columns;
    for (Index at = 0; at < info->rows * info->columns && !faulted(fault); at++)
        if (!isfinite(creal(values[at])) || !isfinite(cimag(values[at])))
            fault_set(fault, STATUS_INPUT,
                      "%s has %s at %s; no result exists with it, so find its true value, or leave it out",
                      info->name,
                      isnan(creal(values[at])) || isnan(cimag(values[at])) ? "NaN" : "an infinity",
                      source_position(info, transposed ? at % columns : at / columns,
                                      transposed ? at / columns : at % columns)
                          .text);
}

Status source_fetch(Context *cx, Source *source, bool transposed, ScalarType type, Scalar **values)
{
    const SourceInfo *info = &source->info;
    const Index rows = transposed ? info->columns : info->rows,
                columns = transposed ? info->rows : info->columns;
    void *entries = allocate(cx->fault, rows * columns, type_size(type));
    *values = allocate(cx->fault, rows * columns, sizeof **values);
    Matrix whole = create_passage(cx, type, rows, columns);
    if (fetch_entries(cx, source, transposed, whole, entries) == STATUS_OK && *values) {
        for (Index at = 0; at < rows * columns; at++)
            (*values)[at] = scalar_get(type, entries, at);
        require_finite(cx->fault, info, transposed, *values);
    }
    matrix_destroy(&whole);
    free(entries);
    const Status status = agree(cx);
    if (status != STATUS_OK) {
        free(*values);
        *values = NULL;
    }
    return status;
}

bool devices_have_double(const Context *cx)
{
    for (int rank = 0; rank < comm_size(cx->comm); rank++)
        if (!cx->placements[rank].device.has_double)
            return false;
    return true;
}

Status source_fetch_exactly(Context *cx, Source *source, bool transposed, ScalarType type, Scalar **values,
                            Scalar **remainders)
{
    Intake *intake = source->info.intake;
    *remainders = NULL;
    if (intake)
        intake->has_rounded = false;
    TRY(source_fetch(cx, source, transposed, type, values));
    if (!intake || !comm_any(cx->comm, intake->has_rounded))
        return STATUS_OK;
    if (!type_is_double(type) && devices_have_double(cx)) {
        free(*values);
        return source_fetch_exactly(cx, source, transposed, type_of(type_is_complex(type), true), values,
                                    remainders);
    }
    intake->gives_remainders = true;
    const Status status = source_fetch(cx, source, transposed, type, remainders);
    intake->gives_remainders = false;
    return status;
}
