#include "matrix/columns.h"

#include <stdlib.h>
#include <string.h>

enum { RUN = 64 }; /* terms that are added apart, so that a long sum's rounding stays small */

/* Up to RUN entries of one column, from that global row on. */
typedef struct {
    Scalar values[RUN];
    Index first, count;
    bool is_complex;
} Run;

static void add_sizes(const Run *run, const double *weights, double *largest, double *sum)
{
    double most = *largest, total = 0;
    for (Index i = 0; i < run->count; i++) {
        const double size = (run->is_complex ? cabs(run->values[i]) : fabs(creal(run->values[i]))) *
                            (weights ? weights[run->first + i] : 1);
        most = size > most ? size : most;
        total += size;
    }
    *largest = most;
    *sum += total;
}

static Scalar dot(const Run *run, const Scalar *probe)
{
    Scalar sum = 0;
    double real_sum = 0;
    for (Index i = 0; run->is_complex && i < run->count; i++)
        sum += probe[run->first + i] * run->values[i];
    for (Index i = 0; !run->is_complex && i < run->count; i++)
        real_sum += creal(probe[run->first + i]) * creal(run->values[i]);
    return sum + real_sum;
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
    Run run = {.is_complex = type_is_complex(A.local.type)};
    for (Index top = 0; entries && top < A.local.rows; top += run.count) {
        run.first = layout_global_row(A.layout, top);
        run.count = index_min(index_min(RUN, A.layout.block - top % A.layout.block), A.local.rows - top);
        for (Index k = 0; k < A.columns; k++) {
            for (Index i = 0; i < run.count; i++)
                run.values[i] = scalar_get(A.local.type, entries, (top + i) * A.columns + k);
            add_sizes(&run, weights, &norms.largest[k], &norms.sums[k]);
            for (Index v = 0; probes && v < THIN_VECTORS; v++)
                probed[v * A.columns + k] += dot(&run, probes + v * A.rows);
        }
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
