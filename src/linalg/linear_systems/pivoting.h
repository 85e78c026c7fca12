/* What LU, the echelon forms and Gauss-Jordan share: a panel's pivot search, and the exchanges that follow.
 */
#pragma once

#include "linalg/linear_systems/pivot_record.h"
#include "pblas/sweep.h"

typedef struct {
    Sweep sweep;
    Matrix A;
    double threshold;
    bool reaches_above; /* a panel has multipliers for the rows above its pivots too */
    PivotWork search;
    Engine update, solve;
    Engine pivot_block; /* native; only if `reaches_above`, and `update` is integer */
    View pivot_rows, identity;
    PivotRecord record;
    /* Of the panel that is being applied. */
    PivotPanel applied;
    LeftOperand multipliers;
    Range solved; /* the local columns whose pivot rows are in `pivot_rows` */
    /* In slabs: a message up to its multipliers, which goes home as its block's note. */
    View head;
    void *note;
} Pivoting;

/* Collective. Lays a Pivoting out, and sweeps with it. */
Status pivoting_run(Context *cx, const Method *method, Matrix A, double threshold, bool reaches_above,
                    Pivots *pivots);

/* A panel's message. Its multipliers are transposed, and begin at the first pivot's row or at the top. */
PivotPanel pivoting_parts(const Pivoting *p, const Panel *panel);
/* Finds the pivots of the panel's columns. The multipliers below them are left in the new order of the rows.
 */
PivotPanel pivoting_search(Pivoting *p, Queue *queue, const Panel *panel);

/* Some of this rank's columns, and room for their pivot rows. */
typedef struct {
    View A, W;
} Piece;

/* This rank's share of these columns, a piece at a time: takes the first piece off `local`. */
Piece pivoting_next_piece(const Pivoting *p, const Panel *panel, Range *local);
/* Likewise, with W as `solve` has left it. That is a chain of short kernels, so where there is room it runs
 * once, for all columns that the panel reaches. */
Piece pivoting_next_solved(Pivoting *p, const Panel *panel, Range *local,
                           void (*solve)(Pivoting *, const Panel *, Piece));
/* Takes the pivot rows out of A into W, and moves the rows in their way to where they were. */
void pivoting_take_rows(Pivoting *p, const Panel *panel, Piece piece);

/* Collective. The sweep of an LU whose matrix is out of core. Its method's `recall` is the next function. */
void pivoting_run_in_slabs(Pivoting *p, SlabIterator *iterator, Pivots *pivots);
void pivoting_recall(Sweep *sweep, Queue *queue, const Panel *panel);
void pivoting_keep_head(Pivoting *p, const Panel *panel);

/* For a Method. */
Index pivoting_measure(const Sweep *sweep, const Panel *panel);
Index pivoting_units(const Sweep *sweep, const Panel *panel);
void pivoting_receive(Sweep *sweep, const Panel *panel);
