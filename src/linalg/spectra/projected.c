#include "linalg/spectra/projected.h"

#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>

static void require(Fault *fault, const char *routine, lapack_int info)
{
    if (info == LAPACK_WORK_MEMORY_ERROR)
        fault_set(fault, STATUS_RESOURCE, "not enough host memory for LAPACK's %s", routine);
    else if (info != 0)
        fault_set(fault, STATUS_NO_RESULT,
                  "no convergence: LAPACK's %s failed on the projected problem (code %d); try another --seed",
                  routine, (int)info);
}

void schur_factor(Fault *fault, Schur schur)
{
    const lapack_int n = (lapack_int)schur.order;
    lapack_int selected = 0;
    require(
        fault, "zgees",
        LAPACKE_zgees(LAPACK_COL_MAJOR, 'V', 'N', NULL, n, schur.T, n, &selected, schur.values, schur.Q, n));
}

void schur_move(Fault *fault, Schur schur, Index from, Index to)
{
    const lapack_int n = (lapack_int)schur.order;
    require(fault, "ztrexc",
            LAPACKE_ztrexc_work(LAPACK_COL_MAJOR, 'V', n, schur.T, n, schur.Q, n, (lapack_int)from + 1,
                                (lapack_int)to + 1));
    for (Index k = 0; k < n; k++)
        schur.values[k] = schur.T[k * n + k];
}

void schur_last_entries(Fault *fault, Schur schur, Index count, double *entries)
{
    const lapack_int n = (lapack_int)schur.order, wanted = (lapack_int)count;
    lapack_int found = 0;
    Scalar *vectors = allocate(fault, count * count, sizeof *vectors);
    if (!vectors)
        return;
    require(fault, "ztrevc",
            LAPACKE_ztrevc(LAPACK_COL_MAJOR, 'R', 'A', NULL, wanted, schur.T, n, NULL, 1, vectors, wanted,
                           wanted, &found));
    for (Index k = 0; k < count; k++) {
        Scalar last = 0;
        double length = 0;
        for (Index j = 0; j <= k; j++) {
            last += schur.Q[(j + 1) * n - 1] * vectors[k * count + j];
            length = hypot(length, cabs(vectors[k * count + j]));
        }
        entries[k] = cabs(last) / length;
    }
    free(vectors);
}

Condition schur_first_condition(Fault *fault, Schur schur)
{
    const lapack_int n = (lapack_int)schur.order;
    lapack_logical *is_selected = n > 1 ? allocate(fault, n, sizeof *is_selected) : NULL;
    if (!is_selected)
        return (Condition){1, 0};
    is_selected[0] = 1;
    lapack_int selected = 0;
    double cosine = 1, separation = 0;
    require(fault, "ztrsen",
            LAPACKE_ztrsen(LAPACK_COL_MAJOR, 'B', 'N', is_selected, n, schur.T, n, schur.Q, n, schur.values,
                           &selected, &cosine, &separation));
    free(is_selected);
    return (Condition){1 / fmax(cosine, DBL_MIN), 1 / fmax(separation, DBL_MIN)};
}

double least_squares(Fault *fault, Index rows, Index columns, Scalar *A, Scalar *b)
{
    const lapack_int m = (lapack_int)rows;
    require(fault, "zgels", LAPACKE_zgels(LAPACK_COL_MAJOR, 'N', m, (lapack_int)columns, 1, A, m, b, m));
    double rest = 0;
    for (Index i = columns; i < rows; i++)
        rest = hypot(rest, cabs(b[i]));
    return rest;
}

void projected_eigenpairs(Fault *fault, Index order, bool is_complex, Scalar *A, double *values)
{
    const lapack_int n = (lapack_int)order;
    if (is_complex) {
        for (Index at = 0; at < order * order; at++)
            A[at] = conj(A[at]);
        require(fault, "zheevd", LAPACKE_zheevd(LAPACK_COL_MAJOR, 'V', 'L', n, A, n, values));
        return;
    }
    double *real = allocate(fault, order * order, sizeof *real);
    if (!real)
        return;
    for (Index at = 0; at < order * order; at++)
        real[at] = creal(A[at]);
    require(fault, "dsyevd", LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', n, real, n, values));
    for (Index at = 0; at < order * order; at++)
        A[at] = real[at];
    free(real);
}

void singular_vectors(Fault *fault, Index rows, Index columns, bool is_complex, Scalar *A, double *values)
{
    const lapack_int m = (lapack_int)rows, n = (lapack_int)columns;
    double *spare = allocate(fault, columns + (is_complex ? 0 : rows * columns), sizeof *spare);
    if (spare && is_complex) {
        require(fault, "zgesvd",
                LAPACKE_zgesvd(LAPACK_COL_MAJOR, 'N', 'O', m, n, A, m, values, NULL, 1, NULL, 1, spare));
    } else if (spare) {
        double *real = spare + columns;
        for (Index at = 0; at < rows * columns; at++)
            real[at] = creal(A[at]);
        require(fault, "dgesvd",
                LAPACKE_dgesvd(LAPACK_COL_MAJOR, 'N', 'O', m, n, real, m, values, NULL, 1, NULL, 1, spare));
        for (Index at = 0; at < rows * columns; at++)
            A[at] = real[at];
    }
    free(spare);
}
