/*   C -= A1 B1   or   C -= B1^H B1,   for each block row B1 in turn
 *
 * Each B1 is broadcast while the one before is multiplied. Around that loop go the slabs of B, A and C. */
#include "pblas/product.h"

#include "local/entrywise/differences.h"
#include "local/entrywise/entries.h"
#include "local/reduction/thin.h"
#include "matrix/mirror.h"
#include "matrix/parts.h"
#include "matrix/slabs/iterator.h"
#include "pblas/collectives.h"
#include "pblas/update.h"
#include "runtime/engines.h"
#include "runtime/stream.h"

#include <math.h>

/* A larger general product is computed in pieces, which costs a further packing of each operand. */
enum { PACKED_SIDE_LIMIT = 16384 };
/* Of the free memory. B passes by once for each slab of the others, so its own slabs may be small. */
#define SHARE_BESIDE_B 0.85
#define STEP_OPERATIONS 0x1p45 /* on one rank: 0.6 s of an H100 */

typedef enum { GEMM, HERK, LAUUM, LOWER_TIMES_UPPER } Routine;

/* C and B are distributed by rows. Inner loops take a copy, with the operands cut down to their slabs. */
typedef struct {
    Context *cx;
    Routine routine;
    Submatrix A, B, C;  /* a Hermitian product has no A */
    int A_part, B_part; /* of LOWER_TIMES_UPPER */
    Engine engine;
    View slots[2], spare;
    View vectors; /* instead of those and the engine: all of a thin B, transposed */
} Product;

static bool is_hermitian(const Product *p)
{
    return p->routine == HERK || p->routine == LAUUM;
}

static const char *task_name(const Product *p)
{
    static const char *const names[] = {"multiply", "gram", "inverse", "product"};
    return names[p->routine];
}

/* The panels at these inner indices, without what a triangle makes zero. */
static PanelPair panels_at(const Product *p, Range inner)
{
    Range rows = p->C.rows, columns = p->C.columns;
    if (is_hermitian(p))
        columns.begin = rows.begin;
    if (p->routine == LAUUM)
        rows.end = columns.end = inner.end;
    if (p->routine != LOWER_TIMES_UPPER)
        return (PanelPair){submatrix(p->A.matrix, rows, inner), submatrix(p->B.matrix, inner, columns),
                           PART_ALL, NO_VIEW};
    return (PanelPair){submatrix(p->A.matrix, range(index_max(rows.begin, inner.end), rows.end), inner),
                       submatrix(p->B.matrix, inner, range(inner.begin, columns.end)), p->B_part, NO_VIEW};
}

/* Where a dominant diagonal of L meets itself, an integer product would err by its size in every entry. */
static void subtract_hermitian(const Product *p, ReplicatedPanel *B1, Submatrix C)
{
    if (p->routine == HERK || range_size(B1->rows) < p->engine.integer_depth) {
        pblas_local_herk(&p->engine, B1, C);
        return;
    }
    const Engine native = engine_as_native(p->engine);
    pblas_local_herk(&p->engine, B1, submatrix_rows(C, range(0, B1->rows.begin)));
    pblas_local_herk(&native, B1, submatrix_rows(C, B1->rows));
}

/* C1 -= L11 U1, which the pair leaves out. */
static void subtract_diagonal_block(const Product *p, PanelPair pair)
{
    const Range block = pair.B1.rows;
    if (!panel_is_own(pair.B1) || range_size(range_intersection(block, p->C.rows)) == 0)
        return;
    const View L11 = view_reshaped(p->spare, 0, range_size(block), range_size(block));
    local_copy(p->cx->bulk, matrix_sub(p->A.matrix, block, block), L11);
    local_copy_part(p->cx->bulk, L11, MASK_OF(p->A_part), L11);
    local_gemm(&p->engine, L11, pair_right(pair).view, matrix_sub(p->C.matrix, block, pair.B1.columns));
}

/* For C's rows before this one. */
static double operations_before(const void *subject, Index row)
{
    const Product *p = subject;
    const double rows = (double)range_size(range_intersection(p->C.rows, range(0, row)));
    const double length = is_hermitian(p) ? (double)(p->C.columns.end - p->C.rows.begin) - rows / 2
                                          : (double)range_size(p->C.columns);
    return 2 * type_operations(matrix_type(p->C.matrix)) * (double)range_size(p->B.rows) * rows * length;
}

/* Ends a step, with the panels before `end` done. */
static Status report_step(const Product *p, Index end)
{
    const double share = (double)(end - p->B.rows.begin) / (double)range_size(p->B.rows);
    const double total = operations_before(p, p->C.rows.end) / (p->routine == LAUUM ? 3 : 1);
    return context_step(p->cx, task_name(p), total * (p->routine == LAUUM ? share * share * share : share),
                        total);
}

/* The rows of C that take a panel in one step, so that a request to stop never waits for a long one. */
static Index band_height(Matrix C, Index depth)
{
    const double row_operations = 2 * type_operations(matrix_type(C)) * (double)depth * (double)C.columns;
    const double fitting = exp2(floor(log2(STEP_OPERATIONS / row_operations)));
    return round_up((Index)fmax(fitting, 1), C.layout.block) * C.layout.ranks;
}

static Status subtract_pair(const Product *p, PanelPair pair)
{
    const Submatrix C = submatrix(p->C.matrix, pair.A1.rows, pair.B1.columns);
    const Index height = band_height(C.matrix, range_size(pair.B1.rows));
    ReplicatedPanel B1 = pair_right(pair);
    if (p->routine == LOWER_TIMES_UPPER)
        subtract_diagonal_block(p, pair);
    for (Index first = C.rows.begin; first < C.rows.end; first += height) {
        const Submatrix band = submatrix_rows(C, range(first, first + height));
        if (is_hermitian(p))
            subtract_hermitian(p, &B1, band);
        else
            pblas_local_gemm(&p->engine, pair, band);
        if (band.rows.end < C.rows.end)
            TRY(report_step(p, B1.rows.begin));
    }
    return STATUS_OK;
}

typedef struct {
    PanelPair pair;
    Message message;
} Broadcast;

/* Of the block row of B that starts at `first`; past B's end, of nothing. */
static Broadcast start_broadcast(const Product *p, Index first)
{
    const Index block = p->B.matrix.layout.block;
    PanelPair pair = panels_at(p, range_intersection(p->B.rows, range(first, round_up(first + 1, block))));
    pair.message = view_columns(p->slots[first / block % 2], range(0, pair_entries(pair)));
    if (view_is_empty(pair.message))
        return (Broadcast){pair, {0}};
    if (panel_is_own(pair.B1))
        pair_pack(p->cx->bulk, pair);
    return (Broadcast){pair, stream_post(p->cx, p->cx->bulk, pair.message, panel_owner(pair.B1))};
}

static void subtract_in_core(const Product *p)
{
    Context *cx = p->cx;
    const Phase phase = queue_phase(cx->bulk, PHASE_UPDATE);
    Status status = STATUS_OK;
    Broadcast next = start_broadcast(p, p->B.rows.begin);
    while (range_size(next.pair.B1.rows) > 0 && status == STATUS_OK) {
        const Broadcast current = next;
        const Index end = current.pair.B1.rows.end;
        next = start_broadcast(p, end);
        stream_await(cx, current.message, cx->bulk);
        status = subtract_pair(p, current.pair);
        stream_reclaim(cx, current.message, cx->bulk);
        if (status == STATUS_OK)
            status = report_step(p, end);
    }
    stream_reclaim(cx, next.message, cx->bulk);
    queue_phase(cx->bulk, phase);
}

static SlabIterator slabs_of(const Product *p, Submatrix M)
{
    SlabIterator iterator = slab_iterator(p->cx, M.matrix);
    iterator.rows = M.rows;
    iterator.columns = M.columns;
    iterator.task = task_name(p);
    iterator.subject = p;
    return iterator;
}

static double least_bytes(Matrix A)
{
    return A.slabs ? slab_least_bytes(matrix_type(A), A.rows, A.columns, A.layout.block) : 0;
}

static SlabPass pass_over_A(Matrix A, Matrix B)
{
    return (SlabPass){A, least_bytes(B), B.slabs ? SHARE_BESIDE_B : 1, .group = 1};
}

/* What A would get alone is split in proportion to the rows' lengths. */
static SlabPass pass_over_C(Matrix A, Matrix B, Matrix C)
{
    const SlabPass of_A = pass_over_A(A, B);
    const double share = of_A.share * (double)C.columns / (double)(C.columns + (A.slabs ? A.columns : 0));
    return (SlabPass){C, of_A.reserve + least_bytes(A), share, .group = 1};
}

static void subtract_vectors(const Product *p)
{
    const Phase phase = queue_phase(p->cx->bulk, PHASE_UPDATE);
    local_subtract_applied(p->cx->bulk, submatrix_view(submatrix_rows(p->A, p->C.rows)), MASK_ALL, FOR_ROWS,
                           p->vectors, view_transposed(submatrix_view(p->C)));
    queue_phase(p->cx->bulk, phase);
    report_step(p, p->B.rows.end);
}

static void subtract_by_slabs_of_B(const Product *p)
{
    if (!view_is_empty(p->vectors)) {
        subtract_vectors(p);
        return;
    }
    SlabIterator iterator = slabs_of(p, p->B);
    iterator.all_operations = operations_before(p, p->C.rows.end);
    if (is_hermitian(p))
        iterator.columns.begin = p->C.rows.begin;
    if (p->routine == LOWER_TIMES_UPPER)
        iterator.rows.end = index_min(iterator.rows.end, p->C.rows.end);
    for (Product part = *p; slab_next(&iterator); subtract_in_core(&part))
        part.B = submatrix(iterator.slab.matrix, iterator.slab.indices, p->B.columns);
}

static void subtract_by_slabs_of_A(const Product *p)
{
    if (!p->A.matrix.slabs) {
        subtract_by_slabs_of_B(p);
        return;
    }
    assert(!p->A.matrix.is_distributed_by_columns);
    SlabIterator iterator = slabs_of(p, submatrix_rows(p->A, p->C.rows));
    slab_size_as(&iterator, pass_over_A(p->A.matrix, p->B.matrix));
    iterator.operations = operations_before;
    for (Product part = *p; slab_next(&iterator); subtract_by_slabs_of_B(&part)) {
        part.A.matrix = iterator.slab.matrix;
        part.A.rows = part.C.rows = iterator.slab.indices;
    }
}

static void scale(Queue *queue, View C, Scalar factor)
{
    if (factor == 0)
        local_fill(queue, C, MASK_ALL, 0);
    else if (factor == -1)
        local_negate(queue, view_is_column_major(C) ? view_transposed(C) : C);
    else if (factor != 1)
        local_scale_and_shift(queue, C, MAP_IDENTITY, factor, 0);
}

/* The kernels only subtract, so the result is -alpha (-beta / alpha C - A B). */
static void form_by_slabs_of_C(const Product *p, Scalar alpha, Scalar beta)
{
    const Matrix A = p->A.matrix, B = p->B.matrix, C = p->C.matrix;
    assert(alpha != 0 && (!C.slabs || submatrix_entries(p->C) == C.rows * C.columns));
    SlabIterator iterator = slabs_of(p, p->C);
    iterator.kind = beta == 0 ? SLAB_WRITE : SLAB_UPDATE;
    iterator.part = is_hermitian(p) ? PART_UPPER : PART_ALL;
    slab_size_as(&iterator, pass_over_C(A, B, C));
    iterator.operations = operations_before;
    iterator.salt = (uint64_t)B.layout.block;
    for (Product part = *p; slab_next(&iterator);) {
        part.C = submatrix(iterator.slab.matrix, iterator.slab.indices, p->C.columns);
        scale(p->cx->bulk, submatrix_view(part.C), -beta / alpha);
        subtract_by_slabs_of_A(&part);
        scale(p->cx->bulk, submatrix_view(part.C), -alpha);
    }
}

static Engine create_engine(const Product *p, Workspace *work, ProductMode mode, Index depth)
{
    const Matrix C = p->C.matrix;
    Index height = submatrix_view(p->C).rows, width = range_size(p->C.columns);
    if (p->routine == GEMM || p->routine == HERK) {
        height = index_min(layout_rows_before(layout_of_rank(C.layout, 0), range_size(p->C.rows)),
                           PACKED_SIDE_LIMIT);
        width = index_min(width, PACKED_SIDE_LIMIT);
    }
    const bool is_flipped = view_is_column_major(C.local);
    const Index rows = is_flipped ? width : height, columns = is_flipped ? height : width;
    return mode == PRODUCT_AS_PLANNED
               ? context_engine(p->cx, work, p->cx->bulk, matrix_type(C), rows, columns, depth)
               : engine_create(work, p->cx->bulk, matrix_type(C), rows, columns, depth);
}

static void lay_out(Product *p, Workspace *work, ProductMode mode)
{
    const Matrix B = p->B.matrix;
    const ScalarType type = matrix_type(p->C.matrix);
    const Index depth = index_min(B.layout.block, range_size(p->B.rows));
    p->engine = create_engine(p, work, mode, depth);
    const PanelPair largest = {submatrix(p->A.matrix, p->C.rows, range(0, depth)),
                               submatrix(B, range(0, depth), p->C.columns),
                               p->routine == LOWER_TIMES_UPPER ? p->B_part : PART_ALL, NO_VIEW};
    p->slots[0] = workspace_take(work, type, 1, pair_entries(largest));
    p->slots[1] = workspace_take(work, type, 1, p->B.rows.end > B.layout.block ? pair_entries(largest) : 0);
    if (p->routine == LOWER_TIMES_UPPER)
        p->spare = workspace_take(work, type, depth, depth);
}

static Status run(Product p, ProductMode mode, Scalar alpha, Scalar beta)
{
    Workspace work = workspace_on(p.cx->device);
    if (mode == PRODUCT_NATIVE_GEMV && range_size(p.C.columns) <= THIN_VECTORS &&
        !p.A.matrix.is_distributed_by_columns && !p.B.matrix.slabs)
        p.vectors = view_columns(pblas_gather_vectors(p.cx, &work, p.B.matrix, p.B.columns), p.B.rows);
    else
        lay_out(&p, &work, mode);
    form_by_slabs_of_C(&p, alpha, beta);
    workspace_release(&work);
    return agree(p.cx);
}

static double measure(Product p, ProductMode mode)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(&p, &work, mode);
    return work.bytes;
}

Status pblas_gemm(Context *cx, ProductMode mode, Scalar alpha, Submatrix A, Submatrix B, Scalar beta,
                  Submatrix C)
{
    assert(submatrices_conform(A, B, C));
    if (C.matrix.is_distributed_by_columns)
        return pblas_gemm(cx, mode, alpha, submatrix_transposed(B), submatrix_transposed(A), beta,
                          submatrix_transposed(C));
    return run((Product){cx, GEMM, .A = A, .B = B, .C = C}, mode, alpha, beta);
}

Status pblas_herk(Context *cx, ProductMode mode, double alpha, Submatrix B, double beta, Matrix C)
{
    assert(submatrices_conform(submatrix_transposed(B), B, submatrix_whole(C)));
    TRY(run((Product){cx, HERK, .B = B, .C = submatrix_whole(C)}, mode, alpha, beta));
    matrix_mirror(cx, C, NULL);
    return agree(cx);
}

double pblas_gemm_bytes(Context *cx, Matrix B, Matrix C)
{
    const Product p = {cx, GEMM, .B = submatrix_whole(B), .C = submatrix_whole(C)};
    return fmax(measure(p, PRODUCT_AS_PLANNED), measure(p, PRODUCT_NATIVE));
}

Index pblas_gemm_slabs(Context *cx, Matrix A, Matrix B, Matrix C, double held_bytes)
{
    SlabPass outer = C.slabs ? pass_over_C(A, B, C) : pass_over_A(A, B);
    outer.reserve += held_bytes;
    if (C.slabs)
        return slab_pass_count(cx, outer);
    const Index count = A.slabs ? slab_pass_count(cx, outer) : 1;
    const SlabPass inner = slab_pass(B, held_bytes + (A.slabs ? slab_pass_bytes(cx, outer) : 0));
    return B.slabs ? index_max(count, slab_pass_count(cx, inner)) : count;
}

Status pblas_lauum(Context *cx, Matrix L, Matrix C)
{
    TRY(run((Product){cx, LAUUM, .B = submatrix_whole(L), .C = submatrix_whole(C)}, PRODUCT_AS_PLANNED, -1,
            0));
    matrix_scale_and_shift(cx, C, -1, 0);
    matrix_mirror(cx, C, NULL);
    return agree(cx);
}

static Product lower_times_upper(Context *cx, Triangular L, Triangular U, Submatrix C)
{
    const Range inner = range(0, U.matrix.rows);
    return (Product){cx,
                     LOWER_TIMES_UPPER,
                     submatrix(L.matrix, C.rows, inner),
                     submatrix(U.matrix, inner, C.columns),
                     C,
                     .A_part = L.part,
                     .B_part = U.part};
}

Status pblas_subtract_lu(Context *cx, Triangular L, Triangular U, Submatrix C)
{
    if (C.matrix.is_distributed_by_columns)
        return pblas_subtract_lu(cx, triangular_transposed(U), triangular_transposed(L),
                                 submatrix_transposed(C));
    assert(range_size(C.columns) == U.matrix.columns);
    return run(lower_times_upper(cx, L, U, C), PRODUCT_NATIVE, -1, 1);
}

double pblas_triangular_bytes(Context *cx, Matrix C)
{
    const Matrix by_rows = matrix_by_rows(C);
    const Product largest = lower_times_upper(cx, triangular_of(matrix_transposed(by_rows), PART_LOWER),
                                              triangular_of(by_rows, PART_UPPER), submatrix_whole(by_rows));
    return fmax(measure(largest, PRODUCT_NATIVE), pblas_trsm_bytes(cx, by_rows));
}
