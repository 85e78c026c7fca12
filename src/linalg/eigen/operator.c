#include "linalg/eigen/operator.h"

#include "local/entries.h"
#include "matrix/gather.h"
#include "matrix/vectors.h"

#include <stdlib.h>
#include <string.h>

/* Some of this rank's rows, on its device. */
typedef struct {
    View rows;
    Range local;
    Index next;
} Slab;

static bool next_slab(Operator *op, Slab *slab)
{
    *slab = (Slab){op->A.local, range(0, op->A.local.rows), slab->next + 1};
    return slab->next == 1;
}

static RowMap map_of(const Operator *op, Slab slab)
{
    return (RowMap){op->layout, slab.local.begin, 0};
}

Operator operator_lay_out(Context *cx, Workspace *work, ScalarType type, Index order, Layout layout)
{
    const Index held = layout_rows_before(layout, order);
    return (Operator){.cx = cx,
                      .order = order,
                      .type = type,
                      .layout = layout,
                      .room = power_room_create(work, cx->bulk, type, order),
                      .mine = workspace_take(work, type_complex(type), 1, held),
                      .row_exponents = workspace_take(work, type_real(type), 1, held),
                      .column_exponents = workspace_take(work, type_real(type), 1, order)};
}

static void survey(Operator *op)
{
    Context *cx = op->cx;
    const View diagonal = view_dense(op->mine.buffer, op->type, 1, op->mine.columns);
    Scan scan = {0};
    for (Slab slab = {0}; next_slab(op, &slab);) {
        local_scan(&op->room, slab.rows, &scan);
        local_take_diagonal(cx->bulk, slab.rows, map_of(op, slab), view_columns(diagonal, slab.local));
    }
    lane_read(cx->bulk, diagonal, op->room.staged);
    for (Index i = 0; i < diagonal.columns; i++)
        op->diagonal[layout_global_row(op->layout, i)] = scalar_get(op->type, op->room.staged, i);
    comm_reduce_all(cx->comm, (double *)op->diagonal, 2 * op->order, REDUCE_SUM);
    double found[] = {scan.largest, scan.has_zero, scan.has_negative, scan.has_imaginary};
    comm_reduce_all(cx->comm, found, (Index)COUNT_OF(found), REDUCE_MAX);
    op->scan = (Scan){found[0], found[1] != 0, found[2] != 0, found[3] != 0};
}

Status operator_open(Operator *op, Matrix A)
{
    Fault *fault = op->cx->fault;
    op->A = A;
    op->room.staged = allocate(fault, op->room.found.columns, type_size(op->room.found.type));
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
    free(op->room.staged);
    free(op->diagonal);
    free(op->terms);
    free(op->sums);
}

static void upload_exponents(Operator *op, const WideReal *grades, Layout layout, int added, double left_out,
                             View to)
{
    for (Index i = 0; i < to.columns; i++) {
        const WideReal grade = grades ? grades[layout_global_row(layout, i)] : 1;
        scalar_put(to.type, op->room.staged, i, grade == 0 ? left_out : ilogbl(grade) + added);
    }
    lane_write(op->cx->bulk, to, op->room.staged);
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
    for (Slab slab = {0}; next_slab(op, &slab);) {
        const Exponents exponents = {view_columns(op->row_exponents, slab.local), op->column_exponents};
        const Phase phase = lane_phase(cx->bulk, PHASE_UPDATE);
        local_power_product(&op->room, slab.rows, op->is_graded ? exponents : (Exponents){0}, scale, x,
                            view_columns(mine, slab.local));
        lane_phase(cx->bulk, phase);
    }
    if (!is_whole)
        gather_vector(cx, mine, op->layout, y);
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
    for (Slab slab = {0}; next_slab(op, &slab);)
        local_sum_terms(&op->room, slab.rows, map_of(op, slab), direction, x, wanted, op->sums);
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
    for (Slab slab = {0}; next_slab(op, &slab);)
        local_mark_nonzeros(&op->room, slab.rows, bits + slab.local.begin * ceil_div(op->order, 32));
}
