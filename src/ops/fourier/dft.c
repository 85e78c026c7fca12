/* The discrete Fourier transform, with NumPy's conventions. */
#include "matrix/vectors.h"
#include "ops/fourier/dft_check.h"
#include "ops/offsets.h"
#include "ops/task.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum { NOISE_ROUNDOFFS = 100 }; /* a bin this much smaller than the spectra is no peak */

typedef struct {
    bool inverse;
    enum { AXIS_ROWS, AXIS_COLUMNS, AXIS_BOTH } axis;
    enum { NORM_BACKWARD, NORM_ORTHO, NORM_FORWARD } norm;
    enum { METHOD_FFT, METHOD_DIRECT } method;
} DftSettings;

typedef struct {
    Task *task;
    Fourier fourier;
    bool is_row; /* the input is 1 x N, and is held as a column */
} Dft;

static Transform describe(const Task *task)
{
    const Settings *settings = task->settings;
    const DftSettings *own = settings->own;
    const bool is_vector = task->rows == 1 || task->columns == 1;
    const bool divides = own->norm == (own->inverse ? NORM_BACKWARD : NORM_FORWARD);
    return (Transform){.type = type_complex(task->type),
                       .rows = is_vector ? task->rows * task->columns : task->rows,
                       .columns = is_vector ? 1 : task->columns,
                       .of_rows = !is_vector && own->axis != AXIS_COLUMNS,
                       .of_columns = is_vector || own->axis == AXIS_COLUMNS || own->axis == AXIS_BOTH,
                       .is_direct = own->method == METHOD_DIRECT,
                       .sign = own->inverse ? 1 : -1,
                       .power = own->norm == NORM_ORTHO ? 0.5 : divides,
                       .block = settings->block,
                       .is_real = !type_is_complex(task->type),
                       .keeps_signals = settings->repeat > 0 || settings->verify == VERIFY_FULL,
                       .goes_back = settings->verify == VERIFY_FULL};
}

static double count_flops(Transform transform)
{
    const double entries = (double)transform.rows * (double)transform.columns;
    if (!transform.is_direct)
        return 5 * entries * log2(transform_length(transform));
    return 8 * entries *
           (double)(transform.of_rows * transform.columns + transform.of_columns * transform.rows);
}

/* A row is loaded as its transpose, so that it spreads over the ranks. */
static Status load_into(const Dft *dft, Matrix X)
{
    Settings settings = *dft->task->settings;
    settings.transpose ^= dft->is_row;
    Task task = *dft->task;
    task.settings = &settings;
    task.rows = X.rows;
    task.columns = X.columns;
    TRY(task_load(&task, X));
    const Transform transform = dft->fourier.transform;
    if (transform.of_columns)
        TRY(task_require_differences(dft->task, X, FOR_COLUMNS));
    return transform.of_rows ? task_require_differences(dft->task, X, FOR_ROWS) : STATUS_OK;
}

/* Real input is loaded as such first: a generator would fill in imaginary parts too. */
static Status load(const Dft *dft)
{
    Context *cx = dft->task->cx;
    const Matrix data = dft->fourier.data;
    if (type_is_complex(dft->task->type))
        return load_into(dft, data);
    Matrix real = matrix_create_dense(cx, dft->task->type, data.rows, data.columns, data.layout.block);
    if (agree(cx) == STATUS_OK && load_into(dft, real) == STATUS_OK)
        fourier_take_real(cx, &dft->fourier, real);
    matrix_destroy(&real);
    return agree(cx);
}

static Status restore(void *state)
{
    const Dft *dft = state;
    fourier_restore(dft->task->cx, &dft->fourier);
    return agree(dft->task->cx);
}

/* The upper half of the bins stands for negative frequencies. */
static void describe_bin(char *text, size_t size, Index bin, Index length)
{
    const Index cycles = 2 * bin > length ? bin - length : bin;
    if (cycles == 0)
        snprintf(text, size, "bin 0");
    else
        snprintf(text, size, "bin %lld (%.6g cycles a sample, period %.6g)", (long long)bin,
                 (double)cycles / (double)length, fabs((double)length / (double)cycles));
}

static void remark_on_peak(const Dft *dft, Peak peak)
{
    const SignalShape signals = signal_shape(dft->fourier.transform);
    const Index row = peak.place / signals.columns, column = peak.place % signals.columns;
    char vertical[96] = "", horizontal[96] = "";
    if (signals.down)
        describe_bin(vertical, sizeof vertical, row, signals.rows);
    else if (signals.rows > 1)
        snprintf(vertical, sizeof vertical, "row %lld", (long long)row);
    if (signals.across)
        describe_bin(horizontal, sizeof horizontal, column, signals.columns);
    else
        snprintf(horizontal, sizeof horizontal, "column %lld", (long long)column);
    notes_add(&dft->task->outcome->remarks, "  %s%s%s: magnitude %.6g", vertical, vertical[0] ? ", " : "",
              horizontal, peak.size);
}

static void name_peaks(const Dft *dft, const Sketch *spectra)
{
    const Task *task = dft->task;
    const Peaks peaks = spectrum_find_peaks(task->cx, &dft->fourier);
    const double noise = NOISE_ROUNDOFFS * type_epsilon(task->type) * spectra->waves.largest / spectra->scale;
    if (peaks.strongest[0].size > noise)
        notes_add(&task->outcome->remarks, "strongest frequencies, the constant aside (counting from 0):");
    for (int at = 0; at < SPECTRUM_PEAKS && peaks.strongest[at].size > noise; at++)
        remark_on_peak(dft, peaks.strongest[at]);
}

/* An overflow is the input's doing only if the input is large enough for one. */
static Status refuse_overflow(const Dft *dft, const Sketch *signals, const Sketch *spectra)
{
    const Task *task = dft->task;
    const double length = transform_length(dft->fourier.transform);
    const int headroom = (type_is_double(task->type) ? DBL_MAX_EXP : FLT_MAX_EXP) - 4;
    if (isfinite(spectra->waves.energy) ||
        log2(signals->waves.largest * length * length) - log2(signals->scale) < headroom)
        return STATUS_OK;
    return fault_set(task->cx->fault, STATUS_NO_RESULT,
                     "the transform overflows %s; make the signal smaller with --scale",
                     type_name(dft->fourier.transform.type));
}

static Status check(Dft *dft, const Sketch *signals, const Sketch *spectra)
{
    Task *task = dft->task;
    TRY(agree(task->cx));
    TRY(refuse_overflow(dft, signals, spectra));
    if (task->settings->verify == VERIFY_OFF)
        return STATUS_OK;
    double ratio = dft_probe_ratio(&dft->fourier, signals, spectra), full_ratio = 0;
    if (task->settings->verify == VERIFY_FULL) {
        TRY(dft_round_trip(task->cx, &dft->fourier, signals, &full_ratio,
                           &task->outcome->check.max_deviation));
        task->outcome->check.has_max_deviation = true;
    }
    return task_judge(task, larger(ratio, full_ratio), CHECK_LIMIT);
}

static Status transform_and_check(Dft *dft)
{
    Task *task = dft->task;
    Context *cx = task->cx;
    TRY(fourier_create(cx, &dft->fourier));
    TRY(load(dft));
    const Matrix Y = dft->fourier.data;
    fourier_keep(cx, &dft->fourier);
    const Sketch signals = dft_sketch(cx, &dft->fourier, false);
    while (task_next_run(task, restore, dft))
        TRY(fourier_run(cx, &dft->fourier));
    TRY(agree(cx));

    task_expose_to_damage(task, Y);
    const Sketch spectra = dft_sketch(cx, &dft->fourier, true);
    TRY(check(dft, &signals, &spectra));
    const DftSettings *own = task->settings->own;
    if (!own->inverse)
        name_peaks(dft, &spectra);
    TRY(agree(cx));
    const int dimensions = task_operand(task, 0)->is_one_dimensional ? 1 : 2;
    /* An axis that is transformed no longer has its labels. */
    const Transform done = dft->fourier.transform;
    const bool is_vector = done.columns == 1;
    const AxisLabels labels = {is_vector || done.of_columns ? NULL : task->labels.rows,
                               is_vector && dft->is_row ? task->labels.rows
                               : done.of_rows           ? NULL
                                                        : task->labels.columns};
    return task_deliver(
        task,
        &(Dataset){
            .name = "/Y", .dimensions = dimensions, .matrix = &Y, .as_row = dft->is_row, .labels = labels},
        1);
}

static Need measure(Context *cx, Plan plan, const void *fourier)
{
    (void)plan;
    return (Need){.in_core = fourier_need(cx, fourier)};
}

static Status compute_dft(Task *task)
{
    Dft dft = {.task = task,
               .fourier = fourier_design(task->cx, describe(task)),
               .is_row = task->rows == 1 && task->columns > 1};
    task->outcome->flops = count_flops(dft.fourier.transform);
    task->result_type = dft.fourier.transform.type;
    TRY(task_plan(task, (PlanRequest){.fixed_block = dft.fourier.block,
                                      .needs_devices = true,
                                      .measure = measure,
                                      .problem = &dft.fourier}));
    device_prepare(task->cx->device, "fourier", dft.fourier.transform.type);
    const Status status = transform_and_check(&dft);
    fourier_destroy(&dft.fourier);
    return status;
}

static const Option inverse_option = {"inverse", VALUE_NONE, NULL, OWN(DftSettings, inverse),
                                      .help = "The inverse transform."};
static const Option axis_option = {
    "axis", VALUE_CHOICE, "rows|columns|both", OWN(DftSettings, axis),
    .help = "Transform each row, each column, or in two dimensions. Default: rows; a vector is one signal."};
static const Option norm_option = {
    "norm", VALUE_CHOICE, "backward|ortho|forward", OWN(DftSettings, norm),
    .help = "Which direction is divided by the length, as in NumPy. Default: backward."};
static const Option method_option = {
    "method", VALUE_CHOICE, "fft|direct", OWN(DftSettings, method),
    .help = "The fast transform, or the product with the DFT matrix. Default: fft."};

const Operation operation_dft = {
    .name = "dft",
    .operands = "X",
    .purpose = "discrete Fourier transform of any length",
    .details = "Follows NumPy's conventions. A vector is one signal, and a matrix by default one signal per "
               "row. Writes /Y, complex and shaped like X.",
    .examples = {"echelon dft gen:ramp:8", "echelon dft readings.csv:level -o spectrum.npy",
                 "echelon dft image.h5 --axis both --inverse -o back.h5"},
    .options = {&inverse_option, &axis_option, &norm_option, &method_option},
    .lacks = {"triangle", "add-diagonal"},
    .datasets = {{"/Y", .shape = SHAPE_AS_FIRST}},
    .allows_zero_rows = true,
    .run = compute_dft};
