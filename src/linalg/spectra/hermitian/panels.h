/* What the two reductions to a band share. For each panel, with H = I - V T V^H from the QR factorization of
 * A21:
 *
 *   U = V T      X = A22 U      W = X - V (U^H X) / 2      H^H A22 H = A22 - [V W] [W V]^H
 *
 * Both triangles are stored, so a rank forms its own rows of X whole, and no sum crosses ranks. It forms its
 * rows of the next panel too, and sends both to all ranks. The root then factors that panel. */
#pragma once

#include "linalg/spectra/hermitian/stages.h"
#include "local/householder/batch.h"

typedef struct {
    Context *cx;
    Matrix A;
    Index b;
    /* On every rank, and by the matrix's row numbers. The root factors `panel`, which may be V itself. */
    View V, panel, carried;
    bool carries;
    View small, partial, messages;
} Panels;

/* A panel's columns, the rows under them, and the columns of the next. */
typedef struct {
    Range own, rest, next;
} Step;

static inline Step step_at(const Panels *p, Index first)
{
    const Index n = p->A.rows, end = index_min(first + p->b, n);
    return (Step){range(first, end), range(end, n), range(end, index_min(end + p->b, n))};
}

Panels panels_create(Context *cx, Workspace *work, Matrix A);

/* For each panel that has rows under it. */
typedef struct {
    void *reducing;
    /* On the root. V and T go to those rows of Panels.V that are `rest` and `own`. R's place holds zeros. */
    void (*factor)(void *reducing, Step step, View R);
    /* Once every rank has them. It leaves the root the next panel, with all updates. */
    void (*finish)(void *reducing, Step step);
} PanelSteps;

void reduce_panels(Panels *p, const Chase *chase, View triangles, PanelSteps steps);
/* Local. Forms U, and applies H^H to the carried vectors, if there are any. */
void form_u_and_carry(const Panels *p, Step step, View U);
