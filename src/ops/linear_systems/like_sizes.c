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

/* Whether three quarters of every line reach the threshold, and that is well within reach of its mean. */
static bool reach_threshold(CensusLines lines, Index count, Index length, double threshold)
{
    const double wanted = (double)ceil_div(3 * length, 4);
    const double most = 0.9 * threshold * (1 << OCTAVES_OF_MEAN) * (double)length;
    bool reach = true;
    for (Index i = 0; i < count; i++)
        reach &= lines.counts[i] >= wanted && lines.norms.sums[i] < most;
    return reach;
}

/* The bin that a histogram has for a normal number. */
static int octaves_under(double largest, double size)
{
    return (int)index_max(ilogb(largest) - ilogb(size), 0);
}

/* No line's quartile then lies under the threshold, and none's second entry over the largest off the
 * diagonal. Where that decides the matter, the histograms would decide it in the same way. */
static void consult_census(const System *system, const Census *census, double largest, LikeSizes *test)
{
    const Matrix A = system->A;
    const float sizes[] = {(float)largest, (float)census->threshold, (float)census->largest_off_diagonal};
    const bool is_double = type_is_double(matrix_type(A));
    bool is_certain = index_min(A.rows, A.columns) > 1 &&
                      (is_double ? isnormal(largest) && isnormal(census->threshold) &&
                                       isnormal(census->largest_off_diagonal)
                                 : isnormal(sizes[0]) && isnormal(sizes[1]) && isnormal(sizes[2]));
    if (is_certain) {
        const double top = is_double ? largest : sizes[0];
        const int quartile_bin = octaves_under(top, census->threshold),
                  second_bin = octaves_under(top, census->largest_off_diagonal);
        test->is_even = quartile_bin <= EVEN_OCTAVES;
        is_certain =
            quartile_bin < HISTOGRAM_BINS - 1 && quartile_bin - second_bin <= OCTAVES_OF_LARGEST &&
            (test->is_even || second_bin > EVEN_OCTAVES) && census->threshold < 2 * ldexp(1, ilogb(top)) &&
            reach_threshold(census->rows, A.rows, A.columns, census->threshold) &&
            (census->is_hermitian || reach_threshold(census->columns, A.columns, A.rows, census->threshold));
    }
    test->is_certain = !comm_any(system->task->cx->comm, !is_certain);
}

int like_sizes_ask(const System *system, const Census *census, double largest, LikeSizes *test,
                   Question *questions)
{
    *test = (LikeSizes){0};
    if (!is_needed(system))
        return 0;
    consult_census(system, census, largest, test);
    test->count = test->is_certain ? 0 : census->is_hermitian ? 1 : 2;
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
    system->sizes.are_alike = test->is_certain;
    system->sizes.are_even = test->is_certain && test->is_even;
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
