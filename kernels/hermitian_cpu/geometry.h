/* Sizes that the eigensolver's kernels for CPUs share with their launchers. */

#define CPU_BAND_REALS                                                                                       \
    32 /* the band's half-width. Both blocks of a step of the chase then fit the first cache. */

#define TRAILING_ROWS 48      /* of a work-item */
#define TRAILING_COLUMNS 1024 /* likewise, in reals */
#define PACKED_ROWS 256       /* that a work-item copies */

#define BUNDLE 4 /* neighbouring sweeps, whose reflectors of one step are applied together */
#define BUNDLE_ENTRIES(band) (((band) + 2 * BUNDLE - 1) * BUNDLE) /* V's rows, and then T's */
#define WINDOW_SWEEPS 256 /* the most that pass over a strip of the vectors at once */
