/* The plans and pivots of all the steps of an elimination. One rank that skips no columns leaves them on
 * the device until the end, so that its host never waits for a panel. */
#pragma once

#include "linalg/elimination.h"
#include "linalg/step.h"

typedef struct {
    Context *cx;
    Matrix A;
    Index columns, block; /* that are searched for pivots, and how many at a time */
    bool is_read_each_step;
    Index steps;
    View plans, candidates;
    Index *host_plans;
} PivotRecord;

/* Local; a failure is a recorded fault. */
PivotRecord record_create(Context *cx, Matrix A, bool skips_columns);
void record_destroy(PivotRecord *record);

/* NULL gives the first step. */
Step record_step_after(const PivotRecord *record, const Step *step);
/* Once the step's panel is back. */
void record_keep(PivotRecord *record, const Step *step);
/* Collective. */
Status record_read(PivotRecord *record, Pivots *pivots);
