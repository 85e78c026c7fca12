/* Cuppen's divide and conquer. Each rank holds some components of every vector, so a merge needs no vector of
 * another rank. The host deflates one level while the device still multiplies for the one below. */
#include "linalg/spectra/tridiagonal/merge_product.h"
#include "linalg/spectra/tridiagonal/placement.h"
#include "local/entrywise/entries.h"
#include "runtime/readiness.h"

#include <math.h>
#include <stdlib.h>

enum { CPU_SMALL_HALF = 64 };

typedef struct {
    Context *cx;
    ScalarType type; /* real */
    Index order, block;
    Range wanted;
    Merges merges;
    Tally tally;

    /* A row for each slot. A level writes levels[depth % 2], and reads the other. */
    Matrix levels[2], gathered;
    Workspace work;
    MergeTables tables;
    MergeProduct product;
    Half *halves;
    Index *slots; /* of the wanted vectors, after the last merge */
} Solver;

static Index largest_merge(Index order, int depth)
{
    return ceil_div(order, (Index)1 << depth);
}

static Index slot_count(const Solver *s, int parity)
{
    return parity == 1 ? largest_merge(s->order, 1)
                       : index_max(range_size(s->wanted), largest_merge(s->order, 2));
}

static bool is_small(const Solver *s, int depth)
{
    return largest_merge(s->order, depth + 1) <= (context_has_gpu(s->cx) ? SMALL_HALF : CPU_SMALL_HALF);
}

static Layout component_layout(const Solver *s)
{
    return (Layout){s->block, comm_size(s->cx->comm), comm_rank(s->cx->comm)};
}

static Range held_of(const Solver *s, int depth, Index i)
{
    return layout_local_range(component_layout(s), subproblem(s->order, depth, i));
}

static void lay_out(Solver *s)
{
    const Index n = s->order;
    s->tables.halves =
        workspace_take(&s->work, TYPE_INDEX, (Index)1 << leaf_depth(n), sizeof(Half) / sizeof(Index));
    s->tables.links = workspace_take(&s->work, TYPE_INDEX, n, sizeof(Link) / sizeof(Index));
    s->tables.rotations = workspace_take(&s->work, s->type, n, 2);
    s->tables.members = workspace_take(&s->work, TYPE_INDEX, 1, n);
    if (!is_small(s, 0))
        s->product =
            merge_product_create(s->cx, &s->work, s->type, n,
                                 index_max(range_size(held_of(s, 1, 0)), range_size(held_of(s, 1, 1))));
}

/* The last merge keeps only the wanted vectors: first the roots', then the deflated ones. Returns those
 * roots. */
static Range choose_wanted(Solver *s)
{
    Merges *merges = &s->merges;
    const Index poles = merges->starts[1];
    Range roots = {0, 0};
    for (Index i = 0; i < s->wanted.end; i++)
        if (merges->pairs[i].slot < poles) {
            roots.begin += i < s->wanted.begin;
            roots.end++;
        }
    Index *renamed = merges->staged, next = range_size(roots);
    for (Index i = 0; i < s->order; i++) {
        const Index slot = merges->pairs[i].slot;
        renamed[slot] = -1;
        if (s->wanted.begin <= i && i < s->wanted.end)
            s->slots[i - s->wanted.begin] = renamed[slot] = slot < poles ? slot - roots.begin : next++;
    }
    for (Index i = 0; i < s->order; i++)
        if (merges->links[i].target >= 0)
            merges->links[i].target = renamed[merges->links[i].target];
    return roots;
}

static MergeTables upload_tables(Solver *s)
{
    const Merges *merges = &s->merges;
    for (Index m = 0; m < merge_count(merges); m++) {
        const Range roots = merges->depth == 0 ? choose_wanted(s) : merge_poles(merges, m);
        for (Index side = 0; side < 2; side++) {
            const Index first = subproblem(s->order, merges->depth + 1, 2 * m + side).begin;
            s->halves[2 * m + side] = (Half){side, held_of(s, merges->depth + 1, 2 * m + side),
                                             subproblem(s->order, merges->depth, m), roots,
                                             range(first, first + merges->merges[m].members[side])};
        }
    }
    MergeTables tables = s->tables;
    tables.numbers = merge_numbers_view(merges);
    tables.halves.rows = 2 * merge_count(merges);
    tables.order = largest_merge(s->order, merges->depth);
    queue_write(s->cx->bulk, tables.halves, s->halves);
    queue_write(s->cx->bulk, tables.links, merges->links);
    reals_upload(s->cx->bulk, merges->rotations, merges->staged, tables.rotations);
    queue_write(s->cx->bulk, tables.members, merges->members);
    return tables;
}

static Status merge_vectors(Solver *s)
{
    Queue *queue = s->cx->bulk;
    const int depth = s->merges.depth;
    const MergeTables tables = upload_tables(s);
    const View before = s->levels[(depth + 1) % 2].local, gathered = s->gathered.local;
    const View after =
        view_rows(s->levels[depth % 2].local, range(0, depth == 0 ? range_size(s->wanted) : tables.order));
    queue_phase(queue, PHASE_SWAP);
    local_fill(queue, after, MASK_ALL, 0);
    local_deflate_vectors(queue, tables, before, gathered, after);
    queue_phase(queue, PHASE_UPDATE);
    if (is_small(s, depth)) {
        local_merge_small(queue, tables, gathered, after);
        return STATUS_OK;
    }
    for (Index h = 0; h < tables.halves.rows; h++)
        TRY(merge_product_run(&s->product, &s->merges, h / 2, tables, s->halves[h],
                              view_columns(gathered, s->halves[h].held),
                              view_columns(after, s->halves[h].held), &s->tally));
    return STATUS_OK;
}

/* A little more than its plain products would take. */
static double level_operations(const Solver *s, int depth)
{
    const double size = (double)largest_merge(s->order, depth) + 2;
    return (double)s->order * size * (depth == 0 ? (double)range_size(s->wanted) + 1 : size);
}

static Status open_vectors(Solver *s)
{
    Context *cx = s->cx;
    for (int parity = 0; parity < 2; parity++)
        s->levels[parity] = matrix_create_by_columns(cx, s->type, slot_count(s, parity), s->order, s->block);
    s->gathered = matrix_create_by_columns(cx, s->type, slot_count(s, 1), s->order, s->block);
    lay_out(s);
    s->halves = allocate(cx->fault, s->tables.halves.rows, sizeof *s->halves);
    s->slots = allocate(cx->fault, range_size(s->wanted), sizeof *s->slots);
    local_fill(cx->bulk, view_rows(s->levels[s->merges.depth % 2].local, range(0, 1)), MASK_ALL, 1);
    return agree(cx);
}

/* Leaves the last merge's vectors. A driver frees a buffer only when the work on it is done. */
static void shed_workspace(Solver *s)
{
    queue_finish(s->cx->bulk);
    matrix_destroy(&s->levels[1]);
    matrix_destroy(&s->gathered);
    workspace_release(&s->work);
    device_release_spares(s->cx->device);
}

static Status merge_all(Solver *s, Tridiagonal T, double *values)
{
    const bool has_vectors = range_size(s->wanted) > 0;
    TRY(merges_open(s->cx, &s->merges, s->type, T));
    if (has_vectors)
        TRY(open_vectors(s));
    s->tally.total = (double)s->order * (double)s->order; /* stands for what follows the last merge */
    for (int depth = 0; depth < s->merges.depth; depth++)
        s->tally.total += level_operations(s, depth);
    while (s->merges.depth > 0) {
        merges_deflate(&s->merges);
        merges_solve(&s->merges);
        const double done = s->tally.done + level_operations(s, s->merges.depth);
        if (has_vectors)
            TRY(merge_vectors(s));
        TRY(tally_reach(s->cx, &s->tally, done));
    }
    for (Index i = 0; i < s->order; i++)
        values[i] = ldexp(s->merges.pairs[i].value, s->merges.exponent);
    return STATUS_OK;
}

/* Z may be NULL, if no vector is wanted. */
static Status solve(Solver *s, ScalarType type, Tridiagonal T, double *values, Matrix *Z)
{
    Context *cx = s->cx;
    const Phase phase = queue_phase(cx->bulk, PHASE_OTHER);
    Status status = merge_all(s, T, values);
    if (range_size(s->wanted) > 0)
        shed_workspace(s);
    if (status == STATUS_OK && Z) {
        *Z = matrix_create_by_columns(cx, type, s->order, range_size(s->wanted), s->block);
        if (Z->columns > 0)
            status = place_vectors(cx, s->levels[0], s->slots, *Z);
    }
    if (status == STATUS_OK)
        status = tally_reach(cx, &s->tally, s->tally.total);
    queue_phase(cx->bulk, phase);
    matrix_destroy(&s->levels[0]);
    merges_close(&s->merges);
    free(s->halves);
    free(s->slots);
    return status;
}

Status tridiagonal_ready(Context *cx, ScalarType type)
{
    return context_ready_program(cx, &tridiagonal_problems, type_real(type));
}

Status tridiagonal_eigenvalues(Context *cx, ScalarType type, Tridiagonal T, double *values)
{
    Solver s = {cx, type_real(type), T.order, .work = workspace_on(cx->device)};
    return solve(&s, type, T, values, NULL);
}

Status tridiagonal_eigenpairs(Context *cx, ScalarType type, Tridiagonal T, Range wanted, Index block,
                              double *values, Matrix *Z)
{
    Solver s = {cx, type_real(type), T.order, block, wanted, .work = workspace_on(cx->device)};
    *Z = (Matrix){0};
    /* The plan has readied the integer kernels of the complex type alone. */
    if (type != s.type && !is_small(&s, 0) && merge_product_is_integer(cx, s.type, s.order))
        TRY(context_ready_integers(cx, s.type, s.type, cx->products.arithmetic == ARITHMETIC_INTEGER));
    return solve(&s, type, T, values, Z);
}

static double matrix_bytes(Matrix shape)
{
    const ScalarType type = matrix_type(shape);
    const Index stride = index_max(matrix_padded_stride(type, shape.local.columns), 2);
    return (double)shape.rows * (double)stride * (double)type_size(type);
}

double tridiagonal_eigenpairs_bytes(Context *cx, ScalarType type, Index order, Index wanted, Index block)
{
    if (wanted == 0)
        return merges_bytes(cx, type, order);
    Solver s = {cx, type_real(type), order, block, range(0, wanted), .work = WORKSPACE_MEASURED};
    lay_out(&s);
    const Matrix last = matrix_shape(cx, s.type, slot_count(&s, 0), order, block, true);
    const Matrix Z = matrix_shape(cx, type, order, wanted, block, true);
    const double merging = 2 * matrix_bytes(matrix_shape(cx, s.type, slot_count(&s, 1), order, block, true));
    return merges_bytes(cx, type, order) + matrix_bytes(last) +
           fmax(merging + s.work.bytes, matrix_bytes(Z) + place_vectors_bytes(last, Z));
}
