/* A team's transforms of a tile's columns: stages of radix 16 in registers, with exchanges through local
 * memory between them. */

#if IS_DOUBLE
typedef real Word; /* the real and the imaginary parts take turns */
#else
typedef scalar Word;
#endif

/* The tensor family's teams each go at their own pace, so that some compute while others wait for memory.
 * Elsewhere a team is the whole group. */
INLINE void team_meet(Pass pass)
{
#if FAMILY_TENSOR
    __asm__ volatile("bar.sync %0, %1;" ::"r"(1 + (LOCAL_ID >> pass.team_bits)), "r"(1 << pass.team_bits)
                     : "memory");
#else
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}

/* These two spread the entries that neighbouring work-items touch over all the banks. */
INLINE int padded(int index)
{
    return index + (index >> HELD_BITS);
}

INLINE int column_pitch(Pass pass)
{
    return padded(1 << pass.radix_bits) +
           (row_column_bits(pass) > 0 ? max(HELD >> tile_column_bits(pass), 1) : 0);
}

/* After a stage that follows 2^done_bits points' worth of others. */
INLINE void exchange(scalar v[HELD], Pass pass, local Word *room, Seat from, Seat to, int done_bits)
{
    const int done = low_bits(from.first, done_bits), step = padded(1 << done_bits);
    local Word *out = room + from.column * column_pitch(pass) + padded((from.first - done) * HELD + done);
    local const Word *in = room + to.column * column_pitch(pass) + padded(to.first);
    EACH (part, sizeof(scalar) / sizeof(Word)) {
        team_meet(pass);
        EACH (j, HELD)
#if IS_DOUBLE
            out[j * step] = part ? v[j].y : v[j].x;
#else
            out[j * step] = v[j];
#endif
        team_meet(pass);
        EACH (j, HELD) {
            const Word word = in[padded(j << sharer_bits(pass))];
#if IS_DOUBLE
            v[j] = part ? make_scalar(v[j].x, word) : make_scalar(word, v[j].y);
#else
            v[j] = word;
#endif
        }
    }
}

/* v[j] *= w^j, where `powers` has some of them, `step` apart. */
INLINE void twiddle_stage(scalar v[HELD], global const scalar *powers, int step)
{
#if IS_DOUBLE
    scalar low[3];
    EACH (j, 3) {
        low[j] = powers[j * step];
        v[j + 1] = multiply(v[j + 1], low[j]);
    }
    EACH (q, 3) {
        const scalar high = powers[(3 + q) * step];
        v[4 * q + 4] = multiply(v[4 * q + 4], high);
        EACH (j, 3)
            v[4 * q + 5 + j] = multiply(v[4 * q + 5 + j], multiply(high, low[j]));
    }
#else
    EACH (j, HELD - 1)
        v[j + 1] = multiply(v[j + 1], powers[j * step]);
#endif
}

INLINE void run_stages(scalar v[HELD], Pass pass, local Word *room, global const scalar *stages)
{
    const Seat last = writing_seat(pass, LOCAL_ID);
    Seat seat = reading_seat(pass, LOCAL_ID);
    int done_bits = 0;
#if FAMILY_TENSOR
    UNROLLED
#endif
    do {
        const int sharers = 1 << (sharer_bits(pass) - done_bits);
        transform_16(v);
        twiddle_stage(v, stages + STAGE_POWERS(IS_DOUBLE) * sharers + (seat.first >> done_bits), sharers);
        exchange(v, pass, room, seat, last, done_bits);
        seat = last;
        done_bits += HELD_BITS;
    } while (done_bits < sharer_bits(pass));
    transform_interleaved(v, pass.radix_bits - done_bits);
}

/* The tensor family has a copy for each radix, in which the offsets are constants. */
INLINE void transform_columns(scalar v[HELD], Pass pass, local Word *room, global const scalar *stages)
{
#if FAMILY_TENSOR
#define WITH_RADIX_BITS(bits)                                                                                \
    case bits:                                                                                               \
        pass.radix_bits = bits;                                                                              \
        return run_stages(v, pass, room, stages)
    switch (pass.radix_bits) {
        WITH_RADIX_BITS(6);
        WITH_RADIX_BITS(7);
        WITH_RADIX_BITS(8);
        WITH_RADIX_BITS(9);
        WITH_RADIX_BITS(10);
        WITH_RADIX_BITS(11);
        WITH_RADIX_BITS(12);
    default:
        WITH_RADIX_BITS(13);
    }
#else
    run_stages(v, pass, room, stages);
#endif
}
