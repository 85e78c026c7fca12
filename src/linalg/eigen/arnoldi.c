/* Arnoldi's method with Krylov-Schur restarts, in complex arithmetic for every matrix. The basis V stays on
 * the devices, with A V[j] = the sum over i of H[i][j] V[i]; only the small H is on the host. */
#include "base/random.h"
#include "linalg/eigen/eigen.h"
#include "linalg/eigen/schur.h"
#include "local/entries.h"
#include "local/thin.h"
#include "matrix/vectors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_SPAN = 48, /* of the basis; it doubles while there is no convergence */
    RESTARTS_PER_SPAN = 8,
    WIDEST_SPAN = 128,
    WHOLE_SPACE_LIMIT = 320, /* up to this order the basis may grow to span everything */
    FIRST_LOOK = 12,
    RIVALS = 6 /* the leading Ritz values that must be shown not to win */
};

typedef struct {
    const EigenProblem *problem;
    Lane *lane;
    double epsilon;
    Index size, capacity;  /* the basis has size + 1 vectors */
    double norm, shortest; /* the longest and the shortest A v so far */
    View basis, spare, small;
    Scalar *H, *work; /* H has capacity + 1 rows of `capacity` */
    void *staged;     /* for `small`, or one vector, in the device's type */
    Schur schur;
} Arnoldi;

#define H(i, j) arnoldi->H[(i)*arnoldi->capacity + (j)]

static Index capacity_for(Index order)
{
    return order <= WHOLE_SPACE_LIMIT ? order : WIDEST_SPAN;
}

Index arnoldi_vector_count(Index order)
{
    return capacity_for(order) * 3 / 2 + 2;
}

static View row_of(View rows, Index i)
{
    return view_rows(rows, range(i, i + 1));
}

/* Any fixed vector, such as all ones, is orthogonal to the answer for some common matrix. */
static void start(Arnoldi *arnoldi)
{
    const View v = row_of(arnoldi->basis, 0);
    long double square = 0;
    for (Index i = 0; i < v.columns; i++) {
        const double entry = 2 * random_fraction(arnoldi->problem->seed, (uint64_t)i) - 1;
        scalar_put(v.type, arnoldi->staged, i, entry);
        square += entry * entry;
    }
    lane_write(arnoldi->lane, v, arnoldi->staged);
    local_scale_and_shift(arnoldi->lane, v, MAP_IDENTITY, 1 / sqrt((double)square), 0);
}

static void multiply(const Arnoldi *arnoldi, View v, View w)
{
    const EigenProblem *problem = arnoldi->problem;
    if (view_is_empty(problem->grades)) {
        eigen_product(problem->cx, problem->A, 1, v, w);
        return;
    }
    const View graded = row_of(arnoldi->spare, 0);
    local_copy(arnoldi->lane, v, graded);
    local_scale(arnoldi->lane, graded, MASK_ALL, NO_VIEW, problem->grades);
    eigen_product(problem->cx, problem->A, 1, graded, w);
    local_scale(arnoldi->lane, w, MASK_ALL, NO_VIEW, problem->inverse_grades);
}

/* Adds one vector, by classical Gram-Schmidt done twice. H's new last row is zero if the span is invariant.
 */
static Status extend(Arnoldi *arnoldi, Eigenpair *pair)
{
    Lane *lane = arnoldi->lane;
    const Index j = arnoldi->size++, count = j + 1;
    const View V = view_rows(arnoldi->basis, range(0, count)), w = row_of(arnoldi->basis, count);
    const View found = view_reshaped(arnoldi->small, 0, 1, 2 * count + 1);
    multiply(arnoldi, row_of(V, j), w);
    for (Index pass = 0; pass < 2; pass++) {
        const View h = view_columns(found, range(pass * count, (pass + 1) * count));
        local_apply(lane, view_conjugated(V), MASK_ALL, FOR_ROWS, w, h);
        local_subtract_applied(lane, V, MASK_ALL, FOR_COLUMNS, h, w);
    }
    local_apply(lane, view_conjugated(w), MASK_ALL, FOR_ROWS, w,
                view_columns(found, range(2 * count, 2 * count + 1)));
    lane_read(lane, found, arnoldi->staged);
    TRY(eigen_step(arnoldi->problem, pair, arnoldi->staged, view_bytes(found)));

    const double rest = sqrt(creal(scalar_get(w.type, arnoldi->staged, 2 * count)));
    double length = rest;
    for (Index i = 0; i < count; i++) {
        H(i, j) = scalar_get(w.type, arnoldi->staged, i) + scalar_get(w.type, arnoldi->staged, count + i);
        length = hypot(length, cabs(H(i, j)));
    }
    arnoldi->norm = fmax(arnoldi->norm, length);
    arnoldi->shortest = fmin(arnoldi->shortest, length);
    H(count, j) = count == w.columns || rest <= arnoldi->epsilon * length ? 0 : rest;
    if (H(count, j) != 0)
        local_scale_and_shift(lane, w, MAP_IDENTITY, 1 / rest, 0);
    return STATUS_OK;
}

/* A matrix that stretches every vector alike has eigenvalues of one modulus. An eigenvalue that stood out
 * would change a length by about an N-th of its lead. */
static bool keeps_lengths(const Arnoldi *arnoldi)
{
    const double spread =
        fmin(32 * arnoldi->epsilon, 8 * sqrt(arnoldi->epsilon) / (double)arnoldi->problem->A.rows);
    return arnoldi->size >= FIRST_LOOK && arnoldi->norm - arnoldi->shortest <= spread * arnoldi->norm;
}

/* Where all moduli tie, the real part decides. The Perron root leads by its real part too, and stands out
 * more that way where the matrix is periodic. */
static double standing(const Arnoldi *arnoldi, Index k)
{
    const Scalar value = schur_value(arnoldi->schur, k);
    return arnoldi->problem->is_nonnegative || keeps_lengths(arnoldi) ? creal(value) : cabs(value);
}

/* The sorted values that stand level with the first. */
static Index count_ties(const Arnoldi *arnoldi)
{
    const double margin = sqrt(arnoldi->epsilon) * cabs(schur_value(arnoldi->schur, 0));
    Index ties = 1;
    while (ties < arnoldi->size && standing(arnoldi, ties) >= standing(arnoldi, 0) - margin)
        ties++;
    return ties;
}

/* Leaves the Ritz values in order of standing, but with the winner first. */
static bool project(Arnoldi *arnoldi)
{
    const Index size = arnoldi->schur.order = arnoldi->size;
    for (Index i = 0; i < size; i++)
        memcpy(&arnoldi->schur.T[i * size], &H(i, 0), (size_t)size * sizeof(Scalar));
    if (!schur_factor(arnoldi->schur))
        return false;
    for (Index place = 0; place < size; place++) {
        Index best = place;
        for (Index k = place + 1; k < size; k++)
            best = standing(arnoldi, k) > standing(arnoldi, best) ? k : best;
        schur_promote(arnoldi->schur, best, place);
    }
    if (!arnoldi->problem->is_nonnegative)
        schur_promote(arnoldi->schur,
                      eigen_choose(arnoldi->schur.T, count_ties(arnoldi), size + 1, arnoldi->epsilon), 0);
    return true;
}

static double residual_of(const Arnoldi *arnoldi, Index k)
{
    return cabs(H(arnoldi->size, arnoldi->size - 1)) * schur_last_entry(arnoldi->schur, k, arnoldi->work);
}

/* Whether a Ritz value that is still moving might yet tie with the winner, or pass it. */
static bool has_open_rival(const Arnoldi *arnoldi)
{
    const double modulus = cabs(schur_value(arnoldi->schur, 0)), margin = sqrt(arnoldi->epsilon) * modulus;
    const double settled =
        fmax(fmax(margin, arnoldi->problem->tolerance * modulus), arnoldi->epsilon * arnoldi->norm);
    for (Index k = 1; k < index_min(arnoldi->size, RIVALS); k++) {
        const double residual = residual_of(arnoldi, k);
        if (residual > settled && standing(arnoldi, k) + residual >= standing(arnoldi, 0) - margin)
            return true;
    }
    return false;
}

static void assess(const Arnoldi *arnoldi, Eigenpair *pair)
{
    const double residual = residual_of(arnoldi, 0), roundoff = arnoldi->epsilon * arnoldi->norm;
    pair->value = schur_value(arnoldi->schur, 0);
    pair->error = schur_first_condition(arnoldi->schur, roundoff, arnoldi->work) * fmax(residual, roundoff);
    const double allowed = arnoldi->problem->tolerance * cabs(pair->value);
    pair->converged = (residual <= roundoff || pair->error <= allowed) && !has_open_rival(arnoldi);
    pair->slack = fmax(allowed, 16 * roundoff);
}

/* The first `count` Schur vectors, in the full space, go to the spare rows. */
static void lift(Arnoldi *arnoldi, Index count)
{
    const View weights = view_reshaped(arnoldi->small, 0, count, arnoldi->size);
    values_upload(arnoldi->problem->cx, arnoldi->schur.vectors, weights);
    for (Index first = 0; first < count; first += THIN_VECTORS) {
        const Range some = range(first, index_min(first + THIN_VECTORS, count));
        local_apply(arnoldi->lane, view_rows(arnoldi->basis, range(0, arnoldi->size)), MASK_ALL, FOR_COLUMNS,
                    view_rows(weights, some), view_rows(arnoldi->spare, some));
    }
}

/* Keeps the leading half of the Schur vectors, and the last vector of the basis. */
static void restart(Arnoldi *arnoldi)
{
    const Index size = arnoldi->size, kept = size / 2;
    const Scalar rest = H(size, size - 1);
    lift(arnoldi, kept);
    local_copy(arnoldi->lane, view_rows(arnoldi->spare, range(0, kept)),
               view_rows(arnoldi->basis, range(0, kept)));
    local_copy(arnoldi->lane, row_of(arnoldi->basis, size), row_of(arnoldi->basis, kept));
    memset(arnoldi->H, 0, (size_t)((size + 1) * arnoldi->capacity) * sizeof(Scalar));
    for (Index i = 0; i < kept; i++) {
        memcpy(&H(i, 0), &arnoldi->schur.T[i * size], (size_t)kept * sizeof(Scalar));
        H(kept, i) = rest * arnoldi->schur.vectors[(i + 1) * size - 1];
    }
    arnoldi->size = kept;
}

static Status iterate(Arnoldi *arnoldi, Eigenpair *pair)
{
    const EigenProblem *problem = arnoldi->problem;
    Index span = index_min(FIRST_SPAN, arnoldi->capacity), restarts = 0;
    start(arnoldi);
    while (!pair->converged && pair->iterations < problem->iteration_limit) {
        TRY(extend(arnoldi, pair));
        const Index size = arnoldi->size;
        const bool must_look =
            size == span || H(size, size - 1) == 0 || pair->iterations == problem->iteration_limit;
        if (!must_look && (restarts > 0 || size % FIRST_LOOK != 0))
            continue;
        if (!project(arnoldi))
            return STATUS_OK;
        assess(arnoldi, pair);
        if (pair->converged || size < span)
            continue;
        if (++restarts % RESTARTS_PER_SPAN == 0 && span < arnoldi->capacity)
            span = index_min(2 * span, arnoldi->capacity);
        else
            restart(arnoldi);
    }
    if (!pair->converged)
        return STATUS_OK;
    lift(arnoldi, 1);
    return eigen_take_vector(problem, pair, row_of(arnoldi->spare, 0));
}

Status eigen_by_arnoldi(const EigenProblem *problem, Eigenpair *pair)
{
    Context *cx = problem->cx;
    const ScalarType type = type_complex(matrix_type(problem->A));
    const Index order = problem->A.rows, capacity = capacity_for(order), square = (capacity + 2) * capacity;
    Arnoldi arnoldi = {.problem = problem,
                       .lane = cx->bulk,
                       .epsilon = type_epsilon(type),
                       .capacity = capacity,
                       .shortest = INFINITY};
    arnoldi.basis = lane_scratch(cx->bulk, "basis", type, capacity + 1, order);
    arnoldi.spare = lane_scratch(cx->bulk, "spare basis", type, capacity / 2 + 1, order);
    arnoldi.small = lane_scratch(cx->bulk, "projections", type, 1, square);
    Scalar *memory = allocate(cx->fault, 4 * square + capacity + order, sizeof *memory);
    Status status = agree(cx);
    if (status == STATUS_OK) {
        arnoldi.H = memory;
        arnoldi.schur = (Schur){0, memory + square, memory + 2 * square};
        arnoldi.work = memory + 3 * square;
        arnoldi.staged = arnoldi.work + capacity;
        status = iterate(&arnoldi, pair);
    }
    free(memory);
    return status;
}
