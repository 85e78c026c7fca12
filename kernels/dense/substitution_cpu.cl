/* local/panel/substitution.h on a CPU. The matrix is read along its memory, in either direction of the solve.
 * Complex numbers are taken as pairs of reals, with one sum for each part of the unknowns. */
#if FAMILY_CPU

#define LINE_REALS (IS_DOUBLE ? 8 : 16)
#define STREAMS 8                                        /* columns that are read side by side */
#define ROW_STREAMS (VECTOR_BYTES >= 64 ? 8 : 4 / PARTS) /* rows, whose sums must fit the registers */
#define PIECE_REALS 1024                                 /* of a column, whose sums stay in the cache */
#define SMALL_TRIANGLE 16

typedef real Line __attribute__((ext_vector_type(LINE_REALS)));
typedef real LooseLine __attribute__((ext_vector_type(LINE_REALS), aligned(sizeof(real))));

typedef struct {
    long begin, end;
} Span;

/* The pieces of a span are cut from its beginning, and counted in the direction of the solve. */
INLINE long piece_count(Span span, long length)
{
    return (span.end - span.begin + length - 1) / length;
}

INLINE Span piece_of(Span span, long length, long number, bool runs_backward)
{
    const long begin =
        span.begin + (runs_backward ? piece_count(span, length) - 1 - number : number) * length;
    return (Span){begin, min(begin + length, span.end)};
}

INLINE Span part_before(Span span, Span piece, bool runs_backward)
{
    return runs_backward ? (Span){piece.end, span.end} : (Span){span.begin, piece.begin};
}

INLINE Line line_at(global const real *reals)
{
    return *(global const LooseLine *)reals;
}

/* Of the first `count` reals, with zeros after them. */
INLINE Line short_line(global const real *reals, int count)
{
    Line line = 0;
    for (int k = 0; k < count; k++)
        line[k] = reals[k];
    return line;
}

/* From the sums of the entries times the unknowns' real parts, and times their imaginary parts. */
INLINE scalar joined(scalar by_real, scalar by_imaginary, bool conjugates)
{
    const scalar other = conjugate_if(conjugates, by_imaginary);
    return IS_COMPLEX
               ? conjugate_if(conjugates, by_real) + make_scalar(-imaginary_part(other), real_part(other))
               : by_real;
}

INLINE scalar line_total(Line line)
{
#if IS_DOUBLE
    const real2 pair = (line.s01 + line.s45) + (line.s23 + line.s67);
#else
    line.lo += line.hi;
    const real2 pair = (line.s01 + line.s45) + (line.s23 + line.s67);
#endif
#if IS_COMPLEX
    return pair;
#else
    return pair.x + pair.y;
#endif
}

/* Each complex number's part, twice over. */
INLINE Line spread(Line line, int part)
{
    if (IS_COMPLEX && part == 0)
        line.odd = line.even;
    if (IS_COMPLEX && part == 1)
        line.even = line.odd;
    return line;
}

INLINE void put_total(MATRIX(y), int v, long i, bool subtracts, scalar total)
{
    AT(y, v, i) = subtracts ? AT(y, v, i) - total : total;
}

/* For up to ROW_STREAMS rows, and one block's columns. They go the way that the blocks do, so that the
 * processor sees one stream for each row. */
INLINE void update_along_rows(MATRIX(a), Span rows, Span columns, bool runs_backward, MATRIX(x), MATRIX(y),
                              bool subtracts)
{
    const long length = (columns.end - columns.begin) * PARTS, whole = length / LINE_REALS * LINE_REALS;
    const long step = runs_backward ? -LINE_REALS : LINE_REALS;
    global const real *starts[ROW_STREAMS];
    EACH (r, ROW_STREAMS)
        starts[r] = (global const real *)&AT(a, min(rows.begin + r, rows.end - 1), columns.begin);
    for (int v = 0; v < x_shape.rows; v++) {
        global const real *unknowns = (global const real *)&AT(x, v, columns.begin);
        Line sums[ROW_STREAMS][PARTS] = {{0}};
        for (long j = runs_backward ? whole - LINE_REALS : 0, left = whole; left > 0;
             j += step, left -= LINE_REALS)
            EACH (r, ROW_STREAMS)
                EACH (part, PARTS)
                    sums[r][part] =
                        fma(line_at(starts[r] + j), spread(line_at(unknowns + j), part), sums[r][part]);
        if (whole < length)
            EACH (r, ROW_STREAMS)
                EACH (part, PARTS)
                    sums[r][part] =
                        fma(short_line(starts[r] + whole, length - whole),
                            spread(short_line(unknowns + whole, length - whole), part), sums[r][part]);
        EACH (r, ROW_STREAMS)
            if (rows.begin + r < rows.end)
                put_total(PASS(y), v, rows.begin + r, subtracts,
                          joined(line_total(sums[r][0]), line_total(sums[r][PARTS - 1]), a_shape.conjugated));
    }
}

typedef union {
    Line lines[PIECE_REALS / LINE_REALS];
    real reals[PIECE_REALS];
    scalar entries[PIECE_REALS / PARTS];
} PieceSums;

/* Adds `width` columns, which is STREAMS or 1, one after the other. */
INLINE void add_columns(int width, PieceSums *sums, global const real *first, long stride, int length,
                        global const real *unknowns)
{
    real factors[STREAMS];
    EACH (c, STREAMS)
        factors[c] = c < width ? unknowns[c * PARTS] : 0;
    int i = 0;
    for (; i + LINE_REALS <= length; i += LINE_REALS) {
        Line sum = sums->lines[i / LINE_REALS];
        EACH (c, STREAMS)
            if (c < width)
                sum = fma(line_at(first + c * stride + i), (Line)factors[c], sum);
        sums->lines[i / LINE_REALS] = sum;
    }
    ROLLED
    for (; i < length; i++)
        EACH (c, STREAMS)
            if (c < width)
                sums->reals[i] = fma(first[c * stride + i], factors[c], sums->reals[i]);
}

/* For up to PIECE_REALS of rows, and one block's columns. */
INLINE void update_along_columns(MATRIX(a), Span rows, Span columns, MATRIX(x), MATRIX(y), bool subtracts)
{
    const int length = (rows.end - rows.begin) * PARTS, count = x_shape.rows * PARTS;
    PieceSums sums[THIN_VECTORS * PARTS];
    for (int k = 0; k < count; k++)
        for (int i = 0; i * LINE_REALS < length; i++)
            sums[k].lines[i] = 0;
    for (long j = columns.begin; j < columns.end;) {
        const bool is_full = j + STREAMS <= columns.end;
        global const real *first = (global const real *)&AT(a, rows.begin, j);
        for (int k = 0; k < count; k++) {
            global const real *unknowns = (global const real *)&AT(x, k / PARTS, j) + k % PARTS;
            if (is_full)
                add_columns(STREAMS, &sums[k], first, a_shape.column_stride * PARTS, length, unknowns);
            else
                add_columns(1, &sums[k], first, 0, length, unknowns);
        }
        j += is_full ? STREAMS : 1;
    }
    for (int k = 0; k < count; k += PARTS)
        for (int i = 0; i < rows.end - rows.begin; i++)
            put_total(PASS(y), k / PARTS, rows.begin + i, subtracts,
                      joined(sums[k].entries[i], sums[k + PARTS - 1].entries[i], a_shape.conjugated));
}

/* A rank's single row of a column-major matrix has both strides 1, and must add as other ranks' rows do. */
INLINE bool lies_by_columns(const Shape shape)
{
    return shape.row_stride == 1;
}

INLINE void update_by_blocks(MATRIX(a), Span rows, Span columns, long block, bool runs_backward, MATRIX(x),
                             MATRIX(y), bool subtracts)
{
    const long height = lies_by_columns(a_shape) ? PIECE_REALS / PARTS : ROW_STREAMS;
    const long blocks = piece_count(columns, block);
    for (long top = rows.begin; top < rows.end; top += height)
        for (long k = 0; k < blocks; k++) {
            const Span some = {top, min(top + height, rows.end)};
            const Span one = piece_of(columns, block, k, runs_backward);
            if (lies_by_columns(a_shape))
                update_along_columns(PASS(a), some, one, PASS(x), PASS(y), subtracts);
            else
                update_along_rows(PASS(a), some, one, runs_backward, PASS(x), PASS(y), subtracts);
        }
}

kernel THREADS(1) void few_vectors_update(MATRIX(a), const long runs_backward, const long block,
                                          const long share, MATRIX(x), MATRIX(y), const long subtracts)
{
    update_by_blocks(PASS(a), piece_of((Span){0, a_shape.rows}, share, get_group_id(0), false),
                     (Span){0, a_shape.columns}, block, runs_backward, PASS(x), PASS(y), subtracts);
}

/* The vectors go side by side, so that their chains of steps overlap. */
INLINE void substitute_small(MATRIX(t), bool is_unit, bool runs_backward, Span span, MATRIX(x))
{
    const int order = span.end - span.begin, step = runs_backward ? -1 : 1;
    const long first = runs_backward ? span.end - 1 : span.begin;
    scalar found[SMALL_TRIANGLE][THIN_VECTORS];
    ROLLED
    for (int k = 0; k < order; k++) {
        const long i = first + k * step;
        scalar residuals[THIN_VECTORS];
        EACH (v, THIN_VECTORS)
            residuals[v] = AT(x, min((long)v, x_shape.rows - 1), i);
        ROLLED
        for (int p = 0; p < k; p++) {
            const scalar factor = -READ(t, i, first + p * step);
            EACH (v, THIN_VECTORS)
                residuals[v] = multiply_add(factor, found[p][v], residuals[v]);
        }
        const scalar divisor = is_unit ? ONE : READ(t, i, i), reciprocal = divide(ONE, divisor);
        EACH (v, THIN_VECTORS)
            found[k][v] = is_unit ? residuals[v] : quotient(residuals[v], divisor, reciprocal);
    }
    for (int v = 0; v < x_shape.rows; v++)
        for (int k = 0; k < order; k++)
            AT(x, v, first + k * step) = found[k][v];
}

/* Rows take all that is solved before them, where they lie along memory. Otherwise a piece that is solved
 * goes to all rows after it. */
INLINE void update_piece(MATRIX(t), Span whole, Span piece, long block, bool runs_backward, MATRIX(x))
{
    const bool pushes = lies_by_columns(t_shape);
    const Span others = part_before(whole, piece, runs_backward != pushes);
    update_by_blocks(PASS(t), pushes ? others : piece, pushes ? piece : others, block, runs_backward, PASS(x),
                     PASS(x), true);
}

kernel THREADS(1) void few_vectors_solve(MATRIX(t), const long is_unit, const long runs_backward,
                                         const long block, MATRIX(x))
{
    const Span all = {0, t_shape.rows};
    const bool pushes = lies_by_columns(t_shape);
    for (long k = 0; k < piece_count(all, block); k++) {
        const Span one = piece_of(all, block, k, runs_backward);
        if (!pushes)
            update_piece(PASS(t), all, one, block, runs_backward, PASS(x));
        for (long m = 0; m < piece_count(one, SMALL_TRIANGLE); m++) {
            const Span small = piece_of(one, SMALL_TRIANGLE, m, runs_backward);
            if (pushes)
                substitute_small(PASS(t), is_unit, runs_backward, small, PASS(x));
            update_piece(PASS(t), one, small, block, runs_backward, PASS(x));
            if (!pushes)
                substitute_small(PASS(t), is_unit, runs_backward, small, PASS(x));
        }
        if (pushes)
            update_piece(PASS(t), all, one, block, runs_backward, PASS(x));
    }
}

#endif
