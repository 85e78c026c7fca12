/* The sums of the check, taken from the entries that a work-item has just read or has just stored: see
 * local/fourier/tally.h. */

/* A work-item's running sums. A group of the tensor family has too few registers for them. */
#define WAVES (2 * SPECTRUM_PROBES) /* the bins that are summed from the signals, and then the samples */
#define SUM_WAVES(is_spectrum) ((is_spectrum)*SPECTRUM_PROBES)
#define SUM_ENERGIES WAVES /* the signals', and as the imaginary part the spectra's */
#define SUM_PICKS(is_spectrum) (SUM_ENERGIES + 1 + (is_spectrum))
#define SUMS (SUM_ENERGIES + 3)
#if FAMILY_TENSOR
#define SUM_SPACE local
#define SUM(at) sums[(at)*GROUP]
#else
#define SUM_SPACE private
#define SUM(at) sums[at]
#endif

INLINE real square_of(scalar a)
{
    return fma(a.x, a.x, a.y * a.y);
}

/* The leading bits of a square, which sort as it does. */
INLINE uint key_of(real square)
{
#if IS_DOUBLE
    return as_ulong(square) >> 32;
#else
    return as_uint(square);
#endif
}

INLINE real square_from(uint key)
{
#if IS_DOUBLE
    return as_double((ulong)key << 32);
#else
    return as_float(key);
#endif
}

/* The sum of v[j] exp(-2 pi i j k / 16) over every fourth j, for a constant k. */
INLINE scalar part_of_wave(const scalar v[HELD], int j, int k)
{
    return turned((v[j] + turned(v[j + 8], 8 * k)) + turned(v[j + 4] + turned(v[j + 12], 8 * k), 4 * k),
                  j * k);
}

INLINE scalar weight_of(Root root, int wave)
{
    return conjugate_if(wave >= SUM_WAVES(true), value_of(root));
}

/* An entry's weight has three factors: its place among the 16, its tile's, and its seat's, which comes last.
 */
INLINE void add_waves(SUM_SPACE scalar *sums, const scalar v[HELD], Pass pass, uint signs,
                      local const scalar *tile_weights, bool is_spectrum)
{
    scalar waves[SPECTRUM_PROBES];
    EACH (j, 4)
        EACH (p, SPECTRUM_PROBES) {
            const scalar part = part_of_wave(v, j, is_spectrum ? HELD - SAMPLE_ENDING(p) : BIN_ENDING(p));
            waves[p] = j == 0 ? part : waves[p] + part;
        }
    if (row_column_bits(pass) > 0)
        EACH (p, SPECTRUM_PROBES)
            waves[p] = multiply(waves[p], tile_weights[SUM_WAVES(is_spectrum) + p]);
    EACH (p, SPECTRUM_PROBES)
        SUM(SUM_WAVES(is_spectrum) + p) = add_signed(SUM(SUM_WAVES(is_spectrum) + p), waves[p], signs, p);
}

INLINE real energy_of(const scalar v[HELD])
{
    scalar squares = v[0] * v[0];
    EACH (j, HELD - 1)
        squares = fma(v[j + 1], v[j + 1], squares);
    return squares.x + squares.y;
}

/* The keys of a work-item's largest entries: of all, and of those that may be named as peaks. */
typedef struct {
    uint largest, peak;
} Keys;

/* Returns the energy. Bin 0 is no peak, and nor are those past the middle if the spectrum mirrors itself. */
INLINE real note_sizes(Keys *keys, const scalar v[HELD], bool starts_row, bool is_mirrored)
{
    real energies[2] = {0, 0};
    uint firsts[2], others[2] = {0, 0};
    EACH (j, HELD) {
        const real square = square_of(v[j]);
        energies[j / 8] += square;
        if (j % 8 == 0)
            firsts[j / 8] = key_of(square);
        else
            others[j / 8] = max(others[j / 8], key_of(square));
    }
    const uint upper = max(firsts[1], others[1]);
    keys->largest = max(max(keys->largest, upper), max(firsts[0], others[0]));
    keys->peak = max(max(keys->peak, others[0]), starts_row ? firsts[1] : firsts[0]);
    keys->peak = max(keys->peak, is_mirrored ? 0 : upper);
    return energies[0] + energies[1];
}

/* Adds up each of the lists of GROUP terms as far as its first LANES, each of terms LANES apart. */
#define LANES 16
INLINE void add_up_lanes(local scalar *lists)
{
    local scalar *lane = lists + LOCAL_ID / LANES * GROUP + LOCAL_ID % LANES;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LOCAL_ID < SUMS * LANES) {
        scalar sum = ZERO;
        EACH (at, GROUP / LANES / 4)
            sum += (lane[4 * at * LANES] + lane[(4 * at + 1) * LANES]) +
                   (lane[(4 * at + 2) * LANES] + lane[(4 * at + 3) * LANES]);
        *lane = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* A probe's picks are with the work-items whose numbers end as its own does. */
INLINE scalar total_of_probe(local const scalar *list, int probe)
{
    return (list[probe] + list[probe + 4]) + (list[probe + 8] + list[probe + 12]);
}

INLINE scalar total_of(local const scalar *list)
{
    return (total_of_probe(list, 0) + total_of_probe(list, 1)) +
           (total_of_probe(list, 2) + total_of_probe(list, 3));
}

/* Leaves the group's findings of the signals, of the spectra, or of both. */
INLINE void report_sums(SUM_SPACE const scalar *sums, Pass pass, global const scalar *roots,
                        local const uint *indices, bool of_signals, bool of_spectra, local scalar *lists,
                        global scalar *found)
{
    const int me = LOCAL_ID, index = place_of(pass, 0, reading_seat(pass, me)).index;
    scalar weights[WAVES];
    EACH (at, WAVES)
        weights[at] = weight_of(fetch_root(pass, roots, indices[at] * index), at);
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH (at, SUMS)
        lists[at * GROUP + me] = at < WAVES ? multiply(SUM(at), weights[at]) : SUM(at);
    add_up_lanes(lists);

    const bool is_spectrum = me >= FOUND_SPECTRA;
    const int at = me - is_spectrum * FOUND_SPECTRA;
    if (is_spectrum ? !of_spectra || at >= FOUND_SPECTRA : !of_signals)
        return;
    const scalar total =
        total_of(lists + (at < FOUND_ENERGY ? SUM_WAVES(is_spectrum) + at : SUM_ENERGIES) * GROUP);
    found[me] = at < FOUND_ENERGY ? total
                : at == FOUND_ENERGY
                    ? make_scalar(is_spectrum ? total.y : total.x, 0)
                    : total_of_probe(lists + SUM_PICKS(is_spectrum) * GROUP, at - FOUND_PICKS);
}

INLINE void report_keys(Keys keys, local uint *most, global uint *notes)
{
    const int me = LOCAL_ID;
    notes[me] = keys.peak;
    if (me <= SPECTRUM_PEAKS)
        most[me] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(most + me % SPECTRUM_PEAKS, keys.peak);
    atomic_max(most + SPECTRUM_PEAKS, keys.largest);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me <= SPECTRUM_PEAKS)
        notes[NOTES_LARGEST(GROUP) + me] = most[me];
}
