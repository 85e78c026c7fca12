#include "local/hermitian/chase.h"

#include "local/entrywise/entries.h"

#include <stdlib.h>

Chase chase_create(Workspace *work, Queue *queue, ScalarType type, Index order, bool carries)
{
    const Index b = band_width(type), padded = order + b;
    const View stored = workspace_take(work, type, padded, BAND_HEIGHT * b);
    const Chase chase = {.order = order,
                         .band = {stored.buffer, type, b, padded, padded, 1, BAND_HEIGHT * b - 1, false},
                         .handed = workspace_take(work, type, order, b),
                         .carried = carries ? workspace_take(work, type, CARRIED_VECTORS, padded) : NO_VIEW,
                         .layout = LAYOUT_WHOLE};
    if (work->device)
        local_fill(queue, stored, MASK_ALL, 0);
    if (work->device && carries)
        local_fill(queue, chase.carried, MASK_ALL, 0);
    return chase;
}

/* The sweeps of one work-group. A CPU's takes as many steps of each, while their blocks are in its cache. */
static Index span_of(const Queue *queue)
{
    if (queue_family(queue) != FAMILY_CPU)
        return 1;
    return queue_info(queue)->compute_units > 2 ? 4 : 16;
}

Index chase_front_count(const Queue *queue, const Chase *chase)
{
    return chase->order < 2 ? 0 : 2 * ((chase->order - 2) / span_of(queue)) + 1;
}

void local_chase(Queue *queue, const Chase *chase, Range fronts)
{
    const ScalarType type = chase->band.type;
    const Index b = band_width(type), span = span_of(queue);
    const bool is_cpu = queue_family(queue) == FAMILY_CPU; /* only its kernel takes the last argument */
    for (Index front = fronts.begin; front < fronts.end; front++) {
        /* Older groups of sweeps have left the matrix. */
        const Index overshoot = (front * span - span + 1) * b + 1 - chase->order;
        const Index oldest = overshoot < 0 ? 0 : overshoot / (span * (2 * b - 1)) + 1, newest = front / 2;
        const Argument arguments[] = {BUFFER(chase->band.buffer),
                                      BUFFER(chase->handed.buffer),
                                      BUFFER(chase->carried.buffer),
                                      VIEW(chase->kept),
                                      LAYOUT(chase->layout),
                                      INDEX(chase->order),
                                      INDEX(front),
                                      INDEX(newest),
                                      INDEX(span)};
        queue_launch(queue, hermitian_kernel("chase", type),
                     (Grid){{newest - oldest + 1, 1}, is_cpu ? 1 : (int)b * CHASE_SHARES}, arguments,
                     COUNT_OF(arguments) - !is_cpu);
    }
}

void chase_read(Queue *queue, const Chase *chase, double *diagonal, double *off_diagonal)
{
    const View band = chase->band, pairs = view_reshaped(chase->handed, 0, chase->order, 2);
    void *on_host = allocate(device_fault(queue_device(queue)), 1, view_bytes(pairs));
    if (!on_host)
        return;
    local_copy(queue,
               (View){band.buffer, band.type, band.offset, pairs.rows, 2, band.column_stride + 1, 1, false},
               pairs);
    queue_read(queue, pairs, on_host);
    for (Index i = 0; i < chase->order; i++) {
        diagonal[i] = creal(scalar_get(band.type, on_host, 2 * i));
        off_diagonal[i] = creal(scalar_get(band.type, on_host, 2 * i + 1));
    }
    free(on_host);
}
