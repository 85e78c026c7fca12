/* Sizes that the Hermitian eigensolver's kernels share with their launchers. */

#define BAND_REALS 64 /* the band's half-width, so half as many complex entries */
#define BAND_HEIGHT 3 /* half-widths in a stored column: one above the diagonal, and one for the bulge */
#define CARRIED_VECTORS (2 * THIN_VECTORS)
#define CHASE_SHARES 4 /* a GPU's work-items along a row of a block */

#define NARROW_ROWS 256 /* of a work-group */
#define NARROW_DEPTH 16 /* reals in a stage */

#define CHASE_FEW_TEAMS 3 /* in a work-group of the resident chase */
#define CHASE_MOST_TEAMS 4
#define CHASE_TEAM_THREADS 128
#define CHASE_MAIL_BYTES 6144 /* enough for a team, in any type */
