/* Progress of long work on standard error: a bar on a terminal, occasional plain lines in a log. */
#pragma once

#include "base/profile.h"

typedef struct {
    const Profile *profile;
    bool is_silent, is_terminal, has_bar;
    double due, interval; /* when to show it next, and the pause after that */
    double least_left;    /* a task that ends sooner is not worth a line */
    /* The task under way, and the sample from which its rate is measured. */
    char task[48];
    double first_time, first_done, last_done;
} Progress;

void progress_start(Progress *progress, const Profile *profile, bool is_silent);
/* A Context's on_progress. */
void progress_update(void *listener, const char *task, double done, double total);
void progress_finish(Progress *progress);
