#include "linalg/spectra/krylov.h"

#include "local/entrywise/entries.h"
#include "matrix/vectors.h"

#include <stdlib.h>
#include <string.h>

enum { WIDEST_SPAN = 128 };

KrylovWork krylov_work_create(Workspace *work, ScalarType type, Index order, Index limit)
{
    const Index capacity = order <= limit ? order + 1 : index_min(limit, WIDEST_SPAN);
    const Index kept = index_min(capacity, WIDEST_SPAN) / 2 + 1;
    return (KrylovWork){workspace_take(work, type_complex(type), capacity + 1, order),
                        workspace_take(work, type_complex(type), kept, order),
                        workspace_take(work, type_complex(type), THIN_VECTORS, capacity + 1)};
}

Krylov krylov_create(Context *cx, KrylovWork workspace)
{
    const Index capacity = workspace.basis.rows - 1;
    return (Krylov){.cx = cx,
                    .workspace = workspace,
                    .capacity = capacity,
                    .H = allocate(cx->fault, (capacity + 1) * capacity, sizeof(Scalar)),
                    .staged = allocate(cx->fault, 2 * capacity + 1, sizeof(Scalar))};
}

void krylov_destroy(Krylov *krylov)
{
    free(krylov->H);
    free(krylov->staged);
}

static void clear(Krylov *krylov)
{
    memset(krylov->H, 0, (size_t)((krylov->capacity + 1) * krylov->size) * sizeof *krylov->H);
}

void krylov_start(Krylov *krylov, Index at, const Scalar *vector)
{
    clear(krylov);
    values_upload(krylov->cx, vector, krylov_vector(krylov, at));
    krylov->size = at;
    krylov->longest = 0;
    krylov->shortest = INFINITY;
}

/* By classical Gram-Schmidt, done twice. All ranks take rank 0's H, so that unlike devices cannot disagree.
 */
void krylov_extend(Krylov *krylov, Index dimension)
{
    Queue *queue = krylov->cx->bulk;
    const Index j = krylov->size++, count = j + 1;
    const View V = view_rows(krylov->workspace.basis, range(0, count)), w = krylov_vector(krylov, count);
    const View found = view_reshaped(krylov->workspace.small, 0, 1, 2 * count + 1);
    for (Index pass = 0; pass < 2; pass++) {
        const View h = view_columns(found, range(pass * count, (pass + 1) * count));
        local_apply(queue, view_conjugated(V), MASK_ALL, FOR_ROWS, w, h);
        local_subtract_applied(queue, V, MASK_ALL, FOR_COLUMNS, h, w);
    }
    local_apply(queue, view_conjugated(w), MASK_ALL, FOR_ROWS, w,
                view_columns(found, range(2 * count, 2 * count + 1)));
    queue_read(queue, found, krylov->staged);
    comm_broadcast(krylov->cx->comm, krylov->staged, view_bytes(found), 0);

    Scalar *column = krylov_entry(krylov, 0, j);
    const double rest = sqrt(creal(scalar_get(w.type, krylov->staged, 2 * count)));
    double length = rest;
    for (Index i = 0; i < count; i++) {
        column[i] = scalar_get(w.type, krylov->staged, i) + scalar_get(w.type, krylov->staged, count + i);
        length = hypot(length, cabs(column[i]));
    }
    krylov->longest = fmax(krylov->longest, length);
    krylov->shortest = fmin(krylov->shortest, length);
    column[count] = count >= dimension || rest <= type_epsilon(w.type) * length ? 0 : rest;
    if (column[count] != 0)
        local_scale_and_shift(queue, w, MAP_IDENTITY, 1 / rest, 0);
}

/* Into the spare rows. */
static void lift(Krylov *krylov, const Scalar *weights, Index count)
{
    for (Index first = 0; first < count; first += THIN_VECTORS) {
        const Range some = range(first, index_min(first + THIN_VECTORS, count));
        const View given = view_reshaped(krylov->workspace.small, 0, range_size(some), krylov->size);
        values_upload(krylov->cx, weights + first * krylov->size, given);
        local_apply(krylov->cx->bulk, view_rows(krylov->workspace.basis, range(0, krylov->size)), MASK_ALL,
                    FOR_COLUMNS, given, view_rows(krylov->workspace.spare, some));
    }
}

void krylov_combine(Krylov *krylov, const Scalar *weights, Scalar *vector)
{
    const View sum = view_rows(krylov->workspace.spare, range(0, 1));
    lift(krylov, weights, 1);
    values_download(krylov->cx, sum, vector);
    comm_broadcast(krylov->cx->comm, vector, (size_t)sum.columns * sizeof *vector, 0);
}

void krylov_restart(Krylov *krylov, const Scalar *T, const Scalar *Q, Index kept)
{
    Queue *queue = krylov->cx->bulk;
    const Index size = krylov->size;
    const Scalar rest = *krylov_entry(krylov, size, size - 1);
    lift(krylov, Q, kept);
    local_copy(queue, view_rows(krylov->workspace.spare, range(0, kept)),
               view_rows(krylov->workspace.basis, range(0, kept)));
    local_copy(queue, krylov_vector(krylov, size), krylov_vector(krylov, kept));
    clear(krylov);
    for (Index j = 0; j < kept; j++) {
        memcpy(krylov_entry(krylov, 0, j), T + j * size, (size_t)(j + 1) * sizeof *T);
        *krylov_entry(krylov, kept, j) = rest * Q[(j + 1) * size - 1];
    }
    krylov->size = kept;
}
