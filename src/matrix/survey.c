#include "matrix/survey.h"

#include "local/entrywise/entries.h"
#include "matrix/slabs/iterator.h"

#include <stdlib.h>

/* A vector with an entry for each row of A or for each column, distributed as they are. */
typedef struct {
    bool is_rows;
    Layout layout;
    Index length, held;
} Axis;

static Axis axis_of(Matrix A, bool is_rows)
{
    return is_rows ? (Axis){true, matrix_row_layout(A), A.rows, A.local.rows}
                   : (Axis){false, matrix_column_layout(A), A.columns, A.local.columns};
}

static Axis answer_axis(Matrix A, const Question *question)
{
    return axis_of(A, question->kind == ASK_DIAGONAL ? !A.is_distributed_by_columns
                                                     : question->direction == FOR_ROWS);
}

/* Workspace for a slab's answer, with zeros for the other slabs. */
static View answer_workspace(Context *cx, Workspace *work, Slab slab, Axis axis, Index count)
{
    const View workspace = workspace_take(work, matrix_type(slab.matrix), count, axis.held);
    if (slab_share(slab, axis.is_rows, workspace).columns < axis.held)
        local_fill(cx->bulk, workspace, MASK_ALL, 0);
    return workspace;
}

/* The first slab's answer is put in place, and later ones are added. */
static void add_answer(Context *cx, View answer, Axis axis, bool is_first, Scalar *sums)
{
    Scalar *values = is_first ? sums : allocate(cx->fault, answer.rows * axis.length, sizeof *values);
    if (values)
        share_of_values_download(cx, answer, axis.layout, axis.length, values);
    for (Index at = 0; values && !is_first && at < answer.rows * axis.length; at++)
        sums[at] += values[at];
    if (!is_first)
        free(values);
}

static void multiply(Context *cx, Workspace *work, Slab slab, const Question *question, bool is_first)
{
    const Axis out = answer_axis(slab.matrix, question), in = axis_of(slab.matrix, !out.is_rows);
    const View A = question->conjugates ? view_conjugated(slab_view(slab)) : slab_view(slab);
    const View x = workspace_take(work, A.type, THIN_VECTORS, in.held),
               y = answer_workspace(cx, work, slab, out, THIN_VECTORS);
    share_of_values_upload(cx, question->x, in.length, in.layout, x);
    local_apply(cx->bulk, A, slab_mask(slab, question->mask), question->direction,
                slab_share(slab, in.is_rows, x), slab_share(slab, out.is_rows, y));
    add_answer(cx, y, out, is_first, question->y);
}

static void measure(Context *cx, Workspace *work, Slab slab, const Question *question, bool is_first)
{
    const Axis out = answer_axis(slab.matrix, question), in = axis_of(slab.matrix, !out.is_rows);
    const View A = slab_view(slab), found = answer_workspace(cx, work, slab, out, 2);
    const View weights = question->weights
                             ? weights_upload(cx, work, A.type, in.layout, question->weights, in.length)
                             : NO_VIEW;
    local_norms(cx->bulk, A, slab_mask(slab, question->mask), question->direction,
                slab_share(slab, in.is_rows, weights), slab_share(slab, out.is_rows, found));

    const Norms norms = question->norms;
    Scalar *values = allocate(cx->fault, 2 * out.length, sizeof *values);
    if (values)
        share_of_values_download(cx, found, out.layout, out.length, values);
    for (Index i = 0; values && i < out.length; i++) {
        norms.largest[i] = is_first ? creal(values[i]) : larger(norms.largest[i], creal(values[i]));
        norms.sums[i] = creal(values[out.length + i]) + (is_first ? 0 : norms.sums[i]);
    }
    free(values);
}

static void take_diagonal(Context *cx, Workspace *work, Slab slab, const Question *question, bool is_first)
{
    slab.matrix = matrix_by_rows(slab.matrix);
    const Axis axis = axis_of(slab.matrix, true);
    const View own = answer_workspace(cx, work, slab, axis, 1);
    local_take_diagonal(cx->bulk, slab_view(slab), row_map(axis.layout, slab.indices.begin, 0),
                        slab_share(slab, true, own));
    if (slab.matrix.local.conjugated)
        local_copy(cx->bulk, view_conjugated(own), own);
    add_answer(cx, own, axis, is_first, question->y);
}

/* The first of some rows of a matrix that has NaN or infinity in `view`, which is this rank's share of them.
 */
static Index first_nonfinite(Context *cx, View view, Mask mask, Layout layout, Index top)
{
    const Index local = local_find_nonfinite_row(cx->bulk, view, mask);
    return first_of_any_rank(cx, layout, local < 0 ? -1 : layout_rows_before(layout, top) + local);
}

static void find_nonfinite(Context *cx, Slab slab, const Question *question)
{
    const Matrix A = slab.matrix;
    const Range columns = slab_columns(slab);
    const Index row = first_nonfinite(cx, slab_view(slab), slab_mask(slab, question->mask),
                                      matrix_row_layout(A), slab_rows(slab).begin);
    if (row < 0 || (question->position[0] >= 0 && question->position[0] <= row))
        return;
    const Mask along = matrix_mask(A, question->mask.part & PART_ALL, row, columns.begin);
    const Index column = first_nonfinite(cx, view_transposed(matrix_sub(A, range(row, row + 1), columns)),
                                         mask_transposed(along), matrix_column_layout(A), columns.begin);
    question->position[0] = row;
    question->position[1] = index_max(column, 0);
}

static void ask_slab(Context *cx, Slab slab, const Question *question, bool is_first)
{
    Workspace work = workspace_on(cx->device);
    if (question->kind == ASK_NONFINITE)
        find_nonfinite(cx, slab, question);
    else if (question->kind == ASK_HISTOGRAMS)
        histograms_add_slab(cx, question->histograms, slab);
    else if (question->kind == ASK_CENSUS)
        census_add_slab(cx, question->census, slab);
    else
        (question->kind == ASK_PRODUCT ? multiply
         : question->kind == ASK_NORMS ? measure
                                       : take_diagonal)(cx, &work, slab, question, is_first);
    workspace_release(&work);
}

static void join_ranks(Context *cx, Matrix A, const Question *question)
{
    const Index length = answer_axis(A, question).length;
    if (question->kind == ASK_NORMS) {
        comm_reduce_all(cx->comm, question->norms.largest, length, REDUCE_MAX);
        comm_reduce_all(cx->comm, question->norms.sums, length, REDUCE_SUM);
    } else if (question->kind == ASK_HISTOGRAMS) {
        histograms_finish(cx, question->histograms, A);
    } else if (question->kind == ASK_CENSUS) {
        census_finish(cx, question->census, A);
    } else if (question->kind != ASK_NONFINITE) {
        comm_reduce_all(cx->comm, (double *)question->y,
                        2 * length * (question->kind == ASK_PRODUCT ? THIN_VECTORS : 1), REDUCE_SUM);
    }
}

static void survey(Context *cx, Matrix A, const Question *questions, int count, bool arrives)
{
    SlabIterator iterator = slab_iterator(cx, A);
    iterator.part = 0;
    for (int k = 0; k < count; k++) {
        iterator.part |= questions[k].mask.part & PART_ALL;
        if (questions[k].kind == ASK_NONFINITE)
            questions[k].position[0] = -1;
    }
    for (bool is_first = true; slab_next(&iterator); is_first = false) {
        if (arrives)
            context_enter(cx, STAGE_VERIFY);
        for (int k = 0; k < count; k++)
            ask_slab(cx, iterator.slab, &questions[k], is_first);
        if (arrives)
            context_enter(cx, STAGE_READ);
    }
    if (arrives)
        context_enter(cx, STAGE_VERIFY);
    for (int k = 0; k < count; k++)
        join_ranks(cx, A, &questions[k]);
}

void matrix_survey(Context *cx, Matrix A, const Question *questions, int count)
{
    survey(cx, A, questions, count, false);
}

void matrix_survey_arriving(Context *cx, Matrix A, const Question *questions, int count)
{
    survey(cx, A, questions, count, A.slabs != NULL);
}

void matrix_apply(Context *cx, Matrix A, Mask mask, Direction direction, const Scalar *x, Scalar *y)
{
    matrix_survey(cx, A, (Question[]){ask_product(mask, direction, x, y)}, 1);
}

void matrix_norms(Context *cx, Matrix A, Mask mask, Direction direction, const double *weights, Norms norms)
{
    matrix_survey(cx, A, (Question[]){ask_norms(mask, direction, weights, norms)}, 1);
}

void matrix_diagonal(Context *cx, Matrix A, Scalar *diagonal)
{
    matrix_survey(cx, A, (Question[]){ask_diagonal(diagonal)}, 1);
}

bool matrix_find_nonfinite(Context *cx, Matrix A, int part, Index *row, Index *column)
{
    Index position[2] = {-1, 0};
    matrix_survey(cx, A, (Question[]){ask_nonfinite(matrix_mask(A, part, 0, 0), position)}, 1);
    *row = position[0];
    *column = position[1];
    return *row >= 0;
}
