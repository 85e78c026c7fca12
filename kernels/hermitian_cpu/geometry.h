/* Sizes that the eigensolver's kernels for CPUs share with their launchers. */

#define CPU_BAND_REALS 32                  /* the band's half-width */
#define CHASE_LINES(band) (2 * (band) + 2) /* that one step of all sweeps keeps */

#define TRAILING_ROWS 48      /* of a work-item */
#define TRAILING_COLUMNS 1024 /* likewise, in reals */
#define PANEL_ROWS 128        /* likewise, in the kernels that work on a panel */

#define BUNDLE 4 /* neighbouring sweeps, whose reflectors of one step are applied together */
#define BUNDLE_ENTRIES(band) (((band) + 2 * BUNDLE) * BUNDLE) /* of V and T */
#define WINDOW_SWEEPS 256 /* the most that pass over a strip of the vectors at once */

#define GROUP_REALS (3 * CPU_BAND_REALS) /* the panels' reflectors that are applied together */
#define GROUP_ROWS 96                    /* of a strip, that stay in the cache between two groups */
