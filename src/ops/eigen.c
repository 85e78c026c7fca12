/* The eigenpair of largest modulus: choosing the method, and putting its answer in the standard form. */
#include "linalg/eigen/eigen.h"

#include "local/entries.h"
#include "local/power.h"
#include "matrix/gather.h"
#include "matrix/vectors.h"
#include "ops/operations.h"
#include "ops/task.h"

#include <math.h>
#include <stdio.h>

enum {
    SAFE_EXPONENT = 16, /* entries are brought this near to 1, so that no square overflows or underflows */
    EXPONENT_STEP = 100,
    LEAST_ITERATION_LIMIT = 10000,
    ITERATIONS_PER_ROW = 10,
    OTHER_VECTORS = 24
};

typedef struct {
    Task *task;
    EigenProblem problem;
    int exponent;     /* A has been divided by this power of two */
    double frobenius; /* its norm since */
    bool is_real;     /* whatever its type */
    Eigenpair pair;
    const char *method;
    Scalar *product; /* room for a vector */
} Eigen;

static Status scan_and_rescale(Eigen *eigen)
{
    Context *cx = eigen->problem.cx;
    for (;;) {
        Scan scan = local_scan(cx->bulk, eigen->problem.A.local);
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
        local_scale_and_shift(cx->bulk, eigen->problem.A.local, MAP_IDENTITY, ldexp(1, -step), 0);
        eigen->exponent += step;
    }
}

static double unscaled(const Eigen *eigen, double value)
{
    return ldexp(value, eigen->exponent);
}

typedef struct {
    char text[64];
} Estimate;

static Estimate describe_value(const Eigen *eigen)
{
    const Scalar value = eigen->pair.value;
    Estimate estimate;
    snprintf(estimate.text, sizeof estimate.text,
             fabs(cimag(value)) > eigen->pair.slack ? "%.12g%+.12gi" : "%.12g", unscaled(eigen, creal(value)),
             unscaled(eigen, cimag(value)));
    return estimate;
}

static Status refuse_unconverged(const Eigen *eigen)
{
    const Eigenpair *pair = &eigen->pair;
    char doubt[128] = "";
    if (pair->has_bracket)
        snprintf(doubt, sizeof doubt, ", and the eigenvalue lies between %.12g and %.12g",
                 unscaled(eigen, pair->bracket[0]), unscaled(eigen, pair->bracket[1]));
    else if (pair->error > 0)
        snprintf(doubt, sizeof doubt, ", give or take %.2g", unscaled(eigen, pair->error));
    return fault_set(eigen->problem.cx->fault, STATUS_NO_RESULT,
                     "no convergence after %lld iterations: the best estimate is %s%s. Raise "
                     "--max-iterations, or ask for less with --tolerance",
                     (long long)pair->iterations, describe_value(eigen).text, doubt);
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
    const Index order = eigen->task->rows;
    const double epsilon = type_epsilon(eigen->task->type);
    const double imaginary = normalize(eigen->pair.vector, order, epsilon);
    const double turn = fabs(cimag(pair->value));
    const double cost = eigen->is_real ? turn * imaginary : turn + 2 * eigen->frobenius * imaginary;
    const bool is_real = cost <= pair->slack * sqrt(1 - imaginary * imaginary);
    if (!is_real && (!eigen->is_real || cimag(pair->value) > 0))
        return;
    for (Index i = 0; i < order; i++)
        eigen->pair.vector[i] = is_real ? creal(eigen->pair.vector[i]) : conj(eigen->pair.vector[i]);
    pair->value = is_real ? creal(pair->value) : conj(pair->value);
    normalize(eigen->pair.vector, order, epsilon);
}

/* Arnoldi's estimate is of first order, and so too small by the length of a Jordan chain, and it sees only
 * the part of the left vector that lies in its basis. */
static double doubt_of(const Eigen *eigen)
{
    const Eigenpair *pair = &eigen->pair;
    const double order = (double)eigen->task->rows;
    const double chain =
        log(type_epsilon(eigen->task->type)) / log(fmin(pair->error / cabs(pair->value), 0.5));
    return fmin(fmax(pair->error * fmin(chain, order) * sqrt(order), 4 * pair->scatter), eigen->frobenius);
}

/* A value needs two sure digits, unless it is zero as nearly as a defective one can be. */
static Status require_digits(const Eigen *eigen)
{
    const double doubt = doubt_of(eigen), modulus = cabs(eigen->pair.value);
    const double nearly_zero = fmax(1e-4, 4 * sqrt(type_epsilon(eigen->task->type))) * eigen->frobenius;
    if (!eigen_is_sensitive(&eigen->problem, &eigen->pair) || doubt <= modulus / 100 ||
        modulus <= fmin(doubt, nearly_zero))
        return STATUS_OK;
    return fault_set(
        eigen->problem.cx->fault, STATUS_NO_RESULT,
        "no convergence: the eigenvalue is too sensitive to rounding (the matrix is defective, or "
        "nearly so). The best estimate is %s, and may be far off; %s",
        describe_value(eigen).text,
        type_is_double(eigen->task->type)
            ? "if the matrix is block triangular, give its diagonal blocks one by one"
            : "use double precision with --type");
}

/* For a pair that has not converged, or that rounding may have spoilt. */
static Status rescue(Eigen *eigen)
{
    bool is_triangular = false;
    TRY(eigen_by_substitution(&eigen->problem, &eigen->pair, &is_triangular));
    if (is_triangular) {
        eigen->method = "substitution";
        return STATUS_OK;
    }
    if (!eigen->pair.converged)
        return refuse_unconverged(eigen);
    TRY(eigen_regrade(&eigen->problem, &eigen->pair));
    return require_digits(eigen);
}

static Status search(void *state)
{
    Eigen *eigen = state;
    const EigenProblem *problem = &eigen->problem;
    Eigenpair *pair = &eigen->pair;
    *pair = (Eigenpair){.vector = pair->vector};
    if (problem->is_nonnegative) {
        eigen->method = "similarity";
        TRY(eigen_by_similarity(problem, pair));
    }
    if (!pair->converged && pair->iterations < problem->iteration_limit) {
        eigen->method = "arnoldi";
        pair->has_bracket = false;
        TRY(eigen_by_arnoldi(problem, pair));
    }
    if (!pair->converged && eigen->task->settings->max_iterations)
        return refuse_unconverged(eigen);
    return pair->converged && !eigen_is_sensitive(problem, pair) ? STATUS_OK : rescue(eigen);
}

/* Complex only if the pair is. */
static Matrix place_vector(Eigen *eigen)
{
    Task *task = eigen->task;
    bool is_complex = cimag(eigen->pair.value) != 0;
    for (Index i = 0; i < task->rows; i++)
        is_complex |= cimag(eigen->pair.vector[i]) != 0;
    const Matrix v = task_matrix(task, type_of(is_complex, type_is_double(task->type)), task->rows, 1);
    for (Index i = 0; i < v.local.rows; i++)
        eigen->product[i] = eigen->pair.vector[layout_global_row(v.layout, i)];
    values_upload(task->cx, eigen->product, v.local);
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
    values_download(cx, given, eigen->pair.vector);
    values_upload(cx, eigen->pair.vector, x);
    eigen_product(cx, eigen->problem.A, 1, x, y);
    values_download(cx, y, eigen->product);
    Residual residual = {0};
    double length = 0;
    for (Index i = 0; i < v.rows; i++) {
        const double entry = cabs(eigen->product[i] - eigen->pair.value * eigen->pair.vector[i]);
        residual = (Residual){hypot(residual.length, entry), fmax(residual.largest, entry)};
        length = hypot(length, cabs(eigen->pair.vector[i]));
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
    if (task->settings->verify == VERIFY_OFF)
        return STATUS_OK;
    outcome->check.has_max_deviation = task->settings->verify == VERIFY_FULL;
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
    if (eigen_is_sensitive(&eigen->problem, pair))
        notes_add(task->cx->warnings,
                  "the eigenvalue is sensitive to rounding (the matrix is defective, or nearly so), and may "
                  "be off by as much as %.1g",
                  unscaled(eigen, doubt_of(eigen)));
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
    const Settings *settings = task->settings;
    TRY(admit(task));
    device_prepare(task->cx->device, "eigen", type_real(task->type));
    const Index usual_limit = index_max(LEAST_ITERATION_LIMIT, ITERATIONS_PER_ROW * task->rows);
    Eigen eigen = {
        .task = task,
        .problem = {.cx = task->cx,
                    .A = task_matrix(task, task->type, task->rows, task->columns),
                    .tolerance = settings->has_tolerance ? settings->tolerance : 0,
                    .iteration_limit = settings->max_iterations ? settings->max_iterations : usual_limit,
                    .seed = settings->seed},
        .pair = {.vector = task_array(task, task->rows, sizeof(Scalar))},
        .product = task_array(task, task->rows, sizeof(Scalar))};
    TRY(agree(task->cx));
    TRY(task_load(task, eigen.problem.A));
    TRY(scan_and_rescale(&eigen));
    const Status status = task_compute(task, search, NULL, &eigen);
    if (eigen.method) {
        facts_set_text(&task->outcome->result, "method", eigen.method);
        facts_set_integer(&task->outcome->result, "iterations", eigen.pair.iterations);
        task->outcome->flops = eigen_product_flops(eigen.problem.A) * (double)eigen.pair.iterations;
    }
    return status == STATUS_OK ? deliver(&eigen) : status;
}

Status run_eigen(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome)
{
    return task_run(cx, settings, operands, outcome,
                    (TaskRules){.operands = 1, .needs_square = true, .gives_vector = true}, find_eigenpair);
}
