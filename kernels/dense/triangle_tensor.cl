/* Substitution through a real triangle on the tensor cores, in blocks of 8 rows. A warp holds 16 columns of a
 * block, transposed, as the sums of its matrix instruction. Solved rows, just as they lie in those registers,
 * are the left operand for the rows below. */
#if FAMILY_TENSOR && !IS_COMPLEX

/* A lane holds rows 2 t and 2 t + 1 of each block, in columns g and g + 8: see MMA. */
typedef struct {
    global real *first; /* its entry in the first block */
    long stride;
    int rows; /* from there on */
    bool has_column[2];
} Strip;

INLINE Strip strip_of(MATRIX(b), long left)
{
    const long column = left + LOCAL_ID % 32 / 4;
    return (Strip){&AT(b, LOCAL_ID % 4 * 2, column),
                   b_shape.row_stride,
                   b_shape.rows - LOCAL_ID % 4 * 2,
                   {column < b_shape.columns, column + 8 < b_shape.columns}};
}

/* The s-th of those in the block from row `top` on. */
INLINE global real *entry_of(Strip strip, int top, int s)
{
    return strip.first + (top + s % 2) * strip.stride + s / 2 * 8;
}

INLINE bool has_entry(Strip strip, int top, int s)
{
    return top + s % 2 < strip.rows & strip.has_column[s / 2];
}

INLINE void store_block(Strip strip, int top, const double x[4])
{
    EACH (s, 4)
        if (has_entry(strip, top, s))
            *entry_of(strip, top, s) = x[s];
}

/* Lane 4 g + t has the entries 2 t and 2 t + 1 of row g of T's block. */
INLINE void add_block(double sums[4], const double x[4], real2 pair)
{
    const double2 low = (double2)(x[0], x[2]), high = (double2)(x[1], x[3]), factors = convert_double2(pair);
    MMA(sums, low, high, factors);
}

INLINE double divided(double a, double2 divisor)
{
    const double estimate = a * divisor.y;
    return fma(fma(-estimate, divisor.x, a), divisor.y, estimate);
}

/* A block of a strip in local memory, padded for the banks. */
typedef double StripBlock[8][18];

#define OWN_ENTRY(block, s) (block)[LOCAL_ID % 4 * 2 + (s) % 2][LOCAL_ID % 32 / 4 + (s) / 2 * 8]

/* Leaves the solution in `solved`, where a lane finds a whole column. The halves of the warp do the same. */
INLINE void solve_block(const double x[4], local const real2 block[8][4], local const double2 *divisors,
                        bool is_unit, local StripBlock solved)
{
    EACH (s, 4)
        OWN_ENTRY(solved, s) = x[s];
    warp_meet();
    double column[8];
    EACH (i, 8)
        column[i] = solved[i][LOCAL_ID % 16];
    warp_meet();
    EACH (i, 8) {
        EACH (p, 8)
            if (p < i)
                column[i] =
                    fma(-(double)(p % 2 ? block[i][p / 2].y : block[i][p / 2].x), column[p], column[i]);
        column[i] = is_unit ? column[i] : divided(column[i], divisors[i]);
    }
    EACH (i, 8)
        solved[i][LOCAL_ID % 16] = (real)column[i];
}

/* For many columns, a group takes TENSOR_SOLVE_COLUMNS of them and goes down in bands of rows. A band passes
 * through T's columns and B's rows in stages, as a product does. From its diagonal on, a stage's rows have
 * first to be solved. */
#define BAND_BLOCKS (TENSOR_BAND / 8)
#define STAGE_BLOCKS (SOLVE_STAGE / 8)
#define SOLVE_THREADS (2 * TENSOR_SOLVE_COLUMNS)

/* [column of blocks][row of blocks]. The rows start at the band's top, or else at the stage's diagonal. */
typedef real2 StageBlocks[STAGE_BLOCKS][BAND_BLOCKS][8][4];

/* Lays T out as the stages of one band after another, with zeros from the diagonal on. */
kernel THREADS(32 * BAND_BLOCKS) void pack_triangle(MATRIX(t), global StageBlocks *packed)
{
    const int band = get_group_id(1), stage = get_group_id(0) / STAGE_BLOCKS;
    const int row = max(band * TENSOR_BAND, stage * SOLVE_STAGE) + LOCAL_ID / 4;
    const int column = get_group_id(0) * 8 + LOCAL_ID % 4 * 2;
    if (column >= (band + 1) * TENSOR_BAND)
        return;
    const int wanted = row < t_shape.rows ? row - column : 0;
    packed[SOLVE_STAGES(band) + stage][get_group_id(0) % STAGE_BLOCKS][LOCAL_ID / 32][LOCAL_ID % 32 / 4]
          [LOCAL_ID % 4] =
              (real2)(wanted > 0 ? AT(t, row, column) : 0, wanted > 1 ? AT(t, row, column + 1) : 0);
}

typedef struct {
    StageBlocks blocks;
    real rows[SOLVE_STAGE][TENSOR_SOLVE_COLUMNS + PIECE]; /* padded, for the banks */
} Stage;

INLINE void start_stage(local Stage *stage, global const StageBlocks *blocks, MATRIX(b), int top)
{
    enum { ACROSS = TENSOR_SOLVE_COLUMNS / PIECE, APART = SOLVE_THREADS / ACROSS };
    const int i = LOCAL_ID / ACROSS, j = LOCAL_ID % ACROSS * PIECE, rows = b_shape.rows - top - i;
    const long column = get_group_id(0) * TENSOR_SOLVE_COLUMNS + j;
    const int entries = clamp(b_shape.columns - column, 0L, (long)PIECE);
    global const real *from = b + b_shape.offset + (top + i) * b_shape.row_stride + column;
    if ((b_shape.offset | b_shape.row_stride) % PIECE == 0) {
        EACH (n, SOLVE_STAGE / APART)
            start_reals(stage->rows[i + n * APART] + j, from + n * APART * b_shape.row_stride,
                        n * APART < rows ? entries * sizeof(real) : 0);
    } else {
        ROLLED
        for (int down = 0; down < SOLVE_STAGE; down += APART)
            EACH (k, PIECE)
                start_real(stage->rows[i + down] + j + k, from + down * b_shape.row_stride + k,
                           down < rows && k < entries);
    }
    EACH (n, (int)sizeof(StageBlocks) / 16 / SOLVE_THREADS) {
        const int at = (n * SOLVE_THREADS + LOCAL_ID) * PIECE;
        start_reals((local real *)stage->blocks + at, (global const real *)blocks + at, 16);
    }
}

INLINE void read_block(double x[4], local const Stage *stage, int j)
{
    EACH (s, 4)
        x[s] =
            stage->rows[8 * j + LOCAL_ID % 4 * 2 + s % 2][LOCAL_ID / 32 * 16 + LOCAL_ID % 32 / 4 + s / 2 * 8];
}

INLINE real2 pair_of(local const Stage *stage, int j, int i)
{
    return ((local const real2 *)stage->blocks[j][i])[LOCAL_ID % 32];
}

INLINE void add_stage_block(double sums[BAND_BLOCKS][4], local const Stage *stage, int j)
{
    double x[4];
    read_block(x, stage, j);
    EACH (i, BAND_BLOCKS)
        add_block(sums[i], x, pair_of(stage, j, i));
}

/* Solves a stage's rows, of which the band has `rows` left. It shifts the sums up past them, so that
 * registers are indexed by constants. */
INLINE void solve_stage(double sums[BAND_BLOCKS][4], local const Stage *stage, local const double2 *divisors,
                        bool is_unit, Strip strip, int top, int rows, local StripBlock solved)
{
    double x[STAGE_BLOCKS][4];
    EACH (j, STAGE_BLOCKS) {
        read_block(x[j], stage, j);
        EACH (s, 4)
            x[j][s] -= sums[j][s];
        if (is_unit)
            solve_block(x[j], stage->blocks[j][j], divisors + 8 * j, true, solved);
        else
            solve_block(x[j], stage->blocks[j][j], divisors + 8 * j, false, solved);
        warp_meet();
        EACH (s, 4)
            x[j][s] = OWN_ENTRY(solved, s);
        EACH (i, STAGE_BLOCKS)
            if (i > j)
                add_block(sums[i], x[j], pair_of(stage, j, i));
        store_block(strip, top + 8 * j, x[j]);
    }
    EACH (later, BAND_BLOCKS / STAGE_BLOCKS - 1) {
        if ((later + 1) * SOLVE_STAGE >= rows)
            break;
        EACH (j, STAGE_BLOCKS)
            EACH (k, STAGE_BLOCKS) {
                const int i = later * STAGE_BLOCKS + k;
                EACH (s, 4)
                    sums[i][s] = sums[j == 0 ? i + STAGE_BLOCKS : i][s];
                add_block(sums[i], x[j], pair_of(stage, j, i + STAGE_BLOCKS));
            }
    }
}

/* B = T^-1 B for a lower triangle, of which only the diagonal is read outside `packed`. */
kernel THREADS(SOLVE_THREADS) void substitute(MATRIX(t), const long is_unit, MATRIX(b),
                                              global const StageBlocks *packed)
{
    local Stage stages[2] __attribute__((aligned(16)));
    local double2 divisors[TENSOR_WHOLE_ORDER]; /* the diagonal, and its reciprocal */
    local StripBlock solved[SOLVE_THREADS / 32];
    const int order = t_shape.rows;
    const long left = get_group_id(0) * TENSOR_SOLVE_COLUMNS;
    const Strip strip = strip_of(PASS(b), left + LOCAL_ID / 32 * 16);
    start_stage(&stages[0], packed, PASS(b), 0);
    for (int i = LOCAL_ID; i < TENSOR_WHOLE_ORDER && !is_unit; i += SOLVE_THREADS) {
        const double divisor = i < order ? AT(t, i, i) : 1;
        divisors[i] = (double2)(divisor, 1 / divisor);
    }

    ROLLED
    for (int band = 0, turn = 0; band < order; band += TENSOR_BAND) {
        const int end = min(band + TENSOR_BAND, order);
        double sums[BAND_BLOCKS][4];
        EACH (i, BAND_BLOCKS)
            EACH (s, 4)
                sums[i][s] = 0;
        ROLLED
        for (int top = 0; top < end; top += SOLVE_STAGE, turn++) {
            const int next = top + SOLVE_STAGE < end ? top + SOLVE_STAGE : 0;
            local const Stage *stage = &stages[turn % 2];
            await_reals();
            /* Two warps share a tensor core. One multiplies while the other starts its copies. */
            const bool starts_late = top < band && LOCAL_ID >= SOLVE_THREADS / 2;
            if (starts_late)
                add_stage_block(sums, stage, 0);
            if (next > 0 || end < order)
                start_stage(&stages[(turn + 1) % 2], packed + turn + 1, PASS(b), next);
            if (top >= band) {
                solve_stage(sums, stage, divisors + top, is_unit, strip, top, end - top,
                            solved[LOCAL_ID / 32]);
                continue;
            }
            /* All groups would otherwise wait for the memory at the same time, at the diagonal. */
            const int row = band + top + LOCAL_ID / 8;
            const long column = left + LOCAL_ID % 8 * 16;
            if (row < end && column < b_shape.columns)
                prefetch_line(&AT(b, row, column));
            EACH (j, STAGE_BLOCKS)
                if (j > 0 || !starts_late)
                    add_stage_block(sums, stage, j);
        }
    }
}

#define FETCHED 6 /* blocks of T that are on their way together */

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
    local StripBlock solved[TENSOR_WHOLE_ORDER / 8];
    local real2 diagonal_blocks[NARROW_WARPS][8][4];
    local double2 divisors[NARROW_WARPS][8];
    local ulong gates[TENSOR_WHOLE_ORDER / 8];
    const int lane = LOCAL_ID % 32, warp = LOCAL_ID / 32, order = t_shape.rows, pair = lane % 4 * 2;
    const Strip strip = strip_of(PASS(b), get_group_id(0) * NARROW_COLUMNS);
    if (LOCAL_ID < TENSOR_WHOLE_ORDER / 8)
        gate_create(&gates[LOCAL_ID], 32);
    barrier(CLK_LOCAL_MEM_FENCE);

    ROLLED
    for (int block = warp; 8 * block < order; block += NARROW_WARPS) {
        const int top = 8 * block, row = top + lane / 4;
        global const real *factors = &AT(t, min(row, order - 1), pair);
        double sums[4] = {0, 0, 0, 0}, x[4];
        real2 pairs[FETCHED], next[FETCHED];
        EACH (s, 4)
            x[s] = has_entry(strip, top, s) ? *entry_of(strip, top, s) : 0;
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
                double above[4];
                EACH (s, 4)
                    above[s] = OWN_ENTRY(solved[first + j], s);
                add_block(sums, above, pairs[j]);
            }
        }
        EACH (s, 4)
            x[s] -= sums[s];
        if (is_unit)
            solve_block(x, diagonal_blocks[warp], divisors[warp], true, solved[block]);
        else
            solve_block(x, diagonal_blocks[warp], divisors[warp], false, solved[block]);
        gate_arrive(&gates[block]);
        warp_meet();
        EACH (s, 4)
            x[s] = OWN_ENTRY(solved[block], s);
        store_block(strip, top, x);
    }
}

#endif
