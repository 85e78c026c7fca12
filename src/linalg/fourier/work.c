/* The device memory of a transform: taken, or only measured, by one function. */
#include "linalg/fourier/fourier.h"
#include "local/fourier/fourier.h"
#include "local/fourier/spectrum.h"
#include "matrix/transpose.h"

#include <math.h>

/* Whose rows are laid out. With no ranks, what is left is what every rank holds. */
typedef struct {
    Workspace *work;
    ScalarType type;
    Index ranks, rank;
} Holder;

static Matrix take_matrix(Holder holder, Index rows, Index columns, Index block)
{
    const Layout layout = {block, holder.ranks, holder.rank};
    const Index held = holder.ranks > 0 ? layout_rows_before(layout, rows) : 0;
    return (Matrix){
        workspace_take(holder.work, holder.type, held, columns), rows, columns, layout, false, NULL};
}

static View take_like(Holder holder, Matrix A)
{
    return workspace_take(holder.work, holder.type, A.local.rows, A.columns);
}

static void lay_out_direct(Holder holder, Fourier *fourier)
{
    const Transform transform = fourier->transform;
    const Index longest =
        index_max(transform.of_rows * transform.columns, transform.of_columns * transform.rows);
    const Index entries = fourier->route == ROUTE_DIRECT_VECTOR
                              ? transform.rows
                              : index_max(fourier->data.local.rows * transform.columns,
                                          fourier->transposed.local.rows * transform.rows);
    fourier->roots = workspace_take(holder.work, holder.type, 1, longest);
    fourier->signals = workspace_take(holder.work, holder.type, 1, entries);
    fourier->totals = workspace_take(holder.work, holder.type, 2, fourier->least_sums);
}

static void lay_out(Holder holder, Fourier *fourier)
{
    const Transform transform = fourier->transform;
    const Index height = fourier->height, width = fourier->width;
    fourier->data = take_matrix(holder, transform.rows, transform.columns, fourier->block);
    if (transform.keeps_signals)
        fourier->kept_signals = take_like(holder, fourier->data);
    if (transform.goes_back)
        fourier->kept_spectra = take_like(holder, fourier->data);
    if (fourier->route == ROUTE_MATRIX && transform.of_columns)
        fourier->transposed = take_matrix(holder, transform.columns, transform.rows,
                                          fourier_block(transform.columns, transform.rows));
    if (fourier->route == ROUTE_FOUR_STEP || fourier->route == ROUTE_CHIRP) {
        fourier->transposed = take_matrix(holder, width, height, fourier->block / height);
        const Index order = index_max(height * width, 2 * transform.rows);
        fourier->roots = workspace_take(holder.work, holder.type, 1, root_factor_count(order));
    }
    if (fourier->route == ROUTE_CHIRP) {
        fourier->padded = take_matrix(holder, width, width, fourier->block / width);
        fourier->filter = take_matrix(holder, width, width, fourier->block / width);
    }
    if (transform.is_direct)
        lay_out_direct(holder, fourier);
}

void fourier_take_memory(const Context *cx, Fourier *fourier)
{
    fourier->work = workspace_on(cx->device);
    lay_out((Holder){&fourier->work, fourier->transform.type, comm_size(cx->comm), comm_rank(cx->comm)},
            fourier);
}

static double measure(Fourier *design, Index ranks)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out((Holder){&work, design->transform.type, ranks, 0}, design);
    return work.bytes;
}

/* What the plans and the transposes take for themselves, in entries. */
typedef struct {
    double distributed, widest, on_each_rank;
    double table_bytes;
} Extra;

static double entries_of(Matrix A)
{
    return (double)A.rows * (double)A.columns;
}

static void add_plan(const Context *cx, Extra *extra, ScalarType type, double entries, Index length)
{
    extra->distributed += fft_rows_for_each(length) * entries;
    extra->widest = fmax(extra->widest, fft_rows_for_each(length) * entries);
    if (stockham_takes(cx->bulk, length))
        extra->table_bytes += stockham_bytes(cx->bulk, type, entries);
    else
        extra->on_each_rank += fft_rows_once(length) * (double)length;
}

static Extra extra_of(const Context *cx, const Fourier *whole)
{
    const Transform transform = whole->transform;
    const Matrix transposed = whole->transposed;
    const double entries = fmax(entries_of(whole->data), entries_of(transposed));
    Extra extra = {.widest = entries};
    if (whole->route == ROUTE_WHOLE_VECTOR) { /* more ranks would take another route */
        add_plan(cx, &extra, transform.type, entries, transform.rows);
        return (Extra){extra.distributed + extra.on_each_rank, extra.widest, 0, extra.table_bytes};
    }
    if (!transform.is_direct && (transform.of_rows || whole->route == ROUTE_FOUR_STEP))
        add_plan(cx, &extra, transform.type, entries, transform.of_rows ? transform.columns : whole->width);
    if (!transform.is_direct && transposed.rows > 0)
        add_plan(cx, &extra, transform.type, entries, transposed.columns);
    if (transposed.rows > 0 && comm_size(cx->comm) > 1) {
        const Index block = whole->route == ROUTE_MATRIX ? whole->block : whole->block / whole->width;
        extra.distributed +=
            entries * fmax(matrix_transpose_share(cx, transposed.columns, block),
                           matrix_transpose_share(cx, transposed.rows, transposed.layout.block));
        extra.on_each_rank +=
            (double)transposed.layout.block * (double)transposed.columns; /* a rank may hold one block more */
    }
    return extra;
}

MemoryNeed fourier_need(const Context *cx, const Fourier *design)
{
    const Transform transform = design->transform;
    Fourier whole = *design, empty = *design;
    const double fixed = measure(&empty, 0), distributed = measure(&whole, 1) - fixed;
    const Extra extra = extra_of(cx, &whole);
    const double size = (double)type_size(transform.type), rows = (double)transform.rows;
    const double real_copy = transform.is_real ? entries_of(whole.data) / 2 : 0; /* while it is loaded */
    return (MemoryNeed){
        .type = transform.type,
        .rows = transform.rows,
        .block = design->block,
        .row_bytes = (distributed + (extra.distributed + real_copy) * size) / rows,
        .widest_row_bytes = extra.widest * size / rows,
        .workspace_bytes = fixed + extra.on_each_rank * size +
                           local_spectrum_bytes(cx->bulk, transform.type, transform.rows, transform.columns) +
                           extra.table_bytes};
}
