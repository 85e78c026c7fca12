/* One command from start to end: its documents are checked, it runs, and it is reported. All collective. */
#pragma once

#include "app/session.h"
#include "command/compute.h"

typedef struct {
    Record record;
    Memory memory;   /* what a job has kept; it may be set once the step has begun */
    bool may_report; /* on rank 0: writing the report would replace nothing that it must not */
    bool is_traced, was_tracing;
    Index first_span;
    bool message_shown;
    Fault outcome; /* once it has ended */
} Step;

/* A fault that the session already holds, such as a mistake in the command, fails the step. */
Status step_begin(Session *session, Step *step, const Command *command);
/* Any operation but `run`. */
Status step_perform(Session *session, Step *step);
/* Takes the session's fault as the step's status, writes the documents, prints, and clears that fault.
 * Appends the report to `reports`, which may be NULL. */
Status step_end(Session *session, Step *step, json_t *reports);
