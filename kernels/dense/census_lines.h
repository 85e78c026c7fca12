/* A line is a row or a column. The diagonal cuts it into the entries before it, and those after it. */

/* It must match src/ops/task.c. */
INLINE real probe_entry(int v, long at)
{
    ulong bits = ((ulong)at * THIN_VECTORS + v + 1) * 0xd1342543de82ef95UL;
    bits = (bits ^ bits >> 32) * 0xdaba0b6eb09322e3UL;
    bits = (bits ^ bits >> 29) * 0xdaba0b6eb09322e3UL;
    const real size = 0.5f + (int)(bits >> 44) * 0x1p-20f;
    return bits >> 43 & 1 ? size : -size;
}

/* How many of the map's first `count` lines stand before `place`. */
INLINE int lines_before(ROW_MAP(map), long count, long place)
{
    if (map_layout.ranks > 1) {
        const long cycles = place / (map_layout.block * map_layout.ranks);
        const long into_own = place - (cycles * map_layout.ranks + map_layout.rank) * map_layout.block;
        place = cycles * map_layout.block + clamp(into_own, 0L, map_layout.block);
    }
    return clamp(place - map_first, 0L, count);
}

typedef struct {
    int begin, end;
} Lines;

/* Those of the map's lines in `all` that stand after `place`, or before it. */
INLINE Lines lines_beside(ROW_MAP(map), Lines all, long place, bool is_after)
{
    const int cut = max(lines_before(PASS_MAP(map), all.end, place + is_after), all.begin);
    return is_after ? (Lines){cut, all.end} : (Lines){all.begin, cut};
}

INLINE Lines tile_span(int number, int width, long count)
{
    return (Lines){number * width, min((long)(number + 1) * width, count)};
}

/* A tile that the diagonal cuts leaves two parts of a line, so those after it lie one place further on. */
#define PART_OF(parts, tile, is_after, field, line)                                                          \
    AT(parts, ((tile) + (is_after)) * CENSUS_FIELDS + (field), line)

INLINE real larger_or_infinity(real largest, real size)
{
    return isnan(size) ? INFINITY : fmax(largest, size);
}

INLINE scalar join_field(int field, scalar a, scalar b)
{
    return field == THIN_VECTORS + CENSUS_LARGEST ? (real_part(b) > real_part(a) ? b : a) : a + b;
}

/* A power of two, which a seventh of the moduli or so are under if they are spread as random ones are. */
INLINE real threshold_for(real sum, MATRIX(sample), long skipped)
{
    const real size = 0.3f * sum / max(sample_shape.columns - (skipped >= 0), 1L);
#if IS_DOUBLE
    return as_double(as_ulong(size) & 0x7ffUL << 52);
#else
    return as_float(as_uint(size) & 0xffU << 23);
#endif
}

INLINE real sampled(MATRIX(sample), long skipped, int at)
{
    return at < sample_shape.columns && at != skipped ? modulus(AT(sample, 0, at)) : 0;
}

/* What multiplies column j, and row i: the probes, unless others are given. */
INLINE real column_factor(MATRIX(given), int v, long j, long place)
{
    return given_shape.columns ? real_part(AT(given, v, min(j, given_shape.columns - 1)))
                               : probe_entry(v, place);
}

INLINE real row_factor(MATRIX(weights), int v, long i, long place)
{
    return column_factor(PASS(weights), weights_shape.columns ? 0 : v, i, place);
}

#define TILE_ARGUMENTS                                                                                       \
    MATRIX(a), ROW_MAP(down), ROW_MAP(across), const long height, MATRIX(sample), const long skipped,        \
        MATRIX(row_parts), MATRIX(column_parts), MATRIX(used_threshold), MATRIX(given), MATRIX(weights)
