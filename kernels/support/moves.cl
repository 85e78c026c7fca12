/* Copies that reorder: see local/entrywise/moves.h. */

#define LISTED(list, i) (list##_shape.columns ? AT(list, 0, i) : (i))

kernel THREADS(ENTRY_THREADS) void move_rows(const long count, MATRIX(from), ARRAY(const long, from_list),
                                             const Layout from_layout, const long from_origin, MATRIX(to),
                                             ARRAY(const long, to_list), const Layout to_layout,
                                             const long to_origin)
{
    Shape moved = to_shape;
    moved.rows = count;
    EACH_ROW (i, moved) {
        const long source = LISTED(from_list, i), target = LISTED(to_list, i);
        if (target < 0 || !owns_row(to_layout, to_origin + target))
            continue;
        global scalar *restrict out = &AT(to, local_row(to_layout, to_origin + target), 0);
        if (source < 0) {
            EACH_COLUMN (j, moved)
                out[j] = ZERO;
        } else if (owns_row(from_layout, from_origin + source)) {
            global const scalar *restrict in = &AT(from, local_row(from_layout, from_origin + source), 0);
            EACH_COLUMN (j, moved)
                out[j] = in[j];
        }
    }
}

kernel THREADS(ENTRY_THREADS) void gather_columns(MATRIX(from), ARRAY(const long, list), MATRIX(to))
{
    EACH_ROW (i, to_shape)
        EACH_COLUMN (j, to_shape)
            AT(to, i, j) = AT(from, i, AT(list, 0, j));
}

kernel THREADS(ENTRY_THREADS) void scatter_columns(MATRIX(from), ARRAY(const long, list), MATRIX(to))
{
    EACH_ROW (i, from_shape)
        EACH_COLUMN (j, from_shape)
            AT(to, i, AT(list, 0, j)) = AT(from, i, j);
}

/* The kernels below pair rows[i][j] with transposed[j][MAPPED(i)]. A work-group passes one tile through
 * local memory, so that both sides are walked along their rows. */
#if FAMILY_CPU
#define EACH_IN_TILE(y, x)                                                                                   \
    for (int y = 0; y < TRANSPOSE_TILE; y++)                                                                 \
        for (int x = 0; x < TRANSPOSE_TILE; x++)
#else
#define EACH_IN_TILE(y, x)                                                                                   \
    UNROLLED                                                                                                 \
    for (int pass = 0, x = LOCAL_ID % TRANSPOSE_TILE, y = LOCAL_ID / TRANSPOSE_TILE;                         \
         pass < TRANSPOSE_TILE * TRANSPOSE_TILE / GROUP_THREADS;                                             \
         pass++, y += GROUP_THREADS / TRANSPOSE_TILE)
#endif

typedef struct {
    scalar entries[TRANSPOSE_TILE][TRANSPOSE_TILE + 1]; /* as in `rows` */
    long places[TRANSPOSE_TILE];                        /* MAPPED of each row */
} Tile;

#define TILE_ROW ((long)get_group_id(0) * TRANSPOSE_TILE)
#define TILE_COLUMN ((long)get_group_id(1) * TRANSPOSE_TILE)
#define IS_INSIDE(rows, y, x) (TILE_ROW + (y) < rows##_shape.rows && TILE_COLUMN + (x) < rows##_shape.columns)

INLINE void find_places(local Tile *tile, ROW_MAP(map))
{
    for (int y = get_local_id(0); y < TRANSPOSE_TILE; y += ENTRY_THREADS)
        tile->places[y] = MAPPED(map, TILE_ROW + y);
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void load_transposed(local Tile *tile, const Shape rows_shape, MATRIX(transposed))
{
    EACH_IN_TILE (x, y)
        if (IS_INSIDE(rows, y, x))
            tile->entries[y][x] = READ(transposed, TILE_COLUMN + x, tile->places[y]);
    barrier(CLK_LOCAL_MEM_FENCE);
}

#if !FAMILY_CPU
kernel THREADS(ENTRY_THREADS) void transpose_rows(MATRIX(rows), ROW_MAP(map), MATRIX(transposed))
{
    local Tile tile;
    EACH_IN_TILE (y, x)
        if (IS_INSIDE(rows, y, x))
            tile.entries[y][x] = READ(rows, TILE_ROW + y, TILE_COLUMN + x);
    find_places(&tile, PASS_MAP(map));
    EACH_IN_TILE (x, y)
        if (IS_INSIDE(rows, y, x))
            AT(transposed, TILE_COLUMN + x, tile.places[y]) = tile.entries[y][x];
}

kernel THREADS(ENTRY_THREADS) void transpose_back(MATRIX(rows), ROW_MAP(map), MATRIX(transposed))
{
    local Tile tile;
    find_places(&tile, PASS_MAP(map));
    load_transposed(&tile, rows_shape, PASS(transposed));
    EACH_IN_TILE (y, x)
        if (IS_INSIDE(rows, y, x))
            AT(rows, TILE_ROW + y, TILE_COLUMN + x) = tile.entries[y][x];
}
#endif

/* With `allowance`, an entry too far from its mirror is left alone, and its later index is reported. */
kernel THREADS(ENTRY_THREADS) void mirror(MATRIX(rows), ROW_MAP(down), ROW_MAP(across), const long is_lower,
                                          MATRIX(transposed), MATRIX(allowance), global int *found)
{
    local Tile tile;
    local long columns[TRANSPOSE_TILE];
    for (int x = get_local_id(0); x < TRANSPOSE_TILE; x += ENTRY_THREADS)
        columns[x] = MAPPED(across, TILE_COLUMN + x);
    find_places(&tile, PASS_MAP(down));
#define IS_WRITTEN(y, x)                                                                                     \
    (IS_INSIDE(rows, y, x) && (is_lower ? columns[x] <= tile.places[y] : columns[x] >= tile.places[y]))
    EACH_IN_TILE (x, y)
        if (IS_WRITTEN(y, x))
            tile.entries[y][x] = READ(transposed, TILE_COLUMN + x, TILE_ROW + y);
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_IN_TILE (y, x) {
        if (!IS_WRITTEN(y, x))
            continue;
        const long i = TILE_ROW + y, j = TILE_COLUMN + x, row = tile.places[y], column = columns[x];
        const scalar wanted = conjugate(tile.entries[y][x]);
        if (allowance_shape.columns) {
            const real gap = modulus(AT(rows, i, j) - wanted);
            if (gap > real_part(AT(allowance, 0, row)) * real_part(AT(allowance, 0, column))) {
                atomic_min(found, (int)max(row, column));
                continue;
            }
            if (gap == 0)
                continue;
        }
        AT(rows, i, j) = row == column ? make_scalar(real_part(wanted), 0) : wanted;
    }
}
