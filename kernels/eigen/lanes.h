/* The passes of `eigen` over its matrix: see local/reduction/power.h. Built for real types only: a complex
 * row is a real one of twice the length. */

#if FAMILY_CPU
#define POWER_THREADS 1
#define WIDTH 8
#if IS_DOUBLE
typedef double8 Lanes;
#define SHIFTED(v) as_double8(as_long8(v) << 52)
#else
typedef float8 Lanes;
#define SHIFTED(v) as_float8(as_int8(v) << 23)
#endif
#define LOAD(from) vload8(0, from)
#define SUM_OF_LANES(v) (((v.s0 + v.s1) + (v.s2 + v.s3)) + ((v.s4 + v.s5) + (v.s6 + v.s7)))
#else
#define POWER_THREADS GROUP_THREADS
#define WIDTH 1
typedef real Lanes;
#define SHIFTED(v) SHIFTED_REAL(v)
#define LOAD(from) (*(from))
#define SUM_OF_LANES(v) (v)
#endif

#if IS_DOUBLE
#define BIAS 1023.0
#define INTEGER_PLACE 0x1p52 /* added to a small integer, it leaves that in the last bits */
#define SHIFTED_REAL(v) as_double(as_long(v) << 52)
#else
#define BIAS 127.0f
#define INTEGER_PLACE 0x1p23f
#define SHIFTED_REAL(v) as_float(as_int(v) << 23)
#endif

/* a 2^k for an integer or infinite k, in two factors, as k may pass the range of exponents. ldexp() does that
 * too, but is many times slower on CPUs. */
#define DEFINE_SCALING(name, Type, shifted)                                                                  \
    INLINE Type name(Type a, Type k)                                                                         \
    {                                                                                                        \
        const real offset = INTEGER_PLACE + BIAS;                                                            \
        k = k < -2 * BIAS ? (Type)(-2 * BIAS) : k;                                                           \
        k = k > 2 * BIAS ? (Type)(2 * BIAS) : k;                                                             \
        const Type first = k * (real)0.5f + offset, second = (k - (first - offset)) + offset;                \
        return a * shifted(first) * shifted(second);                                                         \
    }

DEFINE_SCALING(scaled, real, SHIFTED_REAL)
DEFINE_SCALING(scaled_lanes, Lanes, SHIFTED)
