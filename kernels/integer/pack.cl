/* From vectors of numbers to their residues: one pass bounds each vector's 2-norm, and a second rounds it. */

#define SHARERS (GROUP_THREADS / INTEGER_PACK_VECTORS) /* of one vector, which take its chunks in turn */
#define NORM_BITS 12                                   /* of each significand, after its leading one */

/* The squares of some entries add up to no more than sum 4^(exponent - EXPONENT_BIAS - NORM_BITS). Being
 * integers, these bounds are the same on every device, and cost no double precision. */
typedef struct {
    ulong sum;
    int exponent;
} Squares;

INLINE ulong sum_at(Squares squares, int exponent)
{
    return (squares.sum >> min(2 * (exponent - squares.exponent), 63)) + 1;
}

INLINE Squares add_squares(Squares before, const real x[16])
{
    enum { POINT = SIGNIFICAND_BITS % 32 };
    uint tops[16], largest = 1 << POINT, sum = 0;
    EACH (i, 16) {
#if IS_DOUBLE
        tops[i] = as_ulong(x[i]) >> 32 & INT_MAX;
#else
        tops[i] = as_uint(x[i]) & INT_MAX;
#endif
        largest = max(largest, tops[i]);
    }
    const int exponent = max(before.exponent, (int)(largest >> POINT));
    EACH (i, 16) {
        const int own = max((int)(tops[i] >> POINT), 1);
        const uint significand = tops[i] - ((uint)(own - 1) << POINT);
        const uint bound = (significand >> min(POINT - NORM_BITS + exponent - own, 31)) + 1;
        sum += bound * bound;
    }
    return (Squares){sum_at(before, exponent) + sum, exponent};
}

/* The least exponent that brings the vector within SQUARES_LIMIT. The order of the shares does not matter. */
INLINE int choose_exponent(local const Squares *shares)
{
    int exponent = 0;
    ulong sum = 0;
    for (int i = 0; i < SHARERS; i++)
        exponent = max(exponent, shares[i].exponent);
    for (int i = 0; i < SHARERS; i++)
        sum += sum_at(shares[i], exponent);
    const int spare_bits = (as_int(SQUARES_LIMIT) - as_int((float)sum)) >> 23;
    return exponent > 2 * EXPONENT_BIAS ? NOT_FINITE : exponent - EXPONENT_BIAS - NORM_BITS - spare_bits / 2;
}

/* The part of a vector that one work-item reads. A chunk is every fourth real of 64, so that neighbours read
 * neighbours whichever way the matrix lies; that makes it the same part of each complex entry. */
typedef struct {
    global const real *start;
    long stride;
    int length;
    bool negates;
} Share;

/* On the right, a complex entry is the block [re im; -im re]. */
INLINE Share share_of(MATRIX(a), ROW_MAP(map), bool is_right, long vector, int chunk)
{
    const int inner_part = chunk % PARTS, part = is_right ? (inner_part ^ vector) % PARTS : inner_part;
    const long row = is_right ? vector / PARTS : MAPPED(map, vector);
    return (Share){(global const real *)&AT(a, row, chunk % 4 / PARTS) + part, a_shape.column_stride,
                   a_shape.columns * PARTS - chunk % 4,
                   part && (is_right ? inner_part != a_shape.conjugated : a_shape.conjugated)};
}

INLINE void read_chunk(real x[16], Share share, int chunk)
{
    const int first = chunk / 4 * 64;
    global const real *from = share.start + first * share.stride;
    EACH (i, 16)
        x[i] = first + 4 * i < share.length ? from[4 * i * share.stride] : 0;
}

/* From 0 to p - 1. `biased_zero` takes away the bias, and the p / 2 that is added last. */
INLINE void write_residues(global uint4 *to, int depth, const real x[16], int exponent, bool negates)
{
    const int power = exponent == NOT_FINITE ? 0 : -exponent;
    const real first = power_of_two(power / 2), second = (negates ? -1 : 1) * power_of_two(power - power / 2);
    uint low[16], high[16];
    EACH (i, 16) {
        const real scaled = exponent == NOT_FINITE ? 0 : x[i] * first * second;
        const ulong whole =
            (IS_DOUBLE ? convert_long_rte(scaled) : convert_int_rte(scaled)) + (1L << BIAS_BITS);
        low[i] = whole, high[i] = whole >> 32;
    }
    ROLLED
    for (int q = 0; q < MODULI; q++) {
        const Modulus m = moduli[q];
        uint residues[16];
        EACH (i, 16) {
            uint folded = dot_bytes(low[i], m.low_powers, m.biased_zero);
            if (IS_DOUBLE)
                folded = dot_bytes(high[i], m.high_powers, folded);
            residues[i] = nearest_residue(folded, m) + m.p / 2;
        }
        store_streaming(to + q * modulus_size(depth), sixteen_bytes(residues));
    }
}

/* 32 neighbours take four chunks of each of the group's vectors. */
#define EACH_SHARE(vector, first)                                                                            \
    for (int t = get_local_id(0), vector, first; vector = t / 4 % INTEGER_PACK_VECTORS,                      \
             first = t / (4 * INTEGER_PACK_VECTORS) * 4 + t % 4, t < GROUP_THREADS;                          \
         t += PLAIN_THREADS)

/* Vector i is row map(i) of the left operand `a`, or real column i of the right one, whose transpose `a` is.
 */
kernel THREADS(PLAIN_THREADS) void pack_residues(MATRIX(a), ROW_MAP(map), const long vectors,
                                                 const long is_right, global uint4 *restrict packed,
                                                 const long depth, global int *counter)
{
    local Squares squares[INTEGER_PACK_VECTORS][SHARERS];
    local int exponents[INTEGER_PACK_VECTORS];
    const long top = get_group_id(0) * INTEGER_PACK_VECTORS;
    const int chunks = depth / 16;
    real x[16];
    if (get_global_id(0) == 0)
        *counter = 0;

    EACH_SHARE(vector, first)
    {
        const Share share = share_of(PASS(a), PASS_MAP(map), is_right, min(top + vector, vectors - 1), first);
        Squares sum = {0, 1};
        for (int chunk = first; chunk < chunks; chunk += SHARERS) {
            read_chunk(x, share, chunk);
            sum = add_squares(sum, x);
        }
        squares[vector][first] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int vector = get_local_id(0); vector < INTEGER_PACK_VECTORS; vector += PLAIN_THREADS)
        *vector_exponent(packed, depth, top + vector) = exponents[vector] = choose_exponent(squares[vector]);
    barrier(CLK_LOCAL_MEM_FENCE);

    packed += slab_start(depth, top / INTEGER_SLAB);
    EACH_SHARE(vector, first)
    {
        const Share share = share_of(PASS(a), PASS_MAP(map), is_right, min(top + vector, vectors - 1), first);
        /* Backwards, to start with what the cache still holds. */
        for (int chunk = first + (chunks - 1 - first + SHARERS) / SHARERS * SHARERS;
             (chunk -= SHARERS) >= 0;) {
            read_chunk(x, share, chunk);
            write_residues(packed + chunk_place(top % INTEGER_SLAB + vector, chunk), depth, x,
                           exponents[vector], share.negates);
        }
    }
}

kernel THREADS(1) void restart_count(global int *counter)
{
    *counter = 0;
}
