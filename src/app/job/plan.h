/* How the steps of a job meet in their files. All local. */
#pragma once

#include "app/job/job.h"

/* Finds, before any step runs, an output that a step would be refused. */
void plan_check(const Job *job, const Command *run, Fault *fault);
/* The first step that reads or writes the file, or NULL. `path` may be NULL. */
const Command *plan_user(const Job *job, const char *path);
/* The last step before `at` that writes the file of that step's operand, or -1. */
int plan_producer(const Job *job, int at, int operand);
