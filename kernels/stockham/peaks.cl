/* The search for peaks, on the last pass's grid. Only the work-items whose keys come near the top can have
 * written one, so only their entries are read. */

#define KEY_SLACK 4 /* different squares can have one root */

#define SLOTS 16 /* among which the groups' largest keys are shared out; each is a different entry's */
#define BATCH 4  /* entries that are asked for at once */

INLINE bool may_be_peak(uint key, uint least)
{
    return key > 0 && key + KEY_SLACK >= least;
}

/* Through all that the last pass's work-items `writers` wrote. */
INLINE void search(Peak best[SPECTRUM_PEAKS], Pass pass, global const scalar *spectra,
                   global const uint *notes, local const int *writers, uint count, uint least, int last_bin)
{
    for (uint at = LOCAL_ID; at < count * MOST_ROUNDS * (HELD / BATCH); at += GROUP) {
        const int writer = writers[at % count], first = at / count * BATCH;
        global const uint *log = notes + NOTES_TEAM(GROUP, writer >> pass.team_bits);
        const uint tile = log[1 + first / HELD];
        if (first / HELD >= log[0])
            continue;
        const int step = 1 << (pass.length_bits - HELD_BITS);
        Place place = place_of(pass, tile, writing_seat(pass, writer));
        place.index += first % HELD * step;
        scalar entries[BATCH];
        EACH (j, BATCH) {
            const int bin = place.index + j * step;
            entries[j] = place.row < pass.rows && bin > 0 && bin <= last_bin
                             ? spectra[offset_of(pass, place) + j * step]
                             : ZERO;
        }
        uint candidates = 0;
        EACH (j, BATCH)
            candidates |= may_be_peak(key_of(square_of(entries[j])), least) << j;
        for (long offset = offset_of(pass, place); candidates; offset += step, candidates >>= 1)
            if (candidates & 1)
                admit(best, (Peak){modulus(spectra[offset]), offset});
    }
}

INLINE uint third_largest(local const uint keys[SLOTS])
{
    uint top[SPECTRUM_PEAKS] = {0};
    EACH (slot, SLOTS) {
        uint key = keys[slot];
        EACH (at, SPECTRUM_PEAKS) {
            const uint held = top[at];
            top[at] = max(key, held);
            key = min(key, held);
        }
    }
    return top[SPECTRUM_PEAKS - 1];
}

kernel THREADS(GROUP) void search_peaks(global const scalar *spectra, PASS_ARGUMENTS, const long is_mirrored,
                                        global scalar *found, global const uint *all_notes)
{
    local Peak offered[SPECTRUM_PEAKS * GROUP];
    local uint most[SLOTS], writer_count, offer_count;
    local int writers[GROUP];
    const Pass pass = THIS_PASS;
    const int me = LOCAL_ID;
    global const uint *notes = all_notes + get_group_id(0) * NOTES_WIDTH(GROUP);
    const uint key = notes[me], largest = notes[NOTES_LARGEST(GROUP) + SPECTRUM_PEAKS];

    if (me < SLOTS)
        most[me] = 0;
    if (me == 0)
        writer_count = offer_count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int at = me; at < get_num_groups(0) * SPECTRUM_PEAKS; at += GROUP)
        atomic_max(
            most + at % SLOTS,
            all_notes[at / SPECTRUM_PEAKS * NOTES_WIDTH(GROUP) + NOTES_LARGEST(GROUP) + at % SPECTRUM_PEAKS]);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint least = third_largest(most);
    if (may_be_peak(key, least))
        writers[atomic_inc(&writer_count)] = me;
    barrier(CLK_LOCAL_MEM_FENCE);

    Peak best[SPECTRUM_PEAKS] = {{0, 0}};
    search(best, pass, spectra, notes, writers, writer_count, least,
           1 << (pass.length_bits - (int)is_mirrored));
    EACH (at, SPECTRUM_PEAKS)
        if (me > 0 && best[at].size > 0)
            offered[atomic_inc(&offer_count)] = best[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me > 0)
        return;
    for (uint at = 0; at < offer_count; at++)
        admit(best, offered[at]);
    found += get_group_id(0) * FOUND_WIDTH;
    found[FOUND_SPECTRA + FOUND_ENERGY].y = square_from(largest);
    EACH (at, SPECTRUM_PEAKS) {
        found[FOUND_PEAK_SIZES + at] = make_scalar(best[at].size, 0);
        *(global long *)(found + FOUND_PEAK_PLACES + at) = best[at].place;
    }
}
