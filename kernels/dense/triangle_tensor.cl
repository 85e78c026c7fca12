/* Substitution through a real triangle on the tensor cores, a band of rows at a time. A warp holds 16
 * columns of the band, transposed, as the sums of its matrix instruction. Solved rows, just as they lie in
 * those registers, are the left operand that takes them out of the rows below. */
#if FAMILY_TENSOR && !IS_COMPLEX

#define BLOCKS (TENSOR_BAND / 8)
#define STRETCH 4 /* blocks left of the band's diagonal that are staged together */

typedef struct {
    /* 8 x 8 blocks of T, in columns of blocks: two stretches, or the band's triangle. The spare ones let the
     * last column be read as far as any other. */
    real2 blocks[BLOCKS * (BLOCKS + 1) / 2 + 2][8][4];
    double2 divisors[TENSOR_BAND]; /* the diagonal, and its reciprocal */
} Staged;

#define TRIANGLE_PLACE(j) ((j) * (2 * BLOCKS + 1 - (j)) / 2) /* of the band's j-th diagonal block */

/* Starts the copy of the band's blocks from `column` on: its triangle, or a stretch to blocks[place].
 * A work-item takes one entry of every other block. */
INLINE void stage_blocks(local Staged *staged, bool is_triangle, int place, MATRIX(t), int band, int column)
{
    const int me = get_local_id(0), major = me / 8 % 8, minor = me % 8, odd = me / 64;
    const bool is_by_rows = abs(t_shape.column_stride) == 1;
    const int i = is_by_rows ? major : minor, p = is_by_rows ? minor : major, row = band + 8 * odd + i;
    const int rows_left = t_shape.rows - row;
    global const real *from = &AT(t, row, column + p);
    local real *to = (local real *)staged->blocks[place + odd][i] + p;
    EACH (n, BLOCKS / 2) {
        global const real *entry = from;
        EACH (j, BLOCKS) {
            if (!is_triangle && j < STRETCH)
                start_real(to + 64 * (j * BLOCKS + 2 * n), entry, 16 * n < rows_left);
            else if (is_triangle && j <= 2 * n + 1 && (j <= 2 * n || odd))
                start_real(to + 64 * (TRIANGLE_PLACE(j) + 2 * n - j), entry,
                           16 * n < rows_left && (j < 2 * n || 8 * (j - 2 * n - odd) + p <= i));
            entry += 8 * t_shape.column_stride;
        }
        from += 16 * t_shape.row_stride;
    }
}

/* A lane holds rows 2 t and 2 t + 1 of each block, in columns g and g + 8: see MMA. */
typedef struct {
    global real *first; /* its entry in the first block */
    long stride;
    bool has_column[2];
} Strip;

/* `count` blocks from row `row` on, of which `rows` exist. */
INLINE void load_blocks(double x[][4], int count, Strip strip, int row, int rows)
{
    global const real *entry = strip.first + row * strip.stride;
    rows -= (int)get_local_id(0) % 4 * 2;
    EACH (i, BLOCKS) {
        EACH (s, 4)
            if (i < count)
                x[i][s] = 8 * i + s % 2 < rows && strip.has_column[s / 2]
                              ? (s % 2 ? entry + strip.stride : entry)[s / 2 * 8]
                              : 0;
        entry += 8 * strip.stride;
    }
}

/* Lane 4 g + t has the entries 2 t and 2 t + 1 of row g of T's block. */
INLINE void subtract_pairs(double sums[4], const double x[4], real2 pair)
{
    const double2 low = -(double2)(x[0], x[2]), high = -(double2)(x[1], x[3]);
    const double2 factors = convert_double2(pair);
    MMA(sums, low, high, factors);
}

INLINE void subtract_block(double sums[4], const double x[4], local const real2 block[8][4])
{
    subtract_pairs(sums, x, ((local const real2 *)block)[get_local_id(0) % 32]);
}

INLINE double divided(double a, double2 divisor)
{
    const double estimate = a * divisor.y;
    return fma(fma(-estimate, divisor.x, a), divisor.y, estimate);
}

/* In turn, each of four neighbouring lanes finishes its two rows and hands them to the others. */
INLINE void solve_block(double x[4], local const real2 block[8][4], local const double2 *divisors,
                        bool is_unit)
{
    const int lane = get_local_id(0) % 32, t = lane % 4;
    const double2 upper = divisors[2 * t], lower = divisors[2 * t + 1];
    const double between = block[2 * t + 1][t].x;
    EACH (turn, 4) {
        const double2 above = convert_double2(block[2 * t][turn]),
                      below = convert_double2(block[2 * t + 1][turn]);
        EACH (c, 2) {
            double first = is_unit ? x[2 * c] : divided(x[2 * c], upper);
            double second = fma(-between, first, x[2 * c + 1]);
            second = is_unit ? second : divided(second, lower);
            if (turn < 3) {
                first = warp_fetch_double(first, lane - t + turn);
                second = warp_fetch_double(second, lane - t + turn);
            }
            const double next_first = fma(-above.y, second, fma(-above.x, first, x[2 * c]));
            const double next_second = fma(-below.y, second, fma(-below.x, first, x[2 * c + 1]));
            x[2 * c] = t == turn ? first : t > turn ? next_first : x[2 * c];
            x[2 * c + 1] = t == turn ? second : t > turn ? next_second : x[2 * c + 1];
        }
    }
    EACH (s, 4)
        x[s] = (real)x[s];
}

/* Each turn shifts the blocks up by one, so that the loop indexes registers by constants. */
INLINE void solve_band(double sums[BLOCKS][4], local const Staged *staged, bool is_unit, Strip strip,
                       int band, int rows)
{
    global real *entry = strip.first + band * strip.stride;
    ROLLED
    for (int first = 0, place = 0; first < rows; place += BLOCKS - first / 8, first += 8) {
        double x[4] = {sums[0][0], sums[0][1], sums[0][2], sums[0][3]};
        solve_block(x, staged->blocks[place], staged->divisors + first, is_unit);
        EACH (i, BLOCKS - 1)
            if (first + 8 * (i / 3 * 3 + 1) < rows) {
                EACH (s, 4)
                    sums[i][s] = sums[i + 1][s];
                subtract_block(sums[i], x, staged->blocks[place + i + 1]);
            }
        EACH (s, 4)
            if (first + (int)get_local_id(0) % 4 * 2 + s % 2 < rows && strip.has_column[s / 2])
                (s % 2 ? entry + strip.stride : entry)[s / 2 * 8] = x[s];
        entry += 8 * strip.stride;
    }
}

/* B = T^-1 B for a lower triangle. A lane reads back only what it wrote itself. */
kernel THREADS(TENSOR_BAND) void substitute(MATRIX(t), const long is_unit, MATRIX(b))
{
    local Staged staged;
    const int me = get_local_id(0), order = t_shape.rows;
    const long column = get_group_id(0) * TENSOR_SOLVE_COLUMNS + me / 32 * 16 + me % 32 / 4;
    const Strip strip = {&AT(b, me % 4 * 2, column),
                         b_shape.row_stride,
                         {column < b_shape.columns, column + 8 < b_shape.columns}};

    ROLLED
    for (int band = 0; band < order; band += TENSOR_BAND) {
        const int rows = min(order - band, TENSOR_BAND);
        const double divisor = me < rows && !is_unit ? AT(t, band + me, band + me) : 1;
        double sums[BLOCKS][4], x[STRETCH][4], next[STRETCH][4];
        load_blocks(sums, BLOCKS, strip, band, rows);

        /* One stretch arrives while the one before is multiplied. */
        ROLLED
        for (int turn = 0; turn <= band / (8 * STRETCH) && band > 0; turn++) {
            await_reals();
            EACH (j, STRETCH)
                EACH (s, 4)
                    x[j][s] = next[j][s];
            if (turn * 8 * STRETCH < band) {
                load_blocks(next, STRETCH, strip, turn * 8 * STRETCH, TENSOR_BAND);
                stage_blocks(&staged, false, turn % 2 * STRETCH * BLOCKS, PASS(t), band, turn * 8 * STRETCH);
            }
            if (turn == 0)
                continue;
            EACH (j, STRETCH)
                EACH (i, BLOCKS)
                    subtract_block(sums[i], x[j], staged.blocks[((turn + 1) % 2 * STRETCH + j) * BLOCKS + i]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        stage_blocks(&staged, true, 0, PASS(t), band, band);
        staged.divisors[me] = (double2)(divisor, 1 / divisor);
        await_reals();
        if (is_unit)
            solve_band(sums, &staged, true, strip, band, rows);
        else
            solve_band(sums, &staged, false, strip, band, rows);
    }
}

#define FETCHED 8 /* blocks of T that are on their way together */

/* Those from the `first` on, of the `count` that lie left of the diagonal. */
INLINE void fetch_pairs(real2 pairs[FETCHED], global const real *row, long stride, int first, int count)
{
    row += 8 * first * stride;
    EACH (j, FETCHED) {
        if (first + j < count)
            pairs[j] = (real2)(row[0], row[stride]);
        row += 8 * stride;
    }
}

/* The same, with the same bits, for too few columns to fill the device. A group has one strip, and its warps
 * take the blocks of rows in turn. Each subtracts the blocks above as their gates open. */
kernel THREADS(32 * NARROW_WARPS) void narrow_substitution(MATRIX(t), const long is_unit, MATRIX(b))
{
    local real2 solved[TENSOR_WHOLE_ORDER / 8][2][32], diagonal_blocks[NARROW_WARPS][8][4];
    local double2 divisors[NARROW_WARPS][8];
    local ulong gates[TENSOR_WHOLE_ORDER / 8];
    const int lane = LOCAL_ID % 32, warp = LOCAL_ID / 32, order = t_shape.rows, pair = lane % 4 * 2;
    const long column = get_group_id(0) * NARROW_COLUMNS + lane / 4;
    const Strip strip = {
        &AT(b, pair, column), b_shape.row_stride, {column < b_shape.columns, column + 8 < b_shape.columns}};
    if (LOCAL_ID < TENSOR_WHOLE_ORDER / 8)
        gate_create(&gates[LOCAL_ID], 32);
    barrier(CLK_LOCAL_MEM_FENCE);

    ROLLED
    for (int block = warp; 8 * block < order; block += NARROW_WARPS) {
        const int top = 8 * block, row = top + lane / 4;
        global const real *factors = &AT(t, min(row, order - 1), pair);
        double sums[1][4];
        real2 pairs[FETCHED], next[FETCHED];
        load_blocks(sums, 1, strip, top, order - top);
        fetch_pairs(next, factors, t_shape.column_stride, 0, block);
        const real divisor = row < order && !is_unit ? AT(t, row, row) : 1;
        const real2 own = (real2)(row < order && top + pair < row ? AT(t, row, top + pair) : 0,
                                  row < order && top + pair + 1 < row ? AT(t, row, top + pair + 1) : 0);
        warp_meet();
        diagonal_blocks[warp][lane / 4][lane % 4] = own;
        if (pair == 0)
            divisors[warp][lane / 4] = (double2)(divisor, 1 / (double)divisor);
        warp_meet();

        ROLLED
        for (int first = 0; first < block; first += FETCHED) {
            EACH (j, FETCHED)
                pairs[j] = next[j];
            fetch_pairs(next, factors, t_shape.column_stride, first + FETCHED, block);
            EACH (j, FETCHED) {
                if (first + j >= block)
                    break;
                gate_wait(&gates[first + j], 0);
                const real2 near = solved[first + j][0][lane], far = solved[first + j][1][lane];
                const double x[4] = {near.x, far.x, near.y, far.y};
                subtract_pairs(sums[0], x, pairs[j]);
            }
        }
        if (is_unit)
            solve_block(sums[0], diagonal_blocks[warp], divisors[warp], true);
        else
            solve_block(sums[0], diagonal_blocks[warp], divisors[warp], false);
        EACH (s, 2)
            solved[block][s][lane] = (real2)((real)sums[0][s], (real)sums[0][s + 2]);
        gate_arrive(&gates[block]);
        EACH (s, 4)
            if (top + pair + s % 2 < order && strip.has_column[s / 2])
                strip.first[(top + s % 2) * strip.stride + s / 2 * 8] = sums[0][s];
    }
}

#endif
