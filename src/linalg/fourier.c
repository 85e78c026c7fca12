#include "linalg/fourier.h"

#include "local/entries.h"
#include "local/fourier.h"
#include "matrix/gather.h"
#include "matrix/transpose.h"

#include <math.h>

#define TERMS_PER_STEP 0x1p29 /* of the direct method, between looks at the progress */
#define SUMS_PER_STEP 0x1p15  /* at least, to fill a GPU */

/* The same entries, `width` to a row. A block must hold whole rows. */
static Matrix folded(Matrix A, Index width)
{
    Layout layout = A.layout;
    layout.block = layout.block * A.columns / width;
    return (Matrix){view_reshaped(A.local, 0, A.local.rows * A.columns / width, width),
                    A.rows * A.columns / width, width, layout, false};
}

static View as_row(View dense)
{
    return view_reshaped(dense, 0, 1, dense.rows * dense.columns);
}

static Chirp chirp_of(const Fourier *fourier)
{
    return (Chirp){fourier->data.layout, fourier->transform.rows, fourier->height * fourier->width,
                   fourier->transform.sign};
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

/* The heart of the four-step method: from[n2][n1] becomes to[k1][k2], which is bin k1 + k2 * from.columns. */
static Status transform_across(Context *cx, FftPlan *first, Matrix from, FftPlan *second, Matrix to, int sign)
{
    fft_run(first, from.local);
    local_twiddle(cx->bulk, from.local, from.layout, from.rows * from.columns, sign);
    TRY(matrix_transpose(cx, from, to));
    fft_run(second, to.local);
    return context_step(cx, "dft", 0, 0);
}

static Status run_four_step(Context *cx, const Fourier *fourier)
{
    const Matrix signal = folded(fourier->data, fourier->width), transposed = fourier->transposed;
    TRY(matrix_transpose(cx, signal, transposed));
    TRY(transform_across(cx, fourier->plans[1], transposed, fourier->plans[0], signal,
                         fourier->transform.sign));
    TRY(matrix_transpose(cx, signal, transposed));
    local_copy(cx->bulk, as_row(transposed.local), as_row(fourier->data.local));
    return STATUS_OK;
}

/* The spectrum of a square, left transposed: a convolution does not care. */
static Status transform_square(Context *cx, const Fourier *fourier, Matrix square)
{
    FftPlan *plan = fourier->plans[0];
    TRY(matrix_transpose(cx, square, fourier->transposed));
    return transform_across(cx, plan, fourier->transposed, plan, square, fourier->transform.sign);
}

/* Conjugating before and after lets the one plan transform back too. */
static Status run_chirp(Context *cx, const Fourier *fourier)
{
    const Chirp chirp = chirp_of(fourier);
    const Matrix padded = fourier->padded;
    local_modulate(cx->bulk, chirp, fourier->data.local, 1, padded.local);
    TRY(transform_square(cx, fourier, padded));
    local_filter_and_conjugate(cx->bulk, padded.local, fourier->filter.local);
    TRY(transform_across(cx, fourier->plans[0], padded, fourier->plans[0], fourier->transposed, chirp.sign));
    TRY(matrix_transpose(cx, fourier->transposed, padded));
    local_modulate(cx->bulk, chirp, view_conjugated(padded.local), remaining_scale(fourier),
                   fourier->data.local);
    return STATUS_OK;
}

/* Multiplies the rows of `from` by the columns `bins` of the DFT matrix. All ranks have `sums` in all. */
static Status sum_directly(Context *cx, int sign, View from, View to, Layout bins, double sums)
{
    const View roots = lane_scratch(cx->bulk, "roots", to.type, 1, from.columns);
    local_list_roots(cx->bulk, roots, sign);
    const double terms = sums * (double)from.columns;
    const Index steps = (Index)ceil(fmin(terms / TERMS_PER_STEP, sums / SUMS_PER_STEP) / comm_size(cx->comm));
    const Index mine = to.rows * to.columns, share = ceil_div(mine, steps);
    for (Index step = 1; step <= steps; step++) {
        local_direct_sums(cx->bulk, from, roots, to, bins,
                          range((step - 1) * share, index_min(step * share, mine)));
        TRY(context_step(cx, "dft", 8 * terms * (double)step / (double)steps, 8 * terms));
    }
    return STATUS_OK;
}

static Status run_direct_vector(Context *cx, const Fourier *fourier)
{
    const Matrix data = fourier->data;
    const View whole = lane_scratch(cx->bulk, "signals", matrix_type(data), 1, data.rows);
    gather_vector(cx, as_row(data.local), data.layout, whole);
    return sum_directly(cx, fourier->transform.sign, whole, as_row(data.local), data.layout,
                        (double)data.rows);
}

static Status transform_rows(Context *cx, const Fourier *fourier, FftPlan *plan, Matrix A)
{
    if (!fourier->transform.is_direct) {
        fft_run(plan, A.local);
        return STATUS_OK;
    }
    const View signals = lane_scratch(cx->bulk, "signals", matrix_type(A), A.local.rows, A.columns);
    local_copy(cx->bulk, A.local, signals);
    return sum_directly(cx, fourier->transform.sign, signals, A.local, LAYOUT_WHOLE,
                        (double)A.rows * (double)A.columns);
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
        fft_run(fourier->plans[0], as_row(fourier->data.local));
    }
    return STATUS_OK;
}

Status fourier_run(Context *cx, const Fourier *fourier)
{
    const Phase phase = lane_phase(cx->bulk, PHASE_TRANSFORM);
    const double scale = remaining_scale(fourier);
    if (run_route(cx, fourier) == STATUS_OK && scale != 1 && fourier->route != ROUTE_CHIRP)
        local_scale_and_shift(cx->bulk, as_row(fourier->data.local), MAP_IDENTITY, scale, 0);
    lane_phase(cx->bulk, phase);
    return agree(cx);
}

static void create_matrix(Context *cx, Fourier *fourier)
{
    const Transform transform = fourier->transform;
    if (transform.of_columns)
        fourier->transposed = matrix_create_dense(cx, transform.type, transform.columns, transform.rows,
                                                  fourier_block(transform.columns, transform.rows));
    if (transform.of_rows && !transform.is_direct)
        fourier->plans[0] = fft_create(cx->bulk, fourier->data.local, sense_of(fourier));
    if (transform.of_columns && !transform.is_direct)
        fourier->plans[1] = fft_create(cx->bulk, fourier->transposed.local, sense_of(fourier));
}

static void create_four_step(Context *cx, Fourier *fourier)
{
    fourier->transposed = matrix_create_dense(cx, fourier->transform.type, fourier->width, fourier->height,
                                              fourier->block / fourier->height);
    fourier->plans[0] = fft_create(cx->bulk, folded(fourier->data, fourier->width).local, sense_of(fourier));
    fourier->plans[1] = fft_create(cx->bulk, fourier->transposed.local, sense_of(fourier));
}

static void create_chirp(Context *cx, Fourier *fourier)
{
    const Index side = fourier->width;
    Matrix *squares[] = {&fourier->padded, &fourier->transposed, &fourier->filter};
    for (size_t i = 0; i < COUNT_OF(squares); i++)
        *squares[i] = matrix_create_dense(cx, fourier->transform.type, side, side, fourier->block / side);
    fourier->plans[0] = fft_create(cx->bulk, fourier->padded.local, sense_of(fourier));
    const Stage stage = profile_enter(cx->profile, STAGE_BUILD);
    local_chirp_filter(cx->bulk, chirp_of(fourier), fourier->filter.local);
    transform_square(cx, fourier, fourier->filter);
    context_enter(cx, stage);
}

Status fourier_create(Context *cx, Fourier *fourier)
{
    const Transform transform = fourier->transform;
    fourier->data =
        matrix_create_dense(cx, transform.type, transform.rows, transform.columns, fourier->block);
    if (fourier->route == ROUTE_MATRIX)
        create_matrix(cx, fourier);
    else if (fourier->route == ROUTE_WHOLE_VECTOR)
        fourier->plans[0] = fft_create(cx->bulk, as_row(fourier->data.local), sense_of(fourier));
    else if (fourier->route == ROUTE_FOUR_STEP)
        create_four_step(cx, fourier);
    else if (fourier->route == ROUTE_CHIRP)
        create_chirp(cx, fourier);
    return agree(cx);
}

void fourier_destroy(Fourier *fourier)
{
    for (size_t i = 0; i < COUNT_OF(fourier->plans); i++)
        fft_destroy(fourier->plans[i]);
    Matrix *matrices[] = {&fourier->data, &fourier->transposed, &fourier->padded, &fourier->filter};
    for (size_t i = 0; i < COUNT_OF(matrices); i++)
        matrix_destroy(matrices[i]);
    *fourier = (Fourier){0};
}
