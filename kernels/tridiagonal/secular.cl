/* The secular equation 1 + sum of weight / (pole - x) = 0: see local/tridiagonal/secular.h. A work-item has a
 * root or a pole to itself, so no sum depends on how they are shared out. */

#if FAMILY_CPU
#define ITEM_THREADS 1
#define EACH_ITEM(item, first, end)                                                                          \
    for (long item = first + get_group_id(0) * SECULAR_CPU_ITEMS,                                            \
              item##_end = min(item + SECULAR_CPU_ITEMS, end);                                               \
         item < item##_end; item++)
#else
#define ITEM_THREADS SECULAR_THREADS
#define EACH_ITEM(item, first, end) for (long item = first + get_global_id(0); item < end; item = end)
#endif

/* The poles of the merge that has this one. */
INLINE Range merge_of(ARRAY(const long, starts), long pole)
{
    int low = 0, high = starts_shape.columns - 1;
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (AT(starts, 0, middle) <= pole)
            low = middle;
        else
            high = middle;
    }
    return (Range){AT(starts, 0, low), AT(starts, 0, high)};
}

/* Of weight / distance^k, for k = 1, 2 and 3. */
typedef struct {
    real value, slope, bend;
} Sums;

INLINE Sums add_pole(Sums sums, real weight, real distance)
{
    const real inverse = reciprocal(distance), term = fabs(weight) * inverse, slope = term * inverse;
    return (Sums){sums.value + term, sums.slope + slope, fma(slope, inverse, sums.bend)};
}

/* From the far end, where the terms tend to be small. */
INLINE Sums sum_poles(global const real *poles, global const real *weights, int count, bool lie_above,
                      real origin, real offset)
{
    Lanes value = 0, slope = 0, bend = 0;
    int done = 0;
    for (; done + WIDTH <= count; done += WIDTH) {
        const int at = lie_above ? count - WIDTH - done : done;
        const Lanes inverse = reciprocals((LOAD(poles + at) - origin) - offset);
        const Lanes term = fabs(LOAD(weights + at)) * inverse, steepness = term * inverse;
        value += term, slope += steepness, bend = fma(steepness, inverse, bend);
    }
    Sums sums = {FOLD(value, plus), FOLD(slope, plus), FOLD(bend, plus)};
    for (; done < count; done++) {
        const int at = lie_above ? count - 1 - done : done;
        sums = add_pole(sums, weights[at], (poles[at] - origin) - offset);
    }
    return sums;
}

/* The positive root of weight / t = rest(t), where the rest is taken for a constant and one pole that match
 * it to second order at `from`. Not a positive number if there is none. */
INLINE real model_root(real weight, Sums rest, real from)
{
    const real curvature = rest.slope > 0 ? rest.bend / rest.slope : 0, lead = fma(curvature, from, (real)1);
    const real a = fma(-curvature, rest.value, rest.slope), c = weight * lead;
    const real b = fma(rest.value, lead, fma(weight, curvature, -rest.slope * from));
    const real root = sqrt(fma(b, b, 4 * a * c));
    return b > 0 ? 2 * c / (b + root) : (root - b) / (2 * a);
}

/* The model errs by the cube of a step's share of the way to the nearest other pole. */
#if IS_DOUBLE
#define FINAL_STEP 0x1p-19
#else
#define FINAL_STEP 0x1p-9f
#endif
/* After so many steps every other one bisects, and the bracket then closes long before the limit. */
#define TRUSTED_STEPS 12
#define STEP_LIMIT 160

/* Root j of `count`, as its origin and offset. The unknown t is the distance from the origin, whose own term
 * is kept exact. */
INLINE real2 find_root(global const real *poles, global const real *weights, int count, int j)
{
    const bool is_last = j == count - 1;
    real span = is_last ? 0 : poles[j + 1] - poles[j];
    for (int i = 0; is_last && i < count; i++)
        span += 2 * fabs(weights[i]);
    int own = j;
    real direction = 1, t = span / 2, low = 0, high = span;
    for (int step = 0; step < STEP_LIMIT; step++) {
        const Sums below = sum_poles(poles, weights, j, false, poles[own], direction * t);
        const Sums above =
            sum_poles(poles + j + 2, weights + j + 2, max(count - j - 2, 0), true, poles[own], direction * t);
        Sums rest = {1 + (below.value + above.value), below.slope + above.slope, below.bend + above.bend};
        real size = 1 + (above.value - below.value), reach = INFINITY;
        if (!is_last) {
            if (step == 0 && rest.value * t + (fabs(weights[j + 1]) - fabs(weights[j])) < 0)
                own = j + 1, direction = -1;
            const real other = weights[2 * j + 1 - own];
            reach = span - t;
            rest = add_pole(rest, other, direction * reach);
            size += fabs(other) / reach;
        }
        const int behind = own == j ? j - 1 : j + 2;
        if (behind >= 0 && behind < count)
            reach = fmin(reach, t + fabs(poles[behind] - poles[own]));

        rest.value *= direction, rest.bend *= direction;
        const real weight = fabs(weights[own]), pull = weight / t, residual = rest.value - pull;
        if (fabs(residual) <= EPSILON * (size + pull))
            break;
        if (residual < 0)
            low = t;
        else
            high = t;
        const real next = model_root(weight, rest, t);
        if (next > 0 && fabs(next - t) <= FINAL_STEP * reach) {
            t = next;
            break;
        }
        if (high - low <= 4 * EPSILON * high)
            break;
        if (next > low && next < high && (step < TRUSTED_STEPS || step % 2 == 0)) {
            t = next;
        } else {
            /* The rest grows with t, which bounds the root from below. */
            const real floor = residual > 0 ? fmax(low, weight / rest.value) : low;
            t = high > 4 * floor ? sqrt(floor) * sqrt(high) : (low + high) / 2;
        }
    }
    return (real2)(poles[own], direction * t);
}

kernel THREADS(ITEM_THREADS) void find_roots(MATRIX(numbers), ARRAY(const long, starts), const long first,
                                             const long end)
{
    EACH_ITEM(j, first, end)
    {
        const Range merge = merge_of(PASS(starts), j);
        const real2 root =
            find_root(&AT(numbers, SECULAR_POLE, merge.begin), &AT(numbers, SECULAR_WEIGHT, merge.begin),
                      merge.end - merge.begin, j - merge.begin);
        AT(numbers, SECULAR_ORIGIN, j) = root.x;
        AT(numbers, SECULAR_OFFSET, j) = root.y;
    }
}

/* (1 + a) (1 + b) - 1 */
INLINE real joint_excess(real a, real b)
{
    return a + fma(a, b, b);
}

/* The terms of a run are combined apart from the others, so that a long sum does not lose its small ones. */
#define RUN (32 * WIDTH)

/* Of (root - pole) / (the root's own pole - pole), over some roots on one side. As they interlace, no part of
 * such a product leaves the range. Most ratios are nearly 1, so a run's product is kept as its excess over 1,
 * unless it falls so low that this would cancel. The roundings then do not add up with the order. */
INLINE real multiply_ratios(MATRIX(numbers), long first, int count, real pole)
{
    global const real *poles = ROW_OF(numbers, SECULAR_POLE) + first;
    global const real *origins = ROW_OF(numbers, SECULAR_ORIGIN) + first;
    global const real *offsets = ROW_OF(numbers, SECULAR_OFFSET) + first;
    const int whole = count / WIDTH * WIDTH;
    real product = 1;
    for (int run = 0; run < whole; run += RUN) {
        const int end = min(run + RUN, whole);
        Lanes excess = 0;
        for (int j = run; j < end; j += WIDTH) {
            const Lanes own = LOAD(poles + j);
            const Lanes x = ((LOAD(origins + j) - own) + LOAD(offsets + j)) * reciprocals(own - pole);
            excess += fma(excess, x, x);
        }
        const real total = FOLD(excess, joint_excess);
        if (total > -0.5f) {
            product = fma(product, total, product);
            continue;
        }
        Lanes ratios = 1;
        for (int j = run; j < end; j += WIDTH)
            ratios *= ((LOAD(origins + j) - pole) + LOAD(offsets + j)) * reciprocals(LOAD(poles + j) - pole);
        product *= FOLD(ratios, times);
    }
    for (int j = whole; j < count; j++)
        product *= ((origins[j] - pole) + offsets[j]) / (poles[j] - pole);
    return product;
}

kernel THREADS(ITEM_THREADS) void fit_weights(MATRIX(numbers), ARRAY(const long, starts), const long first,
                                              const long end)
{
    EACH_ITEM(i, first, end)
    {
        const Range merge = merge_of(PASS(starts), i);
        const real pole = AT(numbers, SECULAR_POLE, i);
        const real ratios = multiply_ratios(PASS(numbers), merge.begin, i - merge.begin, pole) *
                            multiply_ratios(PASS(numbers), i + 1, merge.end - i - 1, pole);
        const real own = (AT(numbers, SECULAR_ORIGIN, i) - pole) + AT(numbers, SECULAR_OFFSET, i);
        AT(numbers, SECULAR_WEIGHT, i) = copysign(sqrt(ratios * own), AT(numbers, SECULAR_WEIGHT, i));
    }
}

kernel THREADS(ITEM_THREADS) void measure_vectors(MATRIX(numbers), ARRAY(const long, starts),
                                                  const long first, const long end)
{
    EACH_ITEM(j, first, end)
    {
        const Range merge = merge_of(PASS(starts), j);
        global const real *poles = ROW_OF(numbers, SECULAR_POLE) + merge.begin;
        global const real *z = ROW_OF(numbers, SECULAR_WEIGHT) + merge.begin;
        global const real *firsts = ROW_OF(numbers, SECULAR_FIRST) + merge.begin;
        global const real *lasts = ROW_OF(numbers, SECULAR_LAST) + merge.begin;
        const real origin = AT(numbers, SECULAR_ORIGIN, j), offset = AT(numbers, SECULAR_OFFSET, j);
        const int count = merge.end - merge.begin, whole = count / WIDTH * WIDTH;
        Lanes squares = 0, tops = 0, bottoms = 0;
        for (int run = 0; run < whole; run += RUN) {
            Lanes run_squares = 0;
            for (int i = run; i < min(run + RUN, whole); i += WIDTH) {
                const Lanes u = LOAD(z + i) * reciprocals((LOAD(poles + i) - origin) - offset);
                run_squares = fma(u, u, run_squares);
                tops = fma(u, LOAD(firsts + i), tops), bottoms = fma(u, LOAD(lasts + i), bottoms);
            }
            squares += run_squares;
        }
        real square = FOLD(squares, plus), top = FOLD(tops, plus), bottom = FOLD(bottoms, plus);
        for (int i = whole; i < count; i++) {
            const real u = z[i] * reciprocal((poles[i] - origin) - offset);
            square = fma(u, u, square), top = fma(u, firsts[i], top), bottom = fma(u, lasts[i], bottom);
        }
        const real scale = 1 / sqrt(square);
        AT(numbers, SECULAR_SCALE, j) = scale;
        AT(numbers, SECULAR_NEW_FIRST, j) = top * scale;
        AT(numbers, SECULAR_NEW_LAST, j) = bottom * scale;
    }
}
