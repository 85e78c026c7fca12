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

INLINE void subtract_block(double sums[4], const double x[4], local const real2 block[8][4])
{
    const double2 low = -(double2)(x[0], x[2]), high = -(double2)(x[1], x[3]);
    const double2 factors = convert_double2(((local const real2 *)block)[get_local_id(0) % 32]);
    MMA(sums, low, high, factors);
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

/* B = T^-1 B for a lower triangle, or for several at even steps. A lane reads back only what it wrote itself.
 */
kernel THREADS(TENSOR_BAND) void substitute(MATRIX(t), const long is_unit, MATRIX(b), const long t_step,
                                            const long b_step)
{
    t += get_group_id(1) * t_step;
    b += get_group_id(1) * b_step;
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

#endif
