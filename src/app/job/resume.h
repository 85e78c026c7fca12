/* What --resume needs to know about a step. All local.
 *
 * A step's fingerprint is a hash of its command and of the state of its input files. It is kept in what the
 * step writes, so no list of finished steps can disagree with the files. */
#pragma once

#include "command/command.h"

typedef struct {
    char text[17];
} Fingerprint;

typedef enum {
    RESULT_ABSENT, /* or not known to be a job's */
    RESULT_STALE,  /* a job wrote it, and nobody has changed it, but from another command or other inputs */
    RESULT_CURRENT
} ResultState;

/* Those that bear on the result. */
uint64_t resume_mix_options(uint64_t hash, const Command *command);
/* For each input that an earlier step keeps, `kept` has that step's fingerprint; for the others NULL. */
Fingerprint resume_fingerprint(const Command *command, const Fingerprint *const kept[SOURCE_LIMIT]);
/* Of its name and its words. */
uint64_t resume_hash_operation(const Command *command);
/* Of the step's output or, if it has none, of its report. */
ResultState resume_state(const Command *command, Fingerprint fingerprint);
/* True if the step's report is there, and records a success with this fingerprint. */
bool resume_has_report(const Command *command, Fingerprint fingerprint);
/* After a step: keeps the fingerprint beside an output that could not hold it. If that fails, the step will
 * merely not be skipped. */
void resume_stamp(const Command *command, Fingerprint fingerprint);
