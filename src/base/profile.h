/* Where one rank's time went: wall-clock stages, and the phases of work within them. */
#pragma once

#include "base/index.h"

/* The report's `seconds`. Exactly one stage runs at a time, so they add up to the total. */
typedef enum {
    STAGE_STARTUP,
    STAGE_BUILD,
    STAGE_READ,
    STAGE_COMPUTE,
    STAGE_VERIFY,
    STAGE_WRITE,
    STAGE_REPEAT, /* the warm-up and the other runs of --repeat, and restoring the input for them */
    STAGE_COUNT
} Stage;

/* The report's `phases`: what the computation is made of. They overlap, so they need not add up. */
typedef enum {
    PHASE_PANEL,
    PHASE_SOLVE,
    PHASE_UPDATE,
    PHASE_SWAP,
    PHASE_TRANSFORM,
    PHASE_OTHER,
    PHASE_TRANSFER, /* between host and device */
    PHASE_MESSAGE,  /* data in flight between ranks */
    PHASE_WAIT,     /* waiting for another rank to arrive */
    PHASE_COUNT
} Phase;

/* The rows of a trace. */
typedef enum { TRACK_HOST, TRACK_BULK, TRACK_FAST, TRACK_LINK, TRACK_COUNT } Track;

typedef struct {
    char name[32];
    Track track;
    Phase phase;
    Stage stage;
    double begin, end; /* on clock_seconds() */
    double bytes;
} Span;

typedef struct {
    Stage stage;
    double stage_began;
    double stage_seconds[STAGE_COUNT];
    double phase_seconds[PHASE_COUNT], phase_bytes[PHASE_COUNT]; /* of STAGE_COMPUTE alone */
    bool ignores_phases; /* nobody reads them, so a device need not time its work */
    bool tracing;        /* keep every span, of every stage */
    Span *spans;
    Index span_count, span_capacity;
} Profile;

double clock_seconds(void);
const char *stage_name(Stage stage);
const char *phase_name(Phase phase);

/* Zeroes the times and starts STAGE_STARTUP at `began`. The spans stay. */
void profile_restart(Profile *profile, double began);
/* Ends the running stage, starts `stage`, and returns the one that ended. */
Stage profile_enter(Profile *profile, Stage stage);
void profile_record(Profile *profile, Span span);
void profile_destroy(Profile *profile);
