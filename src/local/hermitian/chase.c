#include "local/hermitian/chase.h"

#include "local/entrywise/entries.h"
#include "local/stall.h"

#include <stdlib.h>

Chase chase_create(Workspace *work, Queue *queue, ScalarType type, Index order, Index width, bool carries)
{
    const Index b = width, padded = order + b;
    const View stored = workspace_take(work, type, padded, BAND_HEIGHT * b);
    const Index units = queue_family(queue) == FAMILY_TENSOR ? queue_info(queue)->compute_units : 0;
    const Index teams = index_min(CHASE_MOST_TEAMS * units, ceil_div(order, b));
    const Chase chase = {.order = order,
                         .width = b,
                         .band = {stored.buffer, type, b, padded, padded, 1, BAND_HEIGHT * b - 1, false},
                         .handed = workspace_take(work, type, order, b),
                         .carried = carries ? workspace_take(work, type, CARRIED_VECTORS, padded) : NO_VIEW,
                         .blocks = workspace_take(work, type,
                                                  width == cpu_band_width(type) ? ceil_div(order, b) : 0,
                                                  CHASE_LINES(b) * b),
                         .most_groups = units,
                         .mail = workspace_take(work, type, teams, CHASE_MAIL_BYTES / (Index)type_size(type)),
                         .has_stalled = workspace_take(work, type, 1, 1)};
    const View zeroed[] = {stored, chase.mail, chase.has_stalled};
    for (size_t i = 0; i < COUNT_OF(zeroed) && work->device; i++)
        local_fill(queue, zeroed[i], MASK_ALL, 0);
    if (work->device && carries)
        local_fill(queue, chase.carried, MASK_ALL, 0);
    return chase;
}

static bool is_for_cpus(const Chase *chase)
{
    return chase->width == cpu_band_width(chase->band.type);
}

/* The sweeps of one work-group. A CPU's takes as many steps of each, while their blocks are in its cache. */
static Index span_of(const Queue *queue, const Chase *chase)
{
    if (!is_for_cpus(chase))
        return 1;
    return queue_info(queue)->compute_units > 2 ? 8 : 16;
}

#define CHASE(chase, sweeps, kept)                                                                           \
    BUFFER((chase)->band.buffer), BUFFER((chase)->carried.buffer), VIEW(kept), INDEX((chase)->order),        \
        INDEX((sweeps).begin), INDEX((sweeps).end)

static void chase_by_fronts(Queue *queue, const Chase *chase, Range sweeps, View kept)
{
    const ScalarType type = chase->band.type;
    const Index b = chase->width, span = span_of(queue, chase);
    const Range groups = range(sweeps.begin / span, ceil_div(sweeps.end, span));
    const bool is_cpu = is_for_cpus(chase); /* only its kernel takes the last two arguments */
    for (Index front = 2 * groups.begin, oldest = groups.begin;; front++) {
        while (oldest * span + 1 + ((front - 2 * oldest - 1) * span + 1) * b >= chase->order)
            oldest++; /* its steps have left the matrix */
        if (oldest >= groups.end)
            return;
        const Index newest = index_min(front / 2, groups.end - 1);
        const Argument arguments[] = {CHASE(chase, sweeps, kept),
                                      BUFFER(chase->handed.buffer),
                                      INDEX(front),
                                      INDEX(newest),
                                      INDEX(span),
                                      BUFFER(chase->blocks.buffer)};
        queue_launch(queue, (is_cpu ? hermitian_cpu_kernel : hermitian_kernel)("chase", type),
                     (Grid){{newest - oldest + 1, 1}, is_cpu ? 1 : (int)b * CHASE_SHARES}, arguments,
                     COUNT_OF(arguments) - (is_cpu ? 0 : 2));
    }
}

void local_chase(Queue *queue, const Chase *chase, Range sweeps, View kept)
{
    const ScalarType type = chase->band.type;
    const Index teams = ceil_div(chase->order - 1 - sweeps.begin, chase->width);
    if (is_for_cpus(chase) && sweeps.begin == 0)
        LAUNCH(queue, hermitian_cpu_kernel("load_blocks", type), group_grid(queue, chase->blocks.rows, 1),
               BUFFER(chase->band.buffer), BUFFER(chase->blocks.buffer));
    if (teams > CHASE_MOST_TEAMS * chase->most_groups) {
        chase_by_fronts(queue, chase, sweeps, kept);
        return;
    }
    const Index groups = index_min(teams, chase->most_groups);
    const bool is_crowded = teams > CHASE_FEW_TEAMS * groups;
    const int threads = (is_crowded ? CHASE_MOST_TEAMS : CHASE_FEW_TEAMS) * CHASE_TEAM_THREADS;
    LAUNCH(queue, hermitian_kernel(is_crowded ? "chase_resident_crowded" : "chase_resident", type),
           ((Grid){{groups, 1}, threads}), CHASE(chase, sweeps, kept), BUFFER(chase->mail.buffer),
           BUFFER(chase->has_stalled.buffer));
}

void chase_read(Queue *queue, const Chase *chase, double *diagonal, double *off_diagonal)
{
    const View band = chase->band, pairs = view_reshaped(chase->handed, 0, chase->order, 2);
    local_require_no_stall(queue, chase->has_stalled);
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
