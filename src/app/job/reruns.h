/* Which steps a resumed job must run for the sake of what they keep. All local. */
#pragma once

#include "app/job/keeping.h"
#include "app/job/resume.h"

typedef struct {
    Fingerprint fingerprint;
    bool is_needed;            /* a step that must run reads what this one keeps */
    bool is_stale, is_changed; /* it will write its output again; what it reads will have changed by then */
} Forecast;

/* A step's fingerprint, given those of the steps before it. */
Fingerprint reruns_fingerprint(const Keeping *keeping, const Forecast *steps, int at);
/* Fills in all the steps, before the first runs. */
void reruns_forecast(const Keeping *keeping, Forecast *steps);

/* Whether later steps are all that a step works for. */
bool only_keeps(const Keeping *keeping, int at);
