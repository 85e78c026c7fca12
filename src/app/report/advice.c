#include "app/report/advice.h"

/* A loss shorter than this is not worth a line, whatever its share. */
static const double NOTICEABLE_SECONDS = 1;
static const double LARGE_SHARE = 0.3, LARGE_IMBALANCE = 1.25;
/* With fewer entries, whatever takes a second is a driver compiling a kernel at its first launch. */
static const double FEW_ENTRIES = 1e6;
enum { FEW_BLOCKS_PER_RANK = 8 };

static bool is_large(double seconds, double whole)
{
    return seconds > NOTICEABLE_SECONDS && seconds > LARGE_SHARE * whole;
}

static bool is_small(const Record *record)
{
    return (double)record->outcome.rows * (double)record->outcome.columns < FEW_ENTRIES;
}

static void advise_on_stages(const Record *record, Notes *advice)
{
    const Usage *slowest = record_slowest(record);
    const double *seconds = slowest->stage_seconds;
    const double total = usage_total_seconds(slowest) - seconds[STAGE_REPEAT];
    const Settings *settings = &record->command->settings;
    if (is_large(seconds[STAGE_STARTUP] + seconds[STAGE_BUILD], total) && !record->command->job)
        notes_add(advice,
                  "starting up and building kernels took %.0f%%; the steps of a job file share that "
                  "cost, and drivers cache built kernels",
                  100 * (seconds[STAGE_STARTUP] + seconds[STAGE_BUILD]) / total);
    if (is_small(record))
        return;
    if (is_large(seconds[STAGE_READ], total) && !record->command->operation->only_copies)
        notes_add(advice,
                  "reading took %.0f%%; plain row-major HDF5 on a fast disk reads fastest, and "
                  "`echelon convert` writes it",
                  100 * seconds[STAGE_READ] / total);
    if (is_large(seconds[STAGE_WRITE], total))
        notes_add(advice, "writing took %.0f%%; HDF5 or .npy on a local or parallel file system is fastest",
                  100 * seconds[STAGE_WRITE] / total);
    if (is_large(seconds[STAGE_VERIFY], total) && settings->verify == VERIFY_FULL)
        notes_add(advice, "the full check took %.0f%%; the default, --verify probe, costs far less",
                  100 * seconds[STAGE_VERIFY] / total);
}

static void advise_on_phases(const Record *record, Notes *advice)
{
    const Outcome *outcome = &record->outcome;
    const double compute = record_slowest(record)->stage_seconds[STAGE_COMPUTE];
    const double imbalance = record_imbalance(record);
    const Index blocks_per_rank = ceil_div(outcome->rows, index_max(outcome->block, 1)) / record->ranks;
    const bool is_uneven = imbalance > LARGE_IMBALANCE && compute > NOTICEABLE_SECONDS;
    if (is_uneven && blocks_per_rank < FEW_BLOCKS_PER_RANK)
        notes_add(advice, "the ranks hold too few blocks to share the work evenly; try a smaller --block "
                          "with the same --depth, or fewer ranks");
    else if (is_uneven)
        notes_add(advice, "some ranks are slower than others; `echelon devices` shows whether their devices "
                          "differ or are shared");
    else if (is_large(record_phase_seconds(record, PHASE_WAIT).mean, compute))
        notes_add(advice, "the ranks mostly wait for each other; fewer ranks would be nearly as fast at this "
                          "size");
    if (is_large(record_phase_seconds(record, PHASE_MESSAGE).mean, compute))
        notes_add(advice,
                  "messages took %.0f%% of the computation; use fewer nodes, or check that MPI uses "
                  "the fast network",
                  100 * record_share(record, PHASE_MESSAGE));
    if (is_large(record_phase_seconds(record, PHASE_PANEL).max, compute) && record->command->settings.block)
        notes_add(advice, "the panels take much of the time; try a smaller --block with the same --depth, or "
                          "the defaults");
}

void advise(const Record *record, Notes *advice)
{
    advise_on_stages(record, advice);
    if (!is_small(record))
        advise_on_phases(record, advice);
}
