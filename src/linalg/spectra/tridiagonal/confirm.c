/* Sturm counts share nothing with divide and conquer, and are exact for a matrix within a few rounding errors
 * of each entry. */
#include "linalg/spectra/tridiagonal/merges.h"

#include <math.h>
#include <stdlib.h>

/* With entries under 1, no eigenvalue is so large. */
#define SHIFT_LIMIT 4.0

static bool confirms(Context *cx, Workspace *work, ScalarType type, Tridiagonal T, const double *values,
                     double distance, Range share)
{
    const Index n = T.order, count = range_size(share);
    const int exponent = tridiagonal_exponent(cx->fault, T);
    const View matrix = workspace_take(work, type, 2, n), shifts = workspace_take(work, type, 2, count);
    const View found = workspace_take(work, TYPE_INDEX, 2, count);
    double *reals = allocate(cx->fault, 2 * n, sizeof *reals);
    Index *counts = allocate(cx->fault, 2 * n, sizeof *counts); /* first serves to stage the reals */
    bool holds = reals && counts && distance >= 0;
    if (holds) {
        for (Index i = 0; i < n; i++) {
            const double beside = i > 0 ? ldexp(T.off_diagonal[i - 1], -exponent) : 0;
            reals[i] = ldexp(T.diagonal[i], -exponent);
            reals[n + i] = beside * beside;
        }
        reals_upload(cx->bulk, reals, counts, matrix);
        for (Index i = 0; i < 2 * count; i++) {
            const double shift = values[share.begin + i % count] + (i < count ? -distance : distance);
            reals[i] = fmax(fmin(ldexp(shift, -exponent), SHIFT_LIMIT), -SHIFT_LIMIT);
        }
        reals_upload(cx->bulk, reals, counts, shifts);
        local_count_eigenvalues(cx->bulk, matrix, shifts, found);
        queue_read(cx->bulk, found, counts);
    }
    for (Index i = 0; i < count && holds; i++)
        holds = isfinite(values[share.begin + i]) && counts[i] <= share.begin + i &&
                counts[count + i] > share.begin + i;
    free(reals);
    free(counts);
    return holds;
}

Status tridiagonal_confirm(Context *cx, ScalarType type, Tridiagonal T, const double *values, double distance,
                           bool *holds)
{
    const Index rank = comm_rank(cx->comm), ranks = comm_size(cx->comm);
    const Range share = range(rank * T.order / ranks, (rank + 1) * T.order / ranks);
    Workspace work = workspace_on(cx->device);
    *holds = !comm_any(cx->comm, !confirms(cx, &work, type_real(type), T, values, distance, share));
    workspace_release(&work);
    return agree_to_go_on(cx);
}
