/* Forward transforms of up to 16 points in registers. Built for complex types only. */

#if IS_DOUBLE
#define CONSTANT(digits) digits
#else
#define CONSTANT(digits) digits##f
#endif

/* a exp(-2 pi i sixteenths / 16), for a constant angle. */
INLINE scalar turned(scalar a, int sixteenths)
{
    const real c = CONSTANT(0.92387953251128675613), s = CONSTANT(0.38268343236508977173);
    const int rest = sixteenths & 3;
    const scalar b = rest == 0   ? a
                     : rest == 2 ? make_scalar(a.x + a.y, a.y - a.x) * CONSTANT(0.70710678118654752440)
                     : rest == 1 ? make_scalar(fma(a.x, c, a.y * s), fma(a.y, c, -a.x * s))
                                 : make_scalar(fma(a.y, c, a.x * s), fma(-a.x, c, a.y * s));
    const scalar d = sixteenths & 4 ? make_scalar(b.y, -b.x) : b;
    return sixteenths & 8 ? -d : d;
}

INLINE void transform_2(scalar *v, int step)
{
    const scalar sum = v[0] + v[step];
    v[step] = v[0] - v[step];
    v[0] = sum;
}

INLINE void transform_4(scalar *v, int step)
{
    const scalar a = v[0] + v[2 * step], b = v[0] - v[2 * step];
    const scalar c = v[step] + v[3 * step], d = turned(v[step] - v[3 * step], 4);
    v[0] = a + c;
    v[step] = b + d;
    v[2 * step] = a - c;
    v[3 * step] = b - d;
}

/* Of every other entry. */
INLINE void transform_8(scalar *v)
{
    scalar even[4], odd[4];
    EACH (j, 4) {
        even[j] = v[2 * j] + v[2 * j + 8];
        odd[j] = turned(v[2 * j] - v[2 * j + 8], 2 * j);
    }
    transform_4(even, 1);
    transform_4(odd, 1);
    EACH (j, 4) {
        v[4 * j] = even[j];
        v[4 * j + 2] = odd[j];
    }
}

INLINE void transform_16(scalar v[HELD])
{
    scalar across[HELD];
    EACH (j, 4) {
        transform_4(v + j, 4);
        EACH (q, 4)
            across[4 * j + q] = turned(v[j + 4 * q], j * q);
    }
    EACH (q, 4)
        transform_4(across + q, 4);
    EACH (j, HELD)
        v[j] = across[j];
}

/* 16 / 2^bits interleaved transforms of 2^bits points. */
INLINE void transform_interleaved(scalar v[HELD], int bits)
{
    if (bits == 4) {
        transform_16(v);
    } else if (bits == 3) {
        EACH (j, 2)
            transform_8(v + j);
    } else if (bits == 2) {
        EACH (j, 4)
            transform_4(v + j, 4);
    } else {
        EACH (j, 8)
            transform_2(v + j, 8);
    }
}
