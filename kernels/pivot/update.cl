/* Applies a leaf of local/panel/pivot.h to the columns after it, in one launch: U12 = L11^-1 A12, and
 * A22 -= L21 U12. Each work-group solves for its own columns, which is sooner than waiting for another. */
#if FAMILY_TENSOR

#define LEAF_COLUMNS (TENSOR_PIVOT_REALS / PARTS)
#define UPDATE_STEPS (LEAF_COLUMNS / 8)
#define UPDATE_BLOCKS (LEAF_COLUMNS / 8)

typedef struct {
    scalar multipliers[LEAF_COLUMNS][LEAF_COLUMNS];         /* L11, transposed */
    scalar pivot_rows[LEAF_COLUMNS][LEAF_COLUMNS + 1];      /* A12, likewise */
    double2 solved[PARTS][UPDATE_STEPS][UPDATE_BLOCKS][32]; /* -U12, as the lanes consume it */
} __attribute__((aligned(16))) LeafRows;

/* For one work-item: its column of U12, which it leaves in both forms. Each turn shifts the column up by
 * eight, so that the loop indexes registers by constants. */
INLINE void solve_column(local LeafRows *leaf, int depth)
{
    local scalar *column = leaf->pivot_rows[LOCAL_ID];
    scalar u[LEAF_COLUMNS];
    EACH (p, LEAF_COLUMNS)
        u[p] = column[p];
    ROLLED
    for (int first = 0; first < depth; first += 8) {
        local const scalar *L = &leaf->multipliers[first][first];
        scalar x[8];
        EACH (q, 8) {
            x[q] = u[q];
            EACH (p, 8)
                if (p < q)
                    x[q] = multiply_add(-L[p * LEAF_COLUMNS + q], x[p], x[q]);
        }
        EACH (block, UPDATE_STEPS - 1)
            if (first + 8 * (block + 1) < depth)
                EACH (at, 64) {
                    const int p = at / 8, q = 8 * block + at % 8;
                    u[q] = multiply_add(-L[p * LEAF_COLUMNS + q + 8], x[p], u[p == 0 ? q + 8 : q]);
                }
        EACH (t, 4) {
            column[first + t] = x[t], column[first + t + 4] = x[t + 4];
            EACH (part, PARTS)
                leaf->solved[part][first / 8][LOCAL_ID / 8][LOCAL_ID % 8 * 4 + t] =
                    -(double2)(PART_OF(x[t], part), PART_OF(x[t + 4], part));
        }
    }
}

/* For a warp: 16 rows, of which this lane has `row` and the eighth after it. See MMA. */
INLINE void update_rows(global const scalar *left, global scalar *right, long stride, int depth, int columns,
                        const bool is_there[2], const bool is_open[2], local const LeafRows *leaf)
{
    const int t = LANE % 4;
    double2 low[PARTS][UPDATE_STEPS], high[PARTS][UPDATE_STEPS];
    double sums[PARTS][UPDATE_BLOCKS][4];
    left += t * stride, right += 2 * t * stride;
    EACH (step, UPDATE_STEPS) {
        scalar x[4];
        EACH (s, 4)
            x[s] = is_there[s % 2] && 8 * step + s / 2 * 4 + t < depth
                       ? left[(8 * step + s / 2 * 4) * stride + s % 2 * 8]
                       : ZERO;
        EACH (part, PARTS) {
            low[part][step] = (double2)(PART_OF(x[0], part), PART_OF(x[1], part));
            high[part][step] = (double2)(PART_OF(x[2], part), PART_OF(x[3], part));
        }
    }
    EACH (block, UPDATE_BLOCKS)
        EACH (s, 4) {
            const scalar old = is_there[s / 2] && 8 * block + 2 * t + s % 2 < columns
                                   ? right[(8 * block + s % 2) * stride + s / 2 * 8]
                                   : ZERO;
            EACH (part, PARTS)
                sums[part][block][s] = PART_OF(old, part);
        }
    EACH (step, UPDATE_STEPS)
        if (8 * step < depth)
            EACH (block, UPDATE_BLOCKS) {
                const double2 re = leaf->solved[0][step][block][LANE];
                MMA(sums[0][block], low[0][step], high[0][step], re);
#if IS_COMPLEX
                const double2 im = leaf->solved[1][step][block][LANE], minus_im = -im;
                MMA(sums[0][block], low[1][step], high[1][step], minus_im);
                MMA(sums[1][block], low[0][step], high[0][step], im);
                MMA(sums[1][block], low[1][step], high[1][step], re);
#endif
            }
    EACH (block, UPDATE_BLOCKS)
        EACH (s, 4)
            if (is_open[s / 2] && 8 * block + 2 * t + s % 2 < columns)
                right[(8 * block + s % 2) * stride + s / 2 * 8] =
                    make_scalar(sums[0][block][s], sums[PARTS - 1][block][s]);
}

/* The leaf has the columns from `first` to `last`, and reaches those before `end`. Rows that are pivots are
 * not written, since other groups may still be reading them. */
kernel THREADS(PIVOT_UPDATE_THREADS) void apply_leaf(PANEL, const long first, const long last, const long end)
{
    local LeafRows leaf;
    const int depth = last - first, height = PANEL_ROWS, cursor = AT(plan, PLAN_CURSOR, last);
    const long begin = last + get_group_id(0) * LEAF_COLUMNS;
    const int columns = min(end - begin, (long)LEAF_COLUMNS);

    enum { AT_ONCE = PIVOT_UPDATE_THREADS / 32 };
    const bool gathers = LOCAL_ID < AT_ONCE * LEAF_COLUMNS;
    const int q = LOCAL_ID % LEAF_COLUMNS;
    const long source = gathers && q < depth ? AT(plan, PLAN_SOURCE, first + q) : -1;
    scalar multipliers[LEAF_COLUMNS / AT_ONCE], entries[LEAF_COLUMNS / AT_ONCE];
    EACH (pass, LEAF_COLUMNS / AT_ONCE) {
        const int c = pass * AT_ONCE + LOCAL_ID / LEAF_COLUMNS;
        multipliers[pass] = source >= 0 && c < q ? AT(transposed, first + c, source) : ZERO;
        entries[pass] = source >= 0 && c < columns ? AT(transposed, begin + c, source) : ZERO;
    }
    EACH (pass, LEAF_COLUMNS / AT_ONCE) {
        const int c = pass * AT_ONCE + LOCAL_ID / LEAF_COLUMNS;
        if (gathers)
            leaf.multipliers[c][q] = multipliers[pass], leaf.pivot_rows[c][q] = entries[pass];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LOCAL_ID < LEAF_COLUMNS)
        solve_column(&leaf, depth);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int p = WARP; p < depth && LANE < columns && get_group_id(1) == 0; p += AT_ONCE)
        AT(top, first + p, begin + LANE) = leaf.pivot_rows[LANE][p];

    ROLLED
    for (int strip = (WARP * get_num_groups(1) + get_group_id(1)) * 16; strip < height;
         strip += get_num_groups(1) * AT_ONCE * 16) {
        const int row = strip + LANE / 4;
        const bool is_there[2] = {row < height, row + 8 < height};
        const bool is_open[2] = {is_there[0] & labels[min(row, height - 1)] >= cursor,
                                 is_there[1] & labels[min(row + 8, height - 1)] >= cursor};
        update_rows(&AT(transposed, first, row), &AT(transposed, begin, row), transposed_shape.row_stride,
                    depth, columns, is_there, is_open, &leaf);
    }
}

#endif
