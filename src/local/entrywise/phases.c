#include "local/entrywise/phases.h"

#include "local/launch.h"

enum { SEARCHED_ROWS = 256, TURNED_ROWS = 16 }; /* by one work-group */

void phases_prepare(Device *device, ScalarType type)
{
    device_prepare(device, "phases", type);
}

static Grid band_grid(const Queue *queue, View A, Index height)
{
    return group_grid(queue, ceil_div(A.rows, height) * ceil_div(A.columns, GROUP_THREADS), 1);
}

static Peaks search_bands(Queue *queue, Workspace *work, View A, Index height, View origins)
{
    const Index bands = ceil_div(A.rows, height);
    const Peaks peaks = {workspace_take(work, A.type, 2 * bands, A.columns),
                         workspace_take(work, A.type, bands, A.columns),
                         workspace_take(work, TYPE_INDEX, bands, A.columns)};
    if (work->device)
        LAUNCH(queue, ((Kernel){"phases", "find_peaks", A.type}), band_grid(queue, A, height), VIEW(A),
               INDEX(height), VIEW(origins), VIEW(peaks.entries), VIEW(peaks.sizes), VIEW(peaks.rows));
    return peaks;
}

Peaks local_column_peaks(Queue *queue, Workspace *work, View A)
{
    const Peaks of_bands = search_bands(queue, work, A, SEARCHED_ROWS, NO_VIEW);
    return A.rows <= SEARCHED_ROWS
               ? of_bands
               : search_bands(queue, work, of_bands.entries, of_bands.entries.rows, of_bands.rows);
}

void local_turn_columns(Queue *queue, View A, View turns, View rows)
{
    LAUNCH(queue, ((Kernel){"phases", "turn_columns", A.type}), band_grid(queue, A, TURNED_ROWS), VIEW(A),
           INDEX(TURNED_ROWS), VIEW(turns), VIEW(rows));
}
