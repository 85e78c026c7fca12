/* C -= A B from exact products of bytes, by the Chinese remainder scheme of Ozaki, Uchino and Imamura.
 *
 * Each vector (a row of A, a column of B) is scaled by a power of two and rounded to integers, so that the
 * product of two vectors stays under M / 2, where M is the product of the moduli. One product of bytes for
 * each modulus gives that integer's residues, and a wrapping 64-bit sum of those gives its ratio to M. All of
 * that is exact or done here, so every family has the same bits. */

#define MODULI INTEGER_MODULI(IS_DOUBLE)

typedef struct {
    uint p;
    float reciprocal;
    uint low_powers, high_powers; /* 256^j mod p, a byte for each j */
    uint zero, biased_zero;       /* see nearest_residue, and write_residues */
    ulong weight;                 /* 2^64 q / p, rounded, where q (M / p) = 1 mod p */
} Modulus;

#define POWER(j, p) ((1UL << 8 * (j)) % (p) << 8 * ((j) % 4))
#define POWERS(j, p) (POWER(j, p) | POWER(j + 1, p) | POWER(j + 2, p) | POWER(j + 3, p))
/* The bits of a float just above 2^23 that is -x mod p. */
#define FLOAT_OF_MINUS(x, p) (0x4b000000 + p - ((1UL << 23) + (x)) % p)
#define MODULUS(p, weight)                                                                                   \
    {                                                                                                        \
        p, 1.0f / p, POWERS(0, p), POWERS(4, p), FLOAT_OF_MINUS(0, p),                                       \
            FLOAT_OF_MINUS((1UL << BIAS_BITS) + p / 2, p), weight                                            \
    }

/* M is M_SIGNIFICAND 2^M_EXPONENT. A scaled vector's squares add up to SQUARES_LIMIT at most, which is M / 2
 * less a margin for rounding, and so adding 2^BIAS_BITS makes its entries positive. */
#if IS_DOUBLE
#define M_SIGNIFICAND 0x1.1e3fc471eb44fp0
#define M_EXPONENT 110
#define SQUARES_LIMIT 0x1.1df67cp109f
#define BIAS_BITS 56
constant Modulus moduli[MODULI] = {
    MODULUS(256, 0x2500000000000000), MODULUS(255, 0xd6d6d6d6d6d6d6d7), MODULUS(253, 0xb92b828796c44ce7),
    MODULUS(251, 0x0f4c7e7859c0c3d3), MODULUS(247, 0xb560637f7b560638), MODULUS(241, 0xd142ebd142ebd143),
    MODULUS(239, 0x65c1dfddb94e3146), MODULUS(233, 0xa3b5499d1daa4ce9), MODULUS(229, 0xeac283e9a454f5f0),
    MODULUS(227, 0xac8bd766a024168e), MODULUS(223, 0xec7bfb687763dfdb), MODULUS(217, 0xa07140e281c5038a),
    MODULUS(211, 0xd0aeb5fd92ce4184), MODULUS(199, 0xb6ac61c4d2f9915e)};
#else
#define M_SIGNIFICAND 0x1.a30f6ep0f
#define M_EXPONENT 55
#define SQUARES_LIMIT 0x1.a2a426p54f
#define BIAS_BITS 28
constant Modulus moduli[MODULI] = {MODULUS(256, 0xc900000000000000), MODULUS(255, 0xd6d6d6d6d6d6d6d7),
                                   MODULUS(253, 0xc54fefcf6e4ae0a2), MODULUS(251, 0xab58bbaa53a22ad6),
                                   MODULUS(247, 0x254fce404254fce4), MODULUS(241, 0x9e461b9e461b9e46),
                                   MODULUS(239, 0x2bea93d0decb83c0)};
#endif

#define HAS_PTX (FAMILY_TENSOR || FAMILY_MMA)
#if !HAS_PTX /* unrolling would only make the plain kernels slow to build */
#undef UNROLLED
#define UNROLLED ROLLED
#endif
#define SIGNIFICAND_BITS (IS_DOUBLE ? 52 : 23)
#define EXPONENT_BIAS (IS_DOUBLE ? 1023 : 127)
#define NOT_FINITE (1 << 20) /* the exponent of a vector that holds NaN or infinity */

/* For an exponent in the normal range. */
INLINE real power_of_two(int exponent)
{
#if IS_DOUBLE
    return as_double(upsample((uint)(exponent + EXPONENT_BIAS) << (SIGNIFICAND_BITS - 32), 0U));
#else
    return as_float((exponent + EXPONENT_BIAS) << SIGNIFICAND_BITS);
#endif
}

INLINE uint dot_bytes(uint a, uint b, uint sum)
{
#if HAS_PTX
    __asm__("dp4a.u32.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
#else
    EACH (at, 4)
        sum += (a >> 8 * at & 255) * (b >> 8 * at & 255);
#endif
    return sum;
}

/* In the lowest byte, the residue nearest zero of a whole float, given by its bits. For 2^23 plus eight bytes
 * times their powers the rounded reciprocal of each modulus gives the right quotient, and sooner than a wide
 * integer product would. */
INLINE uint nearest_residue(uint bits, Modulus m)
{
    return bits - as_uint(fma(as_float(bits), m.reciprocal, 0x1.8p23f)) * m.p;
}

/* The lowest of each. */
INLINE uint four_bytes(const uint *bytes)
{
#if HAS_PTX
    uint word;
    __asm__("{ .reg .b32 low, high; prmt.b32 low, %1, %2, 0x40; prmt.b32 high, %3, %4, 0x40;"
            "prmt.b32 %0, low, high, 0x5410; }"
            : "=r"(word)
            : "r"(bytes[0]), "r"(bytes[1]), "r"(bytes[2]), "r"(bytes[3]));
    return word;
#else
    return bytes[0] & 255 | (bytes[1] & 255) << 8 | (bytes[2] & 255) << 16 | bytes[3] << 24;
#endif
}

/* Likewise. */
INLINE uint join_halves(uint low, uint high)
{
#if HAS_PTX
    __asm__("prmt.b32 %0, %0, %1, 0x5410;" : "+r"(low) : "r"(high));
    return low;
#else
    return low & 0xffff | high << 16;
#endif
}

#define WORD_OF(words, at) ((at) == 0 ? (words).x : (at) == 1 ? (words).y : (at) == 2 ? (words).z : (words).w)

INLINE uint4 sixteen_bytes(const uint bytes[16])
{
    return (uint4)(four_bytes(bytes), four_bytes(bytes + 4), four_bytes(bytes + 8), four_bytes(bytes + 12));
}

/* These four are for what will not be used again before the cache has turned over: it is the operands that
 * should stay there. */
INLINE void store_streaming(global uint4 *to, uint4 words)
{
#if HAS_PTX
    __asm__ volatile("st.global.cs.v4.u32 [%0], {%1,%2,%3,%4};" ::"l"(to), "r"(words.x), "r"(words.y),
                     "r"(words.z), "r"(words.w)
                     : "memory");
#else
    *to = words;
#endif
}

INLINE uint4 load_streaming(global const uint4 *from)
{
#if HAS_PTX
    uint x, y, z, w;
    __asm__ volatile("ld.global.cs.v4.u32 {%0,%1,%2,%3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "l"(from)
                     : "memory");
    return (uint4)(x, y, z, w);
#else
    return *from;
#endif
}

#if IS_DOUBLE
#define PAIR ".v2.f64 "
#define PAIR_REGISTER "d"
#else
#define PAIR ".v2.f32 "
#define PAIR_REGISTER "f"
#endif

INLINE real2 load_streaming_pair(global const real *from)
{
#if HAS_PTX
    real x, y;
    __asm__ volatile("ld.global.cs" PAIR "{%0,%1}, [%2];"
                     : "=" PAIR_REGISTER(x), "=" PAIR_REGISTER(y)
                     : "l"(from));
    return (real2)(x, y);
#else
    return *(global const real2 *)from;
#endif
}

INLINE void store_streaming_pair(global real *to, real x, real y)
{
#if HAS_PTX
    __asm__ volatile("st.global.cs" PAIR "[%0], {%1,%2};" ::"l"(to), PAIR_REGISTER(x), PAIR_REGISTER(y)
                     : "memory");
#else
    *(global real2 *)to = (real2)(x, y);
#endif
}

/* A packed slab holds, for each modulus, its vectors' residues in chunks of 16, and then the vectors'
 * exponents. These count chunks. */
#define STAGE_CHUNKS (INTEGER_DEPTH / 16)

INLINE long modulus_size(int depth)
{
    return (long)(depth / 16) * INTEGER_SLAB;
}

INLINE long slab_start(int depth, long slab)
{
    return slab * (MODULI * modulus_size(depth) + INTEGER_SLAB / 4);
}

/* The tensor family's is wgmma's layout with the 128-byte swizzle. */
INLINE int chunk_place(int vector, int chunk)
{
    if (!FAMILY_TENSOR)
        return chunk * INTEGER_SLAB + vector;
    return (chunk / STAGE_CHUNKS * INTEGER_SLAB + vector) * STAGE_CHUNKS + (chunk ^ vector) % STAGE_CHUNKS;
}

/* The vector is its integers times 2 to this power. */
INLINE global int *vector_exponent(global const uint4 *packed, int depth, uint vector)
{
    return (global int *)(packed + slab_start(depth, vector / INTEGER_SLAB) + MODULI * modulus_size(depth)) +
           vector % INTEGER_SLAB;
}

/* A strip is 16 entries in a row of C: eight pairs, `step` columns apart. */
INLINE int strip_column(int step, int entry)
{
    return entry / 2 * step + entry % 2;
}

/* To the residues nearest zero. With positive ones the weights' rounding would err to one side in every
 * entry, and such errors add up over a large matrix. */
INLINE uint4 reduce_strip(const uint sums[16], Modulus m)
{
    uint residues[16];
    EACH (e, 16)
        residues[e] = nearest_residue(dot_bytes(sums[e], m.low_powers, m.zero), m);
    return sixteen_bytes(residues);
}

INLINE void read_exponents(int exponents[16], global const uint4 *packed, int depth, int column, int step)
{
    EACH (e, 16)
        exponents[e] = *vector_exponent(packed, depth, column + strip_column(step, e));
}

/* Entry e's signed residues for the moduli q and q + 1, times a limb of 16 bits of their weights. */
INLINE int add_weighted(int sum, const uint4 residues[MODULI], int e, int q, int limb)
{
    const int next = min(q + 1, MODULI - 1);
    const uint first = WORD_OF(residues[q], e / 4), second = WORD_OF(residues[next], e / 4);
    const uint weights = (ushort)(moduli[q].weight >> 16 * limb) |
                         (next > q ? (uint)(moduli[next].weight >> 16 * limb) << 16 : 0);
#if HAS_PTX
    uint pairs; /* this entry's, and its neighbour's */
    __asm__("prmt.b32 %0, %1, %2, %3;"
            : "=r"(pairs)
            : "r"(first), "r"(second), "r"(e % 4 < 2 ? 0x5140 : 0x7362));
    if (e % 2 == 0)
        __asm__("dp2a.lo.u32.s32 %0, %1, %2, %3;" : "=r"(sum) : "r"(weights), "r"(pairs), "r"(sum));
    else
        __asm__("dp2a.hi.u32.s32 %0, %1, %2, %3;" : "=r"(sum) : "r"(weights), "r"(pairs), "r"(sum));
    return sum;
#else
    return (uint)sum + (char)(first >> e % 4 * 8) * (int)(weights & 0xffff) +
           (char)(second >> e % 4 * 8) * (int)(weights >> 16);
#endif
}

/* 2^64 times entry e's integer over M. Single precision does without the lowest limb. */
INLINE long ratio_of(const uint4 residues[MODULI], int e)
{
    int limbs[4] = {0, 0, 0, 0};
    EACH (limb, 4) {
        limbs[limb] = limb > 0 ? limbs[limb - 1] >> 16 : 0;
        EACH (pair, IS_DOUBLE || limb > 0 ? (MODULI + 1) / 2 : 0)
            limbs[limb] = add_weighted(limbs[limb], residues, e, 2 * pair, limb);
    }
    return upsample(join_halves(limbs[2], limbs[3]), join_halves(limbs[0], limbs[1]));
}

/* old - ratio M 2^(exponent - 64). The power comes in two halves, so that neither leaves the range. */
INLINE real subtract_ratio(real old, long ratio, int exponent)
{
    const int power = clamp(exponent + M_EXPONENT - 64, 4 - 2 * EXPONENT_BIAS, EXPONENT_BIAS + 2);
    const real factor = exponent > NOT_FINITE / 2 ? NAN : power_of_two(power >> 1);
#if IS_DOUBLE
    const real unit = as_double(as_long(M_SIGNIFICAND) + upsample((power - (power >> 1)) * (1 << 20), 0U));
#else
    const real unit = as_float(as_int(M_SIGNIFICAND) + (power - (power >> 1)) * (1 << 23));
#endif
    return fma(-(real)ratio * factor, unit, old);
}

/* Subtracts from a strip of C the product that has these residues. */
INLINE void subtract_strip(MATRIX(c), int row, int column, int step, const uint4 residues[MODULI],
                           int row_exponent, const int column_exponents[16])
{
    global real *out = REAL_ROW(c, row) + column;
    const int columns_left = REAL_COLUMNS(c) - column;
    const bool is_paired = !FAMILY_CPU && strip_column(step, 15) < columns_left &&
                           (IS_COMPLEX || (c_shape.offset | c_shape.row_stride) % 2 == 0);
    real entries[16];
    if (is_paired) {
        EACH (j, 8) {
            const real2 pair = load_streaming_pair(out + j * step);
            entries[2 * j] = pair.x, entries[2 * j + 1] = pair.y;
        }
    } else {
        EACH (e, 16)
            entries[e] = strip_column(step, e) < columns_left ? out[strip_column(step, e)] : 0;
    }

    EACH (e, 16)
        entries[e] = subtract_ratio(entries[e], ratio_of(residues, e), row_exponent + column_exponents[e]);

    if (is_paired) {
        EACH (j, 8)
            store_streaming_pair(out + j * step, entries[2 * j], entries[2 * j + 1]);
    } else {
        EACH (e, 16)
            if (strip_column(step, e) < columns_left)
                out[strip_column(step, e)] = entries[e];
    }
}

/* The arguments of every family's product. The operands begin at their `first` slabs, and every vector of B
 * with so many `zeros`. Resident groups take tiles from `counter`, until `signal` shows a ticket that is not
 * 0, and keep their residues in `stash`. */
#define PACKED_PRODUCT                                                                                       \
    global const uint4 *packed_a, const long first_a, global const uint4 *packed_b, const long first_b,      \
        const long depth, const long zeros, MATRIX(c), ROW_MAP(map), const long is_upper,                    \
        global uint4 *stash, global int *counter, volatile global const int *signal, const long ticket
