#include "ops/linear_systems/like_sizes.h"

#define NOTE_DATASET "/check/like_sizes"

/* Three quarters of every row and column must lie within so many octaves of its mean, and so many of the
 * matrix's largest entry. For the latter, each row and column may leave out one entry: a dominant diagonal
 * makes the pivots, and enters no integer product. */
enum { OCTAVES_OF_MEAN = 8, OCTAVES_OF_LARGEST = 12 };
/* They are even, as random ones are, if that holds within so many octaves, with no entry left out. */
enum { EVEN_OCTAVES = 5 };

static void widen_spread(void *state, const double counts[HISTOGRAM_BINS])
{
    Spread *spread = state;
    const int quartile_bin = histogram_bin_of(counts, ceil_div(3 * spread->length, 4));
    double sum = 0;
    for (int bin = 0; bin <= quartile_bin; bin++)
        sum += counts[bin] * spread->floors[bin];
    spread->is_unlike |=
        spread->floors[quartile_bin] * (1 << OCTAVES_OF_MEAN) * (double)spread->length <= sum;
    spread->second_bin = (int)index_min(spread->second_bin, histogram_bin_of(counts, 2));
    spread->quartile_bin = (int)index_max(spread->quartile_bin, quartile_bin);
}

/* The answer decides the arithmetic, the refinement, and whether a factor file is read twice. */
static bool is_needed(const System *system)
{
    const Task *task = system->task;
    return task->cx->products.arithmetic != ARITHMETIC_NATIVE || task->settings->mixed ||
           (task->operation->gives_factor && sink_output(task->sink) &&
            system->A.rows == system->A.columns) ||
           (system->factors.method->exchanges && system->A.rows == system->A.columns);
}

int like_sizes_ask(const System *system, double largest, LikeSizes *test, Question *questions)
{
    test->count = !is_needed(system) ? 0 : system->factors.method->is_hermitian ? 1 : 2;
    for (int k = 0; k < test->count; k++) {
        Spread *spread = &test->spreads[k];
        *spread = (Spread){.length = k == 0 ? system->A.columns : system->A.rows,
                           .second_bin = HISTOGRAM_BINS,
                           .histograms = {k == 0 ? FOR_ROWS : FOR_COLUMNS, BINS_OF_OCTAVES, .common = largest,
                                          .take = widen_spread, .state = spread}};
        for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
            spread->floors[bin] = bin_floor(BINS_OF_OCTAVES, bin);
        questions[k] = ask_histograms(&spread->histograms);
    }
    return test->count;
}

static void judge(Context *cx, const LikeSizes *test, Sizes *sizes)
{
    enum { UNLIKE, QUARTILE_BIN, MINUS_SECOND_BIN };
    double worst[] = {0, 0, -HISTOGRAM_BINS};
    for (const Spread *spread = test->spreads; spread < test->spreads + test->count; spread++) {
        worst[UNLIKE] = fmax(worst[UNLIKE], spread->is_unlike);
        worst[QUARTILE_BIN] = fmax(worst[QUARTILE_BIN], spread->quartile_bin);
        worst[MINUS_SECOND_BIN] = fmax(worst[MINUS_SECOND_BIN], -spread->second_bin);
    }
    comm_reduce_all(cx->comm, worst, COUNT_OF(worst), REDUCE_MAX);
    sizes->are_alike =
        worst[UNLIKE] == 0 && worst[QUARTILE_BIN] + worst[MINUS_SECOND_BIN] <= OCTAVES_OF_LARGEST;
    sizes->are_even = sizes->are_alike && worst[QUARTILE_BIN] <= EVEN_OCTAVES;
}

void like_sizes_conclude(System *system, const LikeSizes *test)
{
    Context *cx = system->task->cx;
    if (test->count > 0)
        judge(cx, test, &system->sizes);
    if (!system->sizes.are_alike && cx->products.arithmetic == ARITHMETIC_AUTO)
        task_turn_native(system->task);
}

int like_sizes_note(const System *system, Dataset *datasets)
{
    static const Index answers[] = {false, true};
    if (system->A.rows != system->A.columns)
        return 0;
    *datasets = (Dataset){.name = NOTE_DATASET,
                          .dimensions = 1,
                          .values = &answers[system->sizes.are_alike],
                          .type = TYPE_INDEX,
                          .rows = 1,
                          .columns = 1};
    return 1;
}

bool like_sizes_have_note(Task *task)
{
    return source_has_dataset(task->cx, task->sources[0], NOTE_DATASET);
}

bool like_sizes_are_noted(Task *task)
{
    Index note = 0;
    return like_sizes_have_note(task) &&
           source_read_array(task->cx, task->sources[0], NOTE_DATASET, TYPE_INDEX, 1, &note) == STATUS_OK &&
           note == 1;
}
