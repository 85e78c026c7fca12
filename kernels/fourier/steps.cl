/* The steps between local transforms, and the direct method: see local/fourier/fourier.h. All views are
 * dense. */

#define ENTRY(name, at) name[name##_shape.offset + (at)]
#define COUNT(name) (name##_shape.rows * name##_shape.columns)

/* Row 0 of `roots` goes up in steps of one, and row 1 in steps of the rows' length, a power of two. */
kernel THREADS(ITEM_THREADS) void list_roots(MATRIX(roots), const long order, const long sign)
{
    EACH_ITEM(at, COUNT(roots))
    {
        const long k = at < roots_shape.columns ? at : (at - roots_shape.columns) * roots_shape.columns;
        ENTRY(roots, at) = root_of_unity(sign, k % order, order);
    }
}

kernel THREADS(ITEM_THREADS) void twiddle(MATRIX(a), const Layout layout, MATRIX(roots))
{
    EACH_ITEM(at, COUNT(a))
    {
        const long i = at / a_shape.columns, j = at - i * a_shape.columns;
        ENTRY(a, at) = multiply(ENTRY(a, at), listed_root(PASS(roots), global_row(layout, i) * j));
    }
}

INLINE scalar chirp(MATRIX(roots), long n, long length)
{
    return listed_root(PASS(roots), multiply_modulo(n, n, 2 * length));
}

kernel THREADS(ITEM_THREADS) void modulate(MATRIX(from), MATRIX(to), const Layout layout, const long length,
                                           MATRIX(roots), const real scale)
{
    EACH_ITEM(at, COUNT(to))
    {
        const long n = global_row(layout, at);
        ENTRY(to, at) = n < length ? multiply(conjugate_if(from_shape.conjugated, ENTRY(from, at)) * scale,
                                              chirp(PASS(roots), n, length))
                                   : ZERO;
    }
}

kernel THREADS(ITEM_THREADS) void chirp_filter(MATRIX(to), const Layout layout, const long length,
                                               const long padded, MATRIX(roots))
{
    EACH_ITEM(at, COUNT(to))
    {
        const long n = global_row(layout, at), distance = min(n, padded - n);
        ENTRY(to, at) =
            distance < length ? conjugate(chirp(PASS(roots), distance, length)) / (real)padded : ZERO;
    }
}

kernel THREADS(ITEM_THREADS) void filter_and_conjugate(MATRIX(a), MATRIX(filter))
{
    EACH_ITEM(at, COUNT(a))
    ENTRY(a, at) = conjugate(multiply(ENTRY(a, at), ENTRY(filter, at)));
}

kernel THREADS(ITEM_THREADS) void subtract_from_conjugate(MATRIX(a), const real scale, MATRIX(b))
{
    EACH_ITEM(at, COUNT(a))
    ENTRY(a, at) = conjugate(ENTRY(a, at)) * scale - ENTRY(b, at);
}

kernel THREADS(ITEM_THREADS) void direct_sums(MATRIX(from), MATRIX(roots), MATRIX(totals), MATRIX(to),
                                              const Layout bins, const long first, const long count,
                                              const long begin, const long end)
{
    const long length = from_shape.columns;
    EACH_ITEM(item, count)
    {
        const long at = first + item, i = at / to_shape.columns;
        const long k = global_row(bins, at - i * to_shape.columns);
        Total total = {ZERO, ZERO};
        if (begin > 0) {
            total.sum = AT(totals, 0, item);
            total.excess = AT(totals, 1, item);
        }
        for (long n = begin, power = multiply_modulo(begin, k, length); n < end; n++) {
            add_to_total(&total, multiply(ENTRY(from, i * length + n), ENTRY(roots, power)));
            power += power + k < length ? k : k - length;
        }
        if (end < length) {
            AT(totals, 0, item) = total.sum;
            AT(totals, 1, item) = total.excess;
        } else {
            ENTRY(to, at) = total.sum;
        }
    }
}

kernel THREADS(ITEM_THREADS) void make_complex(ARRAY(const real, from), MATRIX(to))
{
    EACH_ITEM(at, COUNT(to))
    ENTRY(to, at) = make_scalar(ENTRY(from, at), 0);
}
