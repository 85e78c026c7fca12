#include "matrix/fetch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Rank 0 holds the one block. */
static Status fetch_entries(Context *cx, Source *source, bool transposed, Matrix whole, void *entries)
{
    TRY(agree(cx));
    TRY(source_load(cx, source, transposed, whole));
    lane_read(cx->bulk, whole.local, entries);
    comm_broadcast(cx->comm, entries, (size_t)(whole.rows * whole.columns) * type_size(matrix_type(whole)),
                   0);
    return agree(cx);
}

static void require_finite(Fault *fault, const SourceInfo *info, bool transposed, const Scalar *values)
{
    const Index columns = transposed ? info->rows : info->columns;
    for (Index at = 0; at < info->rows * info->columns && !faulted(fault); at++)
        if (!isfinite(creal(values[at])) || !isfinite(cimag(values[at])))
            fault_set(fault, STATUS_INPUT,
                      "%s has %s at row %" PRId64 ", column %" PRId64
                      " (counting from 1); no result exists with it, so find its true value, or leave it out",
                      info->name,
                      isnan(creal(values[at])) || isnan(cimag(values[at])) ? "NaN" : "an infinity",
                      (transposed ? at % columns : at / columns) + 1,
                      (transposed ? at / columns : at % columns) + 1);
}

Status source_fetch(Context *cx, Source *source, bool transposed, ScalarType type, Scalar **values)
{
    const SourceInfo *info = &source->info;
    const Index rows = transposed ? info->columns : info->rows,
                columns = transposed ? info->rows : info->columns;
    void *entries = allocate(cx->fault, rows * columns, type_size(type));
    *values = allocate(cx->fault, rows * columns, sizeof **values);
    Matrix whole = matrix_create_dense(cx, type, rows, columns, rows);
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
