/* What the kernels of this folder share with their launchers in src/local/fourier. */
#define HELD_BITS 4 /* a work-item holds 16 entries */
#define HELD (1 << HELD_BITS)
#define GROUP_BITS(is_tensor) ((is_tensor) ? 9 : 8)
#define LEAST_TEAM_BITS 6 /* so that there are barriers enough */

/* The twiddle factors of a stage of n points are listed power by power, for each of n / 16 work-items, from
 * STAGE_POWERS n / 16 on. In double precision the powers are 1, 2, 3, 4, 8 and 12, so that the lists stay in
 * the cache, and the others are products of two. */
#define STAGE_POWERS(is_double) ((is_double) ? 6 : HELD - 1)
#define STAGE_POWER(is_double, at) ((is_double) && (at) > 3 ? 4 * ((at)-2) : (at) + 1)

/* What a pass adds up besides. */
#define TALLY_ENERGY 1
#define TALLY_PROBES 2

/* A probe's index ends in these four bits, so that its weights on a work-item's entries are constants. A
 * bin's last two bits are its probe's number. */
#define BIN_ENDING(probe) ((0xb61c >> 4 * (probe)) & 15)
#define SAMPLE_ENDING(probe) ((0x4da7 >> 4 * (probe)) & 15)

/* A work-group's row of findings. The signals' come first, and then the spectra's. */
#define FOUND_WAVES 0
#define FOUND_ENERGY SPECTRUM_PROBES /* and, as the imaginary part, the largest squared modulus */
#define FOUND_PICKS (FOUND_ENERGY + 1)
#define FOUND_SPECTRA (FOUND_PICKS + SPECTRUM_PROBES)
#define FOUND_PEAK_SIZES (2 * FOUND_SPECTRA)
#define FOUND_PEAK_PLACES (FOUND_PEAK_SIZES + SPECTRUM_PEAKS) /* each starts with a long */
#define FOUND_TILES (FOUND_PEAK_PLACES + SPECTRUM_PEAKS)      /* a uint: the sum of tile + 1 */
#define FOUND_WIDTH (FOUND_TILES + 1)

/* A team takes tiles as it gets to them, but only so many, since its sums are not compensated. */
#define MOST_ROUNDS 96
#define MOST_TEAMS(group) ((group) >> LEAST_TEAM_BITS)

/* A work-group's notes for the search for peaks: the key of each work-item's peak; the largest of every third
 * of those, and the largest key of all; and for each team the number of its tiles, followed by the tiles. */
#define NOTES_LARGEST(group) (group)
#define NOTES_TEAM(group, team) ((group) + SPECTRUM_PEAKS + 1 + (team) * (1 + MOST_ROUNDS))
#define NOTES_WIDTH(group) NOTES_TEAM(group, MOST_TEAMS(group))
