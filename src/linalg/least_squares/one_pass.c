/* reduce_by_rows: a tree of chunks, in which each level is factored as soon as its window is full.
 *
 *   H_i^H [A_i B_i Z_i] = [R_i C_i D_i]      gives the next level      [R_i C_i D_i]
 *                         [0   B2  Z2 ]                                [0   r_i 0  ]
 *
 * where r_i holds the norms of B2's columns, so the stack has the same solution and the same residual norms.
 * The shape and the block fix the tree, and neither the ranks nor the windows change a bit. Without a B it is
 * the tree of by_rows.c. */
#include "linalg/least_squares/reduced.h"

#include "linalg/least_squares/chunks.h"
#include "linalg/least_squares/qr.h"
#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "local/householder/fit.h"
#include "local/householder/panel.h"
#include "matrix/vectors.h"
#include "runtime/admission.h"
#include "runtime/progress_span.h"
#include "runtime/stream.h"

#include <stdlib.h>

enum { LEVEL_LIMIT = 64, CARRIED_AT_ONCE = 128 };
/* Some sources cost a whole pass for any rows, so slabs are large. */
#define LARGEST_SLAB_BYTES 0x1p32
#define LOADING_MARGIN 1.125  /* for the tiles of a source */
#define SUMS_SHARE (1.0 / 32) /* of a slab, for the partial sums of its measures and its sketch */

typedef struct {
    Index rows, height; /* in all, and of a chunk */
    Index capacity;     /* of the window, in chunks on each rank */
    Index first;        /* the chunk at which the window begins */
    View window;
} Level;

typedef struct {
    Context *cx;
    Reduced *reduced;
    Index n, width, batch;
    Index kept; /* the rows that a chunk leaves: N, and the norms if there is a B */
    int count;
    Level levels[LEVEL_LIMIT];
    HouseholderWork panel;
    View triangles, T; /* of one batch */
} Tree;

static Index chunk_count(const Level *level)
{
    return ceil_div(level->rows, level->height);
}

static Layout layout_in(const Tree *tree, Index block)
{
    return (Layout){block, comm_size(tree->cx->comm), comm_rank(tree->cx->comm)};
}

static Matrix level_matrix(const Tree *tree, const Level *level)
{
    return matrix_window(level->window, level->rows, layout_in(tree, level->height),
                         level->first * level->height);
}

static Range window_chunks(const Tree *tree, const Level *level)
{
    return range(level->first,
                 index_min(level->first + level->capacity * comm_size(tree->cx->comm), chunk_count(level)));
}

/* Chunks of one height, which lie one under the other, become the triangles from number `first` on. */
static void factor_run(Tree *tree, View rows, Index count, Index first)
{
    const Index n = tree->n;
    const Range members = range(first, first + count), leading = range(0, n), rest = range(n, tree->width);
    const Batch chunks = batch_of_rows(rows, count);
    const Batch triangles =
        batch_members(batch_in(tree->triangles, tree->batch, tree->kept, tree->width), members);
    const Batch carried = batch_sub(chunks, range(0, chunks.view.rows), rest);
    const Reflectors H = {batch_sub(chunks, range(0, chunks.view.rows), leading),
                          batch_in(tree->T, count, n, n)};
    local_householder_carrying(&tree->panel, H, batch_sub(triangles, leading, leading), carried);
    local_split_carried(tree->cx->bulk, carried, batch_sub(triangles, range(0, tree->kept), rest), n,
                        tree->reduced->sides);
    reduced_discard(tree->cx, tree->reduced, view_columns(rows, rest));
}

/* This rank's share of them. A last chunk of at most N rows is its own triangle, unless it is the root. */
static void factor_chunks(Tree *tree, const Level *level, Range chunks)
{
    const View own = matrix_sub(level_matrix(tree, level), rows_of(chunks, level->height, level->rows),
                                range(0, tree->width));
    const Index whole = own.rows / level->height, top = whole * level->height;
    queue_phase(tree->cx->bulk, PHASE_PANEL);
    if (whole > 0)
        factor_run(tree, view_rows(own, range(0, top)), whole, 0);
    const View rest = view_rows(own, range(top, own.rows));
    if (rest.rows > tree->n || (rest.rows > 0 && chunk_count(level) == 1))
        factor_run(tree, rest, 1, whole);
    else
        local_copy(tree->cx->bulk, rest,
                   view_rows(tree->triangles, range(whole * tree->kept, whole * tree->kept + rest.rows)));
    queue_phase(tree->cx->bulk, PHASE_OTHER);
}

static Status report(const Tree *tree, Range round)
{
    const Level *bottom = &tree->levels[0];
    const double each =
        type_operations(bottom->window.type) * qr_operations(bottom->height, tree->width, tree->n);
    return context_step(tree->cx, "qr", each * (double)round.end, each * (double)chunk_count(bottom));
}

/* Factors a full window, and those of the next levels as they fill. The root leaves its triangle on rank 0.
 */
static Status drain(Tree *tree, int number)
{
    Level *level = &tree->levels[number], *next = level + 1;
    const Range chunks = window_chunks(tree, level);
    const Index kept = tree->kept, most = tree->batch * comm_size(tree->cx->comm);
    if (number + 1 == tree->count) {
        factor_chunks(tree, level, chunks);
        return agree(tree->cx);
    }
    for (Range round = range(0, chunks.begin); round.end < chunks.end;) {
        const Index full = ceil_div(rows_of(window_chunks(tree, next), next->height, next->rows).end, kept);
        round = range(round.end, index_min(index_min(round.end + most, chunks.end), full));
        const Range rows = rows_of(round, kept, next->rows);
        factor_chunks(tree, level, round);
        queue_phase(tree->cx->bulk, PHASE_SWAP);
        move_triangles(tree->cx,
                       matrix_window(tree->triangles, next->rows, layout_in(tree, kept), rows.begin),
                       level_matrix(tree, next), rows, kept);
        queue_phase(tree->cx->bulk, PHASE_OTHER);
        if (round.end == full)
            TRY(drain(tree, number + 1));
        if (number == 0)
            TRY(report(tree, round));
    }
    level->first = chunks.end;
    return STATUS_OK;
}

static Status read_and_factor(Tree *tree, const Design *design)
{
    Context *cx = tree->cx;
    Level *bottom = &tree->levels[0];
    for (int number = 0; number < tree->count; number++)
        tree->levels[number].first = 0;
    /* Zeros stay where R's columns meet the row of norms. */
    local_fill(cx->bulk, tree->triangles, MASK_ALL, 0);
    for (Range rows = range(0, 0); rows.end < bottom->rows;) {
        rows = rows_of(window_chunks(tree, bottom), bottom->height, bottom->rows);
        ProgressSpan loading = {0};
        progress_open(cx, &loading, SILENCE);
        const Status status =
            reduced_take(cx, design, tree->reduced, (Slab){level_matrix(tree, bottom), rows}, bottom->height);
        progress_close(cx, &loading);
        if (status != STATUS_OK || tree->reduced->is_spoiled)
            return status;
        TRY(drain(tree, 0));
    }
    return STATUS_OK;
}

static void keep_own_rows(Context *cx, View whole, Matrix own)
{
    local_move_rows(cx->bulk, own.rows, rows_in_order(whole), (RowPicks){own.local, NO_VIEW, own.layout, 0});
}

static Status distribute_root(const Tree *tree)
{
    Context *cx = tree->cx;
    Reduced *reduced = tree->reduced;
    const Index n = tree->n;
    const View root = view_rows(tree->triangles, range(0, tree->kept));
    if (comm_size(cx->comm) > 1) {
        const Message message = stream_post(cx, cx->bulk, root, 0);
        stream_await(cx, message, cx->bulk);
        stream_reclaim(cx, message, cx->bulk);
    }
    keep_own_rows(cx, view_columns(root, range(0, n)), reduced->held);
    keep_own_rows(cx, view_columns(root, range(n, tree->width)), reduced->carried);
    Scalar *norms = allocate(cx->fault, reduced->sides, sizeof *norms);
    if (norms)
        values_download(cx, view_sub(root, range(n, n + 1), range(n, n + reduced->sides)), norms);
    for (Index k = 0; norms && k < reduced->sides; k++)
        reduced->remainders[k] = creal(norms[k]);
    free(norms);
    return reduced_finish(cx, reduced);
}

static Index window_rows(const Level *level)
{
    return chunk_count(level) == 1 ? level->rows : level->capacity * level->height;
}

/* `slab` is the bottom window's capacity. The upper levels, which have little to do, take smaller batches. */
static void lay_out(Tree *tree, Workspace *work, const Design *design, Index slab)
{
    enum { UPPER_DIVISOR = 4 };
    Context *cx = tree->cx;
    const ScalarType type = matrix_type(design->A);
    const Index n = tree->n, kept = tree->kept, block = design->A.layout.block;
    const Index stride = matrix_padded_stride(type, tree->width);
    Level *levels = tree->levels;
    Index upper_rows = 0;
    levels[0] = (Level){design->A.rows, block, .capacity = slab};
    for (tree->count = 1; chunk_count(&levels[tree->count - 1]) > 1; tree->count++) {
        Level *level = &levels[tree->count];
        *level = (Level){.rows = stacked_rows(level[-1].rows, level[-1].height, kept),
                         .height = block / kept * kept};
        level->capacity = index_min(ceil_div(tree->batch, UPPER_DIVISOR),
                                    ceil_div(chunk_count(level), comm_size(cx->comm)));
        upper_rows += window_rows(level);
    }
    const Range columns = range(0, tree->width);
    levels[0].window = view_columns(workspace_take(work, type, window_rows(levels), stride), columns);
    const View upper = view_columns(workspace_take(work, type, upper_rows, stride), columns);
    for (Index number = 1, top = 0; number < tree->count; top += levels[number++].window.rows)
        levels[number].window = view_rows(upper, range(top, top + window_rows(&levels[number])));

    const Index tallest = index_min(block, levels[0].window.rows);
    const Index widest = index_max(n, index_min(tree->width - n, CARRIED_AT_ONCE));
    const Engine engine = engine_create(work, cx->bulk, type, tallest, n, householder_depth(n));
    tree->panel = householder_work_create(work, engine, type, tree->batch, tallest, widest);
    tree->triangles = workspace_take(work, type, tree->batch * kept, tree->width);
    tree->T = workspace_take(work, type, tree->batch * n, n);
}

static Tree tree_for(Context *cx, const Design *design, Index batch)
{
    const Index n = design->A.columns + design->has_intercept;
    return (Tree){cx, .n = n, .width = n + design->B.columns + THIN_VECTORS, .batch = batch,
                  .kept = n + (design->B.columns > 0)};
}

static double tree_bytes(Tree tree, const Design *design)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(&tree, &work, design, tree.batch);
    const Index kept = tree.kept;
    const Index moving = triangles_in_flight(tree.cx, tree.batch, design->A.layout.block / kept) * kept;
    return work.bytes + SUMS_SHARE * (double)view_bytes(tree.levels[0].window) +
           (double)((moving + 4 * THIN_VECTORS) * tree.width) * (double)type_size(matrix_type(design->A));
}

/* R, C and D. */
static double result_bytes(const Tree *tree, ScalarType type, Index block)
{
    const Index own = layout_rows_before(layout_in(tree, block), tree->n);
    const Index length =
        matrix_padded_stride(type, tree->n) + matrix_padded_stride(type, tree->width - tree->n);
    return (double)(own * length) * (double)type_size(type);
}

double reduce_by_rows_bytes(Context *cx, const Design *design, Index block)
{
    const Tree tree = tree_for(cx, design, 1);
    return LOADING_MARGIN * tree_bytes(tree, design) + result_bytes(&tree, matrix_type(design->A), block);
}

/* Half of the free memory is for a batch, and half of the rest for a longer slab. What is left serves the
 * sources. Gives the slab's chunks on a rank. */
static Index choose_batch(Tree *tree, const Design *design, double free_bytes, bool streams)
{
    Context *cx = tree->cx;
    const Matrix A = design->A;
    const ScalarType type = matrix_type(A);
    const double largest = context_largest_buffer(cx);
    const double chunk_bytes =
        (double)(A.layout.block * matrix_padded_stride(type, tree->width)) * (double)type_size(type);
    tree->batch = best_batch(cx, A.rows, A.layout.block, tree->width);
    while (tree->batch > 1 && comm_any(cx->comm, tree_bytes(*tree, design) > fmin(free_bytes / 2, largest)))
        tree->batch /= 2;
    if (!streams)
        return tree->batch;
    double further = (free_bytes - tree_bytes(*tree, design)) / 2 / chunk_bytes;
    comm_reduce_all(cx->comm, &further, 1, REDUCE_MIN);
    const double fitting =
        fmin((double)tree->batch + further, fmin(largest, LARGEST_SLAB_BYTES) / chunk_bytes);
    const Index slab = index_max((Index)fitting / tree->batch, 1) * tree->batch;
    return index_min(slab, ceil_div(ceil_div(A.rows, A.layout.block), A.layout.ranks));
}

static Index slabs_of(Matrix A, Index chunks)
{
    return ceil_div(A.rows, chunks * A.layout.block * A.layout.ranks);
}

Index reduce_by_rows_slabs(Context *cx, const Design *design, Index block)
{
    Tree tree = tree_for(cx, design, 1);
    double free_bytes = context_free_bytes(cx) - result_bytes(&tree, matrix_type(design->A), block);
    comm_reduce_all(cx->comm, &free_bytes, 1, REDUCE_MIN);
    return slabs_of(design->A, choose_batch(&tree, design, free_bytes, true));
}

Status reduce_by_rows(Context *cx, const Design *design, Reduced *reduced)
{
    const ScalarType type = matrix_type(design->A);
    Tree tree = tree_for(cx, design, 1);
    tree.reduced = reduced;
    reduced->held = matrix_create(cx, type, tree.n, tree.n, reduced->block);
    reduced->carried = matrix_create(cx, type, tree.n, tree.width - tree.n, reduced->block);
    const Index slab = choose_batch(&tree, design, context_free_bytes(cx), design->A.slabs != NULL);
    if (design->A.slabs)
        cx->slabs.count = slabs_of(design->A, slab);
    Workspace work = workspace_on(cx->device);
    lay_out(&tree, &work, design, slab);
    Status status = read_and_factor(&tree, design);
    if (status == STATUS_OK && reduced_needs_scales(reduced, type))
        status = read_and_factor(&tree, design);
    householder_finish(&tree.panel);
    if (status == STATUS_OK && !reduced->is_spoiled)
        distribute_root(&tree);
    workspace_release(&work);
    return agree(cx);
}
