/* The order in which resident work-groups take the tiles of a product. */
#if FAMILY_TENSOR || FAMILY_MMA

typedef struct {
    int height, width;
    int band; /* tile rows walked together, so that their operands stay in the L2 cache */
} TileOrder;

/* The tile of that number as (row, column). The row is NO_TILE past the last, and IDLE_TILE where all
 * of it lies below the diagonal. */
enum { NO_TILE = -1, IDLE_TILE = -2 };

INLINE int2 locate_tile(TileOrder order, const Shape c_shape, ROW_MAP(map), long is_upper, int tile)
{
    const int tile_rows = (c_shape.rows + order.height - 1) / order.height;
    const int tile_columns = (REAL_COLUMNS(c) + order.width - 1) / order.width;
    for (int band = 0; band < tile_rows; band += order.band) {
        const int height = min(order.band, tile_rows - band);
        const int first = FIRST_NEEDED(map, is_upper, (long)band * order.height) / order.width;
        if (tile < height * (tile_columns - first)) {
            const int row = band + tile % height, column = first + tile / height;
            const bool is_needed =
                column >= FIRST_NEEDED(map, is_upper, (long)row * order.height) / order.width;
            return (int2)(is_needed ? row : IDLE_TILE, column);
        }
        tile -= height * (tile_columns - first);
    }
    return (int2)(NO_TILE, 0);
}

INLINE int2 take_tile(TileOrder order, const Shape c_shape, ROW_MAP(map), long is_upper, global int *counter,
                      int number)
{
    int2 tile = locate_tile(order, c_shape, PASS_MAP(map), is_upper, number);
    while (tile.x == IDLE_TILE)
        tile = locate_tile(order, c_shape, PASS_MAP(map), is_upper, atomic_inc(counter));
    return tile;
}

#endif
