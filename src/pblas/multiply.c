#include "pblas/multiply.h"

#include "local/entrywise/differences.h"
#include "local/entrywise/entries.h"
#include "local/product/product.h"
#include "matrix/mirror.h"
#include "matrix/slabs/iterator.h"
#include "runtime/engines.h"
#include "runtime/stream.h"

#include <math.h>

/* A larger result is computed in pieces, which costs a further packing of each operand. */
enum { PACKED_SIDE_LIMIT = 16384 };
/* Of the free memory. B passes by once for each slab of the others, so its own slabs may be small. */
#define SHARE_BESIDE_B 0.85
#define STEP_OPERATIONS 0x1p45 /* on one rank: 0.6 s of an H100 */

typedef struct {
    Context *cx;
    Multiplication product;
    Engine engine;
    View panels[2]; /* unused by one rank */
} Multiplier;

static Multiplier lay_out(Context *cx, Workspace *work, Multiplication product, Matrix C, bool is_native)
{
    const ScalarType type = matrix_type(C);
    const Index depth = index_min(product.B.layout.block, product.B.rows);
    const Index rows = index_min(layout_rows_before(layout_of_rank(C.layout, 0), C.rows), PACKED_SIDE_LIMIT);
    const Index columns = index_min(C.columns, PACKED_SIDE_LIMIT);
    Multiplier multiplier = {cx, product,
                             .engine = is_native
                                           ? engine_create(work, cx->bulk, type, rows, columns, depth)
                                           : context_engine(cx, work, cx->bulk, type, rows, columns, depth)};
    for (size_t i = 0; i < COUNT_OF(multiplier.panels) && C.layout.ranks > 1; i++)
        multiplier.panels[i] = workspace_take(work, type, depth, C.columns);
    return multiplier;
}

double multiplication_bytes(Context *cx, Matrix B, Matrix C)
{
    Workspace measured = WORKSPACE_MEASURED;
    lay_out(cx, &measured, (Multiplication){.B = B}, C, false);
    Workspace native = WORKSPACE_MEASURED;
    lay_out(cx, &native, (Multiplication){.B = B}, C, true);
    return fmax(measured.bytes, native.bytes);
}

static const char *task_name(const Multiplier *multiplier)
{
    return multiplier->product.is_gram ? "gram" : "multiply";
}

/* Of the result's first so many rows. */
static double operations_before(const void *subject, Index rows)
{
    const Multiplication *product = &((const Multiplier *)subject)->product;
    const Matrix B = product->B;
    return type_operations(matrix_type(B)) * (double)B.rows * (double)rows *
           (2 * (double)B.columns - (product->is_gram ? (double)rows : 0));
}

typedef struct {
    Range rows;
    View view;
    Message message;
} Panel;

/* The block of B that starts at `first`; past the slab's end, none. */
static Panel send_panel(const Multiplier *multiplier, Slab B, Index first, Range columns)
{
    Context *cx = multiplier->cx;
    const Layout layout = B.matrix.layout;
    Panel panel = {.rows = range(first, index_min(first + layout.block, B.indices.end))};
    panel.view = matrix_sub(B.matrix, panel.rows, columns);
    if (layout.ranks == 1 || range_size(panel.rows) == 0)
        return panel;
    const View copy = view_reshaped(multiplier->panels[first / layout.block % 2], 0, range_size(panel.rows),
                                    range_size(columns));
    if (layout_owns(layout, first))
        local_copy(cx->bulk, panel.view, copy);
    return (Panel){panel.rows, copy, stream_post(cx, cx->bulk, copy, layout_owner(layout, first))};
}

static Status report_step(const Multiplier *multiplier, Slab B, Index end, double operations)
{
    const double share = (double)(end - B.indices.begin) / (double)range_size(B.indices);
    return context_step(multiplier->cx, task_name(multiplier), share * operations, operations);
}

/* The rows of C that take a panel in one step, so that a request to stop never waits for a long one. */
static Index band_height(Matrix C, Index depth)
{
    const double row_operations = 2 * type_operations(matrix_type(C)) * (double)depth * (double)C.columns;
    const double fitting = exp2(floor(log2(STEP_OPERATIONS / row_operations)));
    return round_up((Index)fmax(fitting, 1), C.layout.block) * C.layout.ranks;
}

/* C -= A B for the rows of the two slabs; or C -= B^H B on and above the diagonal. */
static void subtract_panels(const Multiplier *multiplier, Matrix A, Slab B, Slab C, double operations)
{
    Context *cx = multiplier->cx;
    const bool is_gram = multiplier->product.is_gram;
    const Range columns = range(is_gram ? C.indices.begin : 0, C.matrix.columns);
    const Phase phase = queue_phase(cx->bulk, PHASE_UPDATE);
    Status status = STATUS_OK;
    Panel next = send_panel(multiplier, B, B.indices.begin, columns);
    while (range_size(next.rows) > 0 && status == STATUS_OK) {
        const Panel panel = next;
        next = send_panel(multiplier, B, panel.rows.end, columns);
        stream_await(cx, panel.message, cx->bulk);
        const Index height = band_height(C.matrix, range_size(panel.rows));
        for (Index first = C.indices.begin; first < C.indices.end && status == STATUS_OK; first += height) {
            const Range band = range(first, index_min(first + height, C.indices.end));
            const View target = matrix_sub(C.matrix, band, columns);
            if (is_gram)
                local_herk(&multiplier->engine, panel.view, target,
                           row_map(C.matrix.layout, first, C.indices.begin));
            else
                local_gemm(&multiplier->engine, matrix_sub(A, band, panel.rows), panel.view, target);
            if (band.end < C.indices.end)
                status = report_step(multiplier, B, panel.rows.begin, operations);
        }
        stream_reclaim(cx, panel.message, cx->bulk);
        if (status == STATUS_OK)
            status = report_step(multiplier, B, panel.rows.end, operations);
    }
    stream_reclaim(cx, next.message, cx->bulk);
    queue_phase(cx->bulk, phase);
}

static void subtract_slabs_of_B(const Multiplier *multiplier, Matrix A, Slab C)
{
    SlabIterator iterator = slab_iterator(multiplier->cx, multiplier->product.B);
    iterator.task = task_name(multiplier);
    iterator.all_operations =
        operations_before(multiplier, C.indices.end) - operations_before(multiplier, C.indices.begin);
    if (multiplier->product.is_gram)
        iterator.columns.begin = C.indices.begin;
    while (slab_next(&iterator))
        subtract_panels(multiplier, A, iterator.slab, C, iterator.all_operations);
}

static double least_bytes(Matrix A)
{
    return A.slabs ? slab_least_bytes(matrix_type(A), A.rows, A.columns, A.layout.block) : 0;
}

typedef struct {
    const Multiplier *multiplier;
    Range rows;
} Band;

static double operations_in_band(const void *subject, Index rows)
{
    const Band *band = subject;
    return operations_before(band->multiplier, range_size(range_intersection(band->rows, range(0, rows))));
}

static void subtract_from_slab(const Multiplier *multiplier, Slab C)
{
    const Multiplication *product = &multiplier->product;
    if (product->is_gram) {
        subtract_slabs_of_B(multiplier, product->B, C);
        return;
    }
    const Band band = {multiplier, C.indices};
    SlabIterator iterator = slab_iterator(multiplier->cx, product->A);
    iterator.rows = C.indices;
    iterator.reserve = least_bytes(product->B);
    iterator.share = product->B.slabs ? SHARE_BESIDE_B : 1;
    iterator.task = task_name(multiplier);
    iterator.operations = operations_in_band;
    iterator.subject = &band;
    while (slab_next(&iterator))
        subtract_slabs_of_B(multiplier, iterator.slab.matrix, (Slab){C.matrix, iterator.slab.indices});
}

Status multiplication_form(Context *cx, Multiplication product, Matrix C)
{
    Workspace work = workspace_on(cx->device);
    const Multiplier multiplier = lay_out(cx, &work, product, C, false);
    const bool shares_with_A = !product.is_gram && product.A.slabs;
    SlabIterator iterator = slab_iterator(cx, C);
    iterator.kind = SLAB_WRITE;
    iterator.part = product.is_gram ? PART_UPPER : PART_ALL;
    iterator.reserve = least_bytes(product.B) + (shares_with_A ? least_bytes(product.A) : 0);
    iterator.share = (product.B.slabs ? SHARE_BESIDE_B : 1) * (double)C.columns /
                     (double)(C.columns + (shares_with_A ? product.A.columns : 0));
    iterator.task = task_name(&multiplier);
    iterator.operations = operations_before;
    iterator.subject = &multiplier;
    iterator.salt = (uint64_t)product.B.layout.block;
    while (slab_next(&iterator)) {
        local_fill(cx->bulk, slab_view(iterator.slab), MASK_ALL, 0);
        subtract_from_slab(&multiplier, iterator.slab);
        local_negate(cx->bulk, slab_view(iterator.slab));
    }
    workspace_release(&work);
    TRY(agree(cx));
    if (product.is_gram)
        matrix_mirror(cx, C, NULL);
    return agree(cx);
}

Status multiplication_subtract(Context *cx, Multiplication product, Matrix C)
{
    Workspace work = workspace_on(cx->device);
    const Multiplier multiplier = lay_out(cx, &work, product, C, true);
    subtract_from_slab(&multiplier, slab_of_all(C));
    workspace_release(&work);
    TRY(agree(cx));
    if (product.is_gram)
        matrix_mirror(cx, C, NULL);
    return agree(cx);
}
