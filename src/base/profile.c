#include "base/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

const char *stage_name(Stage stage)
{
    static const char *const names[STAGE_COUNT] = {"startup", "build", "read",  "compute",
                                                   "verify",  "write", "repeat"};
    return names[stage];
}

const char *phase_name(Phase phase)
{
    static const char *const names[PHASE_COUNT] = {"panel", "solve",    "update",  "swap", "transform",
                                                   "other", "transfer", "message", "wait"};
    return names[phase];
}

/* A trace that outgrows memory is cut short; the run matters more. */
static void keep_span(Profile *profile, Span span)
{
    if (!profile->tracing)
        return;
    if (profile->span_count == profile->span_capacity) {
        const Index capacity = index_max(1024, 2 * profile->span_capacity);
        Span *spans = realloc(profile->spans, (size_t)capacity * sizeof *spans);
        if (!spans)
            return;
        profile->spans = spans;
        profile->span_capacity = capacity;
    }
    profile->spans[profile->span_count++] = span;
}

void profile_restart(Profile *profile, double began)
{
    memset(profile->stage_seconds, 0, sizeof profile->stage_seconds);
    memset(profile->phase_seconds, 0, sizeof profile->phase_seconds);
    memset(profile->phase_bytes, 0, sizeof profile->phase_bytes);
    profile->stage = STAGE_STARTUP;
    profile->stage_began = began;
}

Stage profile_enter(Profile *profile, Stage stage)
{
    const Stage ended = profile->stage;
    Span span = {.track = TRACK_HOST,
                 .phase = PHASE_OTHER,
                 .stage = ended,
                 .begin = profile->stage_began,
                 .end = clock_seconds()};
    snprintf(span.name, sizeof span.name, "%s", stage_name(ended));
    keep_span(profile, span);
    profile->stage_seconds[ended] += span.end - span.begin;
    profile->stage = stage;
    profile->stage_began = span.end;
    return ended;
}

void profile_record(Profile *profile, Span span)
{
    if (span.stage == STAGE_COMPUTE) {
        profile->phase_seconds[span.phase] += span.end - span.begin;
        profile->phase_bytes[span.phase] += span.bytes;
    }
    keep_span(profile, span);
}

void profile_destroy(Profile *profile)
{
    free(profile->spans);
    profile->spans = NULL;
    profile->span_count = profile->span_capacity = 0;
}
