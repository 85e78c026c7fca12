/* The one schedule of every blocked factorization and substitution. It runs along the indices that are
 * distributed: a matrix's rows, or else its columns. Each block in turn is factored by its owner into a
 * panel, which is broadcast once, and which every rank applies to its own blocks. Panel k is factored and
 * sent while the other blocks take panel k - 1. */
#pragma once

#include "device/workspace.h"
#include "matrix/slabs/iterator.h"
#include "pblas/submatrix.h"

typedef struct {
    Index number;
    Range indices;
    Range pivots; /* where its pivots stand: at `indices`, unless the method skips columns */
    View message; /* one dense row */
} Panel;

typedef struct Sweep Sweep;

/* A method has a name, `factor`, and either `replicates` or `measure`; the rest may be NULL. They only queue
 * work: `factor` and `recall` on the queue given, the others on bulk. */
typedef struct {
    const char *name;
    /* The part of the factored block that every rank needs. The sweep sends and recalls it: see
     * sweep_replica. */
    Submatrix (*replicates)(const Sweep *sweep, const Panel *panel);
    /* Or else the entries of a message that the method fills itself. */
    Index (*measure)(const Sweep *sweep, const Panel *panel);
    /* On the owner: factors the panel's block, and fills such a message. */
    void (*factor)(Sweep *sweep, Queue *queue, const Panel *panel);
    /* On the owner: fills such a message again, for a panel that an earlier slab has factored. */
    void (*recall)(Sweep *sweep, Queue *queue, const Panel *panel);
    /* On the owner: the compute units with which `factor` runs on the fast queue. Without it, on bulk. */
    Index (*units)(const Sweep *sweep, const Panel *panel);
    /* On every rank, once the message is there and every earlier panel has been applied. */
    void (*receive)(Sweep *sweep, const Panel *panel);
    /* What the panel does to blocks still to come, and to finished ones, its own among them. */
    void (*apply)(Sweep *sweep, const Panel *panel, Range indices);
    void (*revisit)(Sweep *sweep, const Panel *panel, Range indices);
    /* The real operations of the panels of so many indices. Without it, progress counts indices. */
    double (*operations)(const Sweep *sweep, Index extent);
} Method;

/* The first member of each method's own struct. */
struct Sweep {
    const Method *method;
    Context *cx;
    ScalarType type;
    Layout layout;
    Index extent, panel_extent; /* how many indices there are, and how many of the first make panels */
    bool runs_backward;
    /* If not 0, a message begins with its count of pivots, and the sweep ends with this many in all. */
    Index pivot_limit;
    View slots[2], signal;
    /* The indices whose panels this run factors, and those that take them: all, unless it is over a slab. */
    Range factored, reached;
    bool recalls;           /* the panels before `factored` pass again */
    SlabIterator *iterator; /* that writes the slabs */
    View arrival;           /* for a block that is read back from the backing store */
};

/* Over the distributed indices of A, all of which make panels. */
Sweep sweep_over(Context *cx, const Method *method, Matrix A);
/* Takes workspace for two messages of so many entries. */
void sweep_lay_out(Sweep *sweep, Workspace *work, Index entries);
/* Collective. */
Status sweep_run(Sweep *sweep);

/* Collective. Left-looking: the slab takes every earlier panel as it passes again, and is then
 * factored. No other block is touched, and none is revisited. */
Status sweep_slab(Sweep *sweep, Range indices);
/* Collective. Right-looking: only the slab's panels, which all blocks take. Slabs come in the sweep's order.
 */
Status sweep_panels_of(Sweep *sweep, Range indices);

/* Readies `iterator` to change the slabs that sweep_slab factors, and takes workspace to recall a block of
 * them.
 */
void sweep_through(Sweep *sweep, Workspace *work, SlabIterator *iterator);
/* For `recall`: some of the entries along the panel's block as they were stored, in a view that lies as the
 * matrix does. It arrives while the bulk queue works, and that queue must be done with it before the method
 * returns. */
View sweep_fetch(Sweep *sweep, const Panel *panel, Range along);

static inline bool sweep_is_recalled(const Sweep *sweep, const Panel *panel)
{
    return range_size(range_intersection(panel->indices, sweep->factored)) == 0;
}

/* The indices of the panels from `first` up to `end`, of those that exist. */
Range sweep_span(const Sweep *sweep, Index first, Index end);
/* The indices that come after the panel's, in the sweep's direction. */
Range sweep_indices_after(const Sweep *sweep, const Panel *panel);
/* What the method `replicates`, from `receive` on. */
ReplicatedPanel sweep_replica(const Sweep *sweep, const Panel *panel);

static inline Index sweep_width(const Sweep *sweep)
{
    return index_min(sweep->layout.block, sweep->panel_extent);
}

static inline bool sweep_owns(const Sweep *sweep, const Panel *panel)
{
    return layout_owns(sweep->layout, panel->indices.begin);
}
