#include "matrix/columns.h"

#include <stdlib.h>
#include <string.h>

enum { RUN = 64 }; /* terms that are added apart, so that a long sum's rounding stays small */

/* This rank's rows of one column, among those of the others. */
typedef struct {
    const void *entries;
    View shape;
    Index column;
} Column;

static void add_run(Column own, Range rows, Index first, Index length, const double *weights, Norms norms,
                    const Scalar *probes, Scalar *probed)
{
    const Index k = own.column, count = range_size(rows);
    Scalar values[RUN];
    double largest = norms.largest[k], sum = 0;
    for (Index i = 0; i < count; i++) {
        values[i] = scalar_get(own.shape.type, own.entries, (rows.begin + i) * own.shape.columns + k);
        const double size = scalar_modulus(values[i]) * (weights ? weights[first + i] : 1);
        largest = size > largest ? size : largest;
        sum += size;
    }
    norms.largest[k] = largest;
    norms.sums[k] += sum;
    if (!probes)
        return;
    Scalar products[THIN_VECTORS] = {0};
    for (Index i = 0; i < count; i++)
        for (int v = 0; v < THIN_VECTORS; v++)
            products[v] += probes[v * length + first + i] * values[i];
    for (int v = 0; v < THIN_VECTORS; v++)
        probed[v * own.shape.columns + k] += products[v];
}

static void measure_on_host(Context *cx, Matrix A, const double *weights, Norms norms, const Scalar *probes,
                            Scalar *probed)
{
    memset(norms.largest, 0, (size_t)A.columns * sizeof *norms.largest);
    memset(norms.sums, 0, (size_t)A.columns * sizeof *norms.sums);
    if (probes)
        memset(probed, 0, (size_t)(THIN_VECTORS * A.columns) * sizeof *probed);
    void *entries = allocate(cx->fault, 1, view_bytes(A.local));
    if (entries)
        queue_read(cx->bulk, A.local, entries);
    for (Index top = 0, end = 0; entries && top < A.local.rows; top = end) {
        end = index_min(index_min(top + RUN, round_up(top + 1, A.layout.block)), A.local.rows);
        for (Index k = 0; k < A.columns; k++)
            add_run((Column){entries, A.local, k}, range(top, end), layout_global_row(A.layout, top), A.rows,
                    weights, norms, probes, probed);
    }
    free(entries);
    comm_reduce_all(cx->comm, norms.largest, A.columns, REDUCE_MAX);
    comm_reduce_all(cx->comm, norms.sums, A.columns, REDUCE_SUM);
    if (probes)
        comm_reduce_all(cx->comm, (double *)probed, 2 * THIN_VECTORS * A.columns, REDUCE_SUM);
}

void matrix_measure_columns(Context *cx, Matrix A, const double *weights, Norms norms, const Scalar *probes,
                            Scalar *probed)
{
    if (A.columns <= THIN_VECTORS && !A.slabs && !A.is_distributed_by_columns) {
        assert(A.local.column_stride == 1 && !A.local.conjugated);
        measure_on_host(cx, A, weights, norms, probes, probed);
        return;
    }
    matrix_norms(cx, A, MASK_ALL, FOR_COLUMNS, weights, norms);
    if (probes)
        matrix_apply(cx, A, MASK_ALL, FOR_COLUMNS, probes, probed);
}
