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
#define MASK(name) const long name##_part, ROW_MAP(name), ARRAY(const long, name##_steps)
#define PASS_MASK(name) name##_part, PASS_MAP(name), PASS(name##_steps)
#define DIAGONAL_COLUMN(name, i) (name##_steps_shape.columns ? AT(name##_steps, 0, i) : MAPPED(name, i))

INLINE bool is_in_part(long part, long diagonal, long column)
{
    return part & (column < diagonal ? PART_BELOW : column > diagonal ? PART_ABOVE : PART_DIAGONAL);
}

INLINE scalar masked(long part, long diagonal, long column, scalar value)
{
    return is_in_part(part, diagonal, column) ? value : column == diagonal && part & PART_UNIT ? ONE : ZERO;
}
