#include "linalg/fourier/fourier.h"

#include "local/entrywise/entries.h"
#include "local/fourier/fourier.h"
#include "matrix/transpose.h"
#include "matrix/vectors.h"
#include "pblas/collectives.h"
#include "runtime/readiness.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* The same entries, `width` to a row. A block must hold whole rows. */
static Matrix folded(Matrix A, Index width)
{
    Layout layout = A.layout;
    layout.block = layout.block * A.columns / width;
    return (Matrix){view_reshaped(A.local, 0, A.local.rows * A.columns / width, width),
                    A.rows * A.columns / width,
                    width,
                    layout,
                    false,
                    NULL};
}

static View as_row(View dense)
{
    return view_reshaped(dense, 0, 1, dense.rows * dense.columns);
}

static Chirp chirp_of(const Fourier *fourier)
{
    return (Chirp){fourier->data.layout, fourier->transform.rows, fourier->height * fourier->width,
                   fourier->transform.sign, fourier->roots};
}

/* Where VkFFT can divide by the length, that saves a pass over the data. */
static FftSense sense_of(const Fourier *fourier)
{
    const Transform transform = fourier->transform;
    return (FftSense){transform.sign, transform.sign > 0 && transform.power == 1 && !transform.is_direct &&
                                          fourier->route != ROUTE_CHIRP};
}

static double remaining_scale(const Fourier *fourier)
{
    const Transform transform = fourier->transform;
    return sense_of(fourier).normalizes ? 1 : pow(transform_length(transform), -transform.power);
}

static Status run_plan(Context *cx, FftPlan *plan, View rows)
{
    fft_run(plan, rows);
    return context_await_workers(cx);
}

/* The heart of the four-step method: from[n2][n1] becomes to[k1][k2], which is bin k1 + k2 * from.columns. */
static Status transform_across(Context *cx, const Fourier *fourier, FftPlan *first, Matrix from, Matrix to)
{
    TRY(run_plan(cx, first, from.local));
    local_twiddle(cx->bulk, from.local, from.layout, from.rows * from.columns, fourier->transform.sign,
                  fourier->roots);
    TRY(matrix_transpose(cx, from, to));
    TRY(run_plan(cx, fourier->plans[0], to.local));
    return context_step(cx, "dft", 0, 0);
}

static Status run_four_step(Context *cx, const Fourier *fourier)
{
    const Matrix signal = folded(fourier->data, fourier->width), transposed = fourier->transposed;
    TRY(matrix_transpose(cx, signal, transposed));
    TRY(transform_across(cx, fourier, fourier->plans[1], transposed, signal));
    TRY(matrix_transpose(cx, signal, transposed));
    local_copy(cx->bulk, as_row(transposed.local), as_row(fourier->data.local));
    return STATUS_OK;
}

/* The spectrum of a square, left transposed: a convolution does not care. */
static Status transform_square(Context *cx, const Fourier *fourier, Matrix square)
{
    TRY(matrix_transpose(cx, square, fourier->transposed));
    return transform_across(cx, fourier, fourier->plans[0], fourier->transposed, square);
}

/* Conjugating before and after lets the one plan transform back too. */
static Status run_chirp(Context *cx, const Fourier *fourier)
{
    const Chirp chirp = chirp_of(fourier);
    const Matrix padded = fourier->padded;
    local_modulate(cx->bulk, chirp, fourier->data.local, 1, padded.local);
    TRY(transform_square(cx, fourier, padded));
    local_filter_and_conjugate(cx->bulk, padded.local, fourier->filter.local);
    TRY(transform_across(cx, fourier, fourier->plans[0], padded, fourier->transposed));
    TRY(matrix_transpose(cx, fourier->transposed, padded));
    local_modulate(cx->bulk, chirp, view_conjugated(padded.local), remaining_scale(fourier),
                   fourier->data.local);
    return STATUS_OK;
}

/* Multiplies the rows of `from` by the DFT matrix. Every rank takes as many steps as the first, which has the
 * most sums; a step is a batch of sums or, if they are long, a stretch of their terms. */
static Status sum_directly(Context *cx, const Fourier *fourier, View from, Matrix result, bool is_vector)
{
    const Index length = from.columns;
    const DirectSums sums = {from, view_columns(fourier->roots, range(0, length)), fourier->totals,
                             is_vector ? as_row(result.local) : result.local,
                             is_vector ? result.layout : LAYOUT_WHOLE};
    local_list_roots(cx->bulk, sums.roots, fourier->transform.sign);
    const Index most = layout_rows_before(layout_of_rank(result.layout, 0), result.rows) * result.columns;
    const Range mine = range(0, result.local.rows * result.columns);
    const Index batch = index_max(fourier->terms_per_step / length, fourier->least_sums);
    const Index stretch = batch > fourier->least_sums ? length : fourier->terms_per_step / batch;
    const double flops = 8 * (double)result.rows * (double)result.columns * (double)length;
    for (Index first = 0; first < most; first += batch) {
        const Range entries = range(first, index_min(first + batch, most));
        for (Index n = 0; n < length; n += stretch) {
            const Range terms = range(n, index_min(n + stretch, length));
            local_direct_sums(cx->bulk, sums, range_intersection(entries, mine), terms);
            const double done =
                (double)first + (double)range_size(entries) * ((double)terms.end / (double)length);
            TRY(context_step(cx, "dft", flops * (done / (double)most), flops));
        }
    }
    return STATUS_OK;
}

static Status run_direct_vector(Context *cx, const Fourier *fourier)
{
    const Matrix data = fourier->data;
    const View whole = fourier->signals;
    pblas_allgather(cx, view_transposed(as_row(data.local)), data.layout, view_transposed(whole));
    return sum_directly(cx, fourier, whole, data, true);
}

static Status transform_rows(Context *cx, const Fourier *fourier, FftPlan *plan, Matrix A)
{
    if (!fourier->transform.is_direct)
        return run_plan(cx, plan, A.local);
    const View signals = view_reshaped(fourier->signals, 0, A.local.rows, A.columns);
    local_copy(cx->bulk, A.local, signals);
    return sum_directly(cx, fourier, signals, A, false);
}

static Status run_matrix(Context *cx, const Fourier *fourier)
{
    if (fourier->transform.of_rows)
        TRY(transform_rows(cx, fourier, fourier->plans[0], fourier->data));
    if (!fourier->transform.of_columns)
        return STATUS_OK;
    TRY(matrix_transpose(cx, fourier->data, fourier->transposed));
    TRY(transform_rows(cx, fourier, fourier->plans[1], fourier->transposed));
    return matrix_transpose(cx, fourier->transposed, fourier->data);
}

static Status run_route(Context *cx, const Fourier *fourier)
{
    switch (fourier->route) {
    case ROUTE_MATRIX:
        return run_matrix(cx, fourier);
    case ROUTE_FOUR_STEP:
        return run_four_step(cx, fourier);
    case ROUTE_CHIRP:
        return run_chirp(cx, fourier);
    case ROUTE_DIRECT_VECTOR:
        return run_direct_vector(cx, fourier);
    case ROUTE_WHOLE_VECTOR:
        return run_plan(cx, fourier->plans[0], as_row(fourier->data.local));
    }
    return STATUS_OK;
}

/* A power of two. No sum on any route exceeds the largest entry by so much. */
static double headroom_of(Transform transform)
{
    return 16 * exp2(2 * ceil(log2(transform_length(transform))));
}

bool fourier_may_overflow(Transform transform, double largest)
{
    return !(largest * headroom_of(transform) < (type_is_double(transform.type) ? DBL_MAX : FLT_MAX));
}

/* A matrix that is transformed both ways is one signal, as a vector is. */
static Index signal_count(Transform transform)
{
    return !transform.of_columns ? transform.rows : transform.of_rows ? 1 : transform.columns;
}

/* Each signal has its own scale, since a small one beside a large one would lose digits to underflow. */
Status fourier_make_headroom(Context *cx, Fourier *fourier)
{
    const Transform transform = fourier->transform;
    const Index count = signal_count(transform);
    double *scales = fourier->headroom_scales = allocate(cx->fault, 2 * count, sizeof *scales);
    TRY(agree(cx));
    if (count > 1)
        matrix_norms(cx, fourier->data, MASK_ALL, transform.of_rows ? FOR_ROWS : FOR_COLUMNS, NULL,
                     (Norms){scales, scales + count});
    for (Index at = 0; at < count; at++) {
        scales[count + at] =
            count == 1 || fourier_may_overflow(transform, scales[at]) ? headroom_of(transform) : 1;
        scales[at] = 1 / scales[count + at];
    }
    return agree(cx);
}

static void scale_signals(Context *cx, const Fourier *fourier, bool is_back)
{
    if (!fourier->headroom_scales)
        return;
    const Index count = signal_count(fourier->transform);
    const double *scales = fourier->headroom_scales + is_back * count;
    const bool are_rows = fourier->transform.of_rows;
    if (count == 1)
        local_scale_and_shift(cx->bulk, as_row(fourier->data.local), MAP_IDENTITY, *scales, 0);
    else
        matrix_scale(cx, fourier->data, PART_ALL, are_rows ? scales : NULL, are_rows ? NULL : scales);
}

Status fourier_run(Context *cx, const Fourier *fourier)
{
    const Phase phase = queue_phase(cx->bulk, PHASE_TRANSFORM);
    const double scale = remaining_scale(fourier);
    scale_signals(cx, fourier, false);
    if (run_route(cx, fourier) == STATUS_OK && scale != 1 && fourier->route != ROUTE_CHIRP)
        local_scale_and_shift(cx->bulk, as_row(fourier->data.local), MAP_IDENTITY, scale, 0);
    scale_signals(cx, fourier, true);
    queue_phase(cx->bulk, phase);
    return agree(cx);
}

void fourier_take_real(Context *cx, const Fourier *fourier, Matrix real)
{
    local_make_complex(cx->bulk, real.local, fourier->data.local);
}

void fourier_keep(Context *cx, const Fourier *fourier)
{
    if (fourier->transform.keeps_signals)
        local_copy(cx->bulk, fourier->data.local, fourier->kept_signals);
}

void fourier_restore(Context *cx, const Fourier *fourier)
{
    local_copy(cx->bulk, fourier->kept_signals, fourier->data.local);
}

/* The transform of the conjugate undoes the transform. Large data is shrunk first, small data last. */
Status fourier_round_trip(Context *cx, const Fourier *fourier, bool is_large)
{
    const View data = fourier->data.local;
    const double shrink = pow(transform_length(fourier->transform), 2 * fourier->transform.power - 1);
    const bool scales_first = is_large == (shrink < 1);
    local_copy(cx->bulk, data, fourier->kept_spectra);
    local_scale_and_shift(cx->bulk, view_conjugated(data), MAP_IDENTITY, scales_first ? shrink : 1, 0);
    TRY(fourier_run(cx, fourier));
    local_subtract_from_conjugate(cx->bulk, data, scales_first ? 1 : shrink, fourier->kept_signals);
    return STATUS_OK;
}

void fourier_end_round_trip(Context *cx, const Fourier *fourier)
{
    local_copy(cx->bulk, fourier->kept_spectra, fourier->data.local);
}

/* The rows that plans[0] transforms. */
static View planned_rows(const Fourier *fourier)
{
    switch (fourier->route) {
    case ROUTE_WHOLE_VECTOR:
        return as_row(fourier->data.local);
    case ROUTE_FOUR_STEP:
        return folded(fourier->data, fourier->width).local;
    case ROUTE_CHIRP:
        return fourier->padded.local;
    default:
        return fourier->transform.of_rows ? fourier->data.local : NO_VIEW;
    }
}

bool fourier_can_tally(Context *cx, const Fourier *fourier)
{
    const Transform transform = fourier->transform;
    const bool is_one_plan =
        fourier->route == ROUTE_WHOLE_VECTOR ||
        (fourier->route == ROUTE_MATRIX && !transform.of_columns && !transform.is_direct);
    return is_one_plan && !comm_any(cx->comm, !stockham_takes(cx->bulk, (Index)transform_length(transform)));
}

Status fourier_run_tallying(Context *cx, const Fourier *fourier, bool has_probes, bool is_damaged)
{
    const Phase phase = queue_phase(cx->bulk, PHASE_TRANSFORM);
    const Tally tally = {has_probes, fourier->transform.sign < 0, fourier->transform.is_real,
                         is_damaged, remaining_scale(fourier),    fourier->data.layout};
    stockham_run(fft_stockham(fourier->plans[0]), planned_rows(fourier), &tally);
    queue_phase(cx->bulk, phase);
    return agree(cx);
}

Status fourier_ready(Context *cx, const Fourier *design)
{
    const Transform transform = design->transform;
    const bool is_split = design->route == ROUTE_FOUR_STEP || design->route == ROUTE_CHIRP;
    const Index across = is_split ? design->width : transform.of_rows * transform.columns,
                down = is_split ? design->height : transform.of_columns * transform.rows;
    if (transform.is_direct ||
        !comm_any(cx->comm, stockham_takes(cx->bulk, across) || stockham_takes(cx->bulk, down)))
        return STATUS_OK;
    device_prepare(cx->device, stockham_problems.program, transform.type);
    return context_ready_program_alone(cx, &stockham_problems, transform.type);
}

static Status make_plans(Context *cx, Fourier *fourier)
{
    fourier->plans[0] = fft_create(cx->bulk, planned_rows(fourier), sense_of(fourier));
    TRY(context_await_workers(cx));
    if (fourier->route == ROUTE_CHIRP) {
        local_chirp_filter(cx->bulk, chirp_of(fourier), fourier->filter.local);
        return transform_square(cx, fourier, fourier->filter);
    }
    fourier->plans[1] = fft_create(cx->bulk, fourier->transposed.local, sense_of(fourier));
    return context_await_workers(cx);
}

Status fourier_create(Context *cx, Fourier *fourier)
{
    fourier_take_memory(cx, fourier);
    if (fourier->transform.is_direct)
        return agree(cx);
    const Stage stage = profile_enter(cx->profile, STAGE_BUILD);
    make_plans(cx, fourier);
    return context_enter(cx, stage);
}

void fourier_destroy(Fourier *fourier)
{
    for (size_t i = 0; i < COUNT_OF(fourier->plans); i++)
        fft_destroy(fourier->plans[i]);
    workspace_release(&fourier->work);
    free(fourier->headroom_scales);
    *fourier = (Fourier){0};
}
