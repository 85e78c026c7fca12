/* The PTX instructions that the tensor family uses. */
#if FAMILY_TENSOR

/* One warp: c (16 x 8) += a (16 x 8) b (8 x 8). Lane 4 g + t holds rows g and g + 8 of a, at t in a_low
 * and at t + 4 in a_high; column g of b at t and t + 4; and rows g and g + 8 of c, at 2 t and 2 t + 1. */
#define MMA(c, a_low, a_high, b)                                                                             \
    __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "                                     \
                     "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                                 \
                     : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])                                        \
                     : "d"(a_low.x), "d"(a_low.y), "d"(a_high.x), "d"(a_high.y), "d"(b.x), "d"(b.y))

INLINE uint warp_max(uint value)
{
    uint largest;
    __asm__ volatile("redux.sync.max.u32 %0, %1, 0xffffffff;" : "=r"(largest) : "r"(value));
    return largest;
}

/* A bit for each lane that agrees. */
INLINE uint warp_vote(uint agrees)
{
    uint lanes;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }"
                     : "=r"(lanes)
                     : "r"(agrees));
    return lanes;
}

INLINE uint warp_fetch(uint value, int lane)
{
    uint fetched;
    __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, 31, 0xffffffff;" : "=r"(fetched) : "r"(value), "r"(lane));
    return fetched;
}

INLINE double warp_fetch_double(double value, int lane)
{
    return as_double((uint2)(warp_fetch(as_uint2(value).x, lane), warp_fetch(as_uint2(value).y, lane)));
}

INLINE void warp_meet(void)
{
    __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory");
}

/* atomic_inc(), but the warp does not wait until the value is used. */
INLINE int count_up(global int *counter)
{
    int before;
    __asm__ volatile("atom.global.inc.u32 %0, [%1], 0x7fffffff;" : "=r"(before) : "l"(counter));
    return before;
}

#define LOCAL_ADDRESS(pointer) ((uint)(size_t)(pointer))

/* Copies one real without a register, or writes zero; await_reals() waits for all of them. */
INLINE void start_real(local real *to, global const real *from, bool is_wanted)
{
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(LOCAL_ADDRESS(to)), "l"(from),
                     "n"(IS_DOUBLE ? 8 : 4), "r"(is_wanted ? (int)sizeof(real) : 0)
                     : "memory");
}

INLINE void await_reals(void)
{
    __asm__ volatile("cp.async.wait_all;" ::: "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* A gate in local memory opens each time `arrivals` have come, and the bytes announced with them. */
INLINE void gate_create(local ulong *gate, int arrivals)
{
    __asm__ volatile(
        "mbarrier.init.shared::cta.b64 [%0], %1; fence.proxy.async.shared::cta;" ::"r"(LOCAL_ADDRESS(gate)),
        "r"(arrivals)
        : "memory");
}

/* A warp arrives, having read what the gate guards. Without the fence the copy engine can overwrite that
 * memory while the reads are still under way. */
INLINE void gate_leave(local ulong *gate)
{
    __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");
    warp_meet();
    if (get_local_id(0) % 32 == 0)
        __asm__ volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(LOCAL_ADDRESS(gate)) : "memory");
}

INLINE void gate_announce(local ulong *gate, int bytes)
{
    __asm__ volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(LOCAL_ADDRESS(gate)),
                     "r"(bytes)
                     : "memory");
}

/* Waits for the gate's opening of that number, counted from 0. */
INLINE void gate_wait(local ulong *gate, uint opening)
{
    uint is_open;
    do
        __asm__ volatile(
            "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
            : "=r"(is_open)
            : "r"(LOCAL_ADDRESS(gate)), "r"(opening & 1)
            : "memory");
    while (!is_open);
}

/* The copy engine moves the bytes, and counts them off at the gate. */
INLINE void start_fetch(local void *to, global const void *from, int bytes, local ulong *gate)
{
    __asm__ volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
            LOCAL_ADDRESS(to)),
        "l"(from), "r"(bytes), "r"(LOCAL_ADDRESS(gate))
        : "memory");
}

#endif
