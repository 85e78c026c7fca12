/* The one loop of retries. Every attempt runs the operation from its start, on a new Task; only an Attempt
 * passes from one to the next. */
#pragma once

#include "ops/operation.h"

/* What a failed attempt had to report. */
typedef struct {
    int variant;
    double growth; /* of the pivots, where that is enough to explain the failure; else 0 */
    Fault fault;   /* none if --force took the result of a matrix that seemed singular */
    Facts result;
    Check check;
    Notes warnings;
} Failure;

/* The operation's own ways to try again. It changes them, and calls task_retry. */
typedef struct {
    int number;  /* of its method's variant, from 0 */
    int jitters; /* how many shifts have been tried, this one included */
    double jitter;
    bool is_final;   /* the result stands, whether or not another variant might do better */
    Failure telling; /* of the failures so far, the one that says most */
    bool is_damaged; /* see task_expose_to_damage */
} Variant;

typedef struct {
    Variant variant;
    const char *native_cause; /* why integer products are no longer used; or NULL */
    Fault shortage;           /* the first time that a GPU ran out of memory */
} Attempt;

/* Collective. Runs the operation, and again where it asks for that, where integer products gave no good
 * result, and where a GPU had less memory than it seemed to. The outcome starts zeroed. On return the
 * profile's STAGE_COMPUTE holds one computation for each attempt: with --repeat, the median. */
Status operation_run(Context *cx, const Operation *operation, const Settings *settings,
                     const Operands *operands, Outcome *outcome);

/* On every rank. Ends the attempt, so return what this returns; the next has the task's variant. */
Status task_retry(Task *task);
/* Collective. Whether `status` is a failure at which native arithmetic is to have a try. */
bool task_needs_native(const Task *task, Status status);
