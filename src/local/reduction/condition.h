/* The steps between the solves of Hager's estimate. x has THIN_VECTORS vectors as its rows, and `weights` one
 * for each of their entries. A row of `norms` gets the parts of a vector's 1-norm. */
#pragma once

#include "local/row_map.h"

enum { CONDITION_NORM_PARTS = 32 };

/* Ones, a ramp of alternating sign and two probes, where entry i is that of index places[i]; x becomes them
 * times the weights. `probes` may be NO_VIEW, and else gets those of probe_entry, in their own order. */
void local_start_vectors(Queue *queue, View places, View weights, View x, View probes, View norms);
/* Measures the weighted x, and replaces it with its signs times the weights. */
void local_take_signs(Queue *queue, View weights, View x, View norms);
/* Replaces x with the unit vectors at which the weighted x is largest, times the weights. */
void local_pick_columns(Queue *queue, View weights, View x);
/* Here the parts are of the largest difference of found[i] from wanted[places[i]], and NaN counts as
 * infinity. */
void local_compare_vectors(Queue *queue, View places, View found, View wanted, View errors);
