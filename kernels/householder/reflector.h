/* One reflector H = I - tau v v^H, as LAPACK's larfg makes it: H^H (alpha; x) = (beta; 0) for a real beta,
 * and v = (1; scale x). */

/* A leaf of local/householder/panel.h: the columns from `first` up to `last`. */
#define LEAF BATCH(v), BATCH(r), BATCH(t), const long first, const long last

/* A sum of squares under this may have lost digits to underflow. Beside a column in range it is nothing. */
#if IS_DOUBLE
#define NEGLIGIBLE 0x1p-900
#else
#define NEGLIGIBLE 0x1p-90f
#endif

typedef struct {
    scalar tau, scale;
    real beta;
} Reflector;

/* `squares` is x^H x. */
INLINE Reflector reflector_of(scalar alpha, real squares)
{
    const real re = real_part(alpha), im = imaginary_part(alpha);
    const bool has_tail = !(squares < NEGLIGIBLE);
    if (!has_tail && fabs(im) < NEGLIGIBLE)
        return (Reflector){ZERO, ZERO, re};
    const real beta = -copysign(has_tail ? sqrt(fma(re, re, fma(im, im, squares))) : modulus(alpha), re);
    const scalar gap = make_scalar(re - beta, im);
    return (Reflector){-gap / beta, has_tail ? divide(ONE, gap) : ZERO, beta};
}

/* What reflector j does to column c of its leaf. */
typedef struct {
    scalar factor; /* of x, to add below row j; column j is cleared first, and so becomes v */
    scalar of_r;   /* R[j][c] */
    scalar of_t;   /* v_c^H v_j for an earlier column, tau for column j */
} Effect;

/* `head` is the column's entry in row j, and `product` is x^H times the rest of it. */
INLINE Effect effect_on(Reflector h, int j, int c, scalar head, scalar product)
{
    const scalar projection = multiply_add(conjugate(h.scale), product, head);
    const scalar change = -multiply(conjugate(h.tau), projection);
    if (c < j)
        return (Effect){ZERO, ZERO, conjugate(projection)};
    return c == j ? (Effect){h.scale, make_scalar(h.beta, 0), h.tau}
                  : (Effect){multiply(h.scale, change), head + change, ZERO};
}

/* For entry (i, j) outside the leaf's diagonal block. Above that block it moves from V to R, and `entry` is
 * its value; below it R and T are zero. */
INLINE void settle_margin(MATRIX(v), MATRIX(r), MATRIX(t), long first, long last, long i, long j,
                          scalar entry)
{
    if (i < first) {
        AT(r, i, j) = entry;
        AT(v, i, j) = ZERO;
    } else if (i >= last) {
        AT(r, i, j) = ZERO;
        AT(t, i, j) = ZERO;
    }
}
