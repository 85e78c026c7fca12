/* The eigenpair of largest modulus: putting it in the standard form, and saying how far to trust it. */
#include "linalg/spectra/eigen.h"

#include "matrix/vectors.h"
#include "ops/spectra/eigen_task.h"
#include "pblas/collectives.h"

#include <float.h>
#include <stdio.h>

typedef struct {
    Task *task;
    Operator op;
    KrylovWork workspace;
    EigenOptions options;
    Eigenpair pair;
    Scalar *values; /* a vector of workspace */
} Eigen;

typedef struct {
    char text[96];
} Estimate;

static Estimate describe_value(const Eigenpair *pair)
{
    Estimate estimate;
    const bool is_complex = fabsl(cimagl(pair->value)) > fminl(pair->error, cabsl(pair->value) / 100);
    snprintf(estimate.text, sizeof estimate.text, is_complex ? "%.12Lg%+.12Lgi" : "%.12Lg",
             creall(pair->value), cimagl(pair->value));
    return estimate;
}

static Status refuse_unconverged(const Eigen *eigen)
{
    const Eigenpair *pair = &eigen->pair;
    char doubt[128] = "", remedy[128] = "";
    const int digits = pair->bracket[1] > pair->bracket[0] * (1 + 1e-10) ? 12 : 17;
    if (pair->has_bracket)
        snprintf(doubt, sizeof doubt, ", and the eigenvalue lies between %.*Lg and %.*Lg", digits,
                 pair->bracket[0], digits, pair->bracket[1]);
    else if (pair->error > 0)
        snprintf(doubt, sizeof doubt, ", give or take %.2Lg", pair->error);
    const WideReal reached =
        (pair->has_bracket ? pair->bracket[1] - pair->bracket[0] : 4 * pair->error) / cabsl(pair->value);
    if (reached > 0 && reached < 0.01)
        message_format(remedy, sizeof remedy, ", or ask for less with --tolerance %.0Le",
                       powl(10, ceill(log10l(reached))));
    else if (!eigen_settings(eigen->task)->max_iterations)
        message_format(remedy, sizeof remedy,
                       "; where many eigenvalues have nearly this modulus, a --shift parts them");
    return fault_set(
        eigen->task->cx->fault, STATUS_NO_RESULT,
        "no convergence after %lld iterations: the best estimate is %s%s. Raise --max-iterations%s",
        (long long)pair->iterations, describe_value(pair).text, doubt, remedy);
}

static bool is_sensitive(const Eigen *eigen)
{
    return eigen_is_sensitive(eigen->task->type, eigen->options.tolerance, eigen->pair.value,
                              eigen->pair.error);
}

/* The error is estimated to first order, and so too small by the length of a Jordan chain. */
static WideReal doubt_of(const Eigen *eigen)
{
    const Eigenpair *pair = &eigen->pair;
    const WideReal chain =
        log(type_epsilon(eigen->task->type)) / logl(fminl(pair->error / cabsl(pair->value), 0.5));
    return fminl(4 * pair->error * fminl(chain, (WideReal)eigen->task->rows), 2 * pair->norm + pair->error);
}

static const char *more_digits(const Eigen *eigen)
{
    return eigen->options.tolerance > type_epsilon(eigen->task->type)
               ? MARKED("; a smaller --tolerance may help")
           : type_is_double(eigen->task->type)  ? ""
           : type_is_complex(eigen->task->type) ? MARKED("; --type complex128 gives more digits")
                                                : MARKED("; --type float64 gives more digits");
}

/* A value needs two sure digits, unless it is zero as nearly as a defective one can be. */
static Status require_digits(const Eigen *eigen)
{
    const WideReal doubt = doubt_of(eigen), modulus = cabsl(eigen->pair.value);
    const WideReal nearly_zero = fmax(1e-4, 4 * sqrt(type_epsilon(eigen->task->type))) * eigen->pair.norm;
    if (!is_sensitive(eigen) || doubt <= modulus / 100 || modulus <= fminl(doubt, nearly_zero))
        return STATUS_OK;
    const char *remedy = more_digits(eigen);
    return fault_set(
        eigen->task->cx->fault, STATUS_NO_RESULT,
        "no convergence: the eigenvalue is too sensitive to rounding (the matrix is defective, or "
        "nearly so). The best estimate is %s, and may be far off%s",
        describe_value(&eigen->pair).text,
        *remedy ? remedy : "; if some entries are rounding errors that stand for zeros, make them exactly 0");
}

static void warn(const Eigen *eigen)
{
    const Eigenpair *pair = &eigen->pair;
    Notes *warnings = eigen->task->cx->warnings;
    const bool is_nonnegative = !eigen->op.scan.has_negative && !eigen->op.scan.has_imaginary;
    if (is_sensitive(eigen))
        notes_add(
            warnings,
            "the eigenvalue is sensitive to rounding (the matrix is defective, or nearly so), and may be "
            "off by as much as %.1Lg%s",
            doubt_of(eigen), more_digits(eigen));
    if (pair->is_multiple)
        notes_add(warnings, "the eigenvector is not unique: parts of the matrix that do not reach each other "
                            "have the same eigenvalue, and this is one of its vectors");
    else if (eigen_is_undetermined(eigen->task->type, eigen->options.tolerance, pair->vector_error))
        notes_add(
            warnings,
            "%s %s undetermined, and it may be off by %.1g of its length: another eigenvalue is %snearly "
            "the same%s",
            is_nonnegative ? "rounding" : "the eigenvector is not unique, or rounding",
            is_nonnegative ? "leaves the eigenvector" : "leaves it", fmin(4 * pair->vector_error, 1),
            is_nonnegative ? "" : "exactly or ", more_digits(eigen));
    else if (pair->is_unconfirmed)
        notes_add(warnings, "the eigenvector may be undetermined: the search that was to confirm it did not "
                            "converge; raise --max-iterations");
}

static Status search(Eigen *eigen)
{
    TRY(eigen_find_dominant(&eigen->op, eigen->workspace, eigen->options, &eigen->pair));
    return eigen->pair.converged ? require_digits(eigen) : refuse_unconverged(eigen);
}

/* Complex only if the pair is. */
static Matrix place_vector(Eigen *eigen)
{
    Task *task = eigen->task;
    bool is_complex = cimagl(eigen->pair.value) != 0;
    for (Index i = 0; i < task->rows; i++)
        is_complex |= cimagl(eigen->pair.vector[i]) != 0;
    const Matrix v = task_matrix(task, type_of(is_complex, type_is_double(task->type)), task->rows, 1);
    for (Index i = 0; i < v.local.rows; i++)
        eigen->values[i] = (Scalar)eigen->pair.vector[layout_global_row(v.layout, i)];
    values_upload(task->cx, eigen->values, v.local);
    return v;
}

/* An entry that underflowed on its way into v keeps its digits, for the grades may magnify it. Returns the
 * length. */
static double take_vector_back(Eigen *eigen, Matrix v)
{
    Context *cx = eigen->task->cx;
    const View whole = view_dense(eigen->workspace.spare.buffer, matrix_type(v), 1, v.rows);
    pblas_allgather(cx, v.local, v.layout, view_transposed(whole));
    values_download(cx, whole, eigen->values);
    const double tiny = type_is_double(whole.type) ? DBL_MIN : FLT_MIN;
    WideReal square = 0;
    for (Index i = 0; i < v.rows; i++) {
        if (!(wide_square(eigen->values[i] - eigen->pair.vector[i]) < wide_square(2 * tiny)))
            eigen->pair.vector[i] = eigen->values[i];
        square += wide_square(eigen->values[i]);
    }
    return (double)sqrtl(square);
}

static Status check(Eigen *eigen, Matrix v)
{
    Task *task = eigen->task;
    Outcome *outcome = task->outcome;
    const double length = take_vector_back(eigen, v);
    EigenResidual residual;
    TRY(eigen_measure_residual(&eigen->op, eigen->options.tolerance, &eigen->pair, &residual));
    const WideReal modulus = cabsl(eigen->pair.value);
    facts_set_real(&outcome->result, "residual", (double)(residual.length / (modulus > 0 ? modulus : 1)));
    if (eigen->pair.is_unconfirmed && !(residual.ratio < CHECK_LIMIT))
        return fault_set(
            task->cx->fault, STATUS_NO_RESULT,
            "no convergence after %lld iterations: the best estimate is %s, but its vector is not "
            "accurate yet. Raise --max-iterations, or ask for less with --tolerance",
            (long long)eigen->pair.iterations, describe_value(&eigen->pair).text);
    if (task->settings->verify == VERIFY_OFF)
        return STATUS_OK;
    outcome->check.has_max_deviation = task->settings->verify == VERIFY_FULL;
    outcome->check.max_deviation = (double)residual.largest;
    /* A multiple of v, even zero, has no residual. */
    return task_judge(task, larger(residual.ratio, fabs(length - 1) / (16 * type_epsilon(task->type))),
                      CHECK_LIMIT);
}

static Status report(const Eigen *eigen, Scalar value)
{
    const Eigenpair *pair = &eigen->pair;
    Task *task = eigen->task;
    if (!isfinite(creal(value)) || !isfinite(cimag(value)))
        return fault_set(task->cx->fault, STATUS_NO_RESULT,
                         "the eigenvalue is too large for %s; make the matrix smaller with --scale",
                         type_name(task->type));
    if (cabsl(value - pair->value) > 16 * type_epsilon(task->type) * cabsl(pair->value))
        notes_add(task->cx->warnings,
                  "the eigenvalue, %s, is too small for %s to hold all its digits; make the "
                  "matrix larger with --scale",
                  describe_value(pair).text, type_name(task->type));
    Facts *facts = &task->outcome->result;
    facts_set_pair(facts, "eigenvalue", creal(value), cimag(value));
    if (pair->has_bracket)
        facts_set_pair(facts, "bracket", (double)pair->bracket[0], (double)pair->bracket[1]);
    warn(eigen);
    return STATUS_OK;
}

static Status deliver(Eigen *eigen)
{
    Task *task = eigen->task;
    eigen_standardize(eigen->pair.vector, task->rows, type_epsilon(task->type));
    const Matrix v = place_vector(eigen);
    Scalar stored;
    scalar_put(matrix_type(v), &stored, 0, (Scalar)eigen->pair.value);
    TRY(report(eigen, scalar_get(matrix_type(v), &stored, 0)));
    task_expose_to_damage(task, v);
    TRY(check(eigen, v));
    const Dataset datasets[] = {
        {.name = "/eigenvector", .dimensions = 1, .matrix = &v, .labels = {.rows = task->labels.columns}},
        {.name = "/eigenvalue", .values = &stored, .type = matrix_type(v), .rows = 1, .columns = 1}};
    return task_deliver(task, datasets, (int)COUNT_OF(datasets));
}

static void lay_out(void *state, Workspace *work, int thrift)
{
    Eigen *eigen = state;
    eigen->workspace =
        krylov_work_create(work, eigen->task->type, eigen->task->rows, KRYLOV_USUAL_LIMIT >> thrift);
}

static Status solve(void *state)
{
    static const char *const methods[] = {"similarity", "arnoldi", "substitution"};
    Eigen *eigen = state;
    Task *task = eigen->task;
    eigen->pair.vector = task_array(task, task->rows, sizeof *eigen->pair.vector);
    eigen->pair.grades = task_array(task, task->rows, sizeof *eigen->pair.grades);
    eigen->values = task_array(task, task->rows, sizeof *eigen->values);
    TRY(agree(task->cx));
    while (task_next_run(task, NULL, NULL))
        search(eigen);
    const Status status = agree(task->cx);
    const double order = (double)task->rows;
    facts_set_text(&task->outcome->result, "method", methods[eigen->pair.method]);
    facts_set_integer(&task->outcome->result, "iterations", eigen->pair.iterations);
    task->outcome->flops = 2 * type_operations(task->type) * order * order * (double)eigen->pair.iterations;
    return status == STATUS_OK ? deliver(eigen) : status;
}

static Status find_eigenpair(Task *task)
{
    Eigen eigen = {.task = task, .options = eigen_options(task)};
    const EigenForm form = {lay_out, ilogb((double)KRYLOV_USUAL_LIMIT / KRYLOV_LEAST_LIMIT), 1, solve};
    return eigen_run_form(task, form, &eigen, &eigen.op);
}

static Status eigen_body(Task *task)
{
    return eigen_settings(task)->count ? eigen_count(task) : find_eigenpair(task);
}

static const Option tolerance_option = {"tolerance",
                                        VALUE_REAL,
                                        "t",
                                        SETTING(tolerance),
                                        .help = "The relative accuracy.",
                                        .is_given = SETTING(has_tolerance)};
static const Option iterations_option = {"max-iterations", VALUE_COUNT, "k",
                                         OWN(EigenSettings, max_iterations),
                                         .help = "Give up, with exit code 4, after this many iterations."};
static const Option count_option = {
    "count", VALUE_COUNT, "k", OWN(EigenSettings, count),
    .help = "For a Hermitian matrix: the k eigenpairs of largest modulus, largest first."};

const Operation operation_eigen = {
    .name = "eigen",
    .operands = "A",
    .purpose = "the eigenvalue of largest modulus, and its vector",
    .details = "Writes /eigenvalue and /eigenvector, which has 2-norm 1. With --transpose the vector is the "
               "left one. With --count, for a Hermitian matrix, writes /eigenvalues and the orthonormal "
               "columns of /eigenvectors.",
    .examples = {"echelon eigen gen:hilbert:128", "echelon eigen gen:hilbert:128 --count 4",
                 "echelon eigen chain.csv --transpose -o stationary.h5"},
    .options = {&tolerance_option, &iterations_option, &count_option},
    .datasets = {{"/eigenvector", .shape = SHAPE_VECTOR},
                 {"/eigenvalue", SHAPE_VECTOR, .is_unlabelled = true},
                 {.name = "/eigenvectors"},
                 {"/eigenvalues", SHAPE_VECTOR, .is_unlabelled = true}},
    .needs_square = true,
    .uses_diagonal = true,
    .allows_zero_rows = true,
    .gives_vector = true,
    .run = eigen_body};
