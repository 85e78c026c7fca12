/* A work-item goes down one column of a tile. Every HELD_ROWS rows pass through local memory, where the
 * work-items share them out by rows. */
#if !FAMILY_CPU

#define HELD_ROWS (CENSUS_STEP / (IS_DOUBLE && IS_COMPLEX ? 2 : 1))

typedef real probes __attribute__((ext_vector_type(THIN_VECTORS)));

typedef struct {
    scalar products[THIN_VECTORS];
    real largest, sum;
    int count;
} Tally;

INLINE void tally(Tally *line, scalar entry, probes factors, real threshold)
{
    const real size = modulus(entry);
    EACH (v, THIN_VECTORS)
        line->products[v] = fma(entry, (scalar)(factors[v]), line->products[v]);
    line->largest = size > line->largest ? size : line->largest;
    line->sum += size;
    line->count += size >= threshold;
}

INLINE scalar field_of(const Tally *line, int field)
{
    const int norm = field - THIN_VECTORS;
    return norm < 0 ? line->products[field % THIN_VECTORS]
                    : make_scalar(norm == CENSUS_LARGEST ? line->largest
                                  : norm == CENSUS_SUM   ? line->sum
                                                         : line->count,
                                  0);
}

INLINE void fetch(scalar entries[HELD_ROWS], global const scalar *column, long stride, int top, Lines rows)
{
    column += top * stride;
    EACH (r, HELD_ROWS)
        entries[r] = (uint)(top + r - rows.begin) < (uint)(rows.end - rows.begin) ? column[r * stride] : ZERO;
}

INLINE real sum_of_all(real own, local real *shared)
{
    enum { SHARE = 16 };
    real sum = 0;
    shared[LOCAL_ID] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH (at, CENSUS_STRIP / SHARE)
        sum += shared[at * SHARE + LOCAL_ID % SHARE];
    shared[CENSUS_STRIP + LOCAL_ID] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    EACH (at, SHARE)
        sum += shared[CENSUS_STRIP + at];
    barrier(CLK_LOCAL_MEM_FENCE);
    return sum;
}

kernel THREADS(CENSUS_STRIP) void tally_tiles(TILE_ARGUMENTS)
{
    local scalar tile[HELD_ROWS][CENSUS_STRIP + 1];
    local probes z[CENSUS_STRIP], y[HELD_ROWS];
    const int me = LOCAL_ID, strip = get_group_id(0), band = get_group_id(1);
    const int own_row = me % HELD_ROWS, segment = me / HELD_ROWS * HELD_ROWS;
    const Lines rows = tile_span(band, height, a_shape.rows),
                columns = tile_span(strip, CENSUS_STRIP, a_shape.columns);
    const int j = columns.begin + me;
    const long place = MAPPED(across, j);
    EACH (v, THIN_VECTORS)
        ((local real *)&z[me])[v] = column_factor(PASS(given), v, j, place);
    const real threshold = threshold_for(sum_of_all(sampled(PASS(sample), skipped, me), (local real *)tile),
                                         PASS(sample), skipped);
    if (j == 0 && band == 0)
        AT(used_threshold, 0, 0) = make_scalar(threshold, 0);

    ROLLED
    for (int is_below = 0; is_below < 2; is_below++) {
        const Lines reached = lines_beside(
            PASS_MAP(down), rows, MAPPED(across, is_below ? columns.begin : columns.end - 1), is_below);
        const Lines own =
            j < columns.end ? lines_beside(PASS_MAP(down), rows, place, is_below) : (Lines){0, 0};
        Tally column = {{ZERO}};
        scalar entries[HELD_ROWS];
        fetch(entries, &AT(a, 0, j), a_shape.row_stride, reached.begin, own);
        for (int top = reached.begin; top < reached.end; top += HELD_ROWS) {
            if (me < HELD_ROWS * THIN_VECTORS)
                ((local real *)y)[me] = row_factor(PASS(weights), me % THIN_VECTORS, top + me / THIN_VECTORS,
                                                   MAPPED(down, top + me / THIN_VECTORS));
            EACH (r, HELD_ROWS)
                tile[r][me] = entries[r];
            barrier(CLK_LOCAL_MEM_FENCE);
            if (weights_shape.columns) {
                EACH (r, HELD_ROWS)
                    column.sum = fma(modulus(entries[r]), y[r][0], column.sum);
            } else {
                EACH (r, HELD_ROWS)
                    tally(&column, entries[r], y[r], threshold);
            }
            fetch(entries, &AT(a, 0, j), a_shape.row_stride, top + HELD_ROWS, own);

            /* A segment's sums take the place of its entries. */
            Tally row = {{ZERO}};
            EACH (k, HELD_ROWS)
                tally(&row, tile[own_row][segment + k], z[segment + k], threshold);
            EACH (field, CENSUS_FIELDS)
                tile[own_row][segment + field] = field_of(&row, field);
            barrier(CLK_LOCAL_MEM_FENCE);
            const int field = me / HELD_ROWS;
            if (field < CENSUS_FIELDS && top + own_row < reached.end) {
                scalar sum = ZERO;
                EACH (k, CENSUS_STRIP / HELD_ROWS)
                    sum = join_field(field, sum, tile[own_row][k * HELD_ROWS + field]);
                PART_OF(row_parts, strip, !is_below, field, top + own_row) = sum;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (own.begin < own.end) {
            EACH (field, CENSUS_FIELDS)
                PART_OF(column_parts, band, is_below, field, j) = field_of(&column, field);
        }
    }
}

#endif
