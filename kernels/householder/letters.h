/* Letters between resident work-groups. Each of a letter's two words carries a tag, so no fence is needed. */
#if FAMILY_TENSOR

#define PATIENCE (1 << 23) /* polls, some seconds, before a wait is given up */

INLINE void post(global ulong2 *box, double value, uint tag)
{
    __asm__ volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(box),
                     "l"(upsample(tag, as_uint2(value).x)), "l"(upsample(tag, as_uint2(value).y)));
}

INLINE ulong2 peek(global const ulong2 *box)
{
    ulong low, high;
    __asm__ volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(low), "=l"(high) : "l"(box));
    return (ulong2)(low, high);
}

INLINE double letter_value(ulong2 letter)
{
    return as_double((uint2)((uint)letter.x, (uint)letter.y));
}

INLINE uint tag_difference(ulong2 letter, uint tag)
{
    return ((uint)(letter.x >> 32) ^ tag) | ((uint)(letter.y >> 32) ^ tag);
}

#endif
