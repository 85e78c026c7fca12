/* Which indices a sweep's panels, groups and slices have. Panels are numbered in the sweep's direction. */
#pragma once

#include "pblas/sweep.h"

Index sweep_panel_count(const Sweep *sweep);
/* The indices of the panels from `first` up to `end`, of those that exist. */
Range sweep_span(const Sweep *sweep, Index first, Index end);
/* Counted as if its group were whole. */
Index sweep_place_in_group(const Sweep *sweep, const Panel *panel);
/* With its slot and its messages. */
Panel sweep_panel_after(const Sweep *sweep, const Panel *done);
