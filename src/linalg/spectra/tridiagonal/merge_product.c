/* The matrix has the entries scale_j z_i / (pole_i - root_j), and is formed a strip of roots at a time. For
 * neighbouring roots, the far poles' entries are smooth in the root, and a short Chebyshev series gives each
 * to its last bit. So a strip needs a product with its near poles, and one with the sums of the series'
 * coefficients. For K poles that takes about 16 sqrt(K) operations for each entry, in place of K. */
#include "linalg/spectra/tridiagonal/merge_product.h"

#include "local/entrywise/entries.h"
#include "runtime/engines.h"

#include <math.h>

enum {
    SERIES_ROWS = 1024, /* the most terms of all of a merge's series together */
    STRIP_LIMIT = SERIES_ROWS / FAR_TERMS(false),
    COLUMN_PIECE = 8192
};

/* The same on every rank, as they all take the same steps. */
typedef struct {
    Index least_height, height_step; /* of a strip, for its products to be efficient */
    Index depth;                     /* of one product */
    double step_operations;
} Tuning;

static Tuning tuning_of(const Context *cx)
{
    return context_has_gpu(cx) ? (Tuning){512, 128, 4096, 1e11} : (Tuning){96, 96, 384, 2e10};
}

static Index far_terms(ScalarType type)
{
    return FAR_TERMS(type_is_double(type));
}

/* It balances the two products, whose near poles are about 1.9 times the strip's. */
static Index series_height(const Context *cx, ScalarType type, Index poles)
{
    const Tuning tuning = tuning_of(cx);
    const Index best = (Index)sqrt((double)(poles * far_terms(type)) / 2);
    const Index least = index_max(tuning.least_height, ceil_div(poles * far_terms(type), SERIES_ROWS));
    return round_up(index_max(best, least), tuning.height_step);
}

/* Of the strip buffer, when it is as wide as a half. */
static Index buffer_height(const Context *cx, ScalarType type, Index order)
{
    return index_min(order, index_max(SERIES_ROWS, series_height(cx, type, order)));
}

bool merge_product_is_integer(const Context *cx, ScalarType type, Index order)
{
    const Index half = ceil_div(order, 2);
    return cx->products.arithmetic != ARITHMETIC_NATIVE &&
           context_is_wide(cx, type, buffer_height(cx, type, order), half,
                           index_min(half, tuning_of(cx).depth));
}

MergeProduct merge_product_create(Context *cx, Workspace *work, ScalarType type, Index order, Index held)
{
    const Index half = ceil_div(order, 2), height = buffer_height(cx, type, order);
    const Index depth = index_min(half, tuning_of(cx).depth), columns = index_min(held, COLUMN_PIECE);
    const Index series = ceil_div(order, tuning_of(cx).least_height) * far_terms(type);
    MergeProduct product = {.engine = merge_product_is_integer(cx, type, order)
                                          ? context_engine(cx, work, cx->bulk, type, height, columns, depth)
                                          : engine_create(work, cx->bulk, type, height, columns, depth)};
    product.strip = workspace_take(work, type, height, half);
    product.sums =
        workspace_take(work, type, index_min(series, SERIES_ROWS), matrix_padded_stride(type, held));
    return product;
}

Status tally_reach(Context *cx, Tally *tally, double done)
{
    tally->done = tally->shown = done;
    return context_step(cx, "divide and conquer", done, tally->total);
}

Status tally_add(Context *cx, Tally *tally, double operations)
{
    tally->done += operations;
    if (tally->done - tally->shown < tuning_of(cx).step_operations)
        return STATUS_OK;
    return tally_reach(cx, tally, tally->done);
}

/* One half's product. */
typedef struct {
    const MergeProduct *product;
    const Merges *merges;
    View numbers, members;
    Range poles, wanted;
    const Index *listed; /* the members, on the host */
    View gathered, after;
    Tally *tally;
    double components; /* of the half, on all ranks */
} Job;

/* C -= A B */
static void multiply(const Job *job, View A, View B, View C)
{
    const Index pieces = ceil_div(B.rows, tuning_of(job->merges->cx).depth);
    for (Index piece = 0; piece < pieces; piece++) {
        const Range inner = range(piece * B.rows / pieces, (piece + 1) * B.rows / pieces);
        local_gemm(&job->product->engine, view_columns(A, inner), view_rows(B, inner), C);
    }
}

static View strip_of(const Job *job, Index rows, Index columns)
{
    assert(rows * columns <= job->product->strip.rows * job->product->strip.columns);
    return view_reshaped(job->product->strip, 0, rows, columns);
}

static View vectors_of(const Job *job, Range roots)
{
    return view_rows(job->after, range(roots.begin - job->wanted.begin, roots.end - job->wanted.begin));
}

static Status add_near(const Job *job, Range roots, Range near)
{
    Context *cx = job->merges->cx;
    const View strip = strip_of(job, range_size(roots), range_size(near));
    if (job->after.columns > 0) {
        local_form_near(cx->bulk, job->numbers, view_columns(job->members, near), roots.begin, strip);
        multiply(job, strip, view_rows(job->gathered, near), vectors_of(job, roots));
    }
    return tally_add(cx, job->tally, 2 * job->components * (double)(strip.rows * job->members.columns));
}

static Status multiply_plainly(const Job *job)
{
    const View space = job->product->strip;
    const Index height = space.rows * space.columns / job->members.columns;
    for (Index first = job->wanted.begin; first < job->wanted.end; first += height)
        TRY(add_near(job, range(first, index_min(first + height, job->wanted.end)),
                     range(0, job->members.columns)));
    return STATUS_OK;
}

/* The members whose poles are under that bound. */
static Index members_under(const Job *job, double bound)
{
    const double *poles = merge_numbers(job->merges, SECULAR_POLE);
    Index low = 0, high = job->members.columns;
    while (low < high) {
        const Index middle = (low + high) / 2;
        if (poles[job->listed[middle]] < bound)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Neighbourhood neighbourhood_of(const Job *job, Range roots)
{
    const ScalarType type = job->merges->type;
    const double *origins = merge_numbers(job->merges, SECULAR_ORIGIN);
    const double *offsets = merge_numbers(job->merges, SECULAR_OFFSET);
    const double low = origins[roots.begin] + offsets[roots.begin];
    const double high = origins[roots.end - 1] + offsets[roots.end - 1];
    /* No root exceeds 2, so the margin covers all that is rounded here. */
    const double centre = rounded_to(type, (low + high) / 2);
    const double radius = rounded_to(type, (high - low) / 2 + 8 * type_epsilon(type));
    const double reach = FAR_RADII * radius + 4 * type_epsilon(type);
    return (Neighbourhood){centre, radius,
                           range(members_under(job, centre - reach), members_under(job, centre + reach))};
}

typedef struct {
    Index count;
    Range roots[STRIP_LIMIT]; /* those that are wanted */
    Neighbourhood around[STRIP_LIMIT];
} Strips;

/* Whether series pay. The strips and the answer depend on the whole merge alone, so a vector has the same
 * bits whichever others are wanted. */
static bool plan_strips(const Job *job, Strips *strips)
{
    const Index poles = range_size(job->poles), depth = job->members.columns;
    const Index height = series_height(job->merges->cx, job->merges->type, poles);
    const Index terms = far_terms(job->merges->type);
    Index cost = 0;
    strips->count = 0;
    for (Index first = job->poles.begin; first < job->poles.end; first += height) {
        const Range roots = range(first, index_min(first + height, job->poles.end));
        const Neighbourhood around = neighbourhood_of(job, roots);
        cost += range_size(roots) * (range_size(around.near) + 2 * terms) + terms * depth;
        strips->around[strips->count] = around;
        strips->roots[strips->count] = range_intersection(roots, job->wanted);
        strips->count += range_size(strips->roots[strips->count]) > 0;
    }
    return 2 * cost < poles * depth;
}

static Status multiply_by_series(const Job *job, const Strips *strips)
{
    Queue *queue = job->merges->cx->bulk;
    const Index terms = far_terms(job->merges->type), rows = strips->count * terms;
    const View coefficients = strip_of(job, rows, job->members.columns);
    const View sums = view_sub(job->product->sums, range(0, rows), range(0, job->after.columns));
    for (Index k = 0; k < strips->count; k++)
        local_form_coefficients(queue, job->numbers, job->members, strips->around[k],
                                view_rows(coefficients, range(k * terms, (k + 1) * terms)));
    local_fill(queue, sums, MASK_ALL, 0);
    multiply(job, coefficients, job->gathered, sums);
    for (Index k = 0; k < strips->count; k++) {
        const Range roots = strips->roots[k];
        const View polynomials = strip_of(job, range_size(roots), terms);
        local_form_polynomials(queue, job->numbers, roots.begin, strips->around[k], polynomials);
        multiply(job, polynomials, view_rows(sums, range(k * terms, (k + 1) * terms)),
                 vectors_of(job, roots));
        TRY(add_near(job, roots, strips->around[k].near));
    }
    return STATUS_OK;
}

Status merge_product_run(const MergeProduct *product, const Merges *merges, Index m, MergeTables tables,
                         Half half, View gathered, View after, Tally *tally)
{
    const Job job = {product,
                     merges,
                     tables.numbers,
                     view_columns(tables.members, half.members),
                     merge_poles(merges, m),
                     half.roots,
                     merges->members + half.members.begin,
                     view_rows(gathered, range(0, range_size(half.members))),
                     after,
                     tally,
                     (double)range_size(subproblem(merges->T.order, merges->depth + 1, 2 * m + half.side))};
    if (job.members.columns == 0 || range_size(job.wanted) == 0)
        return STATUS_OK;
    Strips strips;
    return plan_strips(&job, &strips) ? multiply_by_series(&job, &strips) : multiply_plainly(&job);
}
