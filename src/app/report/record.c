#include "app/report/record.h"

#include <math.h>
#include <string.h>

void usage_add(Usage *sum, const Usage *part)
{
    memcpy(sum->host, part->host, sizeof sum->host);
    if (part->has_device) {
        sum->has_device = true;
        sum->device = part->device;
    }
    if (part->peak_bytes > sum->peak_bytes)
        sum->peak_bytes = part->peak_bytes;
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        sum->stage_seconds[stage] += part->stage_seconds[stage];
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        sum->phase_seconds[phase] += part->phase_seconds[phase];
        sum->phase_bytes[phase] += part->phase_bytes[phase];
    }
}

double usage_total_seconds(const Usage *usage)
{
    double total = 0;
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        total += usage->stage_seconds[stage];
    return total;
}

const Usage *record_slowest(const Record *record)
{
    const Usage *slowest = record->usages;
    for (int rank = 1; rank < record->ranks; rank++)
        if (record->usages[rank].stage_seconds[STAGE_COMPUTE] > slowest->stage_seconds[STAGE_COMPUTE])
            slowest = &record->usages[rank];
    return slowest;
}

Spread record_phase_seconds(const Record *record, Phase phase)
{
    Spread spread = {.min = INFINITY};
    for (int rank = 0; rank < record->ranks; rank++) {
        const double seconds = record->usages[rank].phase_seconds[phase];
        spread.min = fmin(spread.min, seconds);
        spread.max = fmax(spread.max, seconds);
        spread.mean += seconds;
    }
    spread.mean = fmin(fmax(spread.mean / record->ranks, spread.min), spread.max); /* against rounding */
    return spread;
}

double record_phase_bytes(const Record *record, Phase phase)
{
    double bytes = 0;
    for (int rank = 0; rank < record->ranks; rank++)
        bytes += record->usages[rank].phase_bytes[phase];
    return bytes;
}

double record_rate(const Record *record)
{
    const double seconds = record_slowest(record)->stage_seconds[STAGE_COMPUTE];
    const bool is_complete =
        (record->status == STATUS_OK || record->outcome.check.ran) && record->slabs.resumed_extent == 0;
    return is_complete && seconds > 0 ? record->outcome.flops / seconds : 0;
}

double record_share(const Record *record, Phase phase)
{
    const double seconds = record_slowest(record)->stage_seconds[STAGE_COMPUTE];
    return seconds > 0 ? record_phase_seconds(record, phase).mean / seconds : 0;
}

double record_imbalance(const Record *record)
{
    double most = 0, sum = 0;
    for (int rank = 0; rank < record->ranks; rank++) {
        double busy = 0;
        for (Phase phase = 0; phase <= PHASE_OTHER; phase++)
            busy += record->usages[rank].phase_seconds[phase];
        most = fmax(most, busy);
        sum += busy;
    }
    return sum > 0 ? most * record->ranks / sum : 1;
}
