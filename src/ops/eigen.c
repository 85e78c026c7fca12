/* The eigenpair of largest modulus: choosing the method, and putting its answer in the standard form. */
#include "ops/eigen.h"

#include "blas/entries.h"
#include "blas/power.h"
#include "dist/gather.h"
#include "ops/operations.h"
#include "ops/task.h"

#include <math.h>
#include <stdio.h>

enum {
    SAFE_EXPONENT = 16, /* entries are brought this near to 1, so that no square overflows or underflows */
    EXPONENT_STEP = 100,
    LEAST_ITERATION_LIMIT = 10000,
    ITERATIONS_PER_ROW = 10,
    OTHER_VECTORS = 24,
    CHECK_LIMIT = 30
};

typedef struct {
    Task *task;
    EigenProblem problem;
    int exponent;     /* A has been divided by this power of two */
    double frobenius; /* its norm since */
    bool is_real;     /* whatever its type */
    Eigenpair pair;
    const char *method;
    Scalar *entries; /* of the eigenvector */
    void *staged;    /* a vector in a device's type */
} Eigen;

void eigen_product(Context *cx, Matrix A, double scale, View x, View y)
{
    const bool is_whole = A.layout.ranks == 1;
    const View mine = is_whole ? y : lane_scratch(cx->bulk, "my products", y.type, 1, A.local.rows);
    const Phase phase = lane_phase(cx->bulk, PHASE_UPDATE);
    blas_power_product(cx->bulk, A.local, scale, x, mine);
    lane_phase(cx->bulk, phase);
    if (!is_whole)
        gather_vector(cx, mine, A.layout, y);
}

static double product_flops(Matrix A)
{
    return (type_is_complex(matrix_type(A)) ? 8 : 2) * (double)A.rows * (double)A.columns;
}

/* A guess: digits come at a steady rate. */
static double share_done(const EigenProblem *problem, const Eigenpair *pair)
{
    const double goal = fmax(problem->tolerance, type_epsilon(matrix_type(problem->A)));
    const double of_digits = pair->error > 0 ? log(pair->error / cabs(pair->value)) / log(goal) : 0;
    return fmax(fmin(of_digits, 0.99), (double)pair->iterations / (double)problem->iteration_limit);
}

Status eigen_step(const EigenProblem *problem, Eigenpair *pair, void *findings, size_t bytes)
{
    comm_broadcast(problem->cx->comm, findings, bytes, 0);
    pair->iterations++;
    const double flops = product_flops(problem->A) * (double)pair->iterations;
    return context_step(problem->cx, "eigen", flops, flops / share_done(problem, pair));
}

static Status scan_and_rescale(Eigen *eigen)
{
    Context *cx = eigen->problem.cx;
    for (;;) {
        Scan scan = blas_scan(cx->bulk, eigen->problem.A.local);
        double largest[] = {scan.largest, scan.has_negative, scan.has_imaginary};
        comm_reduce_all(cx->comm, largest, (Index)COUNT_OF(largest), REDUCE_MAX);
        comm_reduce_all(cx->comm, &scan.squares, 1, REDUCE_SUM);
        TRY(agree(cx));
        eigen->is_real = largest[2] == 0;
        eigen->problem.is_nonnegative = eigen->is_real && largest[1] == 0;
        eigen->frobenius = sqrt(scan.squares);
        const Index exponent = largest[0] > 0 ? ilogb(largest[0]) : 0;
        if (-SAFE_EXPONENT <= exponent && exponent <= SAFE_EXPONENT)
            return STATUS_OK;
        const int step = (int)index_max(index_min(exponent, EXPONENT_STEP), -EXPONENT_STEP);
        blas_scale_and_shift(cx->bulk, eigen->problem.A.local, MAP_IDENTITY, ldexp(1, -step), 0);
        eigen->exponent += step;
    }
}

static double unscaled(const Eigen *eigen, double value)
{
    return ldexp(value, eigen->exponent);
}

static Status refuse_unconverged(const Eigen *eigen)
{
    const Eigenpair *pair = &eigen->pair;
    char imaginary[40] = "", doubt[128] = "";
    if (fabs(cimag(pair->value)) > pair->slack)
        snprintf(imaginary, sizeof imaginary, "%+.12gi", unscaled(eigen, cimag(pair->value)));
    if (pair->has_bracket)
        snprintf(doubt, sizeof doubt, ", and the eigenvalue lies between %.12g and %.12g",
                 unscaled(eigen, pair->bracket[0]), unscaled(eigen, pair->bracket[1]));
    else if (pair->error > 0)
        snprintf(doubt, sizeof doubt, ", give or take %.2g", unscaled(eigen, pair->error));
    return fault_set(eigen->problem.cx->fault, STATUS_NO_RESULT,
                     "no convergence after %lld iterations: the best estimate is %.12g%s%s. Raise "
                     "--max-iterations, or ask for less with --tolerance",
                     (long long)pair->iterations, unscaled(eigen, creal(pair->value)), imaginary, doubt);
}

/* To length 1, with the largest entry real and positive. Returns the length of the imaginary part. */
static double normalize(Scalar *v, Index count, double epsilon)
{
    Index top = 0;
    long double square = 0, imaginary = 0;
    for (Index i = 0; i < count; i++)
        top = cabs(v[i]) > cabs(v[top]) ? i : top;
    const double peak = cabs(v[top]);
    for (Index i = 0; i < count; i++)
        square += creal(v[i] / peak * conj(v[i] / peak));
    const Scalar factor = conj(v[top]) / peak / peak / (double)sqrtl(square);
    double runner_up = 0;
    for (Index i = 0; i < count; i++) {
        v[i] *= factor;
        imaginary += cimag(v[i]) * cimag(v[i]);
        runner_up = i == top ? runner_up : fmax(runner_up, cabs(v[i]));
    }
    /* Where entries tie, rounding must not make another one the largest. */
    v[top] = fmax(creal(v[top]), runner_up * (1 + 4 * epsilon));
    return (double)sqrtl(imaginary);
}

/* The pair is made real if that costs no residual. A real matrix's other pairs come as two conjugates. */
static void standardize(Eigen *eigen)
{
    Eigenpair *pair = &eigen->pair;
    const Index order = pair->vector.columns;
    const double epsilon = type_epsilon(pair->vector.type);
    for (Index i = 0; i < order; i++)
        eigen->entries[i] = scalar_get(pair->vector.type, eigen->staged, i);
    const double imaginary = normalize(eigen->entries, order, epsilon);
    const double turn = fabs(cimag(pair->value));
    const double cost = eigen->is_real ? turn * imaginary : turn + 2 * eigen->frobenius * imaginary;
    const bool is_real = cost <= pair->slack * sqrt(1 - imaginary * imaginary);
    if (!is_real && (!eigen->is_real || cimag(pair->value) > 0))
        return;
    for (Index i = 0; i < order; i++)
        eigen->entries[i] = is_real ? creal(eigen->entries[i]) : conj(eigen->entries[i]);
    pair->value = is_real ? creal(pair->value) : conj(pair->value);
    normalize(eigen->entries, order, epsilon);
}

static Status search(void *state)
{
    Eigen *eigen = state;
    const EigenProblem *problem = &eigen->problem;
    Eigenpair *pair = &eigen->pair;
    *pair = (Eigenpair){0};
    if (problem->is_nonnegative) {
        eigen->method = "similarity";
        TRY(eigen_by_similarity(problem, pair));
    }
    if (!pair->converged && pair->iterations < problem->iteration_limit) {
        eigen->method = "arnoldi";
        pair->has_bracket = false;
        TRY(eigen_by_arnoldi(problem, pair));
    }
    if (!pair->converged)
        return refuse_unconverged(eigen);
    lane_read(problem->cx->bulk, pair->vector, eigen->staged);
    comm_broadcast(problem->cx->comm, eigen->staged, view_bytes(pair->vector), 0);
    return agree(problem->cx);
}

/* Complex only if the pair is. */
static Matrix place_vector(Eigen *eigen)
{
    Task *task = eigen->task;
    bool is_complex = cimag(eigen->pair.value) != 0;
    for (Index i = 0; i < task->rows; i++)
        is_complex |= cimag(eigen->entries[i]) != 0;
    const Matrix v = task_matrix(task, type_of(is_complex, type_is_double(task->type)), task->rows, 1);
    for (Index i = 0; i < v.local.rows; i++)
        scalar_put(matrix_type(v), eigen->staged, i, eigen->entries[layout_global_row(v.layout, i)]);
    lane_write(task->cx->bulk, v.local, eigen->staged);
    return v;
}

typedef struct {
    double length, largest;
} Residual;

/* A v - lambda v, for v as it will be written. */
static Residual measure_residual(Eigen *eigen, Matrix v)
{
    Context *cx = eigen->problem.cx;
    const ScalarType type = type_common(matrix_type(v), eigen->task->type);
    const View given = lane_scratch(cx->bulk, "given vector", matrix_type(v), 1, v.rows);
    const View x = lane_scratch(cx->bulk, "vector", type, 1, v.rows);
    const View y = lane_scratch(cx->bulk, "its product", type, 1, v.rows);
    gather_vector(cx, view_reshaped(v.local, 0, 1, v.local.rows), v.layout, given);
    lane_read(cx->bulk, given, eigen->staged);
    for (Index i = 0; i < v.rows; i++)
        eigen->entries[i] = scalar_get(given.type, eigen->staged, i);
    for (Index i = 0; i < v.rows; i++)
        scalar_put(type, eigen->staged, i, eigen->entries[i]);
    lane_write(cx->bulk, x, eigen->staged);
    eigen_product(cx, eigen->problem.A, 1, x, y);
    lane_read(cx->bulk, y, eigen->staged);
    Residual residual = {0};
    double length = 0;
    for (Index i = 0; i < v.rows; i++) {
        const double entry = cabs(scalar_get(type, eigen->staged, i) - eigen->pair.value * eigen->entries[i]);
        residual = (Residual){hypot(residual.length, entry), fmax(residual.largest, entry)};
        length = hypot(length, cabs(eigen->entries[i]));
    }
    if (!(fabs(length - 1) < sqrt(type_epsilon(type)))) /* a multiple of v, even zero, has no residual */
        residual.length += eigen->frobenius;
    comm_broadcast(cx->comm, &residual, sizeof residual, 0);
    return residual;
}

static Status check(Eigen *eigen, Matrix v)
{
    Task *task = eigen->task;
    Outcome *outcome = task->outcome;
    const Residual residual = measure_residual(eigen, v);
    TRY(agree(task->cx));
    const double modulus = cabs(eigen->pair.value);
    facts_set_real(&outcome->result, "residual",
                   modulus > 0 ? residual.length / modulus : unscaled(eigen, residual.length));
    if (task->request->verify == VERIFY_OFF)
        return STATUS_OK;
    outcome->check.has_max_deviation = task->request->verify == VERIFY_FULL;
    outcome->check.max_deviation = unscaled(eigen, residual.largest);
    const double unit =
        4 * type_epsilon(task->type) * eigen->frobenius + eigen->problem.tolerance * modulus / 10;
    return task_judge(task, residual.length == 0 ? 0 : residual.length / unit, CHECK_LIMIT);
}

static Status report(const Eigen *eigen, Scalar value)
{
    const Eigenpair *pair = &eigen->pair;
    Task *task = eigen->task;
    if (!isfinite(creal(value)) || !isfinite(cimag(value)))
        return fault_set(task->cx->fault, STATUS_NO_RESULT,
                         "the eigenvalue is too large for %s; make the matrix smaller with --scale",
                         type_name(task->type));
    Facts *facts = &task->outcome->result;
    facts_set_pair(facts, "eigenvalue", creal(value), cimag(value));
    if (pair->has_bracket)
        facts_set_pair(facts, "bracket", unscaled(eigen, pair->bracket[0]),
                       unscaled(eigen, pair->bracket[1]));
    const double expected = fmax(eigen->problem.tolerance, pow(type_epsilon(task->type), 2.0 / 3));
    if (!pair->has_bracket && pair->error > expected * cabs(pair->value))
        notes_add(task->cx->warnings,
                  "the eigenvalue is sensitive to rounding (the matrix is badly scaled, or nearly lacks an "
                  "eigenvector), and may be off by about %.1g",
                  unscaled(eigen, fmin(pair->error, eigen->frobenius)));
    return STATUS_OK;
}

static Status deliver(Eigen *eigen)
{
    Task *task = eigen->task;
    standardize(eigen);
    const Matrix v = place_vector(eigen);
    const Scalar value = eigen->pair.value;
    Scalar stored;
    scalar_put(matrix_type(v), &stored, 0,
               CMPLX(unscaled(eigen, creal(value)), unscaled(eigen, cimag(value))));
    TRY(report(eigen, scalar_get(matrix_type(v), &stored, 0)));
    task_expose_to_damage(task, v);
    TRY(check(eigen, v));
    const Dataset datasets[] = {
        {.name = "/eigenvector", .dimensions = 1, .matrix = &v},
        {.name = "/eigenvalue", .values = &stored, .type = matrix_type(v), .rows = 1, .columns = 1}};
    return task_deliver(task, datasets, (int)COUNT_OF(datasets));
}

static Status admit(const Task *task)
{
    const double order = (double)task->rows, row = (order + 64) * (double)type_size(task->type);
    const double vectors = (double)(arnoldi_vector_count(task->rows) + OTHER_VECTORS);
    return context_admit(task->cx,
                         (MemoryNeed){task->type, task->rows, task->block, row, row,
                                      vectors * order * (double)type_size(type_complex(task->type))});
}

static Status find_eigenpair(Task *task)
{
    const Request *request = task->request;
    TRY(admit(task));
    device_prepare(task->cx->device, "eigen", type_real(task->type));
    const Index usual_limit = index_max(LEAST_ITERATION_LIMIT, ITERATIONS_PER_ROW * task->rows);
    Eigen eigen = {
        .task = task,
        .problem = {.cx = task->cx,
                    .A = task_matrix(task, task->type, task->rows, task->columns),
                    .tolerance = request->has_tolerance ? request->tolerance : 0,
                    .iteration_limit = request->max_iterations ? request->max_iterations : usual_limit,
                    .seed = request->seed},
        .entries = task_array(task, task->rows, sizeof(Scalar)),
        .staged = task_array(task, task->rows, sizeof(Scalar))};
    TRY(agree(task->cx));
    TRY(task_load(task, eigen.problem.A));
    TRY(scan_and_rescale(&eigen));
    const Status status = task_compute(task, search, NULL, &eigen);
    if (eigen.method) {
        facts_set_text(&task->outcome->result, "method", eigen.method);
        facts_set_integer(&task->outcome->result, "iterations", eigen.pair.iterations);
        task->outcome->flops = product_flops(eigen.problem.A) * (double)eigen.pair.iterations;
    }
    return status == STATUS_OK ? deliver(&eigen) : status;
}

Status run_eigen(Context *cx, const Request *request, Outcome *outcome)
{
    return task_run(cx, request, outcome, (TaskRules){.operands = 1, .needs_square = true}, find_eigenpair);
}
