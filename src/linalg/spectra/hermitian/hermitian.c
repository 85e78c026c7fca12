#include "linalg/spectra/hermitian/stages.h"

#include "local/householder/panel.h"
#include "matrix/vectors.h"
#include "runtime/readiness.h"

#include <stdlib.h>

enum { LARGEST_SPARES = 1 << 28, FRONTS_IN_STEP = 256 };

Index stage_depth(const Context *cx, ScalarType type, Index columns)
{
    const Index reals = columns * type_parts(type);
    return !context_has_gpu(cx) ? 256 : reals >= 24576 ? 2048 : reals >= 8192 ? 1024 : 512;
}

Status stage_end(Context *cx, Workspace *work)
{
    const bool is_large = work->bytes > LARGEST_SPARES;
    workspace_release(work);
    if (is_large)
        device_release_spares(cx->device);
    return agree(cx);
}

Index hermitian_block(const Context *cx, ScalarType type, Index order)
{
    (void)type;
    return context_has_gpu(cx) && order >= 4096 ? 256 : order >= 2048 ? 128 : HERMITIAN_BLOCK;
}

Index hermitian_depth(const Context *cx, ScalarType type, Index order)
{
    return stage_depth(cx, type, order) / type_parts(type);
}

Status hermitian_ready(Context *cx, ScalarType type)
{
    device_prepare(cx->device, hermitian_problems.program, type);
    TRY(tridiagonal_ready(cx, type));
    TRY(context_ready_program(cx, &householder_problems, type));
    return context_ready_program(cx, &hermitian_problems, type);
}

static View take_triangles(Workspace *work, Matrix A)
{
    const Index b = band_width(matrix_type(A));
    return workspace_take(work, matrix_type(A), round_up(A.rows, b), b);
}

/* The band is small, and its chase is bound by latency. So every rank chases it, and sends nothing. */
static Status chase_band(Context *cx, const Chase *chase, Tridiagonal T)
{
    const Index count = chase_front_count(cx->bulk, chase), steps = ceil_div(2 * T.order, FRONTS_IN_STEP);
    const double total = type_operations(chase->band.type) * 6 * pow((double)T.order, 2) *
                         (double)band_width(chase->band.type);
    queue_phase(cx->bulk, PHASE_SWAP);
    for (Index step = 1; step <= steps; step++) {
        local_chase(cx->bulk, chase, range(count * (step - 1) / steps, count * step / steps));
        TRY(context_step(cx, "reducing the band", total * ((double)step / (double)steps), total));
    }
    chase_read(cx->bulk, chase, T.diagonal, T.off_diagonal);
    return STATUS_OK;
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

static Status tridiagonalize(Context *cx, Matrix A, View triangles, Tridiagonal T, Scalar *carried,
                             bool keeps_Q)
{
    Workspace work = workspace_on(cx->device);
    Chase chase = chase_create(&work, cx->bulk, matrix_type(A), A.rows, carried != NULL);
    chase.kept = keeps_Q ? A.local : NO_VIEW;
    chase.layout = A.layout;
    move_carried(cx, &chase, carried, false);
    const Status status = reduce_to_band(cx, A, &chase, triangles);
    if (status == STATUS_OK && chase_band(cx, &chase, T) == STATUS_OK)
        move_carried(cx, &chase, carried, true);
    /* Unlike devices round differently, and all ranks must go on from the same numbers. */
    comm_broadcast(cx->comm, T.diagonal, (size_t)T.order * sizeof(double), 0);
    comm_broadcast(cx->comm, T.off_diagonal, (size_t)T.order * sizeof(double), 0);
    return stage_end(cx, &work);
}

Status hermitian_tridiagonal(Context *cx, Matrix A, Tridiagonal T, Scalar *carried)
{
    Workspace work = workspace_on(cx->device);
    tridiagonalize(cx, A, take_triangles(&work, A), T, carried, false);
    return stage_end(cx, &work);
}

Status hermitian_eigenpairs_carrying(Context *cx, Matrix A, Tridiagonal T, Scalar *carried, Range wanted,
                                     double *values, Matrix *V)
{
    Workspace work = workspace_on(cx->device);
    const View triangles = take_triangles(&work, A);
    Status status = tridiagonalize(cx, A, triangles, T, carried, true);
    if (status == STATUS_OK)
        status = tridiagonal_eigenpairs(cx, matrix_type(A), T, wanted, A.layout.block, values, V);
    if (status == STATUS_OK && range_size(wanted) > 0 && back_through_chase(cx, A, *V) == STATUS_OK)
        back_through_band(cx, A, triangles, *V);
    return stage_end(cx, &work);
}

Status hermitian_eigenpairs(Context *cx, Matrix A, Range wanted, double *values, Matrix *V)
{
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
    take_triangles(&lasting, A);
    chase_create(&band, cx->bulk, type, A.rows, true);
    const double reducing = band.bytes + reduce_to_band_bytes(cx, A);
    if (wanted == 0)
        return lasting.bytes + reducing;
    const Matrix Z = matrix_shape(cx, type, A.rows, wanted, A.layout.block, true);
    const Index stride = index_max(matrix_padded_stride(type, Z.local.columns), 2);
    const double going_back = (double)A.rows * (double)stride * (double)type_size(type) +
                              fmax(back_through_chase_bytes(cx, A, Z), back_through_band_bytes(cx, A, Z));
    const double dividing = tridiagonal_eigenpairs_bytes(cx, type, A.rows, wanted, A.layout.block);
    return lasting.bytes + fmax(reducing, fmax(dividing, going_back));
}
