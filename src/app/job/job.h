/* A job file, read and checked. */
#pragma once

#include "app/session.h"

typedef struct {
    char *text; /* the commands' words point into it */
    Command *commands;
    int count;
} Job;

/* Collective. Reads the file that `run` names on rank 0, and parses it on all. After a mistake the other
 * lines are still parsed, so that their files can be protected. Destroy the job either way. */
Status job_load(Session *session, const Command *run, Job *job);
void job_destroy(Job *job);

/* Records `cause`, if it is a fault, with the file and line in front. */
void job_blame(Fault *fault, const char *path, int line, const Fault *cause);
