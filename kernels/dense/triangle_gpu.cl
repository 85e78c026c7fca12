/* The leaves of local/panel/triangle.h for GPUs. The tensor family has its own for real types. */
#if !FAMILY_CPU && (!FAMILY_TENSOR || IS_COMPLEX)

#define ORDER GPU_TRIANGLE((IS_DOUBLE ? 8 : 4) * PARTS)
#define STRIDE 16 /* rows that a work-item substitutes through in registers */

/* Rows from the p-th stride on, of column p: the triangle as a staircase, to spare local memory. */
INLINE int stair_place(int i, int p)
{
    const int stair = p / STRIDE;
    return stair * STRIDE * (2 * ORDER - STRIDE * (stair - 1)) / 2 + p % STRIDE * (ORDER - stair * STRIDE) +
           i - stair * STRIDE;
}

#define STAIRS (ORDER * (ORDER + STRIDE) / 2)

INLINE void stage_triangle(local scalar *stairs, local scalar *reciprocals, MATRIX(t), bool is_unit)
{
    const int me = get_local_id(0), order = t_shape.rows;
    const bool is_by_rows = abs(t_shape.column_stride) == 1;
    scalar entries[ORDER * ORDER / GPU_SOLVE_THREADS];
    EACH (n, ORDER * ORDER / GPU_SOLVE_THREADS) {
        const int major = me / ORDER + n * (GPU_SOLVE_THREADS / ORDER), minor = me % ORDER;
        const int i = is_by_rows ? major : minor, p = is_by_rows ? minor : major;
        entries[n] = i < order && p <= i ? READ(t, i, p) : i == p ? ONE : ZERO;
    }
    EACH (n, ORDER * ORDER / GPU_SOLVE_THREADS) {
        const int major = me / ORDER + n * (GPU_SOLVE_THREADS / ORDER), minor = me % ORDER;
        const int i = is_by_rows ? major : minor, p = is_by_rows ? minor : major;
        if (p <= i)
            stairs[stair_place(i, p)] = entries[n];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < ORDER && !is_unit)
        reciprocals[me] = divide(ONE, stairs[stair_place(me, me)]);
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* B = T^-1 B for a lower triangle; a work-item takes one column. */
kernel THREADS(GPU_SOLVE_THREADS) void substitute(MATRIX(t), const long is_unit, MATRIX(b))
{
    local scalar stairs[STAIRS] __attribute__((aligned(16))), reciprocals[ORDER];
    const int order = t_shape.rows;
    const long j = min((long)get_global_id(0), b_shape.columns - 1);
    const bool is_active = get_global_id(0) < b_shape.columns;
    scalar x[STRIDE], next[STRIDE];
    EACH (r, STRIDE)
        next[r] = r < order && is_active ? AT(b, r, j) : ZERO;

    stage_triangle(stairs, reciprocals, PASS(t), is_unit);

    ROLLED
    for (int first = 0; first < order && is_active; first += STRIDE) {
        EACH (r, STRIDE) {
            x[r] = next[r];
            next[r] = first + STRIDE + r < order ? AT(b, first + STRIDE + r, j) : ZERO;
        }
        ROLLED
        for (int done = 0; done < first; done += STRIDE) {
            local const scalar *column = stairs + stair_place(first, done);
            scalar solved[STRIDE];
            EACH (p, STRIDE)
                solved[p] = -AT(b, done + p, j);
            EACH (p, STRIDE)
                EACH (r, STRIDE)
                    x[r] = multiply_add(column[p * (ORDER - done) + r], solved[p], x[r]);
        }
        local const scalar *column = stairs + stair_place(first, first);
        EACH (p, STRIDE) {
            if (!is_unit)
                x[p] = quotient(x[p], column[p * (ORDER - first) + p], reciprocals[first + p]);
            EACH (r, STRIDE)
                if (r > p)
                    x[r] = multiply_add(column[p * (ORDER - first) + r], -x[p], x[r]);
            if (first + p < order)
                AT(b, first + p, j) = x[p];
        }
    }
}

/* The same, with the same bits, for too few columns to fill the device: many work-items share each.
 * Oclgrind would charge its local memory to a kernel whose name began its own. */
kernel THREADS(GPU_SOLVE_THREADS) void narrow_substitution(MATRIX(t), const long is_unit, MATRIX(b))
{
    enum { COLUMNS = GPU_NARROW_COLUMNS, APART = GPU_SOLVE_THREADS / COLUMNS, HELD = ORDER / APART };
    local scalar stairs[STAIRS], reciprocals[ORDER], solved[2][COLUMNS];
    const int y = LOCAL_ID / COLUMNS, across = LOCAL_ID % COLUMNS, order = t_shape.rows;
    const long j = get_group_id(0) * COLUMNS + across;
    const int rows = j < b_shape.columns ? order : 0;
    scalar x[HELD];
    EACH (r, HELD)
        x[r] = APART * r + y < rows ? AT(b, APART * r + y, j) : ZERO;
    stage_triangle(stairs, reciprocals, PASS(t), is_unit);

    ROLLED
    for (int p = 0; p < order; p++) {
        local const scalar *column = stairs + stair_place(p, p);
        EACH (r, HELD)
            if (APART * r + y == p)
                solved[p % 2][across] = x[r] = is_unit ? x[r] : quotient(x[r], column[0], reciprocals[p]);
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH (r, HELD)
            if (APART * r + y > p)
                x[r] = multiply_add(column[APART * r + y - p], -solved[p % 2][across], x[r]);
    }
    EACH (r, HELD)
        if (APART * r + y < rows)
            AT(b, APART * r + y, j) = x[r];
}

/* A work-item holds the entries 16 apart from its own (y, x). Each step waits only for a reciprocal:
 * the square roots are taken together at the end. */
kernel THREADS(GROUP_THREADS) void factor_triangle(MATRIX(a), const long first_row, global int *mark)
{
    enum { HELD = ORDER / 16 };
    local scalar pivot_rows[2][ORDER];
    local real squares[ORDER];
    const int y = LOCAL_ID / 16, x = LOCAL_ID % 16, order = a_shape.rows;
    scalar held[HELD][HELD];
    EACH (r, HELD)
        EACH (c, HELD) {
            const int i = 16 * r + y, j = 16 * c + x;
            held[r][c] = i <= j && j < order ? AT(a, i, j) : i == j ? ONE : ZERO;
        }

    EACH (band, HELD)
        ROLLED
    for (int k = 0; k < min(16, order - 16 * band); k++) {
        local scalar *pivot_row = pivot_rows[k % 2];
        if (y == k)
            EACH (c, HELD)
                if (c >= band)
                    pivot_row[16 * c + x] = held[band][c];
        barrier(CLK_LOCAL_MEM_FENCE);
        const real square = real_part(pivot_row[16 * band + k]), reciprocal = 1 / square;
        if (get_local_id(0) == 0)
            squares[16 * band + k] = square;
        EACH (r, HELD) {
            /* Zero for the rows that are done, which is cheaper than a branch. */
            const scalar above = r > band || (r == band && y > k) ? pivot_row[16 * r + y] : ZERO;
            const scalar factor = -conjugate(above) * reciprocal;
            EACH (c, HELD)
                if (c >= r && r >= band)
                    held[r][c] = multiply_add(factor, pivot_row[16 * c + x], held[r][c]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH (r, HELD) {
        const int i = 16 * r + y;
        const real root = i < order ? sqrt(squares[i]) : 1, reciprocal = 1 / root;
        if (x == 0 && i < order && !(squares[i] > 0))
            atomic_min(mark, (int)first_row + i);
        EACH (c, HELD)
            if (c >= r && i <= 16 * c + x && 16 * c + x < order)
                AT(a, i, 16 * c + x) =
                    i == 16 * c + x ? make_scalar(root, 0)
                                    : quotient(held[r][c], make_scalar(root, 0), make_scalar(reciprocal, 0));
    }
}

#endif
