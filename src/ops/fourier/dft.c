/* The discrete Fourier transform, with NumPy's conventions. */
#include "matrix/vectors.h"
#include "operand/sink.h"
#include "ops/fourier/dft_check.h"
#include "ops/offsets.h"
#include "ops/task.h"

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
    bool is_row;  /* the input is 1 x N, and is held as a column */
    Peaks peaks;  /* none for an inverse transform */
    double noise; /* what a peak must exceed */
} Dft;

typedef Status (*Loader)(Task *task, Matrix X);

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

/* task_load, less its search for NaN and infinity where that has no other use. */
static Status load_unsearched(Task *task, Matrix X)
{
    Context *cx = task->cx;
    if (task->settings->has_scale || task->settings->shift != 0)
        return task_load(task, X);
    TRY(sink_require_space(cx, task->sink, task->result_type, task->result_entries));
    TRY(context_enter(cx, STAGE_READ));
    TRY(source_load(cx, task->sources[0], task->settings->transpose, X));
    return context_enter(cx, STAGE_VERIFY);
}

/* A row is loaded as its transpose, so that it spreads over the ranks. */
static Status load_into(const Dft *dft, Matrix X, Loader loader)
{
    Settings settings = *dft->task->settings;
    settings.transpose ^= dft->is_row;
    Task task = *dft->task;
    task.settings = &settings;
    task.rows = X.rows;
    task.columns = X.columns;
    TRY(loader(&task, X));
    const Transform transform = dft->fourier.transform;
    if (transform.of_columns)
        TRY(task_require_differences(dft->task, X, FOR_COLUMNS));
    return transform.of_rows ? task_require_differences(dft->task, X, FOR_ROWS) : STATUS_OK;
}

/* Real input is loaded as such first: a generator would fill in imaginary parts too. */
static Status load(const Dft *dft, Loader loader)
{
    Context *cx = dft->task->cx;
    const Matrix data = dft->fourier.data;
    if (type_is_complex(dft->task->type))
        return load_into(dft, data, loader);
    Matrix real = matrix_create_dense(cx, dft->task->type, data.rows, data.columns, data.layout.block);
    if (agree(cx) == STATUS_OK && load_into(dft, real, loader) == STATUS_OK)
        fourier_take_real(cx, &dft->fourier, real);
    matrix_destroy(&real);
    return agree(cx);
}

/* A copy that only --repeat wants is no part of the check. */
static Status load_and_keep(const Dft *dft, Loader loader)
{
    Context *cx = dft->task->cx;
    const Transform transform = dft->fourier.transform;
    TRY(load(dft, loader));
    if (!transform.keeps_signals)
        return STATUS_OK;
    TRY(context_enter(cx, transform.goes_back ? STAGE_VERIFY : STAGE_REPEAT));
    fourier_keep(cx, &dft->fourier);
    return context_enter(cx, STAGE_VERIFY);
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

static double noise_of(const Task *task, const Sketch *spectra)
{
    return NOISE_ROUNDOFFS * type_epsilon(task->type) * spectra->waves.largest / spectra->scale;
}

static void name_peaks(const Dft *dft)
{
    const Task *task = dft->task;
    const Peaks peaks = dft->peaks;
    const double noise = dft->noise;
    if (peaks.strongest[0].size > noise)
        notes_add(&task->outcome->remarks, "strongest frequencies, the constant aside (counting from 0):");
    for (int at = 0; at < SPECTRUM_PEAKS && peaks.strongest[at].size > noise; at++)
        remark_on_peak(dft, peaks.strongest[at]);
}

static bool may_overflow(const Dft *dft, const Sketch *signals)
{
    return fourier_may_overflow(dft->fourier.transform, signals->waves.largest / signals->scale);
}

/* An overflow is the input's doing only if the input is large enough for one. */
static Status refuse_overflow(const Dft *dft, const Sketch *signals, const Sketch *spectra)
{
    const Task *task = dft->task;
    if (isfinite(spectra->waves.energy) || !may_overflow(dft, signals))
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

static Status transform_then_check(Dft *dft, Loader loader)
{
    Task *task = dft->task;
    Context *cx = task->cx;
    TRY(load_and_keep(dft, loader));
    const Sketch signals = dft_sketch(cx, &dft->fourier, false);
    if (loader != task_load && !isfinite(signals.waves.energy))
        return transform_then_check(dft, task_load);
    if (may_overflow(dft, &signals))
        TRY(fourier_make_headroom(cx, &dft->fourier));
    while (task_next_run(task, restore, dft))
        TRY(fourier_run(cx, &dft->fourier));
    TRY(agree(cx));

    task_expose_to_damage(task, dft->fourier.data);
    const Sketch spectra = dft_sketch(cx, &dft->fourier, true);
    TRY(check(dft, &signals, &spectra));
    if (dft->fourier.transform.sign < 0)
        dft->peaks = spectrum_find_peaks(cx, &dft->fourier);
    dft->noise = noise_of(task, &spectra);
    return agree(cx);
}

/* The sums that ride on the transform can only pass it. Where they do not, as with NaN or at the ends of the
 * type's range, it is done again between passes that scale the data and say what is wrong. */
static Status transform_while_checking(Dft *dft)
{
    Task *task = dft->task;
    Context *cx = task->cx;
    const Fourier *fourier = &dft->fourier;
    const bool is_checked = task->settings->verify != VERIFY_OFF, is_damaged = task_is_to_be_damaged(task);
    TRY(load_and_keep(dft, load_unsearched));
    while (task_next_run(task, restore, dft))
        TRY(fourier_run_tallying(cx, fourier, is_checked, is_damaged));
    TRY(agree(cx));

    const Tallied found = spectrum_tallied(cx, fourier);
    TRY(agree(cx));
    const Sketch signals = {1, found.signals.waves, found.signals.picks},
                 spectra = {1, found.spectra.waves, found.spectra.picks};
    const bool is_in_range =
        !comm_any(cx->comm, !dft_is_in_range(fourier, &signals) || !dft_is_in_range(fourier, &spectra));
    const double ratio =
        is_checked ? task_worst_ratio(task, dft_probe_ratio(fourier, &signals, &spectra)) : 0;
    if (!is_in_range || !(ratio < CHECK_LIMIT)) {
        task->runs = 0;
        TRY(transform_then_check(dft, task_load));
        if (is_in_range)
            notes_add(cx->warnings,
                      "the transform failed its check at first (ratio %.3g), and was done again", ratio);
        return STATUS_OK;
    }
    dft->peaks = found.peaks;
    dft->noise = noise_of(task, &spectra);
    return is_checked ? task_judge(task, ratio, CHECK_LIMIT) : STATUS_OK;
}

static Status transform_and_deliver(Dft *dft)
{
    Task *task = dft->task;
    Context *cx = task->cx;
    const bool tallies = task->settings->verify != VERIFY_FULL && fourier_can_tally(cx, &dft->fourier);
    if (!tallies || dft->fourier.transform.is_real)
        device_prepare(cx->device, "fourier", dft->fourier.transform.type);
    TRY(fourier_create(cx, &dft->fourier));
    if (tallies)
        TRY(transform_while_checking(dft));
    else
        TRY(transform_then_check(dft, load_unsearched));
    const Matrix Y = dft->fourier.data;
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
    TRY(fourier_ready(task->cx, &dft.fourier));
    TRY(task_plan(task, (PlanRequest){.fixed_block = dft.fourier.block,
                                      .needs_devices = true,
                                      .measure = measure,
                                      .problem = &dft.fourier}));
    const Status status = transform_and_deliver(&dft);
    if (status == STATUS_OK)
        name_peaks(&dft);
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
