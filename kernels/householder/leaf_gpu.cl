/* A leaf of local/householder/panel.h on a GPU. Each work-item holds a tile of it in registers. A column
 * takes one sum over all rows, of its products with every column of the leaf: those give its norm, its
 * reflector's effect on the later columns, and T's entries for the earlier ones. */
#if !FAMILY_CPU

#define HELD_ROWS LEAF_HELD_ROWS(FAMILY_TENSOR)
#define HELD_COLUMNS (LEAF_HELD_REALS / PARTS)
#define WIDEST (HELD_COLUMNS << LEAF_WIDEST_SHIFT(FAMILY_TENSOR))
#define WARPS (GROUP_THREADS / LEAF_LETTER)

typedef struct {
    /* The padding keeps neighbouring rows in different banks. */
    scalar column[GROUP_THREADS >> LEAF_NARROWEST_SHIFT(FAMILY_TENSOR)][HELD_ROWS + 2 / PARTS];
    scalar products[GROUP_THREADS * HELD_COLUMNS];
    /* These go by place_of() a column. A leaf narrower than a letter has several terms in each. */
    scalar sums[WARPS][LEAF_LETTER / PARTS], head[LEAF_LETTER / PARTS], factors[LEAF_LETTER / PARTS];
} __attribute__((aligned(16))) Desk;

/* held[i][k] is the leaf's entry in row top + i * row_step and column across + (k << shift). So the rows of
 * the leaf's triangle are held[0] of the first group. */
typedef struct {
    int shift, across, down, row_step, top;
} Seat;

#define TILE scalar held[HELD_ROWS][HELD_COLUMNS]

INLINE Seat take_seat(int wanted_shift)
{
    const int shift = FAMILY_TENSOR ? wanted_shift : LEAF_WIDEST_SHIFT(false);
    const int down = LOCAL_ID >> shift, row_step = GROUP_THREADS >> shift;
    return (Seat){shift, LOCAL_ID - (down << shift), down, row_step,
                  (int)get_group_id(0) * row_step * HELD_ROWS + down};
}

INLINE int place_of(Seat seat, int column)
{
    return (column & ((1 << seat.shift) - 1)) * HELD_COLUMNS + (column >> seat.shift);
}

INLINE void move_tile(TILE, Seat seat, MATRIX(v), long first, long last, bool stores)
{
#if FAMILY_TENSOR
    /* Or else the load's addresses and bounds would stay in registers for the store. */
    seat = take_seat(warp_fetch(seat.shift, 0));
#endif
    const int rows = v_shape.rows - first - seat.top, columns = last - first - seat.across;
    global scalar *row = &AT(v, first + seat.top, first + seat.across);
    EACH (i, HELD_ROWS) {
        EACH (k, HELD_COLUMNS) {
            const bool is_inside = i * seat.row_step < rows && k << seat.shift < columns;
            if (!stores)
                held[i][k] = is_inside ? row[k << seat.shift] : ZERO;
            else if (is_inside)
                row[k << seat.shift] = held[i][k];
        }
        row += seat.row_step * v_shape.row_stride;
    }
}

/* Puts x, the part of column j under the diagonal, on the desk. Only the same warp reads a row of it. */
INLINE void show_column(TILE, Seat seat, int j, local Desk *desk)
{
    EACH (k, HELD_COLUMNS)
        if (seat.across + (k << seat.shift) == j)
            EACH (i, HELD_ROWS)
                desk->column[seat.down][i] = i == 0 && seat.top <= j ? ZERO : held[i][k];
#if FAMILY_TENSOR
    warp_meet();
#else
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

/* The first LEAF_LETTER work-items get this group's letter: x^H times each column. */
INLINE real sum_products(TILE, Seat seat, int j, local Desk *desk)
{
    scalar products[HELD_COLUMNS];
    EACH (k, HELD_COLUMNS)
        products[k] = ZERO;
    EACH (i, HELD_ROWS) {
        const scalar x = conjugate(desk->column[seat.down][i]);
        EACH (k, HELD_COLUMNS)
            products[k] = multiply_add(x, held[i][k], products[k]);
    }
    EACH (k, HELD_COLUMNS) {
        desk->products[LOCAL_ID * HELD_COLUMNS + k] = products[k];
        if (seat.top == j)
            desk->head[seat.across * HELD_COLUMNS + k] = held[0][k];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    real sums[4] = {0, 0, 0, 0};
    if (LOCAL_ID < LEAF_LETTER)
        EACH (n, GROUP_THREADS * LEAF_HELD_REALS / LEAF_LETTER)
            sums[n % 4] += ((local const real *)desk->products)[n * LEAF_LETTER + LOCAL_ID];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Leaves of column j only v's leading 1. */
INLINE void clear_column(TILE, Seat seat, int j)
{
    EACH (k, HELD_COLUMNS)
        if (seat.across + (k << seat.shift) == j)
            EACH (i, HELD_ROWS)
                held[i][k] = i == 0 && seat.top == j ? ONE : ZERO;
}

/* Adds up the desk's sums for two columns at once. */
INLINE void add_totals(scalar totals[2], Seat seat, int first, int second, local const Desk *desk)
{
    ROLLED
    for (int at = 0; at < LEAF_LETTER / PARTS; at += HELD_COLUMNS << seat.shift)
        EACH (n, 2) {
            local const scalar *sums = &desk->sums[0][at + place_of(seat, n ? second : first)];
            scalar terms[WARPS];
            EACH (warp, WARPS)
                terms[warp] = sums[warp * LEAF_LETTER / PARTS];
            totals[n] += ((terms[0] + terms[1]) + (terms[2] + terms[3])) +
                         ((terms[4] + terms[5]) + (terms[6] + terms[7]));
        }
}

/* From the desk's sums and head. The first group writes the row of R, and the column for form_triangle. */
INLINE void reflect_tile(TILE, Seat seat, int j, local Desk *desk, MATRIX(r), MATRIX(t), long first,
                         long last)
{
    const int c = LOCAL_ID;
    Effect effect;
    scalar x[HELD_ROWS];
    EACH (i, HELD_ROWS)
        x[i] = desk->column[seat.down][i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (c < HELD_COLUMNS << seat.shift) {
        const scalar alpha = desk->head[place_of(seat, j)], head = desk->head[place_of(seat, c)];
        scalar products[2] = {ZERO, ZERO};
        add_totals(products, seat, j, c, desk);
        effect = effect_on(reflector_of(alpha, real_part(products[0])), j, c, head, products[1]);
        desk->factors[place_of(seat, c)] = effect.factor;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH (k, HELD_COLUMNS) {
        if (k < j >> seat.shift)
            continue;
        const scalar factor = desk->factors[seat.across * HELD_COLUMNS + k];
        EACH (i, HELD_ROWS)
            held[i][k] = multiply_add(x[i], factor, held[i][k]);
    }
    if (get_group_id(0) == 0 && first + c < last) {
        AT(r, first + j, first + c) = effect.of_r;
        AT(t, first + c, first + j) = effect.of_t;
    }
}

/* T[i][j] = -tau_j (row i of T) (V^H v_j), a row to a work-item. */
INLINE void form_triangle(local Desk *desk, MATRIX(t), long first, int width)
{
    local scalar *given = desk->products;
    barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
    EACH (n, (WIDEST * WIDEST + GROUP_THREADS - 1) / GROUP_THREADS) {
        const int at = n * GROUP_THREADS + LOCAL_ID, i = at / WIDEST, j = at % WIDEST;
        given[at] = i < width && j < width ? AT(t, first + i, first + j) : ZERO;
    }
    barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
    if (LOCAL_ID >= width)
        return;
    scalar sums[WIDEST];
    EACH (j, WIDEST)
        sums[j] = j == LOCAL_ID ? -ONE : ZERO;
    EACH (k, WIDEST) {
        const scalar entry = -multiply(given[k * WIDEST + k], sums[k]);
        if (k < width)
            AT(t, first + LOCAL_ID, first + k) = entry;
        EACH (j, WIDEST)
            if (j > k)
                sums[j] = multiply_add(entry, given[k * WIDEST + j], sums[j]);
    }
}

INLINE void finish_leaf(Seat seat, local Desk *desk, MATRIX(v), MATRIX(r), MATRIX(t), long first, long last)
{
    for (long i = get_group_id(0) * seat.row_step + seat.down; i < r_shape.rows;
         i += get_num_groups(0) * seat.row_step) {
        const long left = first + seat.across;
        scalar entries[HELD_COLUMNS];
        EACH (k, HELD_COLUMNS)
            entries[k] = AT(v, i, min(left + (k << seat.shift), last - 1));
        EACH (k, HELD_COLUMNS)
            if (left + (k << seat.shift) < last)
                settle_margin(PASS(v), PASS(r), PASS(t), first, last, i, left + (k << seat.shift),
                              entries[k]);
    }
    form_triangle(desk, PASS(t), first, get_group_id(0) == 0 ? last - first : 0);
}

#if FAMILY_TENSOR
/* There is a box for each group's letter, of which a warp reads every WARPS-th, and a last one for the head.
 * No warp has more than `most` to read, which must be a constant. */
INLINE void read_letters(global const ulong2 *boxes, uint tag, local Desk *desk, int *patience,
                         const int most)
{
    enum { MOST = LEAF_MOST_GROUPS / WARPS };
    const int warp = LOCAL_ID / 32, groups = get_num_groups(0);
    const bool reads_head = warp == WARPS - 1 && get_group_id(0) > 0;
    ulong2 letters[MOST], head = (ulong2)(upsample(tag, 0U));
    EACH (n, MOST)
        letters[n] = head;
    uint missing;
    do {
        EACH (n, MOST)
            if (n < most && warp + n * WARPS < groups)
                letters[n] = peek(boxes + LOCAL_ID + n * GROUP_THREADS);
        if (reads_head)
            head = peek(boxes + groups * 32 + LOCAL_ID % 32);
        missing = tag_difference(head, tag);
        EACH (n, MOST)
            missing |= tag_difference(letters[n], tag);
    } while (warp_vote(missing) && --*patience > 0);
    double sum = letter_value(letters[0]);
    EACH (n, MOST)
        if (n > 0 && n < most)
            sum += letter_value(letters[n]);
    ((local real *)desk->sums)[LOCAL_ID] = sum;
    if (reads_head)
        ((local real *)desk->head)[LOCAL_ID % 32] = letter_value(head);
}

INLINE void post_letters(real letter, global ulong2 *boxes, uint tag, local const Desk *desk)
{
    const int lane = LOCAL_ID % 32, warp = LOCAL_ID / 32;
    if (warp == 0)
        post(boxes + get_group_id(0) * 32 + lane, letter, tag);
    if (warp == 1 && get_group_id(0) == 0)
        post(boxes + get_num_groups(0) * 32 + lane, ((local const real *)desk->head)[lane], tag);
}
#endif

/* The whole leaf in one launch: by one group or, on the tensor family, by several that are all resident. The
 * columns' tags count on from `tag`, and no earlier letter in the mail has one of them. */
kernel THREADS(GROUP_THREADS) void reflect_leaf(LEAF, const long shift, global ulong2 *mail, const long tag,
                                                global int *has_stalled)
{
    local Desk desk;
    MEMBER(v, get_group_id(1));
    MEMBER(r, get_group_id(1));
    MEMBER(t, get_group_id(1));
    const Seat seat = take_seat(shift);
    TILE;
    move_tile(held, seat, PASS(v), first, last, false);
#if FAMILY_TENSOR
    const int groups = get_num_groups(0);
    int patience = *has_stalled ? 0 : PATIENCE;
#endif
    ROLLED
    for (int j = 0; j < last - first; j++) {
        show_column(held, seat, j, &desk);
        const real letter = sum_products(held, seat, j, &desk);
        ((local real *)desk.sums)[LOCAL_ID] = letter; /* all there is, for a lone group */
#if FAMILY_TENSOR
        global ulong2 *boxes = mail + (2 * get_group_id(1) + j % 2) * (groups + 1) * LEAF_LETTER;
        if (groups > 1)
            post_letters(letter, boxes, tag + j, &desk);
#endif
        clear_column(held, seat, j);
#if FAMILY_TENSOR
        if (groups > WARPS)
            read_letters(boxes, tag + j, &desk, &patience, LEAF_MOST_GROUPS / WARPS);
        else if (groups > 1)
            read_letters(boxes, tag + j, &desk, &patience, 1);
#endif
        reflect_tile(held, seat, j, &desk, PASS(r), PASS(t), first, last);
    }
#if FAMILY_TENSOR
    if (patience <= 0)
        *has_stalled = 1;
#endif
    move_tile(held, seat, PASS(v), first, last, true);
    finish_leaf(seat, &desk, PASS(v), PASS(r), PASS(t), first, last);
}

/* Otherwise a leaf takes a launch for each column, which reads the letters that the launch before has left.
 */
INLINE global real *boxes_of(global real *mail, int j)
{
    return mail + (2 * get_group_id(1) + j % 2) * (get_num_groups(0) + 1) * LEAF_LETTER;
}

INLINE void leave_letters(TILE, Seat seat, int j, local Desk *desk, global real *mail)
{
    show_column(held, seat, j, desk);
    const real letter = sum_products(held, seat, j, desk);
    global real *boxes = boxes_of(mail, j) + LOCAL_ID;
    if (LOCAL_ID < LEAF_LETTER)
        boxes[get_group_id(0) * LEAF_LETTER] = letter;
    if (LOCAL_ID < LEAF_LETTER && get_group_id(0) == 0)
        boxes[get_num_groups(0) * LEAF_LETTER] = ((local const real *)desk->head)[LOCAL_ID];
}

kernel THREADS(GROUP_THREADS) void begin_columns(LEAF, const long shift, global real *mail)
{
    local Desk desk;
    MEMBER(v, get_group_id(1));
    const Seat seat = take_seat(shift);
    TILE;
    move_tile(held, seat, PASS(v), first, last, false);
    leave_letters(held, seat, 0, &desk, mail);
}

kernel THREADS(GROUP_THREADS) void reflect_column(LEAF, const long shift, global real *mail, const long j)
{
    local Desk desk;
    MEMBER(v, get_group_id(1));
    MEMBER(r, get_group_id(1));
    MEMBER(t, get_group_id(1));
    const Seat seat = take_seat(shift);
    TILE;
    move_tile(held, seat, PASS(v), first, last, false);
    global const real *boxes = boxes_of(mail, j);
    real sum = 0;
    for (int at = LOCAL_ID; at < get_num_groups(0) * LEAF_LETTER; at += GROUP_THREADS)
        sum += boxes[at];
    ((local real *)desk.sums)[LOCAL_ID] = sum;
    if (LOCAL_ID < LEAF_LETTER)
        ((local real *)desk.head)[LOCAL_ID] = boxes[get_num_groups(0) * LEAF_LETTER + LOCAL_ID];
    show_column(held, seat, j, &desk);
    clear_column(held, seat, j);
    reflect_tile(held, seat, j, &desk, PASS(r), PASS(t), first, last);
    move_tile(held, seat, PASS(v), first, last, true);
    leave_letters(held, seat, j + 1, &desk, mail);
}

kernel THREADS(GROUP_THREADS) void finish_columns(LEAF, const long shift)
{
    local Desk desk;
    MEMBER(v, get_group_id(1));
    MEMBER(r, get_group_id(1));
    MEMBER(t, get_group_id(1));
    finish_leaf(take_seat(shift), &desk, PASS(v), PASS(r), PASS(t), first, last);
}

#endif
