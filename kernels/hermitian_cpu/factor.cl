/* A panel's QR factorization: see local/hermitian/trailing.h. One work-item factors its conjugate, whose
 * columns it first lays end to end. An entry of R leaves them as soon as it is known, so every sum takes
 * whole columns. */
#if FAMILY_CPU

#define BLOCK 4      /* reflectors that are applied together */
#define RUN_LINES 16 /* of a column: they are summed by themselves, and a block's stay in the cache */

typedef struct {
    global Line *first;
    long lines, stride;
} Columns;

INLINE global Line *column_of(Columns a, int j)
{
    return a.first + j * a.stride;
}

/* products[i] += x_i^H y, for the block's columns x_i and one run. */
INLINE void add_run(Columns a, int block, global const Line *y, long run, scalar *products)
{
    vector sums[BLOCK][2];
    EACH (i, BLOCK)
        sums[i][0] = sums[i][1] = 0;
    ROLLED
    for (long at = run; at < min(run + RUN_LINES, a.lines); at++)
        EACH (k, LINE_VECTORS)
            EACH (i, BLOCK)
                EACH (part, PARTS) {
                    const vector entries = part ? -turned(y[at].vectors[k]) : y[at].vectors[k];
                    const int h = IS_COMPLEX ? part : k % 2;
                    sums[i][h] = fma(column_of(a, block + i)[at].vectors[k], entries, sums[i][h]);
                }
    EACH (i, BLOCK)
        products[i] += IS_COMPLEX ? make_scalar(add_lanes(sums[i][0]), add_lanes(sums[i][1]))
                                  : make_scalar(add_lanes(sums[i][0] + sums[i][1]), 0);
}

/* Makes reflector j, and applies it to the rest of its block. Gives its tau. */
INLINE scalar reflect_column(Columns a, int block, int j, MATRIX(r))
{
    global Line *x = column_of(a, j);
    const scalar alpha = x->entries[j];
    x->entries[j] = ZERO;
    scalar products[BLOCK];
    EACH (i, BLOCK)
        products[i] = ZERO;
    for (long run = 0; run < a.lines; run += RUN_LINES)
        add_run(a, block, x, run, products);
    const Reflector h = reflector_of(alpha, real_part(products[j - block]));
    for (int c = block + BLOCK - 1; c >= j; c--) {
        global Line *y = column_of(a, c);
        const Effect effect = effect_on(h, j, c, y->entries[j], conjugate(products[c - block]));
        for (long at = 0; at < a.lines; at++)
            y[at] = add_multiple(c == j ? zero_line() : y[at], effect.factor, x[at]);
        AT(r, j, c) = conjugate(effect.of_r);
        y->entries[j] = c == j ? ONE : ZERO;
    }
    return h.tau;
}

/* Applies the block to the later columns. products[c][i] becomes v_i^H v_c for the others, i counting in the
 * block. */
INLINE void reflect_later_columns(Columns a, int block, const scalar *taus, scalar products[BAND][BLOCK],
                                  MATRIX(r))
{
    for (int c = 0; c < BAND; c++)
        EACH (i, BLOCK)
            products[c][i] = ZERO;
    for (long run = 0; run < a.lines; run += RUN_LINES)
        ROLLED
    for (int c = 0; c < BAND; c++)
        add_run(a, block, column_of(a, c), run, products[c]);
    for (int c = block + BLOCK; c < BAND; c++)
        EACH (j, BLOCK) {
            EACH (i, j)
                products[c][j] = multiply_add(products[block + i][j], products[c][i], products[c][j]);
            products[c][j] = -multiply(conjugate(taus[block + j]), products[c][j]);
        }
    for (long run = 0; run < a.lines; run += RUN_LINES)
        for (int c = block + BLOCK; c < BAND; c++)
            for (long at = run; at < min(run + RUN_LINES, a.lines); at++) {
                Line y = column_of(a, c)[at];
                EACH (i, BLOCK)
                    y = add_multiple(y, products[c][i], column_of(a, block + i)[at]);
                column_of(a, c)[at] = y;
            }
    for (int c = block + BLOCK; c < BAND; c++)
        EACH (i, BLOCK) {
            AT(r, block + i, c) = conjugate(column_of(a, c)->entries[block + i]);
            column_of(a, c)->entries[block + i] = ZERO;
        }
}

kernel THREADS(1) void factor_panel(MATRIX(v), MATRIX(t), MATRIX(r), global Line *space)
{
    const long lines = (v_shape.rows + BAND - 1) / BAND;
    const Columns a = {space, lines, lines | 1};
    Line adjoint[BAND];
    for (long at = 0; at < lines; at++) {
        transpose_lines(&AT(v, at * BAND, 0), BAND, min(v_shape.rows - at * BAND, (long)BAND), adjoint);
        for (int c = 0; c < BAND; c++) {
            prefetch_span(&AT(v, (at + 2) * BAND + c, 0), sizeof(Line));
            column_of(a, c)[at] = adjoint[c];
        }
    }
    scalar taus[BAND], products[BAND][BLOCK];
    for (int block = 0; block < BAND; block += BLOCK) {
        ROLLED
        for (int j = block; j < block + BLOCK; j++)
            taus[j] = reflect_column(a, block, j, PASS(r));
        reflect_later_columns(a, block, taus, products, PASS(r));
        for (int j = block; j < block + BLOCK; j++)
            for (int i = 0; i < BAND; i++) {
                scalar sum = ZERO;
                UNVECTORISED
                for (int k = i; k < j; k++)
                    sum = multiply_add(AT(t, i, k), products[k][j - block], sum);
                AT(t, i, j) = multiply(conjugate(taus[j]), i == j ? ONE : -sum);
            }
    }
    for (long at = 0; at < lines; at++) {
        transpose_lines(a.first[at].entries, a.stride * BAND, BAND, adjoint);
        for (int i = 0; i < BAND; i++) {
            prefetch_span(column_of(a, i) + at + 2, sizeof(Line));
            prefetch_span(&AT(v, (at + 2) * BAND + i, 0), sizeof(Line));
            store_line(&AT(v, at * BAND + i, 0), adjoint[i]);
        }
    }
}

#endif
