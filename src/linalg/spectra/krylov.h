/* An orthonormal basis V on the devices, as complex rows, with B V[j] = the sum over i of H[i][j] V[i] for
 * the graded matrix B. Only the small H is on the host. All is local, unless it says otherwise. */
#pragma once

#include "device/workspace.h"
#include "matrix/matrix.h"

enum { KRYLOV_LEAST_LIMIT = 16, KRYLOV_USUAL_LIMIT = 512 };

typedef struct {
    View basis, spare, small;
} KrylovWork;

typedef struct {
    Context *cx;
    KrylovWork workspace;
    Index capacity, size;     /* the basis has size + 1 vectors */
    Scalar *H;                /* column-major, with capacity + 1 rows */
    double longest, shortest; /* of the products so far */
    void *staged;
} Krylov;

/* The basis may grow to span everything if the order is within `limit`, and never grows beyond that. */
KrylovWork krylov_work_create(Workspace *work, ScalarType type, Index order, Index limit);
Krylov krylov_create(Context *cx, KrylovWork workspace);
void krylov_destroy(Krylov *krylov);

static inline Scalar *krylov_entry(const Krylov *krylov, Index row, Index column)
{
    return &krylov->H[column * (krylov->capacity + 1) + row];
}

static inline View krylov_vector(const Krylov *krylov, Index at)
{
    return view_rows(krylov->workspace.basis, range(at, at + 1));
}

/* Makes `vector`, which has length 1, the last of a basis of at + 1, and empties H. */
void krylov_start(Krylov *krylov, Index at, const Scalar *vector);
/* Collective. Adds the product that the caller has put after the basis. H's new last row is zero if the span
 * is invariant, or has the whole `dimension`. */
void krylov_extend(Krylov *krylov, Index dimension);
/* Collective. The sum of weights[j] V[j]. */
void krylov_combine(Krylov *krylov, const Scalar *weights, Scalar *vector);
/* Keeps the first `kept` Schur vectors of H = Q T Q^H, and the last vector of the basis. */
void krylov_restart(Krylov *krylov, const Scalar *T, const Scalar *Q, Index kept);
