/* One pass of a transform whose length is a power of two: see local/fourier/stockham.h. */

/* For each work-item: its padded entries, and in the end its sums unless those are local already. */
#define ROOM_WORDS (FAMILY_TENSOR || !IS_DOUBLE ? HELD + 2 : 2 * SUMS)

/* PoCL compiles all that follows a barrier once more for each way round it. */
#define MAY_SKIP_BARRIERS FAMILY_TENSOR

/* Lets NVIDIA's compiler see that a warp does not diverge. */
INLINE uint same_in_warp(uint value)
{
#if FAMILY_TENSOR
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, 0, 31, 0xffffffff;" : "+r"(value));
#endif
    return value;
}

/* Otherwise the compiler would keep every offset of a tile in a register, from one tile to the next. */
INLINE Pass afresh(Pass pass)
{
#if FAMILY_TENSOR
    __asm__ volatile(""
                     : "+r"(pass.length_bits), "+r"(pass.radix_bits), "+r"(pass.done_bits),
                       "+r"(pass.team_bits));
#endif
    return pass;
}

/* The factors between this pass and those before are each one for the work-item's first entry, times one for
 * the step from there. A column's work-items find the steps together, and the team's first ones the tile's
 * weights. */
typedef struct {
    uint rate;
    Root first, step, weight;
} TileRoots;

/* It comes before the tile's entries are asked for, or it would wait behind them. */
INLINE TileRoots fetch_tile_roots(Pass pass, uint tile, global const scalar *roots, local const uint *indices)
{
    const Seat seat = reading_seat(pass, LOCAL_ID);
    const int corner = place_of(pass, tile, (Seat){0, 0}).index;
    const uint rate = low_bits(corner + seat.column, pass.done_bits)
                      << (row_column_bits(pass) - pass.done_bits);
    return (TileRoots){rate, fetch_root(pass, roots, rate * seat.first),
                       fetch_root(pass, roots, rate * (seat.first % HELD) << sharer_bits(pass)),
                       fetch_root(pass, roots, indices[LOCAL_ID % WAVES] * corner)};
}

INLINE void share_tile_roots(TileRoots own, Pass pass, global const scalar *roots, local scalar *steps,
                             local scalar *weights)
{
    const Seat seat = reading_seat(pass, LOCAL_ID);
    const int member = low_bits(LOCAL_ID, pass.team_bits), sharers = 1 << sharer_bits(pass);
    team_meet(pass);
    if (member < WAVES)
        weights[member] = weight_of(own.weight, member);
    ROLLED
    for (int j = seat.first; j < HELD && pass.done_bits > 0; j += sharers)
        steps[(j << tile_column_bits(pass)) + seat.column] =
            value_of(j == seat.first ? own.step : fetch_root(pass, roots, own.rate * j * sharers));
    team_meet(pass);
}

INLINE void twiddle_tile(scalar v[HELD], Pass pass, scalar first, local const scalar *steps)
{
    steps += reading_seat(pass, LOCAL_ID).column;
    v[0] = multiply(v[0], first);
    EACH (j, HELD - 1)
        v[j + 1] = multiply(v[j + 1], multiply(first, steps[(j + 1) << tile_column_bits(pass)]));
}

INLINE void conjugate_all(scalar v[HELD])
{
    EACH (j, HELD)
        v[j] = conjugate(v[j]);
}

/* Zeros follow the last row. */
INLINE void read_tile(scalar v[HELD], Pass pass, global const scalar *from, Place place)
{
    global const scalar *first = from + offset_of(pass, place);
    EACH (j, HELD)
        v[j] = place.row < pass.rows ? first[j << (pass.length_bits - HELD_BITS)] : ZERO;
}

/* From memory, not from what the compiler or a multiprocessor's cache remembers. */
INLINE scalar stored_at(global const scalar *entry)
{
#if FAMILY_TENSOR
    real x, y;
#if IS_DOUBLE
    __asm__ volatile("ld.global.cg.v2.f64 {%0, %1}, [%2];" : "=d"(x), "=d"(y) : "l"(entry) : "memory");
#else
    __asm__ volatile("ld.global.cg.v2.f32 {%0, %1}, [%2];" : "=f"(x), "=f"(y) : "l"(entry) : "memory");
#endif
    return make_scalar(x, y);
#else
    return *(volatile global const scalar *)entry;
#endif
}

/* Into the card's cache, 64 bytes at a time, for the team that will take the tile. */
INLINE void prefetch_tile(Pass pass, global const scalar *from, uint tile)
{
#if FAMILY_TENSOR
    const Place place = place_of(pass, tile, reading_seat(pass, LOCAL_ID));
    global const scalar *first = from + offset_of(pass, place);
    const int sharers = 64 / sizeof(scalar), mine = LOCAL_ID % sharers;
    if (place.row < pass.rows)
        EACH (j, HELD / sharers)
            __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(
                first + ((j * sharers + mine) << (pass.length_bits - HELD_BITS))));
#endif
}

/* The inverse transform is the conjugate of the conjugate's. The first tile is scaled by `first_scale`, which
 * differs only where a test damages the result. Launches take turns with the two `counters` of tiles. */
kernel THREADS(GROUP) void transform_pass(global const scalar *from, global scalar *to, PASS_ARGUMENTS,
                                          global const scalar *stages, global const scalar *roots,
                                          const long is_inverse, const real scale, const real first_scale,
                                          global uint *counters, const long turn, const long tallies,
                                          global const long *probes, const long seed, const long is_mirrored,
                                          global scalar *found, global uint *notes)
{
    local scalar room[GROUP * ROOM_WORDS * sizeof(Word) / sizeof(scalar)],
        tile_weights[MOST_TEAMS(GROUP)][WAVES];
    local uint indices[WAVES], tickets[MOST_TEAMS(GROUP)][2], most[SPECTRUM_PEAKS + 1], taken;
#if FAMILY_TENSOR
    local scalar lists[SUMS * GROUP];
    local scalar *sums = lists + LOCAL_ID;
#else
    scalar sums[SUMS];
    local scalar *lists = room;
#endif
    const int me = LOCAL_ID, team = same_in_warp(me >> team_bits);
    const int probe = me % SPECTRUM_PROBES;
    const bool leads = low_bits(me, team_bits) == 0;
    const bool is_first = done_bits == 0, is_last = done_bits + radix_bits == length_bits;
    const int of_signals = is_first ? tallies : 0, of_spectra = is_last ? tallies : 0;
    local Word *team_room = (local Word *)room + (team << team_bits) * ROOM_WORDS;
    notes += get_group_id(0) * NOTES_WIDTH(GROUP);
    if (get_global_id(0) == 0)
        counters[!turn] = 0;
    if (me < WAVES)
        indices[me] = probes[me];
    if (me == 0)
        taken = 0;
    Keys keys = {0, 0};
    EACH (at, SUMS)
        SUM(at) = ZERO;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint tile = (uint)get_group_id(0) * (GROUP >> team_bits) + team, rounds = 0;
    do {
        const Pass pass = afresh(THIS_PASS);
        const bool is_split = row_column_bits(pass) > 0 || !MAY_SKIP_BARRIERS;
        const Place source = place_of(pass, tile, reading_seat(pass, me));
        const bool picks =
            of_signals & TALLY_PROBES && source.index < SPECTRUM_PROBES && source.row < pass.rows;
        const scalar sample =
            picks ? from[offset_of(pass, (Place){source.row, indices[SUM_WAVES(true) + probe]})] : ZERO;
        const TileRoots own = is_split ? fetch_tile_roots(pass, tile, roots, indices) : (TileRoots){0};
        rounds++;
        const uint ticket = leads && rounds < MOST_ROUNDS ? atomic_inc(counters + turn) : tile_count(pass);
        scalar v[HELD];
        read_tile(v, pass, from, source);
        const uint signs = signs_of(source.row, seed);
        if (is_split)
            share_tile_roots(own, pass, roots, (local scalar *)team_room, tile_weights[team]);
        if (leads) {
            tickets[team][rounds % 2] = ticket;
            notes[NOTES_TEAM(GROUP, team) + rounds] = tile;
            atomic_add(&taken, tile < tile_count(pass) ? tile + 1 : 0);
        }

        if (!is_first)
            twiddle_tile(v, pass, value_of(own.first), (local scalar *)team_room);
        if (is_first && is_inverse)
            conjugate_all(v);
        if (picks)
            SUM(SUM_PICKS(false)) = add_signed(SUM(SUM_PICKS(false)), sample, signs, probe);
        if (of_signals)
            SUM(SUM_ENERGIES).x += energy_of(v);
        if (of_signals & TALLY_PROBES)
            add_waves(sums, v, pass, signs, tile_weights[team], false);
        prefetch_tile(pass, from, tile + team_count(pass) / 2);

        transform_columns(v, pass, team_room, stages);
        const uint next = team_count(pass) + same_in_warp(tickets[team][rounds % 2]);

        const Place target = sorted_place(pass, tile, writing_seat(pass, me));
        const real factor = tile == 0 ? first_scale : scale;
        if (is_last && (factor != 1 || is_inverse))
            EACH (j, HELD)
                v[j] *= conjugate_if(is_inverse, make_scalar(factor, factor));
        global scalar *first = to + offset_of(pass, target);
        const int step_bits = pass.done_bits + sharer_bits(pass);
        if (target.row < pass.rows)
            EACH (j, HELD)
                first[j << step_bits] = v[j];

        if (target.row < pass.rows && of_spectra) {
            EACH (j, HELD)
                v[j] = stored_at(first + (j << step_bits));
            const Place bin = {target.row, indices[probe]};
            if (of_spectra & TALLY_PROBES && low_bits(bin.index, step_bits) == target.index)
                SUM(SUM_PICKS(true)) =
                    add_signed(SUM(SUM_PICKS(true)), stored_at(to + offset_of(pass, bin)), signs, probe);
            if (is_inverse)
                conjugate_all(v);
            SUM(SUM_ENERGIES).y += note_sizes(&keys, v, target.index == 0, is_mirrored);
            if (of_spectra & TALLY_PROBES)
                add_waves(sums, v, pass, signs, tile_weights[team], true);
        }
        tile = next;
    } while (tile < tile_count(THIS_PASS));

    if (MAY_SKIP_BARRIERS && !of_signals && !of_spectra)
        return;
    if (leads)
        notes[NOTES_TEAM(GROUP, team)] = rounds;
    report_sums(sums, THIS_PASS, roots, indices, of_signals, of_spectra, lists,
                found + get_group_id(0) * FOUND_WIDTH);
    report_keys(keys, most, notes);
    if (me == 0 && of_signals)
        *(global uint *)(found + get_group_id(0) * FOUND_WIDTH + FOUND_TILES) = taken;
}
