/* The operation `qr`. */
#include "linalg/least_squares/qr.h"
#include "linalg/least_squares/probes.h"
#include "local/householder/panel.h"
#include "matrix/permute.h"
#include "matrix/vectors.h"
#include "ops/least_squares/design.h"
#include "ops/least_squares/qr_check.h"
#include "ops/least_squares/qr_plan.h"
#include "runtime/readiness.h"

#include <stdlib.h>

typedef struct {
    Task *task;
    QrRoute route;
    Matrix A, Q, R;          /* Q may be zeroed, and R the top of A */
    QrReflectors reflectors; /* zeroed, unless they are wanted */
    Index *order;            /* of the columns; NULL without pivoting */
    ColumnSizes sizes;
    double *scales; /* of the columns, powers of two; NULL where all are in range */
} Qr;

static Matrix matrix_like_A(const Qr *qr, Index columns)
{
    Task *task = qr->task;
    return task_adopt(task, (qr->route.is_by_rows ? matrix_create : matrix_create_by_columns)(
                                task->cx, task->type, task->rows, columns, task->plan.block));
}

static Status create_matrices(Qr *qr)
{
    Task *task = qr->task;
    Context *cx = task->cx;
    const QrRoute route = qr->route;
    const Index m = task->rows, n = task->columns;
    qr->A = task_adopt(
        task, matrix_create_for(cx, task->sources[0], task->type, m, n, task->plan.block, !route.is_by_rows));
    qr->R = route.is_by_rows ? task_matrix(task, task->type, n, n) : matrix_leading(qr->A, route.R_rows, n);
    if (route.Q_columns > 0)
        qr->Q = matrix_like_A(qr, route.Q_columns);
    if (route.settings.mode == MODE_RAW) {
        qr->reflectors.V = matrix_like_A(qr, route.Q_columns);
        qr->reflectors.tau =
            task_adopt(task, matrix_create_by_columns(cx, task->type, 1, route.Q_columns, task->plan.block));
        matrix_fill(cx, qr->reflectors.V, PART_ALL, 0);
    }
    qr->sizes = (ColumnSizes){task_array(task, n, sizeof(double)), task_array(task, n, sizeof(double))};
    return agree(cx);
}

/* A's columns and R's scale alike, and Q stays as it is. */
static Status scale_columns(Qr *qr)
{
    Task *task = qr->task;
    TRY(measure_columns(task->cx, qr->A, qr->sizes));
    bool are_in_range = true;
    for (Index j = 0; j < task->columns; j++)
        are_in_range &= qr->sizes.largest[j] == 0 || HOUSEHOLDER_IS_IN_RANGE(qr->sizes.largest[j]);
    if (are_in_range)
        return STATUS_OK;
    qr->scales = task_array(task, task->columns, sizeof(double));
    TRY(agree(task->cx));
    for (Index j = 0; j < task->columns; j++)
        qr->scales[j] = scale_to_one(qr->sizes.largest[j], task->type);
    matrix_scale(task->cx, qr->A, PART_ALL, NULL, qr->scales);
    return measure_columns(task->cx, qr->A, qr->sizes);
}

static Status unscale(Qr *qr)
{
    for (Index j = 0; qr->scales && j < qr->R.columns; j++)
        qr->scales[j] = 1 / qr->scales[j];
    matrix_scale(qr->task->cx, qr->R, PART_ALL, NULL, qr->scales);
    return task_require_finite_result(qr->task, qr->R);
}

static Status load_scaled(const Qr *qr, Matrix into)
{
    TRY(task_load(qr->task, into));
    if (qr->order)
        TRY(matrix_permute_rows(qr->task->cx, matrix_transposed(into), qr->order));
    matrix_scale(qr->task->cx, into, PART_ALL, NULL, qr->scales);
    return agree(qr->task->cx);
}

static Status reload(void *state)
{
    return load_scaled(state, ((Qr *)state)->A);
}

/* From here on, A stands for its columns in the pivots' order. */
static Status order_columns(Qr *qr)
{
    Task *task = qr->task;
    const Index n = task->columns;
    Index *order = task_array(task, n, sizeof *order);
    double *scales = qr->scales ? task_array(task, n, sizeof *scales) : NULL;
    TRY(context_enter(task->cx, STAGE_COMPUTE));
    TRY(qr_column_order(task->cx, qr->A, qr->scales, order));
    for (Index j = 0; scales && j < n; j++)
        scales[j] = qr->scales[order[j]];
    qr->order = order;
    qr->scales = scales;
    TRY(reload(qr));
    return measure_columns(task->cx, qr->A, qr->sizes);
}

static Status factor(const Qr *qr)
{
    Context *cx = qr->task->cx;
    if (qr->route.is_by_rows)
        return qr_by_rows(cx, qr->A, qr->R, qr->Q);
    return qr->route.settings.as_lapack ? qr_as_lapack(cx, qr->A, qr->Q, qr->reflectors)
                                        : qr_by_columns(cx, qr->A, qr->Q);
}

static Status check_fully(const Qr *qr)
{
    const Matrix residual = matrix_like_A(qr, qr->A.columns);
    TRY(load_scaled(qr, residual));
    return qr_check_fully(qr->task, residual, qr->Q, qr->R);
}

static Status deliver(const Qr *qr)
{
    const AxisLabels labels = qr->task->labels;
    const QrMode mode = qr->route.settings.mode;
    const Matrix tau = matrix_transposed(qr->reflectors.tau);
    Labels columns = labels_copy(qr->task->cx->fault, labels.columns, qr->order);
    Dataset datasets[5] = {
        {.name = "/R", .dimensions = 2, .matrix = &qr->R, .labels = axis_labels(NULL, &columns)},
        {.name = "/Q", .dimensions = 2, .matrix = &qr->Q, .labels = {labels.rows, NULL}}};
    int count = mode == MODE_R ? 1 : 2;
    if (mode == MODE_RAW) {
        datasets[count++] = (Dataset){"/V", 2, &qr->reflectors.V, .labels = {labels.rows, NULL}};
        datasets[count++] = (Dataset){"/tau", 1, .matrix = &tau};
    }
    if (qr->order)
        datasets[count++] = (Dataset){
            "/permutation", 1, .values = qr->order, .type = TYPE_INDEX, .rows = qr->R.columns, .columns = 1};
    if (agree(qr->task->cx) == STATUS_OK)
        task_deliver(qr->task, datasets, count);
    labels_destroy(&columns);
    return agree(qr->task->cx);
}

/* R alone, of a matrix that passes through the devices once. */
static Status stream_triangle(Qr *qr, Reduced *reduced)
{
    Task *task = qr->task;
    Context *cx = task->cx;
    const Design design = {.A = task_out_of_core_matrix(task, task->rows, task->columns, false)};
    TRY(design_open(task, &design));
    while (task_next_run(task, NULL, NULL)) {
        reduced_destroy(reduced);
        TRY(reduced_create(cx, reduced, &design, task_block_for(task, task->columns)));
        TRY(reduce_by_rows(cx, &design, reduced));
        TRY(design_require_finite(task, reduced));
    }
    TRY(agree(cx));
    qr->R = reduced->R;
    task_expose_to_damage(task, qr->R);
    if (task->settings->verify != VERIFY_OFF)
        TRY(task_judge(task, reduced_discrepancy(cx, reduced) / design_noise(task, reduced), CHECK_LIMIT));
    free(qr_settle_signs(cx, qr->R));
    matrix_scale_by_powers(cx, qr->R, NULL, reduced->exponents, -1);
    TRY(task_require_finite_result(task, qr->R));
    return deliver(qr);
}

static Status compute_qr(Task *task)
{
    const Verify verify = task->settings->verify;
    const Index m = task->rows, n = task->columns, k = index_min(m, n);
    QrSettings settings = *(const QrSettings *)task->settings->own;
    settings.as_lapack |= settings.mode == MODE_RAW;
    Qr qr = {.task = task};
    QrProbes probes = {0};
    TRY(context_ready_program(task->cx, &householder_problems, task->type));
    TRY(qr_plan(task, settings, &qr.route));
    task->outcome->flops =
        type_operations(task->type) *
        (qr_operations(m, n, k) + (qr.route.Q_columns ? qr_operations(m, qr.route.Q_columns, k) : 0));
    if (task->plan.goes_in_slabs) {
        Reduced reduced = {0};
        const Status status = stream_triangle(&qr, &reduced);
        reduced_destroy(&reduced);
        return status;
    }
    TRY(create_matrices(&qr));
    TRY(task_load(task, qr.A));
    TRY(scale_columns(&qr));
    if (settings.pivot)
        TRY(order_columns(&qr));
    if (verify != VERIFY_OFF)
        TRY(qr_take_probes(&probes, task, qr.A, qr.sizes.squares, qr.Q.rows > 0));
    while (task_next_run(task, reload, &qr))
        TRY(factor(&qr));
    TRY(agree(task->cx));
    task_expose_to_damage(task, qr.Q.rows > 0 ? qr.Q : qr.R);
    if (verify != VERIFY_OFF)
        TRY(qr_check(&probes, qr.Q, qr.R));
    if (verify == VERIFY_FULL)
        TRY(check_fully(&qr));
    TRY(unscale(&qr));
    return deliver(&qr);
}

static const Option mode_option = {"mode", VALUE_CHOICE, "reduced|complete|r|raw", OWN(QrSettings, mode),
                                   .help =
                                       "Q has min(M, N) columns; Q is square, and R shaped like A; R alone; "
                                       "or also LAPACK's reflectors, as /V and /tau. Default: reduced."};
static const Option as_lapack_option = {"as-lapack", VALUE_NONE, NULL, OWN(QrSettings, as_lapack),
                                        .help = "Give R's diagonal the signs that LAPACK's geqrf gives it."};
static const Option pivot_option = {
    "pivot", VALUE_NONE, NULL, OWN(QrSettings, pivot),
    .help = "Factor A[:, permutation], so that R's diagonal falls. It takes many times as long."};

const Operation operation_qr = {
    .name = "qr",
    .operands = "A",
    .purpose = "factor any matrix as A = Q R, where Q has orthonormal columns",
    .details =
        "Uses Householder's reflectors. Writes /R, whose diagonal is real and not negative, and /Q. With "
        "--mode r a tall matrix need not fit the devices.",
    .examples = {"echelon qr gen:integers:4x3", "echelon qr design.csv --mode r -o triangle.csv"},
    .options = {&mode_option, &as_lapack_option, &pivot_option},
    .datasets = {{"/R", .shape = SHAPE_MATRIX},
                 {"/Q", .shape = SHAPE_MATRIX},
                 {"/V", .shape = SHAPE_MATRIX},
                 {"/tau", SHAPE_VECTOR, .is_unlabelled = true},
                 {"/permutation", SHAPE_VECTOR, .is_unlabelled = true}},
    .allows_zero_rows = true,
    .program = "householder",
    .run = compute_qr};
