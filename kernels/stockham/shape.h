/* Who holds which entries in a pass. A row is taken as a matrix of `radix` rows, whose columns are
 * transformed. A team of work-items takes a tile of neighbouring columns at a time. All sizes are powers of
 * two. */

#define GROUP (1 << GROUP_BITS(FAMILY_TENSOR))

#define PASS_ARGUMENTS                                                                                       \
    const long rows, const long length_bits, const long radix_bits, const long done_bits, const long team_bits
#define THIS_PASS ((Pass){rows, length_bits, radix_bits, done_bits, team_bits})

typedef struct {
    long rows;
    int length_bits, radix_bits;
    int done_bits; /* of the radices of the passes before */
    int team_bits;
} Pass;

/* The work-items that share a column. */
INLINE int sharer_bits(Pass pass)
{
    return pass.radix_bits - HELD_BITS;
}

INLINE int tile_column_bits(Pass pass)
{
    return pass.team_bits - sharer_bits(pass);
}

INLINE int row_column_bits(Pass pass)
{
    return pass.length_bits - pass.radix_bits;
}

INLINE int low_bits(long number, int bits)
{
    return (int)number & ((1 << bits) - 1);
}

INLINE uint tile_count(Pass pass)
{
    return (((pass.rows << row_column_bits(pass)) - 1) >> tile_column_bits(pass)) + 1;
}

INLINE uint team_count(Pass pass)
{
    return (uint)get_num_groups(0) * (GROUP >> pass.team_bits);
}

/* A work-item holds the entries `first` + j radix / 16 of one of the tile's columns. */
typedef struct {
    int column, first;
} Seat;

/* Neighbouring work-items touch neighbouring memory: across the columns, or down one. */
INLINE Seat seat_of(Pass pass, int item, bool is_across)
{
    const int member = low_bits(item, pass.team_bits),
              bits = is_across ? tile_column_bits(pass) : sharer_bits(pass);
    const int fast = low_bits(member, bits), slow = member >> bits;
    return (Seat){is_across ? fast : slow, is_across ? slow : fast};
}

INLINE Seat reading_seat(Pass pass, int item)
{
    return seat_of(pass, item, row_column_bits(pass) > 0);
}

INLINE Seat writing_seat(Pass pass, int item)
{
    return seat_of(pass, item, pass.done_bits > 0);
}

/* Where a work-item's first entry stands. */
typedef struct {
    long row;
    int index;
} Place;

/* Of an entry that a pass reads, or that the last one writes. The others follow at sixteenths of the row. */
INLINE Place place_of(Pass pass, uint tile, Seat seat)
{
    const long column = ((long)tile << tile_column_bits(pass)) + seat.column;
    const int bits = row_column_bits(pass);
    return (Place){column >> bits, low_bits(column, bits) + (seat.first << bits)};
}

/* Stockham's order, which leaves the bins sorted after the last pass. */
INLINE Place sorted_place(Pass pass, uint tile, Seat seat)
{
    const Place top = place_of(pass, tile, (Seat){seat.column, 0});
    const int done = low_bits(top.index, pass.done_bits);
    return (Place){top.row, ((top.index - done) << pass.radix_bits) + done + (seat.first << pass.done_bits)};
}

INLINE long offset_of(Pass pass, Place place)
{
    return (place.row << pass.length_bits) + place.index;
}

/* exp(-2 pi i k / length), from a coarse root and a fine one. The fine one is listed less 1, which keeps its
 * rounding out of the product. */
typedef struct {
    scalar coarse, fine;
} Root;

INLINE Root fetch_root(Pass pass, global const scalar *roots, uint k)
{
    const int fine_bits = pass.length_bits / 2, at = low_bits(k, pass.length_bits);
    return (Root){roots[at >> fine_bits],
                  roots[(1 << (pass.length_bits - fine_bits)) + low_bits(at, fine_bits)]};
}

INLINE scalar value_of(Root root)
{
    return root.coarse + multiply(root.coarse, root.fine);
}
