/* The steps between the solves of local/reduction/condition.h. */

#if FAMILY_CPU
#define STEP_THREADS 1
#else
#define STEP_THREADS GROUP_THREADS
#endif

INLINE void put_part(real own, bool is_largest, local real *shared, global scalar *to)
{
    shared[LOCAL_ID] = own;
    for (int half_of = STEP_THREADS / 2; half_of > 0; half_of /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (LOCAL_ID < half_of)
            shared[LOCAL_ID] = is_largest ? fmax(shared[LOCAL_ID], shared[LOCAL_ID + half_of])
                                          : shared[LOCAL_ID] + shared[LOCAL_ID + half_of];
    }
    if (LOCAL_ID == 0)
        *to = make_scalar(shared[0], 0);
}

/* A row of work-groups to each vector; each leaves its part of the norm. */
kernel THREADS(STEP_THREADS) void start_vectors(MATRIX(places), MATRIX(weights), MATRIX(x), MATRIX(probes),
                                                MATRIX(norms))
{
    local real shared[STEP_THREADS];
    const int v = get_group_id(1);
    real sum = 0;
    for (int i = get_global_id(0); i < x_shape.columns; i += get_global_size(0)) {
        const long place = real_part(AT(places, 0, i));
        const real entry = v == 0   ? 1
                           : v == 1 ? (place % 2 ? -1 : 1) * (1 + (real)place / x_shape.columns)
                                    : probe_entry(v, place);
        sum += fabs(entry);
        AT(x, v, i) = make_scalar(entry * real_part(AT(weights, 0, i)), 0);
        if (probes_shape.columns)
            AT(probes, v, i) = make_scalar(probe_entry(v, i), 0);
    }
    put_part(sum, false, shared, &AT(norms, v, get_group_id(0)));
}

/* Likewise. */
kernel THREADS(STEP_THREADS) void take_signs(MATRIX(weights), MATRIX(x), MATRIX(norms))
{
    local real shared[STEP_THREADS];
    const int v = get_group_id(1);
    real sum = 0;
    for (int i = get_global_id(0); i < x_shape.columns; i += get_global_size(0)) {
        const scalar entry = AT(x, v, i);
        const real size = modulus(entry), weight = real_part(AT(weights, 0, i));
        sum += size * weight;
        AT(x, v, i) =
            weight *
            (imaginary_part(entry) == 0 ? make_scalar(copysign((real)1, real_part(entry)), 0) : entry / size);
    }
    put_part(sum, false, shared, &AT(norms, v, get_group_id(0)));
}

/* Likewise, for the largest difference. */
kernel THREADS(STEP_THREADS) void compare_vectors(MATRIX(places), MATRIX(found), MATRIX(wanted),
                                                  MATRIX(errors))
{
    local real shared[STEP_THREADS];
    const int v = get_group_id(1);
    real error = 0;
    for (int i = get_global_id(0); i < found_shape.columns; i += get_global_size(0))
        error = larger_or_infinity(
            error, modulus(AT(found, v, i) - AT(wanted, v, (long)real_part(AT(places, 0, i)))));
    put_part(error, true, shared, &AT(errors, v, get_group_id(0)));
}

typedef struct {
    real promise;
    int at;
} Pick;

INLINE bool is_better(Pick a, Pick b)
{
    return a.promise > b.promise || (a.promise == b.promise && a.at < b.at);
}

/* One work-group. Each work-item keeps its best, in order, and gives up the first whenever that is the best
 * of all. */
kernel THREADS(STEP_THREADS) void pick_columns(MATRIX(weights), MATRIX(x))
{
    enum { BATCH = FAMILY_CPU ? 1 : 8 };
    local Pick shared[STEP_THREADS];
    const int count = x_shape.columns;
    const Pick none = {-1, 0};
    Pick best[THIN_VECTORS];
    EACH (v, THIN_VECTORS)
        best[v] = none;
    for (int first = LOCAL_ID; first < count; first += BATCH * STEP_THREADS) {
        Pick picks[BATCH];
        EACH (k, BATCH) {
            picks[k] = (Pick){0, min(first + k * STEP_THREADS, count - 1)};
            EACH (v, THIN_VECTORS)
                picks[k].promise = fmax(picks[k].promise, modulus(AT(x, v, picks[k].at)));
            picks[k].promise *= real_part(AT(weights, 0, picks[k].at));
        }
        EACH (k, BATCH)
            EACH (v, THIN_VECTORS) {
                if (first + k * STEP_THREADS >= count)
                    continue;
                AT(x, v, first + k * STEP_THREADS) = ZERO;
                const Pick held = best[v];
                best[v] = is_better(picks[k], held) ? picks[k] : held;
                picks[k] = is_better(picks[k], held) ? held : picks[k];
            }
    }
    for (int v = 0; v < THIN_VECTORS; v++) {
        shared[LOCAL_ID] = best[0];
        for (int half_of = STEP_THREADS / 2; half_of > 0; half_of /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (LOCAL_ID < half_of && is_better(shared[LOCAL_ID + half_of], shared[LOCAL_ID]))
                shared[LOCAL_ID] = shared[LOCAL_ID + half_of];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const int at = shared[0].at;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (at % STEP_THREADS == LOCAL_ID) {
            AT(x, v, at) = AT(weights, 0, at);
            EACH (k, THIN_VECTORS)
                best[k] = k + 1 < THIN_VECTORS ? best[(k + 1) % THIN_VECTORS] : none;
        }
    }
}
