/* The operation `predict`. */
#include "local/householder/panel.h"
#include "ops/linear_systems/diagnostics.h"
#include "ops/linear_systems/factor_file.h"
#include "ops/linear_systems/options.h"
#include "ops/prediction/prediction.h"
#include "runtime/readiness.h"

static double later_bytes(Context *cx, Plan plan, const void *prediction)
{
    return fmax(fit_bytes(cx, prediction, plan), targets_bytes(cx, prediction, plan));
}

static Status create(Prediction *prediction)
{
    Task *task = prediction->task;
    System *system = &prediction->system;
    const Index targets = prediction->targets;
    TRY(system_create(system, task,
                      (SystemUse){&cholesky_method, .copies = factors_at_hand(task) ? 0 : 1,
                                  .later_bytes = later_bytes, .subject = prediction}));
    const double n = (double)task->rows, columns = (double)prediction->terms + 1;
    task_count_operations(task, (system_is_stored(system) ? 0 : n * n * n / 3) +
                                    2 * n * columns * (n + (double)targets) +
                                    (prediction->own->has_variance ? n * n * (double)targets : 0));
    prediction->probed_L = task_array(task, THIN_VECTORS * task->rows, sizeof(Scalar));
    prediction->means = task_array(task, targets, sizeof(Scalar));
    prediction->effects = task_array(task, targets, sizeof(Scalar));
    prediction->explained = task_array(task, targets, sizeof(double));
    prediction->uncertain = task_array(task, targets, sizeof(double));
    return fit_create(prediction);
}

static Status compute(Prediction *prediction)
{
    Task *task = prediction->task;
    Context *cx = task->cx;
    System *system = &prediction->system;
    const bool is_stored = system_is_stored(system);
    TRY(is_stored ? factors_open(system) : system_equilibrate(system));
    while (task_next_run(task, is_stored ? NULL : system_restore, system)) {
        matrix_destroy(&prediction->fit.Z_on_devices); /* the plan has no room for it yet */
        TRY(system_factor(system));
        TRY(context_enter(cx, STAGE_VERIFY));
        TRY(diagnose_factors(system));
        TRY(diagnostics_require_regular(system));

        TRY(context_enter(cx, STAGE_COMPUTE));
        TRY(fit_compute(prediction));
        TRY(context_enter(cx, STAGE_VERIFY));
        if (prediction_is_checked(prediction))
            TRY(check_fit(prediction));
        TRY(predict_targets(prediction));
    }
    TRY(agree(cx));
    return prediction_is_checked(prediction) ? prediction_judge(prediction) : STATUS_OK;
}

static Status predict(Prediction *prediction)
{
    Task *task = prediction->task;
    System *system = &prediction->system;
    TRY(prediction_read(prediction));
    TRY(context_ready_program(task->cx, &householder_problems, task->type));
    prediction_foresee(prediction);
    TRY(create(prediction));
    const Status status = compute(prediction);
    TRY(system_is_stored(system) ? status : system->factors.method->review(system, status));
    return prediction_deliver(prediction);
}

static Status run_predict(Task *task)
{
    Prediction prediction = {task, .own = task->settings->own};
    const Status status = predict(&prediction);
    matrix_destroy(&prediction.fit.Z_on_devices);
    prediction_forget(&prediction);
    return status;
}

static const Option at_option = {
    "at",
    VALUE_MATRIX,
    "C",
    INPUT(INPUT_AT),
    .is_given = OWN(PredictSettings, has_targets),
    .help = "The covariances with the targets: a row for each observation, and a column for each target."};
static const Option variance_option = {
    "variance",
    VALUE_REAL_OR_MATRIX,
    "v",
    INPUT(INPUT_VARIANCE),
    .number = OWN(PredictSettings, variance),
    .is_given = OWN(PredictSettings, has_variance),
    .help = "A target's own variance: a number, or a vector with one for each. Adds /variance."};
static const Option trend_option = {
    "trend",
    VALUE_MATRIX,
    "F",
    INPUT(INPUT_TREND),
    .is_given = OWN(PredictSettings, has_trend),
    .help = "Regressors at the observations, one in each column. A column of ones comes before them."};
static const Option trend_at_option = {"trend-at",
                                       VALUE_MATRIX,
                                       "F0",
                                       INPUT(INPUT_TREND_AT),
                                       .is_given = OWN(PredictSettings, has_trend_at),
                                       .help = "The same regressors at the targets, with a row for each."};
static const Option mean_option = {"mean",
                                   VALUE_SCALAR,
                                   "m",
                                   OWN(PredictSettings, mean),
                                   .is_given = OWN(PredictSettings, has_mean),
                                   .help = "The mean is known to be m, and is not estimated."};
static const Option main_option = {
    "main",
    VALUE_CHOICE,
    "mean|variance|effects|weights|coefficients|standard_errors",
    OWN(PredictSettings, main),
    .is_given = OWN(PredictSettings, has_main),
    .help = "The main dataset, which a .csv, .npy or .mtx gets. Default: mean with --at, else weights."};

/* NULL if they fit together. */
static const char *misfit_of(const PredictSettings *own)
{
    if (own->has_mean && own->has_trend)
        return MARKED("--mean says that the mean is known, and --trend has it estimated; leave one out");
    if (own->has_trend_at && !own->has_trend)
        return MARKED("--trend-at needs the same regressors at the observations; add --trend");
    if (own->has_targets && own->has_trend && !own->has_trend_at)
        return MARKED("--at needs the regressors of --trend at the targets too; add --trend-at");
    if (!own->has_targets && own->has_variance)
        return MARKED("--variance is that of the targets; add --at");
    if (!own->has_targets && own->has_trend_at)
        return MARKED("--trend-at describes the targets; add --at");
    if (own->has_main && own->main <= OUTPUT_EFFECTS && !own->has_targets)
        return MARKED("--main names a dataset of the targets; add --at");
    if (own->has_main && own->main == OUTPUT_VARIANCE && !own->has_variance)
        return MARKED("--main variance needs the targets' own variances; add --variance");
    if (own->has_main && own->main >= OUTPUT_COEFFICIENTS && own->has_mean)
        return MARKED("with --mean there are no coefficients, so --main cannot name them or their errors");
    return NULL;
}

static Status check_settings(Fault *fault, Settings *settings)
{
    const char *misfit = misfit_of(settings->own);
    return misfit ? fault_set(fault, STATUS_USAGE, "%s", misfit) : STATUS_OK;
}

const Operation operation_predict = {
    .name = "predict",
    .operands = "K y",
    .operand_names = {"K", "y"},
    .purpose = "krige, or predict by a Gaussian process or GBLUP",
    .details = "K is the covariance of the observations y, or a file that `cholesky` wrote. Their mean is "
               "estimated. Writes /weights, /coefficients and /standard_errors; with --at also /mean and "
               "/effects; and with --variance also /variance. Reports both likelihoods.",
    .examples = {"echelon predict gen:spd:5 gen:ramp:5",
                 "echelon predict cov.h5:/K cov.h5:/y --shift 0.01 --at cov.h5:/k --variance 1 -o map.h5"},
    .options = {&at_option, &variance_option, &trend_option, &trend_at_option, &mean_option, &main_option,
                &option_jitter, &option_force},
    .lacks = {"transpose", "transpose-second"},
    .check_settings = check_settings,
    .datasets = {[OUTPUT_MEAN] = {"/mean", .shape = SHAPE_VECTOR},
                 [OUTPUT_VARIANCE] = {"/variance", .shape = SHAPE_VECTOR},
                 [OUTPUT_EFFECTS] = {"/effects", .shape = SHAPE_VECTOR},
                 [OUTPUT_WEIGHTS] = {"/weights", .shape = SHAPE_VECTOR},
                 [OUTPUT_COEFFICIENTS] = {"/coefficients", .shape = SHAPE_VECTOR},
                 [OUTPUT_STANDARD_ERRORS] = {"/standard_errors", .shape = SHAPE_VECTOR}},
    .takes_factor = true,
    .needs_square = true,
    .uses_diagonal = true,
    .needs_same_labels = true,
    .gives_vector = true,
    .program = "householder",
    .run = run_predict};
