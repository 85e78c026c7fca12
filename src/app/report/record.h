/* All that is known about one command when it ends. The summary and the report are two views of it. */
#pragma once

#include "command/command.h"

#include <jansson.h>

/* What one rank used. */
typedef struct {
    char host[64];
    bool has_device;
    DeviceInfo device;
    size_t peak_bytes;
    double planned_bytes; /* with --plan */
    double stage_seconds[STAGE_COUNT];
    double phase_seconds[PHASE_COUNT], phase_bytes[PHASE_COUNT];
} Usage;

typedef struct {
    const Command *command;
    Status status;
    const char *message; /* NULL unless it failed */
    bool skipped;
    Outcome outcome;
    SlabStatistics slabs;
    const char *scratch;
    Notes warnings;
    const Notes *placement_warnings;
    const Usage *usages; /* one for each rank */
    int ranks;
    json_t *steps; /* of `run`: their reports */
} Record;

/* One quantity over the ranks. */
typedef struct {
    double min, mean, max;
} Spread;

void usage_add(Usage *sum, const Usage *part);
double usage_total_seconds(const Usage *usage);

/* The rank whose computation took longest. Its stages are the ones reported, so that they add up. */
const Usage *record_slowest(const Record *record);
Spread record_phase_seconds(const Record *record, Phase phase);
double record_phase_bytes(const Record *record, Phase phase);
/* Floating-point operations per second; 0 unless the computation ran to its end. */
double record_rate(const Record *record);
/* A phase's mean time as a share of the computation's. */
double record_share(const Record *record, Phase phase);
/* The kernel time of the busiest rank over that of the mean rank. */
double record_imbalance(const Record *record);
