/* Z = Q1 Z. Every rank joins a group of panels into one block reflector, and applies it to its own columns.
 */
#include "linalg/spectra/hermitian/stages.h"

#include "linalg/least_squares/reflect.h"
#include "local/entrywise/entries.h"
#include "local/householder/batch.h"
#include "pblas/replicate.h"

enum { DEEPEST = 2048 }; /* past that, T costs more than the depth gains */

typedef struct {
    Reflecting reflecting;
    View V, T, gram, half, messages;
} Applying;

static Applying lay_out(Context *cx, Workspace *work, Matrix A, Matrix Z)
{
    const ScalarType type = matrix_type(A);
    const Index n = A.rows;
    const Index g =
        reflectors_at_once(type, index_min(stage_depth(cx, type, Z.columns), DEEPEST), n - band_width(type));
    return (Applying){reflecting_create(cx, work, type, n, g, Z.local.columns),
                      workspace_take(work, type, n, matrix_padded_stride(type, g)),
                      workspace_take(work, type, g, g),
                      workspace_take(work, type, g, g),
                      workspace_take(work, type, g / 2, g / 2),
                      replicate_messages(cx, work, type, n * g)};
}

double back_through_band_bytes(Context *cx, Matrix A, Matrix Z)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, A, Z);
    return work.bytes;
}

/* So many square blocks, from the top of the diagonal. */
static Batch diagonal_blocks(View A, Index order, Index count)
{
    return (Batch){view_sub(A, range(0, order), range(0, order)), count, order * (A.row_stride + 1)};
}

/* T12 = -T1 (V1^H V2) T2, for ever larger halves. Past V's columns, T is zero. */
static void join_triangles(const Applying *a, View V, View triangles)
{
    const Reflecting *reflecting = &a->reflecting;
    Queue *queue = reflecting->inner.queue;
    const Index b = triangles.columns, g = a->T.rows, panels = triangles.rows / b;
    const Range all = range(0, V.columns);
    local_fill(queue, a->T, MASK_ALL, 0);
    batch_copy(queue, batch_in(triangles, panels, b, b), diagonal_blocks(a->T, b, panels));
    if (panels == 1)
        return;
    local_fill(queue, a->gram, MASK_ALL, 0);
    for (Index first = 0; first < V.rows; first += reflecting->slice)
        local_herk(&reflecting->inner,
                   view_rows(V, range(first, index_min(first + reflecting->slice, V.rows))),
                   view_sub(a->gram, all, all), MAP_IDENTITY);
    for (Index width = b; width < V.columns; width *= 2) {
        const Range left = range(0, width), right = range(width, 2 * width);
        const Batch T = diagonal_blocks(a->T, 2 * width, g / (2 * width));
        const Batch gram = diagonal_blocks(a->gram, 2 * width, T.count);
        const Batch half = batch_in(a->half, T.count, width, width);
        batch_multiply(queue, batch_sub(gram, left, right), batch_sub(T, right, right), half);
        batch_multiply(queue, batch_sub(T, left, left), half, batch_sub(T, left, right));
    }
}

static void apply_group(const Applying *a, View V, View triangles, View Z, Index all_columns)
{
    const Range all = range(0, V.columns);
    LeftOperand left = left_operand(V);
    queue_phase(a->reflecting.inner.queue, PHASE_PANEL);
    local_fill(a->reflecting.inner.queue, view_rows(V, all), MASK_OF(PART_ABOVE), 0);
    join_triangles(a, V, triangles);
    reflect(&a->reflecting, &left, view_sub(a->T, all, all), Z, all_columns);
}

Status back_through_band(Context *cx, Matrix A, View triangles, Matrix Z)
{
    Workspace work = workspace_on(cx->device);
    const Applying a = lay_out(cx, &work, A, Z);
    const Index b = triangles.columns, g = a.T.rows, count = index_max(A.rows - b, 0);
    Status status = STATUS_OK;
    Replication next = replicate_begin(cx, panels_from(A, b, round_up(count, g) - g, g), a.messages);
    while (submatrix_entries(next.A) > 0 && status == STATUS_OK) {
        const Submatrix group = next.A;
        const Index first = group.columns.begin;
        const View V = view_sub(a.V, range(0, range_size(group.rows)), range(0, range_size(group.columns)));
        replicate_end(cx, &next, V);
        next = replicate_begin(cx, panels_from(A, b, first - g, g), a.messages);
        if (Z.local.columns > 0)
            apply_group(&a, V, view_rows(triangles, range(first, round_up(group.columns.end, b))),
                        view_rows(Z.local, group.rows), Z.columns);
        status = stage_step(cx, pow((double)(count - first) / (double)count, 2));
    }
    replicate_abandon(cx, &next);
    return stage_end(cx, &work);
}
