/* What --plan tells of an operation that it does not run. */
#pragma once

#include "ops/plan.h"

/* Collective; the end of task_plan, for a plan that was admitted. Fills in outcome->dry_run, and ends
 * the attempt with a fault that operation_run takes back. */
Status task_end_dry_run(Task *task, const PlanRequest *request, Need need);
