/* The plans and pivots of an elimination's panels. They wait on the device, so that the host need not wait
 * for each panel. All is local; a failure is a recorded fault. */
#pragma once

#include "linalg/linear_systems/elimination.h"
#include "local/panel/pivot.h"

typedef struct {
    Context *cx;
    View plans, candidates; /* a row for each panel that can wait */
    Index width, waiting;   /* of a whole panel; how many wait now */
    Range columns;          /* that they cover */
    Pivots *pivots;
    /* May be NULL. Told each time that the pivots have come up to the end of these columns. */
    void (*on_panel)(void *listener, Range columns);
    void *listener;
} PivotRecord;

PivotRecord record_create(Context *cx, Workspace *work, ScalarType type, Index width, Index panels);
void record_begin(PivotRecord *record, Pivots *pivots, Index rows, Index columns);
/* For each panel, in order. The bulk queue follows `queue` before the next replay. */
void record_keep(PivotRecord *record, Queue *queue, PivotPanel panel);
/* Brings the pivots up to date. */
void record_replay(PivotRecord *record);
