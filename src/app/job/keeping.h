/* How the steps of a job meet in what they keep, and the kept results themselves. */
#pragma once

#include "app/job/plan.h"
#include "command/compute.h"

typedef struct {
    int keepers[SOURCE_LIMIT]; /* for each input, the step that keeps it, or NO_STEP */
    int last_user;             /* of what this step keeps, or NO_STEP */
    Kept *kept;                /* from this step's start to its last user's end */
    /* For --plan: the steps whose outputs it reads, or NO_STEP; and what its own output would hold, or NULL.
     */
    int writers[SOURCE_LIMIT];
    Kept *written;
} Link;

typedef struct {
    const Job *job;
    Link *links; /* one for each step */
    int current; /* the step that runs */
} Keeping;

/* Local. Refuses, with its line, a name that cannot be kept or that no earlier step keeps. Destroy it either
 * way. */
void keeping_plan(Keeping *keeping, const Job *job, Fault *fault);
void keeping_destroy(Keeping *keeping);

/* Local. What that step may read, and where its own result goes. */
Memory keeping_begin_step(Keeping *keeping, int at, Fault *fault);
/* Local. Frees what no later step reads, and the step's own result unless it was made. */
void keeping_end_step(Keeping *keeping, int at, bool has_result);
void keeping_drop_all(Keeping *keeping);

/* Local, for --plan. Gives the current step's result, kept or written, the shapes of its plan. */
void keeping_foresee(Keeping *keeping, Context *cx, const Outcome *outcome);
/* Local. Whether that has been done for an input that `producer` makes. */
bool keeping_foresees(const Keeping *keeping, int at, int place, int producer);

/* Local, and the same on every rank. Whether any result holds device memory. */
bool keeping_holds_memory(const Keeping *keeping);
/* Collective, for a Keeping. Moves the results to the host, whatever fault `cx` holds, and drops those that
 * cannot move. */
void keeping_leave_device(void *state, Context *cx);
