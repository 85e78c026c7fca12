/* What LU, the echelon forms and Gauss-Jordan share: a panel's pivot search, and the exchanges that follow.
 */
#pragma once

#include "linalg/linear_systems/pivot_record.h"
#include "pblas/sweep.h"

typedef struct Pivoting Pivoting;

/* Some columns of A, of which this rank's share fits the workspace, and that share of their pivot rows. */
typedef struct {
    Range columns;
    View W; /* a row for each of the panels' columns */
} Piece;

/* The workspace of the deep updates, or of those inside a group. */
typedef struct {
    Engine update, solve;
    View pivot_rows;
} UpdateWork;

/* Some panels of a group, as they stand after the last one's exchanges. */
typedef struct {
    Panel panels;
    UpdateWork work;
    View L11;
    LeftOperand multipliers;
    Piece whole; /* all the columns that a group reaches, if one piece holds them */
    bool is_solved;
} Applying;

/* A method whose `apply` is pivoting_apply. For each piece, that takes the pivot rows out of A into W, and
 * then calls `solve` and `update`. */
typedef struct {
    Method method;
    void (*solve)(Pivoting *p, const Applying *a, Piece piece);
    void (*update)(Pivoting *p, Applying *a, Piece piece);
    bool reaches_above; /* a panel has multipliers for the rows above its pivots too */
} Elimination;

struct Pivoting {
    Sweep sweep;
    const Elimination *elimination;
    Matrix A;
    double threshold;
    PivotWork search;
    UpdateWork deep, inner;
    Engine pivot_block; /* native; only if `reaches_above`, and the deep updates are integer */
    PivotRecord record;
    Applying group; /* the last that has ended */
    /* In slabs: a message up to its multipliers, which is stored as its block's note. */
    View head;
    void *note;
};

/* Collective. Lays a Pivoting out, and sweeps with it. */
Status pivoting_run(Context *cx, const Elimination *elimination, Matrix A, double threshold, Pivots *pivots);

/* A panel in its slot. Its multipliers are transposed, and begin at the first pivot's row or at the top. */
PivotPanel pivoting_parts(const Pivoting *p, const Panel *panel);
/* What comes before the multipliers. */
View pivoting_head(const Pivoting *p, const Panel *panel);
/* The panel of that column, among several. */
Panel pivoting_panel_at(const Pivoting *p, const Panel *panels, Index column);
/* Finds the pivots of the panel's columns. The multipliers below them are left in the new order of the rows.
 */
PivotPanel pivoting_search(Pivoting *p, Queue *queue, const Panel *panel);

/* Takes the first piece off `columns`; false if this rank has none of them, or the panel has no pivot. */
bool pivoting_next_piece(const Pivoting *p, const Panel *panels, View pivot_rows, Range *columns,
                         Piece *piece);
/* Its part that lies in these columns. */
Piece piece_within(const Pivoting *p, Piece piece, Range columns);
/* Takes the pivot rows out of A into W, and moves the rows in their way to where they were. */
void pivoting_take_rows(Pivoting *p, Queue *queue, const Panel *panels, Piece piece);

/* Collective. The sweep of an LU whose matrix is out of core. Its method's `recall` is the next function. */
void pivoting_run_in_slabs(Pivoting *p, SlabIterator *iterator, Pivots *pivots);
void pivoting_recall(Sweep *sweep, Queue *queue, const Panel *panel);
void pivoting_keep_head(Pivoting *p, const Panel *panel);

/* For a Method. */
void pivoting_place(const Sweep *sweep, Panel *panel);
Index pivoting_units(const Sweep *sweep, const Panel *panel);
void pivoting_receive(Sweep *sweep, const Panel *panel);
void pivoting_apply(Sweep *sweep, const Update *update);
