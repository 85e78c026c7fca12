/* What the two reductions to a band share. For each panel, with H = I - V T V^H from the QR factorization of
 * A21:
 *
 *   U = V T      X = A22 U      W = X - V (U^H X) / 2      H^H A22 H = A22 - [V W] [W V]^H
 *
 * Both triangles are stored, so a rank forms its own rows of X whole, and no sum crosses ranks. It forms its
 * rows of the next panel too, and sends both to all ranks. The root then factors that panel. */
#pragma once

#include "linalg/spectra/hermitian/stages.h"
#include "local/householder/panel.h"

typedef struct {
    Context *cx;
    Matrix A;
    Index b;
    /* On every rank, and by the matrix's row numbers. `products` is [U, X, the next panel]. */
    View V, products, pair, carried;
    View small, partial, messages;
    HouseholderWork householder;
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

/* Of `products`: 0 is U, 1 is X and 2 the panel. */
static inline View third(const Panels *p, int number, Range rows, Index columns)
{
    return view_sub(p->products, rows, range(number * p->b, number * p->b + columns));
}

/* `messages` is for so many panels. */
Panels panels_create(Context *cx, Workspace *work, Matrix A, Index sent);
/* Local. With A's rows, on the same ranks. */
Matrix take_distributed(Workspace *work, Matrix A, Index columns);

/* For each panel that has rows under it, `finish` is called once every rank has V and U. It leaves the next
 * panel, with all updates, in `products`. */
void reduce_panels(Panels *p, const Chase *chase, View triangles, void (*finish)(void *reducing, Step step),
                   void *reducing);
/* Local. Turns X into W, given U^H X, which it halves. */
void form_pair(const Panels *p, Step step, View form);
/* Local. right = [W V]^H, for those rows of the pair. */
void transpose_pair(const Panels *p, Range rows, View right);
/* Local. Given that for its columns, applies the pair to the next panel. */
void update_next_panel(const Panels *p, Step step, View right);
