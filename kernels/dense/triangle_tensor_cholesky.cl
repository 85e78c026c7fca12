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
#define PADDED_TILE (TILE + 2 * PIECE) /* so that a fragment's rows lie in different banks */
#define TILE_PATIENCE (1 << 24)        /* polls, some seconds, before the factor is given up */

typedef real TileRow[PADDED_TILE];

typedef struct {
    union {
        TileRow above[CHUNKS][2][CHUNK]; /* over the diagonal tile, and over the group's own */
        struct {
            TileRow triangle[TILE], solved[TILE];
            double unsolved[8][TILE + 2], reciprocals[TILE];
        };
    };
    int number, finished;
} Workbench;

/* A work-item copies a piece of every ROWS_APART-th row of a tile. */
#define ROWS_APART (CHOLESKY_THREADS * PIECE / TILE)
#define PIECE_ROW (LOCAL_ID / (TILE / PIECE))
#define PIECE_COLUMN (LOCAL_ID % (TILE / PIECE) * PIECE)

typedef struct {
    global real *at;
    long step;
    int entries; /* that lie in the matrix */
} Piece;

INLINE Piece first_piece(MATRIX(a), int row, int column)
{
    return (Piece){a + a_shape.offset + (row + PIECE_ROW) * a_shape.row_stride + column + PIECE_COLUMN,
                   ROWS_APART * a_shape.row_stride,
                   clamp((int)a_shape.columns - column - PIECE_COLUMN, 0, PIECE)};
}

/* Starts its copy to the n-th of those rows, with zeros for what is not wanted, and moves on. */
INLINE void stage_piece(local TileRow *to, int n, Piece *piece, bool is_wanted, bool is_aligned)
{
    local real *place = to[PIECE_ROW + n * ROWS_APART] + PIECE_COLUMN;
    if (is_aligned) {
        start_reals(place, piece->at, is_wanted ? piece->entries * sizeof(real) : 0);
    } else {
        EACH (k, PIECE)
            start_real(place + k, piece->at + k, is_wanted && k < piece->entries);
    }
    piece->at += piece->step;
}

/* A lane's entries of 8 rows: in its warp's columns, and in the columns that stand for each block. */
typedef struct {
    double2 low, high, factors[TILE_BLOCKS];
} Fragments;

INLINE void read_fragments(Fragments *read, local const TileRow *over_diagonal, local const TileRow *over_own)
{
    const int t = LOCAL_ID % 4, g = LOCAL_ID % 32 / 4, own = LOCAL_ID / 32 * 16 + g;
    read->low = (double2)(over_own[t][own], over_own[t][own + 8]);
    read->high = (double2)(over_own[t + 4][own], over_own[t + 4][own + 8]);
    EACH (i, TILE_BLOCKS)
        read->factors[i] = (double2)(over_diagonal[t][8 * i + g], over_diagonal[t + 4][8 * i + g]);
}

/* sums += what the rows from `first` to `end`, at least a tile, give to the tile at (row, column). A warp may
 * have its tensor core to itself, so it starts the copies in between the matrix instructions. */
INLINE void add_rows_above(double sums[TILE_BLOCKS][4], local Workbench *bench, MATRIX(a), int row,
                           int column, int first, int end, bool is_aligned)
{
    enum { COPIES = CHUNK / ROWS_APART };
    Piece pieces[2] = {first_piece(PASS(a), first, row), first_piece(PASS(a), first, column)};
    EACH (chunk, CHUNKS - 1) {
        EACH (n, 2 * COPIES)
            stage_piece(bench->above[chunk][n % 2], n / 2, &pieces[n % 2], true, is_aligned);
        close_batch();
    }
    const uint chunks = (end - first) / CHUNK;
    ROLLED
    for (uint chunk = 0; chunk < chunks; chunk++) {
        const uint ahead = chunk + CHUNKS - 1;
        await_all_but_two_batches();
        Fragments read[CHUNK / 8];
        EACH (k, CHUNK / 8)
            read_fragments(&read[k], bench->above[chunk % CHUNKS][0] + 8 * k,
                           bench->above[chunk % CHUNKS][1] + 8 * k);
        EACH (k, CHUNK / 8)
            EACH (i, TILE_BLOCKS) {
                MMA(sums[i], read[k].low, read[k].high, read[k].factors[i]);
                const int n = (k * TILE_BLOCKS + i) / 2;
                if (i % 2 == 0 && n < 2 * COPIES)
                    stage_piece(bench->above[ahead % CHUNKS][n % 2], n / 2, &pieces[n % 2], ahead < chunks,
                                is_aligned);
            }
        close_batch();
    }
    await_reals();
}

/* Waits until two columns of tiles are finished beyond `row`, and says how far both are. A group that gives
 * up goes on regardless, and so lets the others end. */
INLINE int await_rows(local Workbench *bench, global const int *finished, int one, int other, int row,
                      global int *mark)
{
    if (LOCAL_ID < 32) {
        int rows, patience = TILE_PATIENCE;
        ROLLED
        do
            rows = ~warp_max(~read_announced(finished + (LOCAL_ID % 2 ? one : other) / TILE));
        while (rows <= row && --patience > 0);
        if (patience == 0)
            atomic_min(mark, MARK_STALLED);
        bench->finished = patience > 0 ? rows : INT_MAX;
    }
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
 * meanwhile solves its own column x. Returns the first row whose pivot is not positive, or TILE. */
INLINE int factor_block(double x[8], local const Workbench *bench, int first, int column)
{
    double u[8][8];
    EACH (p, 8)
        EACH (q, 8)
            u[p][q] = bench->unsolved[p][first + q];
    int good = TILE;
    EACH (p, 8) {
        good = u[p][p] >= DBL_MIN ? good : min(good, first + p);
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

/* Subtracts the solved block before this one from the rest, and hands this one out by columns. */
INLINE void reach_block(double held[TILE_BLOCKS][4], int block, local Workbench *bench,
                        local const TileRow *solved)
{
    const int lane = LOCAL_ID % 32;
    if (block > 0) {
        Fragments read;
        read_fragments(&read, bench->triangle + 8 * (block - 1), solved + 8 * (block - 1));
        const double2 low = -read.low, high = -read.high;
        EACH (i, TILE_BLOCKS)
            if (i >= block)
                MMA(held[i], low, high, read.factors[i]);
    }
    EACH (s, 4)
        bench->unsolved[lane % 4 * 2 + s % 2][LOCAL_ID / 32 * 16 + lane / 4 + s / 2 * 8] = held[block][s];
}

/* A diagonal tile posts each block of rows as soon as it is factored, so that the rest of its row can follow.
 * A word of mail is zero until it holds an entry's bits, inverted, and so needs no fence. A work-item has a
 * pair in each of two rows. */
#define MAIL_ROW(first, k) ((first) + 4 * (k) + LOCAL_ID / 32)
#define MAIL_COLUMN (LOCAL_ID % 32 * 2)
#define MAIL_BOX(mail, first, k) ((mail) + MAIL_ROW(first, k) * TILE + MAIL_COLUMN)

INLINE void post_block(global ulong *mail, local const Workbench *bench, int first)
{
    EACH (k, 2) {
        local const real *pair = bench->triangle[MAIL_ROW(first, k)] + MAIL_COLUMN;
        post_words(MAIL_BOX(mail, first, k), max(~as_ulong((double)pair[0]), 1UL),
                   max(~as_ulong((double)pair[1]), 1UL));
    }
}

INLINE void peek_at_block(ulong2 words[2], global const ulong *mail, int first)
{
    EACH (k, 2)
        words[k] = peek_at_words(MAIL_BOX(mail, first, k));
}

/* `words` holds an earlier look at the block. */
INLINE void receive_block(ulong2 words[2], global const ulong *mail, local Workbench *bench, int first,
                          int *patience)
{
    while ((!words[0].x | !words[0].y | !words[1].x | !words[1].y) && --*patience > 0)
        peek_at_block(words, mail, first);
    double divisor = 1;
    int divisor_row = -1;
    EACH (k, 2) {
        const int i = MAIL_ROW(first, k);
        const double left = as_double(~words[k].x), right = as_double(~words[k].y);
        *(local real2 *)(bench->triangle[i] + MAIL_COLUMN) = (real2)((real)left, (real)right);
        if (i / 2 * 2 == MAIL_COLUMN)
            divisor = i % 2 ? right : left, divisor_row = i;
    }
    if (divisor_row >= 0)
        bench->reciprocals[divisor_row] = 1 / divisor;
}

/* Leaves the tile in `solved`, and returns its rows before the first pivot that is not positive. `mail` is
 * NULL for a diagonal tile that is alone in its row. */
INLINE int finish_tile(double held[TILE_BLOCKS][4], local Workbench *bench, local TileRow *solved, int rows,
                       bool is_diagonal, global ulong *mail, global int *mark)
{
    const int own = LOCAL_ID / 32 * 16 + LOCAL_ID % 16;
    int good = rows, patience = TILE_PATIENCE;
    ulong2 words[2];
    if (!is_diagonal)
        peek_at_block(words, mail, 0);
    ROLLED
    for (int first = 0; first < rows; first += 8) {
        EACH (block, TILE_BLOCKS) /* registers need constant indices */
            if (first == 8 * block)
                reach_block(held, block, bench, solved);
        if (!is_diagonal) {
            receive_block(words, mail, bench, first, &patience);
            if (first + 8 < rows)
                peek_at_block(words, mail, first + 8);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        double x[8];
        EACH (p, 8)
            x[p] = bench->unsolved[p][own];
        if (is_diagonal) {
            const int first_bad = factor_block(x, bench, first, own);
            good = min(good, first_bad);
        } else {
            solve_column(x, bench, first);
        }
        EACH (p, 8)
            solved[first + p][own] = x[p]; /* the halves of a warp write the same */
        barrier(CLK_LOCAL_MEM_FENCE);
        if (is_diagonal && mail)
            post_block(mail, bench, first);
    }
    if (patience <= 0)
        atomic_min(mark, MARK_STALLED);
    return good;
}

/* A whole tile gets zeros below the diagonal. */
INLINE void store_tile(local const TileRow *solved, MATRIX(a), int row, int column, int rows, bool is_aligned)
{
    typedef real Entries __attribute__((ext_vector_type(PIECE)));
    Piece piece = first_piece(PASS(a), row, column);
    if (is_aligned && rows == TILE && column + TILE <= a_shape.columns) {
        EACH (n, TILE / ROWS_APART) {
            const int i = PIECE_ROW + n * ROWS_APART, below = row + i - column - PIECE_COLUMN;
            Entries entries = *(local const Entries *)(solved[i] + PIECE_COLUMN);
            EACH (k, PIECE)
                entries[k] = k < below ? 0 : entries[k];
            *(global Entries *)(piece.at + n * piece.step) = entries;
        }
        return;
    }
    ROLLED
    for (int i = PIECE_ROW; i < rows; i += ROWS_APART, piece.at += piece.step)
        EACH (k, PIECE)
            if (k < piece.entries && row + i <= column + PIECE_COLUMN + k)
                piece.at[k] = solved[i][PIECE_COLUMN + k];
}

/* Zeros stand for what lies outside the matrix or below the diagonal. */
INLINE void load_tile(double held[TILE_BLOCKS][4], MATRIX(a), int row, int column)
{
    const int top = row + LOCAL_ID % 4 * 2, left = column + LOCAL_ID / 32 * 16 + LOCAL_ID % 32 / 4;
    EACH (s, 4) {
        const int i = top + s % 2, j = left + s / 2 * 8;
        const int rows = j < a_shape.columns ? min((int)a_shape.rows, j + 1) - i : 0;
        global const real *entry = a + a_shape.offset + i * a_shape.row_stride + j;
        EACH (block, TILE_BLOCKS)
            held[block][s] = 8 * block < rows ? entry[8 * block * a_shape.row_stride] : 0;
    }
}

/* The rows above a tile are summed and subtracted `block` at a time, as the updates of a sweep would do it.
 * After the mail come the counter of tiles, and the finished rows of each column of tiles. All start at zero.
 */
kernel THREADS(CHOLESKY_THREADS) void factor_tiles(MATRIX(a), const long block, const long first_row,
                                                   global int *mark, global ulong *mail,
                                                   const long mail_words)
{
    local Workbench bench __attribute__((aligned(16)));
    global int *counts = (global int *)(mail + mail_words), *finished = counts + 1;
    const int across = (a_shape.columns + TILE - 1) / TILE;
    const bool is_aligned = (a_shape.offset | a_shape.row_stride) % PIECE == 0;
    for (int row = 0, earlier = 0;;) {
        if (LOCAL_ID == 0)
            bench.number = atomic_inc(counts);
        barrier(CLK_LOCAL_MEM_FENCE);
        const int number = bench.number;
        for (; row < a_shape.rows && number - earlier >= across - row / TILE; row += TILE)
            earlier += across - row / TILE;
        if (row >= a_shape.rows)
            return;
        const int column = row + (number - earlier) * TILE, rows = min((int)a_shape.rows - row, TILE);
        double held[TILE_BLOCKS][4];
        load_tile(held, PASS(a), row, column);

        ROLLED
        for (int done = 0; done < row;) {
            double sums[TILE_BLOCKS][4];
            EACH (i, TILE_BLOCKS)
                EACH (s, 4)
                    sums[i][s] = 0;
            ROLLED
            for (const int end = min(done + (int)block, row); done < end;) {
                const int finished_rows = await_rows(&bench, finished, row, column, done, mark);
                const int ready = min(finished_rows, end);
                if (is_aligned)
                    add_rows_above(sums, &bench, PASS(a), row, column, done, ready, true);
                else
                    add_rows_above(sums, &bench, PASS(a), row, column, done, ready, false);
                done = ready;
            }
            EACH (i, TILE_BLOCKS)
                EACH (s, 4)
                    held[i][s] = (real)(held[i][s] - sums[i][s]);
        }

        local TileRow *solved = column > row ? bench.solved : bench.triangle;
        const int good = finish_tile(held, &bench, solved, rows, column == row,
                                     row + TILE < a_shape.columns ? mail + row * TILE : 0, mark);
        store_tile(solved, PASS(a), row, column, rows, is_aligned);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (LOCAL_ID == 32) {
            announce(finished + column / TILE, row + TILE);
            if (good < rows)
                atomic_min(mark, (int)first_row + row + good);
        }
    }
}

#endif
