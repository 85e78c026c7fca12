#include "linalg/spectra/operator.h"

#include "local/entrywise/entries.h"
#include "matrix/slabs/iterator.h"
#include "matrix/vectors.h"
#include "pblas/collectives.h"

#include <stdlib.h>
#include <string.h>

/* A pass over A, slab by slab. Loading them is no task of its own in the progress line. */
typedef struct {
    SlabIterator iterator;
    ProgressSpan silence;
    View rows; /* this rank's share of the current slab */
    Range local;
    RowMap map;
} Pass;

static bool next_slab(Operator *op, Pass *pass)
{
    if (!pass->iterator.has_begun) {
        pass->iterator = slab_iterator(op->cx, op->A);
        progress_open(op->cx, &pass->silence, SILENCE);
    }
    if (!slab_next(&pass->iterator)) {
        progress_close(op->cx, &pass->silence);
        return false;
    }
    pass->rows = slab_view(pass->iterator.slab);
    pass->local = layout_local_range(op->layout, pass->iterator.slab.indices);
    pass->map = (RowMap){op->layout, pass->local.begin, 0};
    return true;
}

Operator operator_lay_out(Context *cx, Workspace *work, ScalarType type, Index order, Index block)
{
    const Layout layout = {block, comm_size(cx->comm), comm_rank(cx->comm)};
    const Index held = layout_rows_before(layout, order);
    return (Operator){.cx = cx,
                      .order = order,
                      .type = type,
                      .layout = layout,
                      .workspace = power_work_create(work, cx->bulk, type, order),
                      .mine = workspace_take(work, type_complex(type), 1, held),
                      .row_exponents = workspace_take(work, type_real(type), 1, held),
                      .column_exponents = workspace_take(work, type_real(type), 1, order)};
}

static void survey(Operator *op)
{
    Context *cx = op->cx;
    const View diagonal = view_dense(op->mine.buffer, op->type, 1, op->mine.columns);
    Scan scan = {0};
    for (Pass pass = {0}; next_slab(op, &pass);) {
        local_scan(&op->workspace, pass.rows, &scan);
        local_take_diagonal(cx->bulk, pass.rows, pass.map, view_columns(diagonal, pass.local));
    }
    queue_read(cx->bulk, diagonal, op->workspace.staged);
    for (Index i = 0; i < diagonal.columns; i++)
        op->diagonal[layout_global_row(op->layout, i)] = scalar_get(op->type, op->workspace.staged, i);
    comm_reduce_all(cx->comm, (double *)op->diagonal, 2 * op->order, REDUCE_SUM);
    double found[] = {scan.largest, scan.has_zero, scan.has_negative, scan.has_imaginary};
    comm_reduce_all(cx->comm, found, (Index)COUNT_OF(found), REDUCE_MAX);
    op->scan = (Scan){found[0], found[1] != 0, found[2] != 0, found[3] != 0};
}

Status operator_open(Operator *op, Matrix A)
{
    Fault *fault = op->cx->fault;
    op->A = A;
    op->workspace.staged = allocate(fault, op->workspace.found.columns, type_size(op->workspace.found.type));
    op->diagonal = allocate(fault, op->order, sizeof *op->diagonal);
    op->terms = allocate(fault, op->order, sizeof *op->terms);
    op->sums = allocate(fault, 2 * op->order, sizeof *op->sums);
    TRY(agree(op->cx));
    op->received = op->sums + op->order;
    survey(op);
    return agree(op->cx);
}

void operator_close(Operator *op)
{
    free(op->workspace.staged);
    free(op->diagonal);
    free(op->terms);
    free(op->sums);
}

static void upload_exponents(Operator *op, const WideReal *grades, Layout layout, int added, double left_out,
                             View to)
{
    for (Index i = 0; i < to.columns; i++) {
        const WideReal grade = grades ? grades[layout_global_row(layout, i)] : 1;
        scalar_put(to.type, op->workspace.staged, i, grade == 0 ? left_out : ilogbl(grade) + added);
    }
    queue_write(op->cx->bulk, to, op->workspace.staged);
}

void operator_grade(Operator *op, const WideReal *grades, int exponent)
{
    op->is_graded = exponent != 0;
    for (Index i = 0; grades && i < op->order; i++)
        op->is_graded |= grades[i] != 1;
    if (!op->is_graded)
        return;
    upload_exponents(op, grades, op->layout, exponent, INFINITY, op->row_exponents);
    upload_exponents(op, grades, LAYOUT_WHOLE, 0, -INFINITY, op->column_exponents);
}

void operator_apply(Operator *op, double scale, View x, View y)
{
    Context *cx = op->cx;
    const bool is_whole = op->layout.ranks == 1;
    const View mine = is_whole ? y : op->mine;
    for (Pass pass = {0}; next_slab(op, &pass);) {
        const Exponents exponents = {view_columns(op->row_exponents, pass.local), op->column_exponents};
        const Phase phase = queue_phase(cx->bulk, PHASE_UPDATE);
        local_power_product(&op->workspace, pass.rows, op->is_graded ? exponents : (Exponents){0}, scale, x,
                            view_columns(mine, pass.local));
        queue_phase(cx->bulk, phase);
    }
    if (!is_whole)
        pblas_allgather(cx, view_transposed(mine), op->layout, view_transposed(y));
}

int operator_block_exponent(const Operator *op)
{
    return op->scan.largest > 0 ? ilogb(op->scan.largest) : 0;
}

/* Half of the scaling comes before the product and half after it, so that neither leaves the range. */
void operator_apply_block(Operator *op, const TallEngine *tall, View X, View mine, View Y)
{
    Queue *queue = op->cx->bulk;
    const int exponent = operator_block_exponent(op);
    const View product = op->layout.ranks == 1 ? Y : view_reshaped(mine, 0, op->mine.columns, Y.columns);
    local_scale_and_shift(queue, X, MAP_IDENTITY, -ldexp(1, -(exponent / 2)), 0);
    for (Pass pass = {0}; next_slab(op, &pass);) {
        const Phase phase = queue_phase(queue, PHASE_UPDATE);
        local_tall_negated(tall, pass.rows, X, view_rows(product, pass.local));
        queue_phase(queue, phase);
    }
    local_scale_and_shift(queue, product, MAP_IDENTITY, ldexp(1, exponent / 2 - exponent), 0);
    if (op->layout.ranks > 1)
        pblas_allgather(op->cx, product, op->layout, Y);
}

/* Each rank adds those before it to its own, and passes the total on. */
static void add_over_ranks(Operator *op)
{
    Comm *comm = op->cx->comm;
    const size_t bytes = (size_t)op->order * sizeof *op->sums;
    const int rank = comm_rank(comm), last = comm_size(comm) - 1;
    if (rank > 0)
        comm_send_receive(comm, NULL, 0, rank, op->received, bytes, rank - 1);
    for (Index i = 0; rank > 0 && i < op->order; i++)
        for (int at = 0; at < SUM_COUNT; at++) {
            long_sum_add(&op->sums[i].of[at], op->received[i].of[at].high);
            long_sum_add(&op->sums[i].of[at], op->received[i].of[at].low);
        }
    if (rank < last)
        comm_send_receive(comm, op->sums, bytes, rank + 1, NULL, 0, rank);
    comm_broadcast(comm, op->sums, bytes, last);
}

void operator_sum_terms(Operator *op, Direction direction, const Wide *x, const bool *wanted)
{
    memset(op->sums, 0, (size_t)op->order * sizeof *op->sums);
    for (Pass pass = {0}; next_slab(op, &pass);)
        local_sum_terms(&op->workspace, pass.rows, pass.map, direction, x, wanted, op->sums);
    add_over_ranks(op);
    for (Index i = 0; i < op->order; i++) {
        const LongSum *of = op->sums[i].of;
        const Wide own = wanted[i] ? op->diagonal[i] * x[i] : 0;
        op->terms[i] = (Terms){long_sum_value(of[SUM_REAL]) + I * long_sum_value(of[SUM_IMAGINARY]) + own,
                               long_sum_value(of[SUM_SIZE]) + fabsl(creall(own)) + fabsl(cimagl(own)),
                               long_sum_value(of[SUM_SIZE]), long_sum_value(of[SUM_SQUARES])};
    }
}

void operator_mark_nonzeros(Operator *op, uint32_t *bits)
{
    for (Pass pass = {0}; next_slab(op, &pass);)
        local_mark_nonzeros(&op->workspace, pass.rows, bits + pass.local.begin * ceil_div(op->order, 32));
}
