/* Hager's method on a block of vectors, after Higham and Tisseur: the signs of a first solution point,
 * through the adjoint, to the inverse's heaviest columns.
 *
 * The vectors stay on the devices, in the order of the pivots, so the host waits only for the end. */
#include "linalg/linear_systems/condition.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "local/reduction/condition.h"
#include "matrix/slabs/passenger.h"
#include "matrix/vectors.h"
#include "pblas/collectives.h"

enum { ROW_PLACES, ROW_WEIGHTS, COLUMN_WEIGHTS, TABLE_ROWS };
enum { OF_STARTS, OF_FIRST_SOLUTIONS, OF_COLUMNS, OF_ERRORS, NORM_SETS };

typedef struct {
    Context *cx;
    Estimation asked;
    View x;   /* whole on every rank, with a row for each vector */
    Matrix B; /* this rank's share, for the solves */
    View table, norms;
    View diagonal;   /* only where it is asked for, and the factors are on one device */
    View factors[2]; /* z and upper z, and then the product; only for a test whose probes are held */
} Estimate;

static Estimate lay_out(Context *cx, Workspace *work, Matrix T, Estimation asked)
{
    const ScalarType type = matrix_type(T);
    const Index n = T.rows;
    const bool is_shared = T.layout.ranks > 1;
    /* One rank solves vectors that are rows in place, and several gather their blocks of columns. */
    const View whole = is_shared ? workspace_take(work, type, n, THIN_VECTORS)
                                 : view_transposed(workspace_take(work, type, THIN_VECTORS, n));
    const View own =
        is_shared ? workspace_take(work, type, layout_rows_before(T.layout, n), THIN_VECTORS) : whole;
    Estimate e = {cx, asked, view_transposed(whole), .B = {own, n, THIN_VECTORS, T.layout, false, NULL}};
    if (asked.diagonal && !is_shared && !T.slabs)
        e.diagonal = workspace_take(work, type, 1, n);
    e.table = workspace_take(work, type, TABLE_ROWS, n);
    e.norms = workspace_take(work, type, NORM_SETS * THIN_VECTORS,
                             device_info(cx->device)->family == FAMILY_CPU
                                 ? 1
                                 : index_min(ceil_div(n, GROUP_THREADS), CONDITION_NORM_PARTS));
    for (size_t k = 0; asked.test && !view_is_empty(asked.test->held) && k < COUNT_OF(e.factors); k++)
        e.factors[k] = workspace_take(work, type, THIN_VECTORS, n);
    return e;
}

static View table_row(const Estimate *e, Index row)
{
    return view_rows(e->table, range(row, row + 1));
}

static View norms_of(const Estimate *e, Index set)
{
    return view_rows(e->norms, range(set * THIN_VECTORS, (set + 1) * THIN_VECTORS));
}

static void upload_table(const Estimate *e, PLUQ F)
{
    const ScalarType type = e->table.type;
    const Index n = e->table.columns;
    void *values = e->asked.spare;
    for (Index i = 0; i < n; i++) {
        const Index row = F.row_order ? F.row_order[i] : i, column = F.column_order ? F.column_order[i] : i;
        scalar_put(type, values, ROW_PLACES * n + i, (double)row);
        scalar_put(type, values, ROW_WEIGHTS * n + i, 1 / e->asked.row_balance[row]);
        scalar_put(type, values, COLUMN_WEIGHTS * n + i, 1 / e->asked.column_balance[column]);
    }
    queue_write(e->cx->bulk, e->table, values);
}

/* The product's two halves go with a solve by `upper` and a later one by `lower`. */
typedef enum { NO_HALF, UPPER_HALF, LOWER_HALF } Half;

static Status solve_triangle(const Estimate *e, Triangular T, Half half)
{
    Context *cx = e->cx;
    if (!T.part)
        return STATUS_OK;
    const ProbeTest *test = e->asked.test;
    if (half == NO_HALF || !test)
        return pblas_trsm(cx, T, e->B, PART_ALL);
    if (!view_is_empty(e->factors[0])) {
        T.product.x = e->factors[half == LOWER_HALF];
        T.product.y = e->factors[half == UPPER_HALF];
        return pblas_trsm(cx, T, e->B, PART_ALL);
    }
    Passenger passenger;
    passenger_board(cx, &passenger, T.matrix, T.part, half == UPPER_HALF ? test->z : test->work);
    pblas_trsm(cx, T, e->B, PART_ALL);
    passenger_leave(cx, &passenger, test->work);
    return agree(cx);
}

static Status solve(const Estimate *e, PLUQ F, Half half)
{
    const View whole = view_transposed(e->x);
    const Layout layout = e->B.layout;
    if (layout.ranks > 1)
        local_move_rows(e->cx->bulk, whole.rows, rows_in_order(whole),
                        (RowPicks){e->B.local, NO_VIEW, layout, 0});
    TRY(solve_triangle(e, F.lower, half == LOWER_HALF ? half : NO_HALF));
    TRY(solve_triangle(e, F.upper, half == UPPER_HALF ? half : NO_HALF));
    if (layout.ranks > 1)
        pblas_allgather(e->cx, e->B.local, layout, whole);
    return STATUS_OK;
}

static double largest_difference(PLUQ F, const ProbeTest *test)
{
    const Index m = F.lower.matrix.rows;
    double error = 0;
    for (int v = 0; v < THIN_VECTORS; v++)
        for (Index i = 0; i < m; i++)
            error = larger(error, scalar_modulus(test->work[v * m + i] -
                                                 test->wanted[v * m + (F.row_order ? F.row_order[i] : i)]));
    return error;
}

void pluq_test_probes(Context *cx, PLUQ F, ProbeTest *test, Scalar *half)
{
    matrix_apply(cx, F.upper.matrix, matrix_mask(F.upper.matrix, F.upper.part, 0, 0), FOR_ROWS, test->z,
                 half);
    matrix_apply(cx, F.lower.matrix, matrix_mask(F.lower.matrix, F.lower.part, 0, 0), FOR_ROWS, half,
                 test->work);
    test->error = largest_difference(F, test);
}

/* Gives the estimate, and the error of a test on the device. */
static double conclude(const Estimate *e, double *error)
{
    Scalar parts[NORM_SETS * THIN_VECTORS * CONDITION_NORM_PARTS];
    double norms[OF_ERRORS * THIN_VECTORS] = {0}, largest = 0;
    const Index each = e->norms.columns, sets = view_is_empty(e->factors[0]) ? OF_ERRORS : NORM_SETS;
    values_download(e->cx, view_rows(e->norms, range(0, sets * THIN_VECTORS)), parts);
    for (Index at = 0; at < sets * THIN_VECTORS * each; at++)
        if (at / each < OF_ERRORS * THIN_VECTORS)
            norms[at / each] += creal(parts[at]);
        else
            *error = larger(*error, creal(parts[at]));
    for (int v = 0; v < THIN_VECTORS; v++)
        largest = larger(larger(largest, norms[OF_COLUMNS * THIN_VECTORS + v]),
                         norms[OF_FIRST_SOLUTIONS * THIN_VECTORS + v] / norms[OF_STARTS * THIN_VECTORS + v]);
    return largest;
}

/* It leaves on the link queue, beside the solves. */
static void begin_diagonal(const Estimate *e, Matrix U)
{
    if (view_is_empty(e->diagonal))
        return;
    local_take_diagonal(e->cx->bulk, matrix_by_rows(U).local, MAP_IDENTITY, e->diagonal);
    queue_after(e->cx->link, e->cx->bulk);
}

static void end_diagonal(const Estimate *e, Matrix U)
{
    if (view_is_empty(e->diagonal))
        return;
    queue_read(e->cx->link, e->diagonal, e->asked.spare);
    for (Index i = 0; i < U.rows; i++) {
        const Scalar entry = scalar_get(e->diagonal.type, e->asked.spare, i);
        e->asked.diagonal[i] = U.local.conjugated ? conj(entry) : entry;
    }
}

static Status estimate(const Estimate *e, PLUQ F, double *norm)
{
    Queue *queue = e->cx->bulk;
    const View of_rows = table_row(e, ROW_WEIGHTS), of_columns = table_row(e, COLUMN_WEIGHTS);
    upload_table(e, F);
    TRY(agree(e->cx));
    begin_diagonal(e, F.upper.matrix);
    local_start_vectors(queue, table_row(e, ROW_PLACES), of_rows, e->x, e->factors[0],
                        norms_of(e, OF_STARTS));
    TRY(solve(e, F, UPPER_HALF));
    local_take_signs(queue, of_columns, e->x, norms_of(e, OF_FIRST_SOLUTIONS));
    TRY(solve(e, pluq_conjugated(pluq_transposed(F)), NO_HALF));
    local_pick_columns(queue, of_rows, e->x);
    TRY(solve(e, F, LOWER_HALF));
    local_take_signs(queue, of_columns, e->x, norms_of(e, OF_COLUMNS));
    ProbeTest *test = e->asked.test;
    const bool is_held = !view_is_empty(e->factors[0]);
    if (is_held)
        local_compare_vectors(queue, table_row(e, ROW_PLACES), e->factors[0], test->held,
                              norms_of(e, OF_ERRORS));
    device_flush(e->cx->device);
    end_diagonal(e, F.upper.matrix);
    if (e->asked.meanwhile)
        e->asked.meanwhile(e->asked.state);
    double error = 0;
    *norm = conclude(e, &error);
    if (test)
        test->error = is_held ? error : largest_difference(F, test);
    return agree(e->cx);
}

double pluq_estimate_bytes(Matrix factors)
{
    enum { VECTORS = 20 }; /* its own, and the messages of a solve on several ranks */
    if (factors.rows != factors.columns)
        return 0;
    const Index parts =
        NORM_SETS * THIN_VECTORS * index_min(ceil_div(factors.rows, GROUP_THREADS), CONDITION_NORM_PARTS);
    return (double)((VECTORS * factors.rows + parts) * (Index)type_size(matrix_type(factors)));
}

Status pluq_estimate_inverse_norm(Context *cx, PLUQ F, Estimation asked, double *norm)
{
    const Triangular T = F.lower;
    Workspace work = workspace_on(cx->device);
    const Estimate e = lay_out(cx, &work, T.matrix, asked);
    if (asked.diagonal && view_is_empty(e.diagonal))
        matrix_diagonal(cx, F.upper.matrix, asked.diagonal);
    if (T.matrix.slabs)
        out_of_core_retain(cx, T.matrix, T.part, pluq_estimate_bytes(T.matrix));
    const Status status = estimate(&e, F, norm);
    out_of_core_release(T.matrix);
    workspace_release(&work);
    return status;
}
