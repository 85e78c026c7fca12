/* QR of a tall matrix, in a tree. Each block of rows is a chunk, which its owner factors alone:
 *
 *   A_i = H_i [R_i; 0]      S = [R_0; R_1; ...] = X R      Q_i = H_i [X_i; 0]
 *
 * S is factored in the same way, until it is one triangle. A last chunk of at most N rows is its own R_i. So
 * the shape and the block fix the tree, and the ranks change no bit. */
#include "linalg/least_squares/qr.h"

#include "linalg/least_squares/chunks.h"
#include "local/householder/panel.h"
#include "matrix/parts.h"
#include "runtime/admission.h"
#include "runtime/progress_span.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Context *cx;
    Matrix R;
    Index n, chunk_rows;
    Index batch; /* chunks, the same on every rank */
    HouseholderWork panel;
    View triangles, T; /* of one batch */
} Tree;

/* One step of the recursion. */
typedef struct {
    Matrix A, S;
    View T; /* of all this rank's chunks, if Q is to be formed */
} Level;

/* These rows of S as their chunks' owners hold them, in the tree's `triangles`. */
static Matrix by_chunks(const Tree *tree, Matrix S, Range rows)
{
    return matrix_window(tree->triangles, S.rows, (Layout){tree->n, S.layout.ranks, S.layout.rank},
                         rows.begin);
}

/* Some of this rank's chunks that have one shape. */
typedef struct {
    Range rows;      /* local ones, of A */
    Reflectors H;    /* V is where the chunks lie */
    Batch triangles; /* R_i, or X_i */
} Run;

/* Of this rank's share of these chunks: the whole ones, or else the last, short one. Either may be none. */
static Run run_of(const Tree *tree, const Level *level, Range chunks, bool is_short)
{
    const Index n = tree->n, height = tree->chunk_rows;
    const Range own = layout_local_range(level->A.layout, rows_of(chunks, height, level->A.rows));
    const Index whole = range_size(own) / height, rest = range_size(own) % height;
    const Range members = is_short ? range(whole, whole + (rest > 0)) : range(0, whole);
    const Range rows = range(own.begin + members.begin * height, own.end - (is_short ? 0 : rest));
    if (range_size(members) == 0)
        return (Run){0};
    const Batch T = level->T.rows > 0 ? batch_members(batch_in(level->T, level->T.rows, n, n),
                                                      range(own.begin / height, level->T.rows))
                                      : batch_in(tree->T, tree->batch, n, n);
    const Batch triangles = batch_members(batch_in(tree->triangles, tree->batch, n, n), members);
    return (Run){
        rows,
        {batch_of_rows(view_rows(level->A.local, rows), range_size(members)), batch_members(T, members)},
        batch_sub(triangles, range(0, index_min(range_size(rows), n)), range(0, n))};
}

/* A lone square chunk is the root, and has yet to become a triangle. */
static bool is_factored(const Tree *tree, const Level *level, Run run)
{
    return run.H.V.view.rows > tree->n || level->A.rows == tree->n;
}

static void factor_chunks(Tree *tree, const Level *level, Range chunks)
{
    queue_phase(tree->cx->bulk, PHASE_PANEL);
    for (int is_short = 0; is_short < 2; is_short++) {
        const Run run = run_of(tree, level, chunks, is_short);
        if (range_size(run.rows) > 0 && is_factored(tree, level, run))
            local_householder(&tree->panel, run.H, run.triangles, level->T.rows > 0);
        else if (range_size(run.rows) > 0)
            batch_copy(tree->cx->bulk, run.H.V, run.triangles);
    }
    const Range rows = rows_of(chunks, tree->n, level->S.rows);
    queue_phase(tree->cx->bulk, PHASE_SWAP);
    move_triangles(tree->cx, by_chunks(tree, level->S, rows), level->S, rows, tree->n);
}

static void expand_chunks(Tree *tree, const Level *level, Matrix X, Matrix Q, Range chunks)
{
    const Range rows = rows_of(chunks, tree->n, X.rows);
    queue_phase(tree->cx->bulk, PHASE_SWAP);
    move_triangles(tree->cx, X, by_chunks(tree, X, rows), rows, tree->n);
    queue_phase(tree->cx->bulk, PHASE_UPDATE);
    for (int is_short = 0; is_short < 2; is_short++) {
        const Run run = run_of(tree, level, chunks, is_short);
        if (range_size(run.rows) == 0)
            continue;
        const Batch Q_i = batch_of_rows(view_rows(Q.local, run.rows), run.H.V.count);
        if (is_factored(tree, level, run))
            local_reflect_leading(&tree->panel, run.H, run.triangles, Q_i);
        else
            batch_copy(tree->cx->bulk, run.triangles, Q_i);
    }
}

/* Takes a batch for each rank off the front. */
static Range next_round(const Tree *tree, Range *chunks)
{
    const Range taken =
        range_intersection(*chunks, range(chunks->begin, chunks->begin + tree->batch * tree->R.layout.ranks));
    chunks->begin = taken.end;
    return taken;
}

static Status report_round(const Tree *tree, const char *task, Range all, Range round)
{
    const double each =
        type_operations(matrix_type(tree->R)) * qr_operations(tree->chunk_rows, tree->n, tree->n);
    return context_step(tree->cx, task, each * (double)(round.end - all.begin),
                        each * (double)range_size(all));
}

static Status stack_triangles(Tree *tree, const Level *level)
{
    const Range all = chunks_of(tree->chunk_rows, range(0, level->A.rows));
    Status status = agree(tree->cx);
    for (Range rest = all; range_size(rest) > 0 && status == STATUS_OK;) {
        const Range round = next_round(tree, &rest);
        factor_chunks(tree, level, round);
        status = report_round(tree, "qr", all, round);
    }
    return agree(tree->cx);
}

static Status expand(Tree *tree, const Level *level, Matrix X, Matrix Q)
{
    const Range all = chunks_of(tree->chunk_rows, range(0, Q.rows));
    Status status = STATUS_OK;
    matrix_fill(tree->cx, Q, PART_ALL, 0);
    for (Range rest = all; range_size(rest) > 0 && status == STATUS_OK;) {
        const Range round = next_round(tree, &rest);
        expand_chunks(tree, level, X, Q, round);
        status = report_round(tree, "forming Q", all, round);
    }
    return agree(tree->cx);
}

static Status finish_root(const Tree *tree, Matrix X)
{
    double *signs = qr_settle_signs(tree->cx, tree->R);
    if (signs && X.rows > 0)
        qr_start_orthogonal(tree->cx, X, signs, tree->n);
    free(signs);
    return agree(tree->cx);
}

static Status factor(Tree *tree, Matrix A, Matrix Q)
{
    Context *cx = tree->cx;
    const ScalarType type = matrix_type(A);
    const Index n = tree->n, rows = stacked_rows(A.rows, tree->chunk_rows, n);
    const bool is_root = rows == n, forms_Q = Q.rows > 0;
    Workspace work = workspace_on(cx->device);
    Level level = {
        A, is_root ? tree->R : matrix_create(cx, type, rows, n, tree->chunk_rows),
        workspace_take(&work, type, forms_Q ? ceil_div(A.local.rows, tree->chunk_rows) : 0, n * n)};
    Matrix X = matrix_create(cx, type, forms_Q ? rows : 0, n, tree->chunk_rows);

    Status status = stack_triangles(tree, &level);
    ProgressSpan upper = {0};
    progress_open(cx, &upper, SILENCE);
    if (status == STATUS_OK)
        status = is_root ? finish_root(tree, X) : factor(tree, level.S, X);
    progress_close(cx, &upper);
    if (status == STATUS_OK && forms_Q)
        status = expand(tree, &level, X, Q);

    matrix_destroy(&X);
    if (!is_root)
        matrix_destroy(&level.S);
    workspace_release(&work);
    return status;
}

static Tree lay_out(Context *cx, Workspace *work, Matrix A, Matrix R, Index batch)
{
    const ScalarType type = matrix_type(A);
    const Index n = A.columns, height = index_min(A.layout.block, A.rows);
    const Engine engine = engine_create(work, cx->bulk, type, height, n, householder_depth(n));
    return (Tree){.cx = cx,
                  .R = R,
                  .n = n,
                  .chunk_rows = A.layout.block,
                  .batch = batch,
                  .panel = householder_work_create(work, engine, type, batch, height, n),
                  .triangles = workspace_take(work, type, batch * n, n),
                  .T = workspace_take(work, type, batch * n, n)};
}

static TreeBytes bytes_with(Context *cx, Matrix A, bool forms_Q, Index batch)
{
    Workspace work = WORKSPACE_MEASURED;
    const Tree tree = lay_out(cx, &work, A, A, batch);
    const double row_bytes =
        (double)matrix_padded_stride(matrix_type(A), A.columns) * (double)type_size(matrix_type(A));
    const double merged = (double)tree.chunk_rows / (double)tree.n;
    /* Each level has an S and, for Q, an X and the T's. Rank 0 may hold a block of each beyond its share. */
    const double copies = forms_Q ? 3 : 1;
    const double levels = floor(log((double)A.rows / (double)tree.n) / log(merged));
    const double excess =
        A.layout.ranks > 1 ? levels * (double)tree.chunk_rows : (levels + 1) * (double)tree.n;
    const double moving = (double)(triangles_in_flight(cx, tree.batch, tree.chunk_rows / tree.n) * tree.n);
    return (TreeBytes){work.bytes + (moving + copies * excess) * row_bytes,
                       copies * row_bytes / (merged - 1)};
}

TreeBytes qr_by_rows_bytes(Context *cx, Matrix A, bool forms_Q)
{
    return bytes_with(cx, A, forms_Q, 1);
}

/* Collective, as it shapes the messages. A plan counts one chunk at a time; more are taken while their
 * workspace, which is a few times the chunks, is a small part of the free memory and leaves the rest what it
 * needs. */
static Index batch_size(Context *cx, Matrix A, bool forms_Q)
{
    const double row_bytes = (double)A.columns * (double)type_size(matrix_type(A)) + CPU_LEAF_BYTES;
    const double free_bytes = context_free_bytes(cx),
                 fitting = free_bytes / 16 / ((double)A.layout.block * row_bytes);
    Index batch = (Index)fmin((double)best_batch(cx, A.rows, A.layout.block, A.columns), fitting);
    for (; batch > 1; batch /= 2) {
        const TreeBytes bytes = bytes_with(cx, A, forms_Q, batch);
        if (!comm_any(cx->comm, bytes.fixed + bytes.for_each_row * (double)A.local.rows > free_bytes))
            break;
    }
    return index_max(batch, 1);
}

Status qr_by_rows(Context *cx, Matrix A, Matrix R, Matrix Q)
{
    Workspace work = workspace_on(cx->device);
    Tree tree = lay_out(cx, &work, A, R, batch_size(cx, A, Q.rows > 0));
    factor(&tree, A, Q);
    householder_finish(&tree.panel);
    queue_phase(cx->bulk, PHASE_OTHER);
    workspace_release(&work);
    return agree(cx);
}
