/* Block Lanczos with thick restarts. The block is wider than the count, so a repeated eigenvalue is found as
 * often as it occurs, and every block is made orthogonal to the whole basis V. Only the small H = V^H A V is
 * on the host, where rank 0 solves the projected problems for all. */
#include "linalg/spectra/lanczos.h"

#include "device/worker.h"
#include "local/entrywise/entries.h"
#include "local/entrywise/inputs.h"
#include "local/launch.h"
#include "matrix/vectors.h"
#include "runtime/admission.h"

#include <stdlib.h>
#include <string.h>

enum {
    FREE_WIDTH = 32, /* on a GPU, a pass with so many vectors takes no longer than reading A does */
    MOST_BLOCKS = 16,
    USUAL_CAPACITY = 384,
    USUAL_BLOCKS = 6,
    LARGEST_CAPACITY = 2048, /* to grow to */
    MOST_IDLE_RESTARTS = 4,
    PASS_LIMIT = 12 /* of orthogonalisation; each gains half of the digits */
};

/* The width shapes the messages, so it is one for all ranks, whatever their devices. */
static Index least_width(const Context *cx)
{
    return context_is_on_cpus(cx) ? 1 : FREE_WIDTH;
}

static Index whole_if_near(Index capacity, Index width, Index order)
{
    return capacity + width > order ? order : capacity;
}

/* The parts of the workspace whose size goes with the basis's. */
static void take_basis(Workspace *work, const Operator *op, Index capacity, bool is_thrifty,
                       LeadingWork *workspace)
{
    const Index order = op->order, width = workspace->width;
    const Index kept = capacity == order ? width : index_max(capacity / width / 3, 1) * width;
    workspace->tall = tall_engine_create(work, op->cx->bulk, op->type, order, capacity, width, is_thrifty);
    workspace->basis = workspace_take(work, op->type, order, capacity);
    workspace->spare = workspace_take(work, op->type, order, kept);
    workspace->small = workspace_take(work, op->type, capacity, kept);
}

LeadingWork leading_work_create(Workspace *work, const Operator *op, Index count, Index blocks)
{
    const Index order = op->order, least = blocks > 0 ? 1 : least_width(op->cx);
    const Index width = index_min(index_max(round_up(count + 2 + count / 8, 4), least), index_max(order, 1));
    const Index usual = index_min(index_max(USUAL_CAPACITY / width, USUAL_BLOCKS), MOST_BLOCKS);
    const Index wanted = (blocks > 0 ? index_min(blocks, usual) : usual) * width;
    LeadingWork workspace = {.count = count, .width = width};
    take_basis(work, op, whole_if_near(wanted, width, order), blocks > 0, &workspace);
    workspace.product = workspace_take(work, op->type, order, width);
    workspace.fresh = workspace_take(work, op->type, order, width);
    workspace.mine = workspace_take(work, op->type, op->layout.ranks > 1 ? op->mine.columns : 0, width);
    return workspace;
}

static View dense_part(View workspace, Index columns)
{
    return view_reshaped(workspace, 0, workspace.rows, columns);
}

/* X^H Y, which stays in the workspace's small matrix too. */
static View find_inner_products(const Lanczos *lanczos, View X, View Y, Scalar *values)
{
    const View inner_products = view_reshaped(lanczos->workspace->small, 0, X.columns, Y.columns);
    local_inner_products(&lanczos->workspace->tall, X, Y, inner_products);
    if (values) {
        values_download(lanczos->cx, inner_products, values);
        comm_broadcast(lanczos->cx->comm, values, (size_t)(X.columns * Y.columns) * sizeof *values, 0);
    }
    return inner_products;
}

static View upload_small(const Lanczos *lanczos, Index rows, Index columns)
{
    const View small = view_reshaped(lanczos->workspace->small, 0, rows, columns);
    values_upload(lanczos->cx, lanczos->small, small);
    return small;
}

static View basis_of(const Lanczos *lanczos)
{
    return view_columns(lanczos->workspace->basis, range(0, lanczos->size));
}

/* Stathopoulos and Wu's step: W D U L^-1/2 is orthonormal, if D W^H W D = U L U^H has a unit diagonal. It is
 * so to rounding only where W nearly was already. */
static Status whiten(Lanczos *lanczos, View W, bool *was_near)
{
    const Index width = W.columns;
    Scalar *G = lanczos->ritz;
    double *lengths = lanczos->residuals;
    find_inner_products(lanczos, W, W, G);
    *was_near = true;
    for (Index i = 0; i < width; i++) {
        lengths[i] = creal(G[i * width + i]) > 0 ? sqrt(creal(G[i * width + i])) : 1;
        *was_near &= fabs(creal(G[i * width + i]) - 1) < 0.5;
    }
    for (Index at = 0; at < width * width; at++)
        G[at] /= lengths[at / width] * lengths[at % width];
    TRY(lanczos_diagonalize(lanczos, width));
    *was_near &= lanczos->values[0] > 0.5;
    for (Index j = 0; j < width; j++) {
        const double root =
            sqrt(fmax(lanczos->values[j], lanczos->epsilon * fmax(lanczos->values[width - 1], 1)));
        for (Index i = 0; i < width; i++)
            lanczos->small[i * width + j] = -lanczos->ritz[j * width + i] / (lengths[i] * root);
    }
    const View whitened = dense_part(lanczos->workspace->spare, width);
    local_tall_negated(&lanczos->workspace->tall, W, upload_small(lanczos, width, width), whitened);
    local_copy(lanczos->cx->bulk, whitened, W);
    return STATUS_OK;
}

/* Adds random columns of about that length. */
static void perturb(Lanczos *lanczos, View W, double length)
{
    const View noise = dense_part(lanczos->workspace->spare, W.columns);
    const Formula formula = {GENERATOR_RANDOM, lanczos->options.seed * 1000003 + (uint64_t)lanczos->draws++,
                             W.columns};
    local_generate(lanczos->cx->bulk, noise, MAP_IDENTITY, formula, false);
    for (Index at = 0; at < W.columns * W.columns; at++)
        lanczos->small[at] = at % (W.columns + 1) == 0 ? length / sqrt((double)W.rows) : 0;
    local_tall_subtract(&lanczos->workspace->tall, noise, upload_small(lanczos, W.columns, W.columns), W);
}

/* Noise under the rounding error gives W its full rank where the basis is invariant, or nearly so. */
static Status orthonormalize(Lanczos *lanczos, View W)
{
    const View V = basis_of(lanczos);
    perturb(lanczos, W, lanczos->norm > 0 ? lanczos->epsilon * lanczos->norm / 2 : 1);
    bool was_near = false;
    for (int pass = 0; !was_near; pass++) {
        if (pass == PASS_LIMIT)
            return fault_set(lanczos->cx->fault, STATUS_NO_RESULT,
                             "no convergence: the basis has lost its rank; try another --seed");
        local_tall_subtract(&lanczos->workspace->tall, V, find_inner_products(lanczos, V, W, NULL), W);
        TRY(whiten(lanczos, W, &was_near));
    }
    return STATUS_OK;
}

/* Appends the next block to the basis, multiplies it by A, and finds the block after it. */
static Status extend(Lanczos *lanczos)
{
    const LeadingWork *workspace = lanczos->workspace;
    Queue *queue = lanczos->cx->bulk;
    const Index first = lanczos->size, width = lanczos->last = lanczos->coupled,
                capacity = workspace->basis.columns;
    const View X = dense_part(workspace->fresh, width), Y = dense_part(workspace->product, width);
    lanczos->size += width;
    local_copy(queue, X, view_columns(workspace->basis, range(first, lanczos->size)));
    operator_apply_block(lanczos->op, &workspace->tall, X, workspace->mine, Y);

    const View inner_products = find_inner_products(lanczos, basis_of(lanczos), Y, lanczos->small);
    for (Index i = 0; i < lanczos->size; i++)
        for (Index j = 0; j < width; j++) {
            lanczos->H[i * capacity + first + j] = lanczos->small[i * width + j];
            lanczos->norm = fmax(lanczos->norm, scalar_modulus(lanczos->small[i * width + j]));
        }
    lanczos->coupled = index_min(workspace->width, lanczos->op->order - lanczos->size);
    if (lanczos->coupled == 0)
        return STATUS_OK;
    const View next = dense_part(workspace->fresh, lanczos->coupled);
    local_tall_subtract(&workspace->tall, basis_of(lanczos), inner_products, Y);
    local_copy(queue, view_columns(Y, range(0, next.columns)), next);
    TRY(orthonormalize(lanczos, next));
    find_inner_products(lanczos, next, Y, lanczos->coupling);
    return STATUS_OK;
}

/* The first Ritz vectors of the ranking, or else the `refined` ones, in the spare workspace. */
static View lift(Lanczos *lanczos, Index count, const Scalar *refined)
{
    const View vectors = dense_part(lanczos->workspace->spare, count);
    for (Index i = 0; i < lanczos->size; i++)
        for (Index j = 0; j < count; j++)
            lanczos->small[i * count + j] = refined ? -refined[j * lanczos->size + i]
                                                    : -lanczos->ritz[lanczos->ranking[j] * lanczos->size + i];
    local_tall_negated(&lanczos->workspace->tall, basis_of(lanczos),
                       upload_small(lanczos, lanczos->size, count), vectors);
    return vectors;
}

/* Keeps the leading Ritz vectors, and the outermost one of the rest at either end, as a rival. */
static void restart(Lanczos *lanczos)
{
    const Index kept = lanczos->workspace->spare.columns, capacity = lanczos->workspace->basis.columns;
    Index low = 0, high = lanczos->size - 1;
    for (Index place = 0; place < kept - 2; place++)
        lanczos->ranking[place] == high ? high-- : low++;
    lanczos->ranking[kept - 2] = high;
    lanczos->ranking[kept - 1] = low;
    local_copy(lanczos->cx->bulk, lift(lanczos, kept, NULL),
               view_columns(lanczos->workspace->basis, range(0, kept)));
    memset(lanczos->H, 0, (size_t)(capacity * capacity) * sizeof *lanczos->H);
    for (Index k = 0; k < kept; k++)
        lanczos->H[k * capacity + k] = lanczos->values[lanczos->ranking[k]];
    lanczos->size = kept;
}

/* Collective. H is zero. */
static Status create_arrays(Lanczos *lanczos)
{
    Fault *fault = lanczos->cx->fault;
    const LeadingWork *workspace = lanczos->workspace;
    const Index capacity = workspace->basis.columns, square = capacity * capacity,
                small = capacity * workspace->small.columns;
    lanczos->H = allocate(fault, 2 * square + small + workspace->width * workspace->width, sizeof(Scalar));
    lanczos->values = allocate(fault, 2 * capacity, sizeof(double));
    lanczos->ranking = allocate(fault, capacity, sizeof(Index));
    TRY(agree(lanczos->cx));
    lanczos->ritz = lanczos->H + square;
    lanczos->small = lanczos->ritz + square;
    lanczos->coupling = lanczos->small + small;
    lanczos->residuals = lanczos->values + capacity;
    return STATUS_OK;
}

/* After a restart, doubles the basis's capacity if memory allows. A flat top is resolved only by a basis
 * that holds all the eigenvectors below it, which restarts would keep discarding. */
static Status grow(Lanczos *lanczos)
{
    Context *cx = lanczos->cx;
    const Lanczos old = *lanczos;
    LeadingWork workspace = *old.workspace;
    const Index held = workspace.basis.columns,
                capacity = whole_if_near(2 * held, workspace.width, old.op->order);
    Workspace work = WORKSPACE_MEASURED;
    take_basis(&work, old.op, capacity, false, &workspace);
    if (comm_any(cx->comm, work.bytes > context_free_bytes(cx) / 2 ||
                               (double)view_bytes(workspace.basis) > context_largest_buffer(cx)) ||
        capacity > LARGEST_CAPACITY)
        return STATUS_OK;
    work = workspace_on(cx->device);
    take_basis(&work, old.op, capacity, false, &workspace);
    local_copy(cx->bulk, basis_of(lanczos), view_columns(workspace.basis, range(0, old.size)));
    workspace_release(&lanczos->work);
    lanczos->work = work;
    lanczos->grown = workspace;
    lanczos->workspace = &lanczos->grown;
    const Status status = create_arrays(lanczos);
    for (Index k = 0; status == STATUS_OK && k < old.size; k++)
        lanczos->H[k * capacity + k] = old.H[k * held + k];
    free(old.H);
    free(old.values);
    free(old.ranking);
    return status;
}

static Status restart_or_grow(Lanczos *lanczos)
{
    double residual = 0;
    for (Index place = 0; place < lanczos->workspace->count; place++)
        residual = fmax(residual, lanczos->residuals[lanczos->ranking[place]]);
    const bool has_halved = residual < lanczos->best / 2;
    lanczos->best = has_halved ? residual : lanczos->best;
    lanczos->idle_restarts = has_halved ? 0 : lanczos->idle_restarts + 1;
    restart(lanczos);
    /* A basis that has grown makes longer rounds. */
    const Index patience =
        lanczos->workspace == &lanczos->grown ? MOST_IDLE_RESTARTS / 2 : MOST_IDLE_RESTARTS;
    return has_halved || lanczos->idle_restarts % patience != 0 ? STATUS_OK : grow(lanczos);
}

static Status end_iteration(const Lanczos *lanczos, LeadingPairs *pairs)
{
    const double order = (double)lanczos->op->order,
                 goal = fmax(lanczos->options.tolerance, lanczos->epsilon);
    const double flops = 2 * type_operations(lanczos->op->type) * order * order *
                         (double)(lanczos->workspace->width * ++pairs->iterations);
    const double share = pairs->reached > 0 ? log(pairs->reached) / log(goal) : 0;
    return context_step(lanczos->cx, "eigen", flops, flops / fmin(fmax(share, 0.01), 0.99));
}

static Status iterate(Lanczos *lanczos, LeadingPairs *pairs)
{
    const LeadingWork *workspace = lanczos->workspace;
    const Index limit = index_min(lanczos->options.search_limit, lanczos->options.total_limit);
    bool has_restarted = false;
    local_fill(lanczos->cx->bulk, workspace->fresh, MASK_ALL, 0);
    TRY(orthonormalize(lanczos, workspace->fresh));
    while (pairs->converged < workspace->count && pairs->iterations < limit) {
        workspace = lanczos->workspace;
        TRY(extend(lanczos));
        TRY(end_iteration(lanczos, pairs));
        const bool is_full =
            lanczos->coupled == 0 || lanczos->size + lanczos->coupled > workspace->basis.columns;
        /* A look is worth its price while that is small beside a pass over A. */
        const bool is_cheap =
            (!has_restarted && pairs->iterations % 2 == 0) ||
            lanczos->size * lanczos->size * lanczos->size < lanczos->op->order * lanczos->op->order / 16;
        if (!is_full && !is_cheap && pairs->iterations < limit)
            continue;
        TRY(lanczos_assess(lanczos, pairs));
        has_restarted |= is_full;
        if (is_full && pairs->converged < workspace->count)
            TRY(restart_or_grow(lanczos));
    }
    return STATUS_OK;
}

static void destroy(void *subject)
{
    Lanczos *lanczos = subject;
    free(lanczos->refined);
    free(lanczos->ranking);
    free(lanczos->values);
    free(lanczos->H);
    free(lanczos);
}

Status eigen_find_leading(Operator *op, const LeadingWork *workspace, EigenOptions options,
                          LeadingPairs *pairs)
{
    Context *cx = op->cx;
    *pairs = (LeadingPairs){.values = pairs->values};
    Lanczos *lanczos = allocate(cx->fault, 1, sizeof *lanczos);
    if (!lanczos)
        return agree(cx);
    *lanczos = (Lanczos){.cx = cx,
                         .op = op,
                         .workspace = workspace,
                         .work = workspace_on(cx->device),
                         .options = options,
                         .epsilon = type_epsilon(op->type),
                         .exponent = operator_block_exponent(op),
                         .coupled = workspace->width,
                         .best = INFINITY,
                         .is_complex = type_is_complex(op->type)};
    if (create_arrays(lanczos) == STATUS_OK && iterate(lanczos, pairs) == STATUS_OK &&
        pairs->converged == workspace->count) {
        const View vectors = lift(lanczos, workspace->count, lanczos->refined);
        pairs->vectors = dense_part(workspace->spare, workspace->count);
        if (lanczos->workspace != workspace)
            local_copy(cx->bulk, vectors, pairs->vectors);
    }
    const Status status = agree(cx);
    workspace_release(&lanczos->work);
    worker_dispose(cx->device, lanczos, destroy);
    return status;
}
