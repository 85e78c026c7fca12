/*   P [A11; A21] = [L11; L21] U11      U12 = L11^-1 (P A)12      A22 = (P A)22 - L21 U12
 *
 * The echelon forms take the same steps, and skip the columns that have no pivot. */
#include "linalg/linear_systems/pivoting.h"

#include "local/entrywise/moves.h"
#include "local/panel/triangle.h"

/* Puts one row for each of the panel's columns where that column's pivot row now stands. */
static void put_pivot_rows(Queue *queue, PivotPanel panel, View rows, Submatrix A)
{
    local_move_rows(queue, rows.rows, rows_in_order(rows),
                    rows_listed(submatrix_view(A), panel_list(panel, PLAN_TARGET)));
}

/* Copies L and U from the panel's message into A. */
static void store_factors(const Pivoting *p, Queue *queue, const Panel *panel)
{
    const Submatrix A11_A21 = submatrix(p->A, range(panel->pivots.begin, p->A.rows), panel->indices);
    const PivotPanel LU = pivoting_parts(p, panel);

    queue_phase(queue, PHASE_PANEL);
    local_transpose_back(queue, LU.transposed, submatrix_view(A11_A21), MAP_IDENTITY);
    put_pivot_rows(queue, LU, panel_triangles(LU), A11_A21);
}

/* Other ranks wait for the message, and not for that copy. A slab's block may leave as soon as it is
 * factored. */
static bool sends_first(const Sweep *sweep)
{
    return sweep->layout.ranks > 1 && !sweep->iterator;
}

static void factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    pivoting_search((Pivoting *)sweep, queue, panel);
    if (!sends_first(sweep))
        store_factors((Pivoting *)sweep, queue, panel);
}

static void receive(Sweep *sweep, const Panel *panel)
{
    if (sends_first(sweep) && sweep_owns(sweep, panel))
        store_factors((Pivoting *)sweep, sweep_queue(sweep, panel), panel);
    pivoting_receive(sweep, panel);
}

/* Only a single panel can skip columns. */
static void put_back(const Pivoting *p, Queue *queue, const Panel *panels, Piece piece)
{
    const Submatrix A = submatrix(p->A, range(panels->pivots.begin, p->A.rows), piece.columns);
    queue_phase(queue, PHASE_SWAP);
    if (p->sweep.group == 1)
        put_pivot_rows(queue, pivoting_parts(p, panels), piece.W, A);
    else
        local_move_rows(queue, piece.W.rows, rows_in_order(piece.W), rows_in_order(submatrix_view(A)));
}

static void solve(Pivoting *p, const Applying *a, Piece piece)
{
    const View U12 = piece.W;

    local_trsm(&a->work.solve, a->L11, PART_UNIT_LOWER, U12);
    put_back(p, a->work.solve.queue, &a->panels, piece);
}

static void update(Pivoting *p, Applying *a, Piece piece)
{
    LeftOperand *L21 = &a->multipliers;
    const View U12 = piece.W;
    const Submatrix A22 = submatrix(p->A, range(a->panels.pivots.end, p->A.rows), piece.columns);

    local_gemm_with(&a->work.update, L21, U12, submatrix_view(A22));
}

static void permute(Pivoting *p, Queue *queue, const Panel *panels, Range columns)
{
    for (Piece piece; pivoting_next_piece(p, panels, p->deep.pivot_rows, &columns, &piece);) {
        pivoting_take_rows(p, queue, panels, piece);
        put_back(p, queue, panels, piece);
    }
}

/*   [L10; L20] = P [L10; L20],   for each panel, once the last slice is done with the workspace   */
static void permute_earlier_columns(Sweep *sweep, const Update *update)
{
    Pivoting *p = (Pivoting *)sweep;
    const Range group = update->panels.indices;
    if (update->slice + 1 < update->slices)
        return;
    for (Index first = group.begin; first < group.end; first += sweep->layout.block) {
        const Panel panel = pivoting_panel_at(p, &update->panels, first);
        permute(p, update->queue, &panel, range(0, first));
    }
}

/* If no column is skipped. */
static double operations(const Sweep *sweep, Index extent)
{
    const Matrix A = ((const Pivoting *)sweep)->A;
    const double m = (double)A.rows, n = (double)A.columns, k = (double)index_min(extent, A.rows);
    return 2 * m * n * k - (m + n) * k * k + 2 * k * k * k / 3;
}

static const Elimination lu = {.method = {.name = "elimination",
                                          .place = pivoting_place,
                                          .factor = factor,
                                          .recall = pivoting_recall,
                                          .units = pivoting_units,
                                          .receive = receive,
                                          .apply = pivoting_apply,
                                          .revisit = permute_earlier_columns,
                                          .operations = operations},
                               .solve = solve,
                               .update = update};

Status eliminate(Context *cx, Matrix A, double threshold, Pivots *pivots)
{
    return pivoting_run(cx, &lu, A, threshold, pivots);
}
