/* The Cholesky factor of a real block row in one launch. The work-groups take its tiles from a counter, row
 * by row. A tile subtracts the rows above it as they are finished, and is then factored, or solved with its
 * row's diagonal tile. It waits only for tiles that were taken before it, so the groups need not all be
 * resident.
 *
 * As in triangle_tensor.cl, a warp holds 16 columns of the tile, transposed, in blocks of 8 rows. */
#if FAMILY_TENSOR && !IS_COMPLEX

#define TILE CHOLESKY_TILE
#define TILE_BLOCKS (TILE / 8)
#define CHUNK 16                       /* rows that are staged together */
#define CHUNKS 4                       /* in the ring */
#define PIECE (16 / (int)sizeof(real)) /* entries that one copy can move */
#define PADDED_TILE (TILE + 2 * PIECE) /* so that a fragment's rows lie in different banks */
#define TILE_PATIENCE (1 << 24)        /* polls, some seconds, before the factor is given up */

typedef real TileRow[PADDED_TILE];

typedef struct {
    union {
        TileRow above[CHUNKS][2][CHUNK]; /* over the diagonal tile, and over the group's own */
        struct {
            TileRow triangle[TILE], solved[8];
            double unsolved[8][TILE + 2], reciprocals[TILE];
        };
    };
    int number, finished;
} Workbench;

/* Starts the copy of `count` rows of a tile's width, with zeros outside the matrix. */
INLINE void stage_rows(local TileRow *to, int count, MATRIX(a), int row, int column)
{
    enum { ACROSS = TILE / PIECE, DOWN = CHOLESKY_THREADS / ACROSS };
    const int i = LOCAL_ID / ACROSS, j = LOCAL_ID % ACROSS * PIECE;
    const int wanted = clamp((int)a_shape.columns - column - j, 0, PIECE), rows = a_shape.rows - row - i;
    const bool is_aligned = (a_shape.offset | a_shape.row_stride) % PIECE == 0;
    global const real *from = a + a_shape.offset + (row + i) * a_shape.row_stride + column + j;
    if (is_aligned) {
        EACH (n, TILE / DOWN)
            if (n * DOWN < count)
                start_reals(to[i + n * DOWN] + j, from + n * DOWN * a_shape.row_stride,
                            n * DOWN < rows ? wanted * sizeof(real) : 0);
        return;
    }
    ROLLED
    for (int down = 0; down < count; down += DOWN)
        EACH (k, PIECE)
            start_real(to[i + down] + j + k, from + down * a_shape.row_stride + k, down < rows && k < wanted);
}

/* Adds what 8 rows give to the first `count` blocks. */
INLINE void add_rows(double sums[TILE_BLOCKS][4], int count, double sign, local const real *over_diagonal,
                     local const real *over_own)
{
    const int lane = LOCAL_ID % 32, place = lane % 4 * PADDED_TILE + lane / 4;
    local const real *own = over_own + place + LOCAL_ID / 32 * 16, *left = over_diagonal + place;
    const double2 low = (double2)(own[0], own[8]) * sign;
    const double2 high = (double2)(own[4 * PADDED_TILE], own[4 * PADDED_TILE + 8]) * sign;
    double2 factors[TILE_BLOCKS];
    EACH (i, TILE_BLOCKS)
        factors[i] = (double2)(left[8 * i], left[4 * PADDED_TILE + 8 * i]);
    EACH (i, TILE_BLOCKS)
        if (i / 2 * 2 < count)
            MMA(sums[i], low, high, factors[i]);
}

/* sums += what the rows from `first` to `end` give to the tile at (row, column). */
INLINE void add_rows_above(double sums[TILE_BLOCKS][4], local Workbench *bench, MATRIX(a), int row,
                           int column, int first, int end)
{
    ROLLED
    for (int at = first - (CHUNKS - 1) * CHUNK; at < end; at += CHUNK) {
        const int ahead = at + (CHUNKS - 1) * CHUNK;
        if (at >= first)
            await_all_but_two_batches();
        if (ahead < end) {
            stage_rows(bench->above[(uint)ahead / CHUNK % CHUNKS][0], CHUNK, PASS(a), ahead, row);
            stage_rows(bench->above[(uint)ahead / CHUNK % CHUNKS][1], CHUNK, PASS(a), ahead, column);
        }
        close_batch();
        if (at >= first)
            EACH (half_chunk, CHUNK / 8)
                add_rows(sums, TILE_BLOCKS, 1, bench->above[(uint)at / CHUNK % CHUNKS][0][8 * half_chunk],
                         bench->above[(uint)at / CHUNK % CHUNKS][1][8 * half_chunk]);
    }
}

/* Waits until two columns of tiles are finished beyond `row`, and says how far both are. A group that gives
 * up goes on regardless, and so lets the others end. */
INLINE int await_rows(local Workbench *bench, global const int *finished, int one, int other, int row,
                      global int *mark)
{
    int rows = 0;
    if (LOCAL_ID < 32) {
        int patience = TILE_PATIENCE;
        do
            rows = ~warp_max(~read_announced(finished + (LOCAL_ID % 2 ? one : other) / TILE));
        while (rows <= row && --patience > 0);
        if (patience == 0) {
            atomic_min(mark, MARK_STALLED);
            rows = INT_MAX;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LOCAL_ID == 0)
        bench->finished = rows;
    barrier(CLK_LOCAL_MEM_FENCE);
    return bench->finished;
}

/* The root, which is exact for a perfect square, and its reciprocal. */
INLINE double2 root_of(double square)
{
    const double rough = rough_reciprocal_root(square), estimate = square * rough;
    const double error = fma(-estimate, rough, 1), series = fma(0.375, error, 0.5);
    const double reciprocal = fma(rough * error, series, rough),
                 root = fma(estimate * error, series, estimate);
    return (double2)(fma(fma(-root, root, square), 0.5 * reciprocal, root), reciprocal);
}

/* Every work-item factors the 8 x 8 block at `first` for itself, which is quicker than passing it around, and
 * meanwhile solves its own column x. Returns the rows with a positive pivot before the first without. */
INLINE int factor_block(double x[8], local const Workbench *bench, int first, int column)
{
    double u[8][8];
    EACH (p, 8)
        EACH (q, 8)
            u[p][q] = bench->unsolved[p][first + q];
    int good = 8;
    EACH (p, 8) {
        good = u[p][p] >= DBL_MIN ? good : min(good, p);
        const double2 root = root_of(u[p][p]);
        EACH (q, 8)
            if (q > p)
                u[p][q] = divided(u[p][q], root);
        x[p] = column == first + p ? root.x : divided(x[p], root);
        EACH (r, 8)
            if (r > p) {
                EACH (q, 8)
                    if (q >= r)
                        u[r][q] = fma(-u[p][r], u[p][q], u[r][q]);
                x[r] = fma(-u[p][r], x[p], x[r]);
            }
    }
    return good;
}

INLINE void solve_column(double x[8], local const Workbench *bench, int first)
{
    EACH (p, 8) {
        local const real *u = bench->triangle[first + p] + first;
        x[p] = divided(x[p], (double2)(u[p], bench->reciprocals[first + p]));
        EACH (r, 8)
            if (r > p)
                x[r] = fma(-(double)u[r], x[p], x[r]);
    }
}

/* Each turn shifts the blocks up by one, so that the loop indexes registers by constants. */
INLINE void finish_tile(double held[TILE_BLOCKS][4], local Workbench *bench, MATRIX(a), int row, int column,
                        int first_row, global int *mark)
{
    const int lane = LOCAL_ID % 32, left = LOCAL_ID / 32 * 16, own = left + lane % 16;
    const int rows = min((int)a_shape.rows - row, TILE);
    const bool is_diagonal = row == column;
    global real *out = a + a_shape.offset + (row + lane / 16 * 4) * a_shape.row_stride + column + own;
    ROLLED
    for (int first = 0; first < rows; first += 8, out += 8 * a_shape.row_stride) {
        EACH (s, 4)
            bench->unsolved[lane % 4 * 2 + s % 2][left + lane / 4 + s / 2 * 8] = held[0][s];
        barrier(CLK_LOCAL_MEM_FENCE);
        double x[8];
        EACH (p, 8)
            x[p] = bench->unsolved[p][own];
        int good = 8;
        if (is_diagonal)
            good = factor_block(x, bench, first, own);
        else
            solve_column(x, bench, first);

        local TileRow *solved = is_diagonal ? bench->triangle + first : bench->solved;
        EACH (p, 8)
            if (lane < 16) /* the other half has the same columns */
                solved[p][own] = x[p];
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH (i, TILE_BLOCKS - 1)
            EACH (s, 4)
                held[i][s] = held[i + 1][s];
        add_rows(held, (rows - first - 1) / 8, -1, bench->triangle[first] + first + 8, solved[0]);
        EACH (p, 4) {
            const int i = first + lane / 16 * 4 + p;
            if (i < rows && column + own < a_shape.columns && row + i <= column + own)
                out[p * a_shape.row_stride] = solved[i - first][own];
        }
        if (good < min(8, rows - first) && LOCAL_ID == 0)
            atomic_min(mark, first_row + row + first + good);
    }
}

/* The rows above a tile are summed and subtracted `block` at a time, as the updates of a sweep would do it.
 * counts[0] is the counter, and the rest are the finished rows of each column of tiles; all start at zero. */
kernel THREADS(CHOLESKY_THREADS) void factor_tiles(MATRIX(a), const long block, const long first_row,
                                                   global int *mark, global int *counts)
{
    local Workbench bench __attribute__((aligned(16)));
    global int *finished = counts + 1;
    const int lane = LOCAL_ID % 32, across = (a_shape.columns + TILE - 1) / TILE;
    for (int row = 0, earlier = 0;;) {
        if (LOCAL_ID == 0)
            bench.number = atomic_inc(counts);
        barrier(CLK_LOCAL_MEM_FENCE);
        const int number = bench.number;
        for (; row < a_shape.rows && number - earlier >= across - row / TILE; row += TILE)
            earlier += across - row / TILE;
        if (row >= a_shape.rows)
            return;
        const int column = row + (number - earlier) * TILE;

        double held[TILE_BLOCKS][4];
        const int top = row + lane % 4 * 2, left = column + LOCAL_ID / 32 * 16 + lane / 4;
        global const real *entry = a + a_shape.offset + top * a_shape.row_stride + left;
        EACH (i, TILE_BLOCKS)
            EACH (s, 4) {
                const int down = 8 * i + s % 2, right = s / 2 * 8;
                held[i][s] =
                    top + down < a_shape.rows && top + down <= left + right && left + right < a_shape.columns
                        ? entry[down * a_shape.row_stride + right]
                        : 0;
            }

        ROLLED
        for (int done = 0; done < row;) {
            double sums[TILE_BLOCKS][4];
            EACH (i, TILE_BLOCKS)
                EACH (s, 4)
                    sums[i][s] = 0;
            ROLLED
            for (const int end = min(done + (int)block, row); done < end;) {
                const int ready = min(await_rows(&bench, finished, row, column, done, mark), end);
                add_rows_above(sums, &bench, PASS(a), row, column, done, ready);
                done = ready;
            }
            EACH (i, TILE_BLOCKS)
                EACH (s, 4)
                    held[i][s] = (real)(held[i][s] - sums[i][s]);
        }

        if (column > row) {
            await_rows(&bench, finished, row, row, row, mark);
            stage_rows(bench.triangle, TILE, PASS(a), row, row);
            await_reals();
            if (LOCAL_ID < TILE)
                bench.reciprocals[LOCAL_ID] = 1 / (double)bench.triangle[LOCAL_ID][LOCAL_ID];
        } else {
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        finish_tile(held, &bench, PASS(a), row, column, first_row, mark);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (LOCAL_ID == 32)
            announce(finished + column / TILE, row + TILE);
    }
}

#endif
