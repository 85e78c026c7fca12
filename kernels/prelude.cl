/* The scalar type and its arithmetic, and the kinds of kernel argument. It precedes every program.
 *
 * Build options, each 0 or 1: IS_DOUBLE, IS_COMPLEX, HAS_DOUBLE, FAMILY_TENSOR, FAMILY_GPU, FAMILY_CPU.
 * VECTOR_BYTES is the width of a CPU's vector registers. */
#if HAS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
/* Only explicit fma() fuses, so an entry's bits do not depend on which loop copy computed it. */
#pragma OPENCL FP_CONTRACT OFF

#if IS_DOUBLE
typedef double real;
typedef double2 real2;
#else
typedef float real;
typedef float2 real2;
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define EACH(i, count)                                                                                       \
    UNROLLED                                                                                                 \
    for (int i = 0; i < (count); i++)
#define THREADS(count) __attribute__((reqd_work_group_size(count, 1, 1)))
/* Narrow the id before dividing it. Intel's CPU compiler (2026.2) drops the division when it vectorises
 * `int me = get_local_id(0), y = get_local_id(0) / 8; out[me] = y + a_long;`. */
#define LOCAL_ID ((int)get_local_id(0))

/* + and - and a real factor work on either kind of scalar; * between two scalars does not. */
#if IS_COMPLEX
#define PARTS 2
typedef real2 scalar;

INLINE scalar make_scalar(real re, real im)
{
    return (scalar)(re, im);
}

INLINE real real_part(scalar a)
{
    return a.x;
}

INLINE real imaginary_part(scalar a)
{
    return a.y;
}

/* a b + c */
INLINE scalar multiply_add(scalar a, scalar b, scalar c)
{
    return (scalar)(fma(-a.y, b.y, fma(a.x, b.x, c.x)), fma(a.y, b.x, fma(a.x, b.y, c.y)));
}

INLINE scalar multiply(scalar a, scalar b)
{
    return (scalar)(fma(-a.y, b.y, a.x * b.x), fma(a.y, b.x, a.x * b.y));
}

/* Smith's method, which does not square the divisor. */
INLINE scalar divide(scalar a, scalar b)
{
    const bool is_flat = fabs(b.x) >= fabs(b.y);
    const real slope = is_flat ? b.y / b.x : b.x / b.y;
    const real length = is_flat ? fma(b.y, slope, b.x) : fma(b.x, slope, b.y);
    return is_flat ? (scalar)(fma(a.y, slope, a.x), fma(-a.x, slope, a.y)) / length
                   : (scalar)(fma(a.x, slope, a.y), fma(a.y, slope, -a.x)) / length;
}

INLINE real modulus(scalar a)
{
    const real square = fma(a.x, a.x, a.y * a.y);
    return square > 1e-30f && square < 1e30f ? sqrt(square) : hypot(a.x, a.y);
}
#else
#define PARTS 1
typedef real scalar;

INLINE scalar make_scalar(real re, real im)
{
    return re;
}

INLINE real real_part(scalar a)
{
    return a;
}

INLINE real imaginary_part(scalar a)
{
    return 0;
}

INLINE scalar multiply_add(scalar a, scalar b, scalar c)
{
    return fma(a, b, c);
}

INLINE scalar multiply(scalar a, scalar b)
{
    return a * b;
}

INLINE scalar divide(scalar a, scalar b)
{
    return a / b;
}

INLINE real modulus(scalar a)
{
    return fabs(a);
}
#endif

#define ZERO make_scalar(0, 0)
#define ONE make_scalar(1, 0)

INLINE scalar conjugate(scalar a)
{
    return make_scalar(real_part(a), -imaginary_part(a));
}

INLINE scalar conjugate_if(bool wanted, scalar a)
{
    return wanted ? conjugate(a) : a;
}

INLINE bool is_zero(scalar a)
{
    return real_part(a) == 0 && imaginary_part(a) == 0;
}

/* Asks a CPU to fetch memory that will soon be needed. The addresses need not be valid. */
INLINE void prefetch_span(global const void *start, int bytes)
{
#if defined(__x86_64__) || defined(__aarch64__)
    for (int at = 0; at < bytes; at += 64)
        __builtin_prefetch((const char *)(size_t)start + at, 0, 2);
#endif
}

/* A View arrives as its buffer and this. */
typedef struct {
    long offset, rows, columns, row_stride, column_stride, conjugated;
} Shape;

#define ARRAY(type, name) global type *name, const Shape name##_shape
#define MATRIX(name) ARRAY(scalar, name)
#define PASS(name) name, name##_shape
#define AT(name, i, j)                                                                                       \
    name[name##_shape.offset + (i)*name##_shape.row_stride + (j)*name##_shape.column_stride]
#define READ(name, i, j) conjugate_if(name##_shape.conjugated, AT(name, i, j))

/* It must match base/layout.h. */
typedef struct {
    long block, ranks, rank;
} Layout;

INLINE long global_row(const Layout layout, long row)
{
    if (layout.ranks == 1)
        return row;
    return (row / layout.block * layout.ranks + layout.rank) * layout.block + row % layout.block;
}

INLINE bool owns_row(const Layout layout, long row)
{
    return layout.ranks == 1 || row / layout.block % layout.ranks == layout.rank;
}

/* Of a row that this rank owns. */
INLINE long local_row(const Layout layout, long row)
{
    if (layout.ranks == 1)
        return row;
    return row / (layout.block * layout.ranks) * layout.block + row % layout.block;
}

/* A RowMap (local/row_map.h): where row i of a view stands among all ranks' rows. */
#define ROW_MAP(name) const Layout name##_layout, const long name##_first, const long name##_origin
#define PASS_MAP(name) name##_layout, name##_first, name##_origin
#define MAPPED(name, i) (global_row(name##_layout, name##_first + (i)) - name##_origin)
