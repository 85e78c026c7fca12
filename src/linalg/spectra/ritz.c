/* The Ritz pairs of block Lanczos: their order, their residuals, and which of them have converged. */
#include "device/worker.h"
#include "linalg/spectra/lanczos.h"
#include "linalg/spectra/projected.h"

#include <stdlib.h>
#include <string.h>

enum { QUICK_ORDER = 512 }; /* of a projected problem */

static void call_lapack(void *subject)
{
    Lanczos *lanczos = subject;
    projected_eigenpairs(&lanczos->failure, lanczos->order, lanczos->is_complex, lanczos->ritz,
                         lanczos->values);
}

static void adopt_failure(void *subject)
{
    const Lanczos *lanczos = subject;
    fault_adopt(lanczos->cx->fault, &lanczos->failure);
}

Status lanczos_diagonalize(Lanczos *lanczos, Index order)
{
    Context *cx = lanczos->cx;
    Comm *comm = cx->comm;
    const bool is_solver = comm_rank(comm) == 0 && !faulted(cx->fault);
    lanczos->order = order;
    if (order > QUICK_ORDER) {
        if (is_solver)
            worker_start(cx->device, (WorkerCall){call_lapack, adopt_failure, lanczos});
        TRY(context_await_workers(cx));
    } else if (is_solver) {
        call_lapack(lanczos);
        adopt_failure(lanczos);
    }
    comm_broadcast(comm, lanczos->ritz, (size_t)(order * order) * sizeof(Scalar), 0);
    comm_broadcast(comm, lanczos->values, (size_t)order * sizeof(double), 0);
    return agree(lanczos->cx);
}

/* The residuals settle at a quarter of this, through the errors of the projected problem. */
static double roundoff_of(const Lanczos *lanczos)
{
    return lanczos->epsilon * lanczos->norm * (10 + sqrt((double)lanczos->size) / 2);
}

/* Values are ranked by this: by modulus, and the positive one first where that agrees to half its digits, as
 * in choose_dominant. */
static double weight_of(const Lanczos *lanczos, double value)
{
    const double noise = 16 * lanczos->epsilon * lanczos->norm;
    return value > noise ? value + fmax(sqrt(lanczos->epsilon) * value, noise) : fabs(value);
}

/* Entry i of the residual of Ritz pair k, in the coordinates of the next block. */
static Scalar residual_entry(const Lanczos *lanczos, Index k, Index i)
{
    const Scalar *tail = lanczos->ritz + (k + 1) * lanczos->size - lanczos->last;
    Scalar entry = 0;
    for (Index j = 0; j < lanczos->last; j++)
        entry += lanczos->coupling[i * lanczos->last + j] * tail[j];
    return entry;
}

static Status project(Lanczos *lanczos)
{
    const Index size = lanczos->size;
    for (Index i = 0; i < size; i++)
        memcpy(lanczos->ritz + i * size, lanczos->H + i * lanczos->workspace->basis.columns,
               (size_t)size * sizeof(Scalar));
    TRY(lanczos_diagonalize(lanczos, size));
    const double *values = lanczos->values;
    lanczos->norm = fmax(lanczos->norm, fmax(-values[0], values[size - 1]));
    for (Index place = 0, low = 0, high = size - 1; place < size; place++)
        lanczos->ranking[place] =
            weight_of(lanczos, values[high]) >= weight_of(lanczos, values[low]) ? high-- : low++;
    for (Index k = 0; k < size && fault_heed_stop(lanczos->cx->fault, lanczos->cx->stop) == STATUS_OK; k++) {
        double square = 0;
        for (Index i = 0; i < lanczos->coupled; i++) {
            const Scalar entry = residual_entry(lanczos, k, i);
            square += creal(entry) * creal(entry) + cimag(entry) * cimag(entry);
        }
        lanczos->residuals[k] = sqrt(square);
    }
    return agree(lanczos->cx);
}

static bool is_accurate(const Lanczos *lanczos, double value, double residual)
{
    return residual <= fmax(roundoff_of(lanczos), lanczos->options.tolerance * fabs(value));
}

/* The weights that the values still on their way might reach. Such a rival is the first one that is not
 * wanted, at the negative end and at the positive one. */
static void find_rivals(const Lanczos *lanczos, double rivals[2])
{
    Index ends[] = {0, lanczos->size - 1};
    for (Index place = 0; place < lanczos->workspace->count; place++)
        lanczos->ranking[place] == ends[1] ? ends[1]-- : ends[0]++;
    rivals[0] = rivals[1] = 0;
    for (int end = 0; end < 2 && ends[0] <= ends[1]; end++) {
        const double value = lanczos->values[ends[end]], residual = lanczos->residuals[ends[end]];
        const double settled = fmax(lanczos->options.tolerance, sqrt(lanczos->epsilon)) * fabs(value);
        if (residual > fmax(settled, roundoff_of(lanczos)))
            rivals[value > 0] =
                fmax(rivals[value > 0], weight_of(lanczos, value + copysign(residual, value)));
    }
}

/* Refined vectors, after Jia. Rounding errors keep bringing new vectors of a repeated or nearly repeated
 * value into the basis. While those are on their way, they mix into the Ritz vectors that had converged. */
typedef struct {
    const Lanczos *lanczos;
    Scalar *mixtures; /* a row for each place: the weights of the Ritz vectors in its vector */
    Index *members;   /* the Ritz pairs that may have mixed with a value's */
} Refinement;

/* For the places whose value is this to rounding, finds the orthonormal mixtures x with the least
 * |A x - value x| that are orthogonal to those of earlier places. Returns the largest of these residuals. */
static double refine_places(const Refinement *refinement, Range places, double value)
{
    const Lanczos *lanczos = refinement->lanczos;
    Fault *fault = lanczos->cx->fault;
    const Index size = lanczos->size;
    Index count = 0;
    for (Index k = 0; k < size; k++)
        if (fabs(lanczos->values[k] - value) <= fmax(lanczos->residuals[k], roundoff_of(lanczos)))
            refinement->members[count++] = k;
    const Index rows = count + lanczos->coupled + places.begin;
    Scalar *M = allocate(fault, rows * count, sizeof *M);
    double *lengths = allocate(fault, count, sizeof *lengths), largest = INFINITY;
    for (Index j = 0; M && j < count; j++) {
        const Index k = refinement->members[j];
        Scalar *column = M + j * rows;
        column[j] = lanczos->values[k] - value;
        for (Index i = 0; i < lanczos->coupled; i++)
            column[count + i] = residual_entry(lanczos, k, i);
        for (Index place = 0; place < places.begin; place++)
            column[count + lanczos->coupled + place] =
                lanczos->norm * conj(refinement->mixtures[place * size + k]);
    }
    if (M && lengths)
        singular_vectors(fault, rows, count, lanczos->is_complex, M, lengths);
    for (Index place = places.begin; place < places.end && M && lengths; place++) {
        const Index number = count - 1 - (place - places.begin);
        for (Index j = 0; j < count; j++)
            refinement->mixtures[place * size + refinement->members[j]] = conj(M[j * rows + number]);
        largest = lengths[number];
    }
    free(lengths);
    free(M);
    return largest;
}

static bool refine_all(const Refinement *refinement)
{
    const Lanczos *lanczos = refinement->lanczos;
    const Index *ranking = lanczos->ranking;
    for (Range places = {0, 0}; places.end < lanczos->workspace->count;) {
        const double value = lanczos->values[ranking[places.end]];
        for (places = range(places.end, places.end + 1);
             places.end < lanczos->workspace->count &&
             fabs(lanczos->values[ranking[places.end]] - value) <= roundoff_of(lanczos) / 2;)
            places.end++;
        if (!is_accurate(lanczos, value, refine_places(refinement, places, value)) ||
            faulted(lanczos->cx->fault))
            return false;
    }
    return true;
}

/* Collective. Leaves lanczos->refined only if all the wanted vectors can be made accurate. */
static Status refine(Lanczos *lanczos)
{
    Context *cx = lanczos->cx;
    const Index size = lanczos->size, count = lanczos->workspace->count;
    const Refinement refinement = {lanczos, allocate(cx->fault, count * size, sizeof(Scalar)),
                                   allocate(cx->fault, size, sizeof(Index))};
    Scalar *refined = allocate(cx->fault, count * size, sizeof *refined);
    const bool succeeds = agree(cx) == STATUS_OK && comm_rank(cx->comm) == 0 && refinement.mixtures &&
                          refinement.members && refined && refine_all(&refinement);
    for (Index at = 0; succeeds && at < count * size; at++)
        for (Index i = 0; refinement.mixtures[at] != 0 && i < size; i++)
            refined[at / size * size + i] += refinement.mixtures[at] * lanczos->ritz[at % size * size + i];
    if (comm_any(cx->comm, succeeds)) {
        comm_broadcast(cx->comm, refined, (size_t)(count * size) * sizeof *refined, 0);
        lanczos->refined = refined;
    } else {
        free(refined);
    }
    free(refinement.mixtures);
    free(refinement.members);
    return agree(cx);
}

Status lanczos_assess(Lanczos *lanczos, LeadingPairs *pairs)
{
    TRY(project(lanczos));
    const Index count = lanczos->workspace->count;
    const double roundoff = roundoff_of(lanczos);
    double rivals[2];
    find_rivals(lanczos, rivals);
    /* Mixing leaves no larger residual than this, and a rival on the value's own side is a part of it. */
    const double mixed = 4 * sqrt(roundoff * lanczos->norm);
    bool may_refine = lanczos->idle_restarts > 0;
    pairs->converged = 0;
    pairs->reached = 0;
    for (Index place = 0; place < count; place++) {
        const double value = lanczos->values[lanczos->ranking[place]], weight = weight_of(lanczos, value),
                     residual = lanczos->residuals[lanczos->ranking[place]];
        const bool is_done = is_accurate(lanczos, value, residual) && weight >= fmax(rivals[0], rivals[1]);
        may_refine &= residual <= mixed && weight >= rivals[value <= 0];
        pairs->converged += is_done && pairs->converged == place;
        pairs->reached = residual > roundoff ? fmax(pairs->reached, residual / fabs(value)) : pairs->reached;
        pairs->values[place] = ldexpl(value, lanczos->exponent);
    }
    if (may_refine && pairs->converged < count)
        TRY(refine(lanczos));
    if (lanczos->refined)
        pairs->converged = count;
    return STATUS_OK;
}
