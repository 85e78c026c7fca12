/* Walking over a matrix on the grid of entry_grid(), and masking part of it. */

#if FAMILY_CPU
#define ENTRY_THREADS 1
#define EACH_ROW(i, shape)                                                                                   \
    for (long i = get_group_id(1) * shape.rows / get_num_groups(1),                                          \
              i##_end = (get_group_id(1) + 1) * shape.rows / get_num_groups(1);                              \
         i < i##_end; i++)
#define EACH_COLUMN(j, shape)                                                                                \
    for (long j = get_group_id(0) * shape.columns / get_num_groups(0),                                       \
              j##_end = (get_group_id(0) + 1) * shape.columns / get_num_groups(0);                           \
         j < j##_end; j++)
#else
#define ENTRY_THREADS GROUP_THREADS

/* A group spreads over several rows where one is too short for it: 2^this work-items to a row. */
INLINE int row_shift(const Shape shape)
{
    return 32 - clz((int)min(shape.columns, (long)GROUP_THREADS) - 1);
}

#define EACH_ROW(i, shape)                                                                                   \
    for (long i = (get_group_id(1) * GROUP_THREADS + get_local_id(0)) >> row_shift(shape); i < shape.rows;   \
         i += get_num_groups(1) * GROUP_THREADS >> row_shift(shape))
#define EACH_COLUMN(j, shape)                                                                                \
    for (long j = get_global_id(0) & (shape.columns > GROUP_THREADS ? -1L : (1 << row_shift(shape)) - 1);    \
         j < shape.columns; j += get_global_size(0))
#endif

/* A Mask (local/row_map.h). */
#define MASK(name)                                                                                           \
    const long name##_part, const long name##_maps_columns, ROW_MAP(name), ARRAY(const long, name##_steps)
#define PASS_MASK(name) name##_part, name##_maps_columns, PASS_MAP(name), PASS(name##_steps)

/* Where a row crosses the diagonal: its columns before `begin` lie below it, and those from `end` on above.
 * The two are equal where another rank holds the diagonal entry. */
typedef struct {
    long begin, end;
} Crossing;

INLINE Crossing crossing(MASK(mask), long i)
{
    const long place = mask_steps_shape.columns ? AT(mask_steps, 0, i)
                       : mask_maps_columns      ? i
                                                : MAPPED(mask, i);
    if (!mask_maps_columns)
        return (Crossing){place, place + 1};
    const long column = place + mask_origin;
    if (mask_layout.ranks == 1 || column < 0)
        return (Crossing){column - mask_first, column - mask_first + 1};
    const long cycles = column / (mask_layout.block * mask_layout.ranks);
    const long into_own = column - (cycles * mask_layout.ranks + mask_layout.rank) * mask_layout.block;
    const long begin = cycles * mask_layout.block + clamp(into_own, 0L, mask_layout.block) - mask_first;
    return (Crossing){begin, begin + (into_own >= 0 && into_own < mask_layout.block)};
}

#define CROSSING(name, i) crossing(PASS_MASK(name), i)

INLINE int side_of(Crossing diagonal, long column)
{
    return column < diagonal.begin ? PART_BELOW : column >= diagonal.end ? PART_ABOVE : PART_DIAGONAL;
}

INLINE bool is_in_part(long part, Crossing diagonal, long column)
{
    return part & side_of(diagonal, column);
}

INLINE scalar masked(long part, Crossing diagonal, long column, scalar value)
{
    const int side = side_of(diagonal, column);
    return part & side ? value : side == PART_DIAGONAL && part & PART_UNIT ? ONE : ZERO;
}
