#include "linalg/spectra/hermitian/stages.h"

#include "local/householder/panel.h"
#include "matrix/vectors.h"
#include "runtime/progress_span.h"
#include "runtime/readiness.h"

#include <stdlib.h>

/* Those of the stages that CPUs do in their own way. */
typedef struct {
    const KnownProblems *problems;
    Status (*to_band)(Context *cx, Matrix A, const Chase *chase, View triangles);
    double (*to_band_bytes)(Context *cx, Matrix A);
    Status (*back_chase)(Context *cx, Matrix A, Matrix Z);
    double (*back_chase_bytes)(Context *cx, Matrix A, Matrix Z);
    Status (*back_band)(Context *cx, Matrix A, View triangles, Matrix Z);
    double (*back_band_bytes)(Context *cx, Matrix A, Matrix Z);
} Stages;

static const Stages *stages_for(const Context *cx)
{
    static const Stages anywhere = {&hermitian_problems,    reduce_to_band,           reduce_to_band_bytes,
                                    back_through_chase,     back_through_chase_bytes, back_through_band,
                                    back_through_band_bytes};
    static const Stages on_cpus = {&hermitian_cpu_problems,          reduce_to_band_on_cpus,
                                   reduce_to_band_on_cpus_bytes,     back_through_chase_on_cpus,
                                   back_through_chase_on_cpus_bytes, back_through_band_on_cpus,
                                   back_through_band_on_cpus_bytes};
    return context_is_on_cpus(cx) ? &on_cpus : &anywhere;
}

Index hermitian_block(const Context *cx, Index order)
{
    return context_has_gpu(cx) && order >= 4096 ? 256 : order >= 2048 ? 128 : HERMITIAN_BLOCK;
}

Index hermitian_depth(const Context *cx, ScalarType type, Index order)
{
    return stage_depth(cx, type, order) / type_parts(type);
}

/* A proof that fails changes the family, which must then pass them all, and may call for the other program.
 */
Status hermitian_ready(Context *cx, ScalarType type)
{
    Family family = FAMILY_AUTO;
    do {
        family = device_info(cx->device)->family;
        device_prepare(cx->device, stages_for(cx)->problems->program, type);
        TRY(tridiagonal_ready(cx, type));
        TRY(context_ready_program(cx, &householder_problems, type));
        TRY(context_ready_program(cx, stages_for(cx)->problems, type));
    } while (comm_any(cx->comm, device_info(cx->device)->family != family));
    return STATUS_OK;
}

static View take_triangles(const Context *cx, Workspace *work, Matrix A)
{
    const Index b = stage_band(cx, matrix_type(A));
    return workspace_take(work, matrix_type(A), round_up(A.rows, b), b);
}

static void move_carried(Context *cx, const Chase *chase, Scalar *carried, bool downloads)
{
    for (Index k = 0; k < chase->carried.rows; k++) {
        const View vector = view_sub(chase->carried, range(k, k + 1), range(0, chase->order));
        if (downloads)
            values_download(cx, vector, carried + k * chase->order);
        else
            values_upload(cx, carried + k * chase->order, vector);
    }
}

/* The stages are stretches of one task, as long as their operations are many. */
typedef struct {
    Context *cx;
    ProgressSpan span;
    double done, total;
} Meter;

/* For a real type, in units of the order's square. */
#define TO_BAND(order) (2 * (double)(order))
#define TO_TRIDIAGONAL (12.0 * BAND_REALS)
#define DIVIDING(order, wanted) (32 * (double)(wanted) / sqrt((double)(order)))
#define BACK_THROUGH_CHASE(cx, wanted) ((context_is_on_cpus(cx) ? 2 : 4) * (double)(wanted))
#define BACK_THROUGH_BAND(wanted) (2 * (double)(wanted))

static Meter meter_for(Context *cx, Matrix A, Index wanted)
{
    return (Meter){cx, .total = TO_BAND(A.rows) + TO_TRIDIAGONAL + DIVIDING(A.rows, wanted) +
                                BACK_THROUGH_CHASE(cx, wanted) + BACK_THROUGH_BAND(wanted)};
}

static void begin_stage(Meter *meter, Matrix A, double length)
{
    const double unit = type_operations(matrix_type(A)) * (double)A.rows * (double)A.rows;
    progress_close(meter->cx, &meter->span);
    progress_open(
        meter->cx, &meter->span,
        (Stretch){"eigenproblem", unit * meter->done, unit * (meter->done + length), unit * meter->total});
    meter->done += length;
}

static Status tridiagonalize(Meter *meter, Matrix A, View triangles, Tridiagonal T, Scalar *carried,
                             bool keeps_Q)
{
    Context *cx = meter->cx;
    Workspace work = workspace_on(cx->device);
    const Chase chase =
        chase_create(&work, cx->bulk, matrix_type(A), A.rows, triangles.columns, carried && is_root(cx));
    move_carried(cx, &chase, carried, false);
    begin_stage(meter, A, TO_BAND(A.rows));
    if (stages_for(cx)->to_band(cx, A, &chase, triangles) == STATUS_OK) {
        begin_stage(meter, A, TO_TRIDIAGONAL);
        reduce_to_tridiagonal(cx, A, &chase, keeps_Q, T);
    }
    move_carried(cx, &chase, carried, true);
    comm_broadcast(cx->comm, carried, carried ? (size_t)(CARRIED_VECTORS * A.rows) * sizeof *carried : 0, 0);
    return stage_end(cx, &work);
}

Status hermitian_tridiagonal(Context *cx, Matrix A, Tridiagonal T, Scalar *carried)
{
    Workspace work = workspace_on(cx->device);
    Meter meter = meter_for(cx, A, 0);
    tridiagonalize(&meter, A, take_triangles(cx, &work, A), T, carried, false);
    progress_close(cx, &meter.span);
    return stage_end(cx, &work);
}

static Status find_vectors(Meter *meter, Matrix A, View triangles, Tridiagonal T, Range wanted,
                           double *values, Matrix *V)
{
    const Index count = range_size(wanted);
    begin_stage(meter, A, DIVIDING(A.rows, count));
    TRY(tridiagonal_eigenpairs(meter->cx, matrix_type(A), T, wanted, A.layout.block, values, V));
    if (count == 0)
        return STATUS_OK;
    begin_stage(meter, A, BACK_THROUGH_CHASE(meter->cx, count));
    TRY(stages_for(meter->cx)->back_chase(meter->cx, A, *V));
    begin_stage(meter, A, BACK_THROUGH_BAND(count));
    return stages_for(meter->cx)->back_band(meter->cx, A, triangles, *V);
}

Status hermitian_eigenpairs_carrying(Context *cx, Matrix A, Tridiagonal T, Scalar *carried, Range wanted,
                                     double *values, Matrix *V)
{
    Workspace work = workspace_on(cx->device);
    Meter meter = meter_for(cx, A, range_size(wanted));
    const View triangles = take_triangles(cx, &work, A);
    *V = (Matrix){0};
    if (tridiagonalize(&meter, A, triangles, T, carried, true) == STATUS_OK)
        find_vectors(&meter, A, triangles, T, wanted, values, V);
    progress_close(cx, &meter.span);
    return stage_end(cx, &work);
}

Status hermitian_eigenpairs(Context *cx, Matrix A, Range wanted, double *values, Matrix *V)
{
    *V = (Matrix){0};
    double *entries = allocate(cx->fault, 2 * A.rows, sizeof *entries);
    if (agree(cx) == STATUS_OK && entries)
        hermitian_eigenpairs_carrying(cx, A, (Tridiagonal){A.rows, entries, entries + A.rows}, NULL, wanted,
                                      values, V);
    free(entries);
    return agree(cx);
}

double hermitian_bytes(Context *cx, Matrix A, Index wanted)
{
    const ScalarType type = matrix_type(A);
    Workspace lasting = WORKSPACE_MEASURED, band = WORKSPACE_MEASURED;
    take_triangles(cx, &lasting, A);
    chase_create(&band, cx->bulk, type, A.rows, stage_band(cx, type), true);
    const Stages *stages = stages_for(cx);
    const double reducing =
        band.bytes + fmax(stages->to_band_bytes(cx, A), reduce_to_tridiagonal_bytes(cx, A));
    if (wanted == 0)
        return lasting.bytes + reducing;
    const Matrix Z = matrix_shape(cx, type, A.rows, wanted, A.layout.block, true);
    const Index stride = index_max(matrix_padded_stride(type, Z.local.columns), 2);
    const double going_back = (double)A.rows * (double)stride * (double)type_size(type) +
                              fmax(stages->back_chase_bytes(cx, A, Z), stages->back_band_bytes(cx, A, Z));
    const double dividing = tridiagonal_eigenpairs_bytes(cx, type, A.rows, wanted, A.layout.block);
    return lasting.bytes + fmax(reducing, fmax(dividing, going_back));
}
