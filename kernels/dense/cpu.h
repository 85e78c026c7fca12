/* The vectors that the cpu family computes in. */
#if FAMILY_CPU

#define LANES (VECTOR_BYTES / (IS_DOUBLE ? 8 : 4))
#define VECTORS CPU_VECTORS(VECTOR_BYTES)
#define WIDTH (VECTORS * LANES)
typedef real vector __attribute__((ext_vector_type(LANES)));
typedef real loose_vector __attribute__((ext_vector_type(LANES), aligned(sizeof(real))));

#endif
