/* The sums of a transform's check and its peaks, where the transform's own passes find them: the first from
 * the entries that it has read, the last from those that it has stored, which it reads back. They are not
 * scaled, so they can leave the type's range. */
#pragma once

#include "device/workspace.h"
#include "local/fourier/spectrum.h"

typedef struct {
    bool has_probes, has_peaks; /* the energies are always found */
    bool is_mirrored;           /* the signals are real, so peaks past the middle do not count */
    bool is_damaged;            /* for tests of the check: the last pass spoils its first tile */
    double scale;               /* of the spectra, beside the plan's */
    Layout layout;              /* of the rows */
} Tally;

/* The rows are added up with random signs. A wave over one side weighs the same as a pick from the other. */
typedef struct {
    Weighing waves,
        picks; /* the energy is with the waves, as is the spectra's rough largest modulus with peaks */
} TalliedSide;

typedef struct {
    TalliedSide signals, spectra;
    Peaks peaks;
} Tallied;

/* Where the work-groups leave what they find. */
typedef struct {
    View probes, found, notes;
} TallyWork;

TallyWork tally_take_work(Workspace *work, ScalarType type, Grid grid);
void tally_choose_probes(Queue *queue, TallyWork work, Index length);
/* Of the findings, once they are on the host. The signals' first wave is NaN unless the first pass took each
 * of its `tiles` once: one that it left out would be missing from both sides' sums. */
Tallied tally_add_up(TallyWork work, const void *found, const Tally *tally, Index length, Index tiles,
                     int sign);
