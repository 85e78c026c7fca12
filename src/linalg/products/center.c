#include "linalg/products/center.h"

#include "local/entrywise/differences.h"
#include "local/entrywise/entries.h"
#include "matrix/slabs/iterator.h"

#include <stdlib.h>
#include <string.h>

/* A mean is rounded like the entries, which may be far larger than their spread. The mean of what it leaves
 * is then subtracted too. */
enum { PASSES = 2 };

typedef struct {
    Index of_rows;
    Scalar values[];
} Means;

/* What a pass finds of each row or column, in a block or in all. */
enum { MEAN, FIRST, LARGEST, MODULI, FINDING_COUNT };

static void measure_block(Context *cx, View block, Direction direction, bool measures_sizes, View weights,
                          View findings, Scalar *found)
{
    const Index length = direction == FOR_ROWS ? block.columns : block.rows;
    local_apply(cx->bulk, block, MASK_ALL, direction, view_columns(weights, range(0, length)),
                view_rows(findings, range(MEAN, FIRST + 1)));
    if (measures_sizes)
        local_norms(cx->bulk, block, MASK_ALL, direction, NO_VIEW,
                    view_rows(findings, range(LARGEST, MODULI + 1)));
    values_download(cx, findings, found);
}

/* Each block's sums come from the rank that holds it, and are added in the order of the blocks. `firsts` gets
 * the first entries, and `largest`, which may be NULL, the largest moduli. */
static void find_means(Context *cx, Matrix A, Means *means, Scalar *firsts, double *largest)
{
    const bool of_rows = means->of_rows;
    const Index tallest = index_min(A.layout.block, A.rows), kinds = largest ? FINDING_COUNT : FIRST + 1;
    Workspace work = workspace_on(cx->device);
    const View weights = workspace_take(&work, matrix_type(A), FIRST + 1, of_rows ? A.columns : tallest);
    const View workspace = workspace_take(&work, matrix_type(A), kinds, of_rows ? tallest : A.columns);
    Scalar *found = allocate(cx->fault, kinds * workspace.columns, sizeof *found);
    local_fill(cx->bulk, weights, MASK_ALL, 1);
    local_fill(cx->bulk, view_sub(weights, range(FIRST, FIRST + 1), range(1, weights.columns)), MASK_ALL, 0);
    const bool is_ready = agree(cx) == STATUS_OK && found;
    for (SlabIterator iterator = slab_iterator(cx, A); is_ready && slab_next(&iterator);)
        for (Index first = iterator.slab.indices.begin; first < iterator.slab.indices.end;
             first += A.layout.block) {
            const Range block = block_range(A, first / A.layout.block, A.rows);
            const Range summed = of_rows ? block : range(0, A.columns);
            const Index count = range_size(summed);
            if (layout_owns(A.layout, first))
                measure_block(cx, matrix_sub(iterator.slab.matrix, block, range(0, A.columns)),
                              of_rows ? FOR_ROWS : FOR_COLUMNS, largest != NULL, weights,
                              view_reshaped(workspace, 0, kinds, count), found);
            comm_broadcast(cx->comm, found, (size_t)(kinds * count) * sizeof *found,
                           layout_owner(A.layout, first));
            const bool is_first = of_rows || first == 0;
            for (Index i = 0, at = summed.begin; i < count; i++, at++) {
                means->values[at] += found[MEAN * count + i] / (double)(of_rows ? A.columns : A.rows);
                if (is_first)
                    firsts[at] = found[FIRST * count + i];
                if (largest)
                    largest[at] = fmax(is_first ? 0 : largest[at], creal(found[LARGEST * count + i]));
            }
        }
    free(found);
    workspace_release(&work);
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
        memset(means, 0, bytes);
        means->of_rows = direction == FOR_ROWS;
        find_means(cx, A, means, firsts, found && pass == PASSES - 1 ? found->deviations : NULL);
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
