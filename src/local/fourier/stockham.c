#include "local/fourier/stockham.h"

#include "local/launch.h"
#include "stockham/geometry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST_BITS = 6,
    LONGEST_BITS = 30,
    MOST_PASSES = 3,
    LINE_BYTES = 128,
    LOCAL_BYTES = 48 << 10, /* for the portable kernels; OpenCL promises only 32 KiB */
    LEAST_COLUMN_BITS = 2,  /* of a tile, so that each probe has a work-item */
    USUAL_ROUNDS = MOST_ROUNDS * 2 / 3
};

#define DAMAGE 1.25

/* As in the kernels' shape.h. */
typedef struct {
    int radix_bits, done_bits, team_bits;
} Pass;

struct Stockham {
    Queue *queue;
    ScalarType type;
    FftSense sense;
    int length_bits, pass_count;
    Pass passes[MOST_PASSES];
    Grid grid;
    Workspace work;
    View spare, stages, roots;
    View counters;         /* two of 32 bits, with which the launches take turns */
    Index launches, tiles; /* of the last run's first pass */
    TallyWork tally_work;
    Tally tally; /* the last run's */
    Staging *found;
};

static int bits_of(Index power_of_two)
{
    return __builtin_ctzll((unsigned long long)power_of_two);
}

static int group_bits(const Queue *queue)
{
    return GROUP_BITS(queue_family(queue) == FAMILY_TENSOR);
}

bool stockham_takes(const Queue *queue, Index length)
{
    return queue_family(queue) != FAMILY_CPU && queue_info(queue)->local_bytes >= LOCAL_BYTES &&
           length >= 1 << SHORTEST_BITS && length <= 1 << LONGEST_BITS && (length & (length - 1)) == 0;
}

static int fewest_passes(const Queue *queue, int length_bits)
{
    const int tile_bits = group_bits(queue) + HELD_BITS;
    return length_bits <= tile_bits ? 1 : length_bits <= 2 * (tile_bits - LEAST_COLUMN_BITS) ? 2 : 3;
}

/* Small teams overlap best, but a tile's rows should fill the memory's lines, or half of one where that
 * leaves a second team. */
static int team_bits_of(const Stockham *plan, int radix_bits)
{
    const int most = group_bits(plan->queue), sharer_bits = radix_bits - HELD_BITS;
    const int line_bits = plan->pass_count == 1 ? 0 : bits_of(LINE_BYTES / (Index)type_size(plan->type));
    const int wanted = sharer_bits + line_bits - (line_bits > 0 && sharer_bits + line_bits >= most);
    return queue_family(plan->queue) == FAMILY_TENSOR
               ? (int)index_min(index_max(wanted, LEAST_TEAM_BITS), most)
               : most;
}

static Grid grid_of(const Queue *queue, double entries)
{
    const int threads = 1 << group_bits(queue);
    const Index tiles = (Index)ceil(entries / (HELD * threads));
    const Index resident =
        index_max(queue_info(queue)->compute_units, 1) * ((1 << GROUP_BITS(true)) / threads);
    return (Grid){{index_min(tiles, round_up(ceil_div(tiles, USUAL_ROUNDS), resident)), 1}, threads};
}

static Index stage_count(ScalarType type, int radix_bits)
{
    return (Index)STAGE_POWERS(type_is_double(type)) << (radix_bits + 1 - HELD_BITS);
}

static Index root_count(int length_bits)
{
    return ((Index)1 << (length_bits - length_bits / 2)) + ((Index)1 << length_bits / 2);
}

double stockham_bytes(const Queue *queue, ScalarType type, double entries)
{
    Workspace work = WORKSPACE_MEASURED;
    workspace_take(&work, type, 1,
                   stage_count(type, group_bits(queue) + HELD_BITS) + root_count(LONGEST_BITS));
    tally_take_work(&work, type, grid_of(queue, entries));
    return work.bytes;
}

/* exp(-2 pi i k / n) - less, rounded once. Whole quarter turns are exact. */
static Scalar root_less(Index k, Index n, int less)
{
    const Index quarters = (8 * k + n) / (2 * n);
    const long double angle = (long double)(4 * k - quarters * n) / (long double)n * M_PI_2l;
    long double complex root = CMPLXL(cosl(angle), -sinl(angle));
    for (Index turn = 0; turn < quarters; turn++)
        root = CMPLXL(cimagl(root), -creall(root));
    return (Scalar)(root - less);
}

static Scalar stage_entry(const Stockham *plan, Index at)
{
    const bool is_double = type_is_double(plan->type);
    Index sharers = 1;
    while (STAGE_POWERS(is_double) * 2 * sharers <= at)
        sharers *= 2;
    const Index power = at / sharers - STAGE_POWERS(is_double);
    return power < 0 ? 0 : root_less(STAGE_POWER(is_double, power) * (at % sharers), HELD * sharers, 0);
}

static Scalar root_entry(const Stockham *plan, Index at)
{
    const Index length = (Index)1 << plan->length_bits, coarse = length >> plan->length_bits / 2;
    return at < coarse ? root_less(at, coarse, 0) : root_less(at - coarse, length, 1);
}

static View list(Stockham *plan, ScalarType type, Index count, Scalar (*entry)(const Stockham *, Index))
{
    const View table = workspace_take(&plan->work, type, 1, count);
    void *values = allocate(device_fault(queue_device(plan->queue)), count, type_size(type));
    for (Index at = 0; values && at < count; at++)
        scalar_put(type, values, at, entry(plan, at));
    queue_write(plan->queue, table, values);
    free(values);
    return table;
}

Stockham *stockham_create_split(Queue *queue, View rows, FftSense sense, int passes)
{
    Device *device = queue_device(queue);
    Stockham *plan = faulted(device_fault(device)) ? NULL : allocate(device_fault(device), 1, sizeof *plan);
    if (!plan)
        return NULL;
    *plan = (Stockham){.queue = queue,
                       .type = rows.type,
                       .sense = sense,
                       .length_bits = bits_of(rows.columns),
                       .pass_count = passes,
                       .grid = grid_of(queue, (double)rows.rows * (double)rows.columns),
                       .work = workspace_on(device)};
    for (int at = 0, done_bits = 0; at < passes; at++) {
        const int radix_bits = (int)ceil_div(plan->length_bits - done_bits, passes - at);
        plan->passes[at] = (Pass){radix_bits, done_bits, team_bits_of(plan, radix_bits)};
        done_bits += radix_bits;
    }
    if (passes > 1)
        plan->spare = workspace_take(&plan->work, rows.type, rows.rows, rows.columns);
    plan->stages = list(plan, rows.type, stage_count(rows.type, plan->passes[0].radix_bits), stage_entry);
    plan->roots = list(plan, rows.type, root_count(plan->length_bits), root_entry);
    plan->tally_work = tally_take_work(&plan->work, rows.type, plan->grid);
    tally_choose_probes(queue, plan->tally_work, rows.columns);
    plan->counters = workspace_take(&plan->work, TYPE_INDEX, 1, 1);
    queue_write(queue, plan->counters, &(Index){0});
    plan->found = staging_create(device, view_bytes(plan->tally_work.found));
    if (plan->found) { /* what an earlier plan found must not pass for this one's */
        memset(staging_memory(plan->found), 0, view_bytes(plan->tally_work.found));
        queue_start_write(queue, plan->tally_work.found, plan->found);
    }
    return plan;
}

Stockham *stockham_create(Queue *queue, View rows, FftSense sense)
{
    return stockham_create_split(queue, rows, sense, fewest_passes(queue, bits_of(rows.columns)));
}

void stockham_destroy(Stockham *plan)
{
    if (!plan)
        return;
    staging_destroy(plan->found);
    workspace_release(&plan->work);
    free(plan);
}

#define PASS(plan, rows, pass)                                                                               \
    INDEX((rows).rows), INDEX((plan)->length_bits), INDEX((pass).radix_bits), INDEX((pass).done_bits),       \
        INDEX((pass).team_bits)

/* Only the last pass can work in place. */
void stockham_run(Stockham *plan, View rows, const Tally *tally)
{
    if (!plan)
        return;
    plan->tally = tally ? *tally : (Tally){.scale = 1};
    plan->tiles = ceil_div(rows.rows * rows.columns, (Index)HELD << plan->passes[0].team_bits);
    const int tallies = !tally ? 0 : tally->has_probes ? TALLY_ENERGY | TALLY_PROBES : TALLY_ENERGY;
    const double scale = plan->tally.scale / (plan->sense.normalizes ? (double)rows.columns : 1);
    const TallyWork work = plan->tally_work;
    Buffer *from = rows.buffer;
    for (int at = 0; at < plan->pass_count; at++) {
        Buffer *to = at == 0 && plan->pass_count > 1 ? plan->spare.buffer : rows.buffer;
        LAUNCH(plan->queue, ((Kernel){"stockham", "transform_pass", rows.type}), plan->grid, BUFFER(from),
               BUFFER(to), PASS(plan, rows, plan->passes[at]), BUFFER(plan->stages.buffer),
               BUFFER(plan->roots.buffer), INDEX(plan->sense.sign > 0), REAL(scale),
               REAL(plan->tally.is_damaged ? DAMAGE * scale : scale), BUFFER(plan->counters.buffer),
               INDEX(plan->launches % 2), INDEX(tallies), BUFFER(work.probes.buffer),
               INDEX(plan->tally.layout.rank), INDEX(plan->tally.is_mirrored), BUFFER(work.found.buffer),
               BUFFER(work.notes.buffer));
        from = to;
        plan->launches++;
    }
    if (plan->tally.has_peaks)
        LAUNCH(plan->queue, ((Kernel){"stockham", "search_peaks", rows.type}), plan->grid,
               BUFFER(rows.buffer), PASS(plan, rows, plan->passes[plan->pass_count - 1]),
               INDEX(plan->tally.is_mirrored), BUFFER(work.found.buffer), BUFFER(work.notes.buffer));
    if (tally)
        queue_start_read(plan->queue, work.found, plan->found);
}

Tallied stockham_tallied(Stockham *plan)
{
    if (!plan || !plan->found)
        return (Tallied){0};
    return tally_add_up(plan->tally_work, staging_memory(plan->found), &plan->tally,
                        (Index)1 << plan->length_bits, plan->tiles, plan->sense.sign);
}
