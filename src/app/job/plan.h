/* How the steps of a job meet in their files. All local. */
#pragma once

#include "app/job/job.h"

enum { NO_STEP = -1 };

/* Finds, before any step runs, an output that a step would be refused. */
void plan_check(const Job *job, const Command *run, Fault *fault);
/* The first step that reads or writes the file, or NULL. `path` may be NULL. */
const Command *plan_user(const Job *job, const char *path);
/* The last step before `at` that writes the file of that matrix, or NO_STEP. `matrix` may be NULL. */
int plan_producer(const Job *job, int at, const char *matrix);
