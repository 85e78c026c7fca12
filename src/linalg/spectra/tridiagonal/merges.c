/* The ranks share out the secular equations' roots, and each then gets all. So they agree on every number,
 * even if their devices differ. */
#include "linalg/spectra/tridiagonal/merges.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int leaf_depth(Index order)
{
    int depth = 1;
    while ((Index)1 << depth < order)
        depth++;
    return depth;
}

int tridiagonal_exponent(Fault *fault, Tridiagonal T)
{
    double largest = 0;
    for (Index i = 0; i < T.order; i++) {
        const double diagonal = T.diagonal[i], beside = i + 1 < T.order ? T.off_diagonal[i] : 0;
        if (!isfinite(diagonal) || !isfinite(beside)) {
            fault_set(fault, STATUS_NO_RESULT,
                      "the reduction to tridiagonal form overflowed; scale the matrix");
            return 0;
        }
        largest = fmax(largest, fmax(fabs(diagonal), fabs(beside)));
    }
    int exponent;
    frexp(largest, &exponent);
    return exponent;
}

void reals_upload(Queue *queue, const double *values, void *staged, View to)
{
    for (Index at = 0; !type_is_double(to.type) && at < to.rows * to.columns; at++)
        ((float *)staged)[at] = (float)values[at];
    queue_write(queue, to, type_is_double(to.type) ? values : staged);
}

static void reals_download(Queue *queue, View from, void *staged, double *values)
{
    queue_read(queue, from, type_is_double(from.type) ? values : staged);
    for (Index at = 0; !type_is_double(from.type) && at < from.rows * from.columns; at++)
        values[at] = ((const float *)staged)[at];
}

static void lay_out(const Context *cx, Merges *merges, Index order)
{
    merges->stride = round_up(order, comm_size(cx->comm));
    merges->numbers_space = workspace_take(&merges->work, merges->type, SECULAR_ROWS, merges->stride);
    merges->starts_space = workspace_take(&merges->work, TYPE_INDEX, 1, order + 1);
}

double merges_bytes(const Context *cx, ScalarType type, Index order)
{
    Merges merges = {.type = type_real(type), .work = WORKSPACE_MEASURED};
    lay_out(cx, &merges, order);
    return merges.work.bytes;
}

Status merges_open(Context *cx, Merges *merges, ScalarType type, Tridiagonal T)
{
    const Index n = T.order;
    *merges = (Merges){.cx = cx, .type = type_real(type), .T = T, .work = workspace_on(cx->device)};
    merges->exponent = tridiagonal_exponent(cx->fault, T);
    merges->depth = leaf_depth(n);
    lay_out(cx, merges, n);
    merges->pairs = allocate(cx->fault, n, sizeof *merges->pairs);
    merges->merges = allocate(cx->fault, n, sizeof *merges->merges);
    merges->starts = allocate(cx->fault, n + 1, sizeof *merges->starts);
    merges->deflated = allocate(cx->fault, n, sizeof *merges->deflated);
    merges->links = allocate(cx->fault, n, sizeof *merges->links);
    merges->rotations = allocate(cx->fault, 2 * n, sizeof *merges->rotations);
    merges->members = allocate(cx->fault, n, sizeof *merges->members);
    merges->numbers = allocate(cx->fault, SECULAR_ROWS * merges->stride, sizeof *merges->numbers);
    merges->staged = allocate(cx->fault, SECULAR_ROWS * merges->stride, sizeof *merges->numbers);
    TRY(agree(cx));
    double above = 0;
    for (Index i = 0; i < n; i++) {
        const double below = i + 1 < n ? fabs(ldexp(T.off_diagonal[i], -merges->exponent)) : 0;
        merges->pairs[i] = (Eigenpair){ldexp(T.diagonal[i], -merges->exponent) - (above + below), 1, 1, 0};
        above = below;
    }
    return STATUS_OK;
}

void merges_close(Merges *merges)
{
    workspace_release(&merges->work);
    free(merges->pairs);
    free(merges->merges);
    free(merges->starts);
    free(merges->deflated);
    free(merges->links);
    free(merges->rotations);
    free(merges->members);
    free(merges->numbers);
    free(merges->staged);
}

/* Gives every host and device these rows of the numbers, of which each rank has computed its share. */
static void share_rows(Merges *merges, Range rows, Range share)
{
    Context *cx = merges->cx;
    const View part = view_rows(merge_numbers_view(merges), rows);
    const Index width = range_size(share);
    double *first = merge_numbers(merges, (int)rows.begin);
    reals_download(cx->bulk, view_columns(part, share), merges->staged, first);
    double *mine = memcpy(merges->staged, first, (size_t)(part.rows * width) * sizeof *first);
    for (Index row = 0; row < part.rows; row++)
        comm_gather_all(cx->comm, mine + row * width, (size_t)width * sizeof *mine,
                        first + row * merges->stride);
    reals_upload(cx->bulk, first, merges->staged, part);
}

static void solve_equations(Merges *merges, Index poles)
{
    static const struct {
        void (*run)(Queue *queue, Secular equations, Range poles);
        Range gives;
    } passes[] = {{local_find_roots, {SECULAR_ORIGIN, SECULAR_SCALE}},
                  {local_fit_weights, {SECULAR_WEIGHT, SECULAR_FIRST}},
                  {local_measure_vectors, {SECULAR_SCALE, SECULAR_ROWS}}};
    Context *cx = merges->cx;
    const Index ranks = comm_size(cx->comm), width = ceil_div(poles, ranks);
    const Range share = range(comm_rank(cx->comm) * width, (comm_rank(cx->comm) + 1) * width);
    const Secular equations = {merge_numbers_view(merges),
                               view_columns(merges->starts_space, range(0, merge_count(merges) + 1))};
    reals_upload(cx->bulk, merges->numbers, merges->staged,
                 view_rows(equations.numbers, range(0, SECULAR_ORIGIN)));
    queue_write(cx->bulk, equations.starts, merges->starts);
    for (size_t pass = 0; pass < COUNT_OF(passes); pass++) {
        passes[pass].run(cx->bulk, equations, range_intersection(share, range(0, poles)));
        if (ranks > 1)
            share_rows(merges, passes[pass].gives, share);
    }
    if (ranks == 1)
        reals_download(cx->bulk, view_rows(equations.numbers, range(SECULAR_ORIGIN, SECULAR_ROWS)),
                       merges->staged, merge_numbers(merges, SECULAR_ORIGIN));
}

static Eigenpair root_pair(const Merges *merges, Index m, Index j)
{
    const double root = merge_numbers(merges, SECULAR_ORIGIN)[j] + merge_numbers(merges, SECULAR_OFFSET)[j];
    return (Eigenpair){root * merges->merges[m].unit, merge_numbers(merges, SECULAR_NEW_FIRST)[j],
                       merge_numbers(merges, SECULAR_NEW_LAST)[j], j - merges->starts[m]};
}

static void renew_pairs(Merges *merges, Index m)
{
    const Range whole = subproblem(merges->T.order, merges->depth, m), roots = merge_poles(merges, m);
    const Eigenpair *deflated = merges->deflated + whole.begin;
    const Eigenpair *deflated_end = deflated + range_size(whole) - range_size(roots);
    Eigenpair *next = merges->pairs + whole.begin;
    for (Index j = roots.begin; j < roots.end; j++) {
        const Eigenpair root = root_pair(merges, m, j);
        while (deflated < deflated_end && deflated->value < root.value)
            *next++ = *deflated++;
        *next++ = root;
    }
    while (deflated < deflated_end)
        *next++ = *deflated++;
}

void merges_solve(Merges *merges)
{
    const Index poles = merges->starts[merge_count(merges)];
    const Phase phase = queue_phase(merges->cx->bulk, PHASE_SOLVE);
    if (poles > 0)
        solve_equations(merges, poles);
    queue_phase(merges->cx->bulk, phase);
    for (Index m = 0; m < merge_count(merges); m++)
        renew_pairs(merges, m);
}
