/* A Batch (local/householder/batch.h). MEMBER makes `name` the matrix of that number. */
#define BATCH(name) global scalar *name, const Shape name##_first, const long name##_step
#define MEMBER(name, number) const Shape name##_shape = shifted(name##_first, (number)*name##_step)

INLINE Shape shifted(Shape shape, long entries)
{
    shape.offset += entries;
    return shape;
}

/* The inner dimension is cut into slices. Piece number member * slices + slice has a member of c to itself.
 */
#define PRODUCT                                                                                              \
    BATCH(a), BATCH(b), BATCH(c), const long pieces, const long slices, const long slice_depth,              \
        const long mode

#define PIECE(piece)                                                                                         \
    const long start = (uint)(piece) % (uint)slices * slice_depth;                                           \
    const int depth = min(slice_depth, b_first.rows - start);                                                \
    const Shape a_shape =                                                                                    \
        shifted(a_first, (uint)(piece) / (uint)slices * a_step + start * a_first.column_stride);             \
    const Shape b_shape =                                                                                    \
        shifted(b_first, (uint)(piece) / (uint)slices * b_step + start * b_first.row_stride);                \
    MEMBER(c, piece)

INLINE void deliver_sum(global scalar *entry, scalar sum, long mode)
{
    *entry = mode == BATCH_SUBTRACT ? *entry - sum : mode == BATCH_SET ? sum : -sum;
}
