/* The PTX instructions with which the tensor family's triangular kernels hand work on. */
#if FAMILY_TENSOR

#define PIECE (16 / (int)sizeof(real)) /* entries that one copy can move */

/* Into the L2 cache. */
INLINE void prefetch_line(global const real *line)
{
    __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(line));
}

/* As start_real(), for 16 aligned bytes of which the first `bytes` are wanted. */
INLINE void start_reals(local real *to, global const real *from, int bytes)
{
    __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(LOCAL_ADDRESS(to)), "l"(from),
                     "r"(bytes)
                     : "memory");
}

/* The copies started since the last call make a batch. */
INLINE void close_batch(void)
{
    __asm__ volatile("cp.async.commit_group;" ::: "memory");
}

INLINE void await_all_but_two_batches(void)
{
    __asm__ volatile("cp.async.wait_group 2;" ::: "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Whoever reads the value with read_announced() sees what was written before it. */
INLINE void announce(global int *place, int value)
{
    __asm__ volatile("st.release.gpu.global.s32 [%0], %1;" ::"l"(place), "r"(value) : "memory");
}

INLINE int read_announced(global const int *place)
{
    int value;
    __asm__ volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(place) : "memory");
    return value;
}

/* Two words that another group may be polling. Each arrives whole. */
INLINE void post_words(global ulong *box, ulong first, ulong second)
{
    __asm__ volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(box), "l"(first), "l"(second));
}

INLINE ulong2 peek_at_words(global const ulong *box)
{
    ulong first, second;
    __asm__ volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(first), "=l"(second) : "l"(box));
    return (ulong2)(first, second);
}

/* One work-item arrives, having written what the gate guards. */
INLINE void gate_arrive(local ulong *gate)
{
    __asm__ volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(LOCAL_ADDRESS(gate)) : "memory");
}

/* Good to some 20 bits. */
INLINE double rough_reciprocal_root(double square)
{
    double estimate;
    __asm__("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(square));
    return estimate;
}

#endif
