/* The largest entry of each column of a matrix on one device, and turning the columns. Any view will do, but
 * a row-major one is the faster. */
#pragma once

#include "device/workspace.h"
#include "local/row_map.h"

/* Starts building the kernels. */
void phases_prepare(Device *device, ScalarType type);

typedef struct {
    View
        entries; /* two rows: the first entry of the largest modulus, and the largest modulus of the others */
    View sizes;  /* one row: the first's modulus, as it was compared */
    View rows;   /* one row of TYPE_INDEX: where the first stands */
} Peaks;

/* A is not empty. Given a workspace that only measures, it launches nothing. */
Peaks local_column_peaks(Queue *queue, Workspace *work, View A);

/* Column j is multiplied by turns[0][j]. Its entry in row rows[j], if it has one, becomes turns[1][j]
 * instead. `rows` may be NO_VIEW. */
void local_turn_columns(Queue *queue, View A, View turns, View rows);
