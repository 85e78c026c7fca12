/* The letters in which a leaf's work-groups offer each other their best rows. */
#if FAMILY_TENSOR

#define PART_OF(a, part) ((part) ? imaginary_part(a) : real_part(a))

/* A letter is two words. The lowest byte of each is its column's tag, so no fence is needed. */
INLINE void post(global ulong2 *box, ulong first, ulong second, uint tag)
{
    __asm__ volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(box), "l"(first & ~0xffUL | tag),
                     "l"(second & ~0xffUL | tag));
}

INLINE ulong2 peek(global const ulong2 *box)
{
    ulong first, second;
    __asm__ volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(first), "=l"(second) : "l"(box));
    return (ulong2)(first, second);
}

INLINE bool lack_tag(const ulong2 *letters, const int count, uint tag)
{
    uint difference = 0;
    EACH (i, 2 * PARTS)
        if (i < count)
            difference |= ((uint)letters[i].x ^ tag) | ((uint)letters[i].y ^ tag);
    return (uchar)difference;
}

/* Of a candidate's row. `next`, its entry in the next column, has yet to lose `factor` times the last pivot
 * row's. Without a candidate the label is INT_MAX. */
typedef struct {
    scalar entry, next, factor;
    int label;
} __attribute__((aligned(16))) Heading;

/* Where one column's letters go. Columns take turns at two sets of boxes. */
typedef struct {
    global ulong2 *headings; /* [writer][part][2] */
    global ulong2 *rows;     /* [writer][part][lane] */
    uint tag;
} Boxes;

INLINE Boxes boxes_of(global ulong *mail, uint column)
{
    const uint groups = get_num_groups(0);
    global ulong2 *rows = (global ulong2 *)mail + column % 2 * PIVOT_LETTERS(groups, PARTS);
    return (Boxes){rows + groups * PARTS * 32, rows, column % 128 + 1};
}

/* For one work-item. The words give their lowest bytes up to the tag, and those travel with the label. */
INLINE void post_heading(Boxes boxes, Heading heading)
{
    const uint own = get_group_id(0);
    EACH (part, PARTS) {
        const ulong a = as_ulong((double)PART_OF(heading.entry, part)),
                    b = as_ulong((double)PART_OF(heading.next, part)),
                    c = as_ulong((double)PART_OF(heading.factor, part));
        const ulong rest =
            upsample((uint)heading.label, (uint)(uchar)a << 8 | (uint)(uchar)b << 16 | (uint)c << 24);
        global ulong2 *box = boxes.headings + (own * PARTS + part) * 2;
        post(box, a, b, boxes.tag), post(box + 1, c, rest, boxes.tag);
    }
}

INLINE Heading heading_in(const ulong2 letters[2 * PARTS])
{
    real parts[3][2] = {{0}};
    EACH (part, PARTS) {
        const ulong words[3] = {letters[2 * part].x, letters[2 * part].y, letters[2 * part + 1].x};
        EACH (i, 3)
            parts[i][part] = as_double(words[i] & ~0xffUL | (uchar)(letters[2 * part + 1].y >> 8 * (i + 1)));
    }
    return (Heading){make_scalar(parts[0][0], parts[0][1]), make_scalar(parts[1][0], parts[1][1]),
                     make_scalar(parts[2][0], parts[2][1]), letters[1].y >> 32};
}

#endif
