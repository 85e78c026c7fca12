/* pandas stores dates, times, durations and periods as counts. These spell them as its `to_csv` does. */
#pragma once

#include "base/labels.h"
#include "file/hdf5/pickle.h"

/* `kind` is pandas's word, such as "datetime64[ns]". `frequency` and `zone` may be NULL. */
typedef struct {
    const char *kind;
    const Pickled *frequency, *zone;
} TimeKind;

bool pandas_is_time(TimeKind kind);
/* Gives none if the zone or the frequency is unknown, or a count lies outside the calendar. */
Labels pandas_spell_times(Fault *fault, TimeKind kind, const int64_t *counts, Index count);
