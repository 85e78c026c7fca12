#include "linalg/products/center.h"

#include "local/entrywise/differences.h"
#include "local/entrywise/entries.h"
#include "matrix/slabs/iterator.h"
#include "pblas/collectives.h"

#include <stdlib.h>
#include <string.h>

/* A mean is rounded like the entries, which may be far larger than their spread. The mean of what it leaves
 * is then subtracted too. */
enum { PASSES = 2 };
#define SMALL_WEIGHT 0x1p-40 /* of each term, where a plain sum overflows */

typedef struct {
    Index of_rows;
    Scalar values[];
} Means;

/* What a pass finds of each row or column, in a block or in all. */
enum { MEAN, FIRST, LARGEST, MODULI, FINDING_COUNT };

typedef struct {
    Context *cx;
    bool of_rows;
    double weight;
    View weights, findings;
    Scalar *found;
    Scalar *firsts;  /* the first entries that this rank has seen */
    double *largest; /* likewise the largest moduli; may be NULL */
} Pass;

/* BlockTerms: the block's share of each mean. For rows, those are the whole means of its own. */
static void measure_block(void *state, Submatrix block, Scalar *terms)
{
    const Pass *pass = state;
    const Direction direction = pass->of_rows ? FOR_ROWS : FOR_COLUMNS;
    const View A = submatrix_view(block);
    const Range measured = pass->of_rows ? block.rows : block.columns;
    const Index count = range_size(measured);
    const View findings = view_reshaped(pass->findings, 0, pass->findings.rows, count);
    local_apply(pass->cx->bulk, A, MASK_ALL, direction,
                view_columns(pass->weights, range(0, pass->of_rows ? A.columns : A.rows)),
                view_rows(findings, range(MEAN, FIRST + 1)));
    if (pass->largest)
        local_norms(pass->cx->bulk, A, MASK_ALL, direction, NO_VIEW,
                    view_rows(findings, range(LARGEST, MODULI + 1)));
    values_download(pass->cx, findings, pass->found);
    for (Index i = 0, at = measured.begin; i < count; i++, at++) {
        terms[at] += pass->found[MEAN * count + i] /
                     (double)(pass->of_rows ? block.matrix.columns : block.matrix.rows) / pass->weight;
        if (pass->of_rows || block.rows.begin == 0)
            pass->firsts[at] = pass->found[FIRST * count + i];
        if (pass->largest)
            pass->largest[at] = fmax(pass->largest[at], creal(pass->found[LARGEST * count + i]));
    }
}

/* Each row lies on one rank, and the others add zeros. */
static void find_row_means(Pass *pass, Matrix A, Scalar *means)
{
    Context *cx = pass->cx;
    const bool is_ready = agree(cx) == STATUS_OK && pass->found;
    for (SlabIterator iterator = slab_iterator(cx, A); is_ready && slab_next(&iterator);) {
        const Submatrix slab = submatrix_of_slab(iterator.slab);
        for (Index first = slab.rows.begin; first < slab.rows.end; first += A.layout.block)
            if (layout_owns(A.layout, first))
                measure_block(pass, submatrix_rows(slab, range(first, first + A.layout.block)), means);
    }
    comm_reduce_all(cx->comm, (double *)means, 2 * A.rows, REDUCE_SUM);
}

/* `firsts` gets the first entries, and `largest`, which may be NULL, the largest
 * moduli. */
static void find_means(Context *cx, Matrix A, double weight, Means *means, Scalar *firsts, double *largest)
{
    const bool of_rows = means->of_rows;
    const Index count = of_rows ? A.rows : A.columns, tallest = index_min(A.layout.block, A.rows);
    Workspace work = workspace_on(cx->device);
    const View weights = workspace_take(&work, matrix_type(A), FIRST + 1, of_rows ? A.columns : tallest);
    const View findings = workspace_take(&work, matrix_type(A), largest ? FINDING_COUNT : FIRST + 1,
                                         of_rows ? tallest : A.columns);
    Pass pass = {cx,      of_rows,  weight,
                 weights, findings, allocate(cx->fault, findings.rows * findings.columns, sizeof(Scalar)),
                 firsts,  largest};
    local_fill(cx->bulk, weights, MASK_ALL, 1);
    if (weight != 1)
        local_fill(cx->bulk, view_rows(weights, range(MEAN, MEAN + 1)), MASK_ALL, weight);
    local_fill(cx->bulk, view_sub(weights, range(FIRST, FIRST + 1), range(1, weights.columns)), MASK_ALL, 0);
    memset(means->values, 0, (size_t)count * sizeof *means->values);
    memset(firsts, 0, (size_t)count * sizeof *firsts);
    if (largest)
        memset(largest, 0, (size_t)count * sizeof *largest);
    if (of_rows)
        find_row_means(&pass, A, means->values);
    else
        pblas_ordered_sum(cx, A, measure_block, &pass, count, means->values);
    comm_reduce_all(cx->comm, (double *)firsts, 2 * count, REDUCE_SUM);
    if (largest)
        comm_reduce_all(cx->comm, largest, count, REDUCE_MAX);
    free(pass.found);
    workspace_release(&work);
}

static bool are_finite(const Scalar *values, Index count)
{
    for (Index i = 0; i < count; i++)
        if (!isfinite(creal(values[i])) || !isfinite(cimag(values[i])))
            return false;
    return true;
}

/* A first entry that is within the sum's rounding of the mean serves in its place, and leaves nothing of a
 * constant. */
static void prefer_firsts(Matrix A, Means *means, const Scalar *firsts, Index count)
{
    const double terms = (double)(means->of_rows ? A.columns : A.rows);
    const double rounding = fmin(2 * (terms + 1) * type_epsilon(matrix_type(A)), 0x1p-10);
    for (Index i = 0; i < count; i++)
        if (cabs(means->values[i] - firsts[i]) <= rounding * cabs(firsts[i]))
            means->values[i] = firsts[i];
}

static void subtract_means(Context *cx, Slab slab, const void *arguments)
{
    const Means *means = arguments;
    const Layout layout = slab.matrix.layout;
    const View target = means->of_rows ? view_transposed(slab_view(slab)) : slab_view(slab);
    const Index first = layout_rows_before(layout, slab.indices.begin);
    Scalar *values = allocate(cx->fault, target.columns, sizeof *values);
    if (!values)
        return;
    for (Index i = 0; i < target.columns; i++)
        values[i] = means->values[means->of_rows ? layout_global_row(layout, first + i) : i];
    Workspace work = workspace_on(cx->device);
    const View row = workspace_take(&work, target.type, 1, target.columns);
    values_upload(cx, values, row);
    local_subtract_row(cx->bulk, target, row);
    workspace_release(&work);
    free(values);
}

Status matrix_center(Context *cx, Matrix A, Direction direction, const Centers *found)
{
    const Index count = direction == FOR_ROWS ? A.rows : A.columns;
    const size_t bytes = sizeof(Means) + (size_t)count * sizeof(Scalar);
    Means *means = allocate(cx->fault, 1, bytes);
    Scalar *firsts = allocate(cx->fault, count, sizeof *firsts);
    for (int pass = 0; pass < PASSES && agree(cx) == STATUS_OK && means && firsts; pass++) {
        means->of_rows = direction == FOR_ROWS;
        double *deviations = found && pass == PASSES - 1 ? found->deviations : NULL;
        find_means(cx, A, 1, means, firsts, deviations);
        if (comm_any(cx->comm, !are_finite(means->values, count)))
            find_means(cx, A, SMALL_WEIGHT, means, firsts, deviations);
        prefer_firsts(A, means, firsts, count);
        for (Index i = 0; found && i < count; i++)
            found->means[i] =
                (pass > 0 ? found->means[i] : 0) + scalar_rounded(matrix_type(A), means->values[i]);
        matrix_edit(cx, A, (Edit){subtract_means, means, bytes, false});
    }
    free(means);
    free(firsts);
    return agree(cx);
}
