/*   M = [A01 U11^-1; -U11^-1; L21]      W = L11^-1 (the pivot rows)      A = (A without those rows) - M W
 *
 * The panel's own columns start again from the identity's, and so become the inverse's. M and W come from
 * substitution, since multiplying by an inverted pivot block loses accuracy. A group's M is its panels' side
 * by side, less what belongs to its L11. */
#include "linalg/linear_systems/pivoting.h"

#include "local/entrywise/entries.h"
#include "local/panel/triangle.h"
#include "matrix/permute.h"

static void factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    Pivoting *p = (Pivoting *)sweep;
    const Submatrix A1 = submatrix(p->A, range(0, p->A.rows), panel->indices);
    const PivotPanel LU = pivoting_search(p, queue, panel);

    /* [M0; M1] = [A01; -I] U11^-1, all transposed */
    const View U11 = view_transposed(panel_triangles(LU)), M1 = view_columns(LU.transposed, panel->pivots);
    const View M0_M1 = view_columns(LU.transposed, range(0, panel->pivots.end));
    local_fill(queue, M1, MASK_ALL, 0);
    local_fill(queue, M1, MASK_OF(PART_DIAGONAL), -1);
    local_trsm(&p->search.engine, U11, PART_LOWER, M0_M1);

    local_fill(queue, submatrix_view(A1), MASK_ALL, 0);
}

static void solve(Pivoting *p, const Applying *a, Piece piece)
{
    Queue *queue = a->work.solve.queue;
    const Submatrix A1 = submatrix(p->A, a->panels.pivots, piece.columns);
    const Piece own = piece_within(p, piece, a->panels.indices);
    const RowMap own_map = row_map(p->A.layout, own.columns.begin, a->panels.indices.begin);

    local_fill(queue, submatrix_view(A1), MASK_ALL, 0);
    local_fill(queue, own.W, (Mask){PART_DIAGONAL | PART_MAPS_COLUMNS, own_map, NO_VIEW}, 1);
    local_trsm(&a->work.solve, a->L11, PART_UNIT_LOWER, piece.W);
}

/* A11 = -M1 W1 again, natively. There U11^-1 meets L11^-1, and if both have dominant diagonals, an integer
 * product errs by their size in every entry. Both are triangles, so a part of the sum reaches only the rows
 * and columns up to its own. */
static void redo_pivot_block(Pivoting *p, const Applying *a, Piece own)
{
    enum { PARTS = 8, NARROWEST = 32 };
    const Range all = a->panels.indices;
    const Index width = round_up(ceil_div(range_size(all), PARTS), NARROWEST);

    local_fill(p->pivot_block.queue, matrix_sub(p->A, all, own.columns), MASK_ALL, 0);
    for (Index first = 0; first < range_size(all); first += width) {
        const Range inner = range(first, index_min(first + width, range_size(all)));
        const Range reached = range(all.begin, all.begin + inner.end);
        if (reached.end <= own.columns.begin)
            continue;
        const Piece part = piece_within(p, own, reached);
        local_gemm(&p->pivot_block, view_sub(a->multipliers.A, reached, inner), view_rows(part.W, inner),
                   matrix_sub(p->A, reached, part.columns));
    }
}

static void subtract(Pivoting *p, Applying *a, Piece piece, Range columns, Index zero_rows)
{
    if (range_size(range_intersection(columns, piece.columns)) == 0)
        return;
    const Piece part = piece_within(p, piece, columns);
    Engine engine = a->work.update;
    engine.zero_rows = zero_rows;
    local_gemm_with(&engine, &a->multipliers, part.W, matrix_sub(p->A, range(0, p->A.rows), part.columns));
}

/* In the panels' own columns, W is a lower triangle. */
static void update(Pivoting *p, Applying *a, Piece piece)
{
    const Range all = a->panels.indices;
    const Piece own = piece_within(p, piece, all);
    if (own.W.columns == 0 || own.W.rows < a->work.update.integer_depth) {
        subtract(p, a, piece, piece.columns, 0);
        return;
    }
    const Index block = p->A.layout.block;
    subtract(p, a, piece, range(0, index_min(all.begin + block, all.end)), 0);
    for (Index first = all.begin + block; first < all.end; first += block)
        subtract(p, a, piece, range(first, index_min(first + block, all.end)), first - all.begin);
    subtract(p, a, piece, range(all.end, p->A.columns), 0);
    redo_pivot_block(p, a, own);
}

static double operations(const Sweep *sweep, Index extent)
{
    return 2 * (double)sweep->extent * (double)sweep->extent * (double)extent;
}

static const Elimination gauss_jordan = {.method = {.name = "inverse",
                                                    .place = pivoting_place,
                                                    .factor = factor,
                                                    .units = pivoting_units,
                                                    .receive = pivoting_receive,
                                                    .apply = pivoting_apply,
                                                    .revisit = pivoting_apply,
                                                    .operations = operations},
                                         .solve = solve,
                                         .update = update,
                                         .reaches_above = true};

/* The sweep inverts A[permutation], whose inverse has the wanted one's columns in that order. */
Status invert(Context *cx, Matrix A, Pivots *pivots)
{
    TRY(pivoting_run(cx, &gauss_jordan, A, NO_THRESHOLD, pivots));
    return matrix_unpermute_columns(cx, A, pivots->permutation);
}
