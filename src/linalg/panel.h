/* A panel's journey: gathered on one rank, factored there on the fast lane, and dealt out again.
 * The multipliers return to the rows they came from; row_exchange.h then moves them with their rows. */
#pragma once

#include "linalg/step.h"

typedef struct {
    Context *cx;
    Matrix A;
    double threshold;
    View *packed, *none; /* one for each rank */
} PanelRoute;

/* The calls come in this order. The first and the third only queue work; the others are collective. */
void panel_take(PanelRoute *route, const Step *step);
void panel_factor(PanelRoute *route, const Step *step);
void panel_await(PanelRoute *route);
/* With `needs_plan`, which several ranks always do, fills in the step's host plan and count. */
Status panel_return(PanelRoute *route, Step *step, bool needs_plan);

/* Records a fault if the plan says that the panel's kernel gave up. */
void panel_confirm(Context *cx, const Step *step);
