/* What LU, the echelon forms and Gauss-Jordan share: a panel's pivot search, and the exchanges that follow.
 */
#pragma once

#include "linalg/pivot_record.h"
#include "linalg/sweep.h"

typedef struct {
    Sweep sweep;
    Matrix A;
    double threshold;
    bool reaches_above; /* a panel has multipliers for the rows above its pivots too */
    PivotWork search;
    Engine update, solve;
    View pivot_rows, identity;
    PivotRecord record;
    /* Of the panel that is being applied. */
    PivotPanel applied;
    LeftOperand multipliers;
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
PivotPanel pivoting_search(Pivoting *p, Lane *lane, const Panel *panel);

/* This rank's share of these columns, a piece at a time: takes the first piece off `local`. */
View pivoting_next_piece(const Pivoting *p, Range *local);
/* Takes the pivot rows out of all rows of some columns, and moves the rows in their way to where they were.
 */
View pivoting_take_rows(Pivoting *p, const Panel *panel, View columns);

/* Collective. The sweep of an LU whose matrix is away. Its method's `recall` is the next function. */
void pivoting_run_in_slabs(Pivoting *p, Visit *visit, Pivots *pivots);
void pivoting_recall(Sweep *sweep, Lane *lane, const Panel *panel);
void pivoting_keep_head(Pivoting *p, const Panel *panel);

/* For a Method. */
Index pivoting_measure(const Sweep *sweep, const Panel *panel);
Index pivoting_units(const Sweep *sweep, const Panel *panel);
void pivoting_receive(Sweep *sweep, const Panel *panel);
