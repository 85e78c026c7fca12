/* The one schedule of every blocked algorithm. A matrix's lines are distributed to the ranks in blocks. Each
 * block in turn is factored by its owner into a panel, which is broadcast once, and which every rank applies
 * to its own lines. Panel k is factored and sent while the other lines take panel k - 1. */
#pragma once

#include "device/workspace.h"
#include "matrix/slabs/iterator.h"

typedef struct {
    Index number;
    Range indices;
    Range pivots; /* where its pivots stand: at `indices`, unless the method skips lines */
    View message; /* one dense row */
} Panel;

typedef struct Sweep Sweep;

/* All but the first three may be NULL. They only queue work: `factor` on the queue given, the rest on bulk.
 */
typedef struct {
    const char *name;
    /* The entries of the panel's message. */
    Index (*measure)(const Sweep *sweep, const Panel *panel);
    /* On the owner: factors the panel's lines, and fills the message. */
    void (*factor)(Sweep *sweep, Queue *queue, const Panel *panel);
    /* On the owner: what leaves in the message's place, if `factor` has not filled it. */
    View (*outgoing)(const Sweep *sweep, const Panel *panel);
    /* On the owner: fills the message again, for a panel that an earlier slab has factored. */
    void (*recall)(Sweep *sweep, Queue *queue, const Panel *panel);
    /* On the owner: the compute units with which `factor` runs on the fast queue. Without it, on bulk. */
    Index (*units)(const Sweep *sweep, const Panel *panel);
    /* On every rank, once the message is there and every earlier panel has been applied. */
    void (*receive)(Sweep *sweep, const Panel *panel);
    /* What the panel does to lines still to come, and to finished ones, its own among them. */
    void (*apply)(Sweep *sweep, const Panel *panel, Range indices);
    void (*revisit)(Sweep *sweep, const Panel *panel, Range indices);
    /* The real operations of the panels of so many lines. Without it, progress counts lines. */
    double (*operations)(const Sweep *sweep, Index extent);
} Method;

/* The first member of each method's own struct. */
struct Sweep {
    const Method *method;
    Context *cx;
    ScalarType type;
    Layout layout;
    Index extent, panel_extent; /* how many there are, and how many of the first make panels */
    bool runs_backward;
    /* If not 0, a message begins with its count of pivots, and the sweep ends with this many in all. */
    Index pivot_limit;
    View slots[2], signal;
    /* The lines whose panels this run factors, and those that take them: all, unless it is over a slab. */
    Range factored, reached;
    bool recalls;           /* the panels before `factored` pass again */
    SlabIterator *iterator; /* that writes the slabs, with room for a block that comes back from its home */
    View arrival;
};

/* Over the lines of A, all of which make panels. */
Sweep sweep_over(Context *cx, const Method *method, Matrix A);
/* Takes room for two messages of so many entries. */
void sweep_lay_out(Sweep *sweep, Workspace *work, Index entries);
/* Collective. */
Status sweep_run(Sweep *sweep);

/* Collective. Left-looking: the slab's lines take every earlier panel as it passes again, and are then
 * factored. No other line is touched, and none is revisited. */
Status sweep_slab(Sweep *sweep, Range indices);
/* Collective. Right-looking: only the slab's panels, which all lines take. Slabs come in the sweep's order.
 */
Status sweep_panels_of(Sweep *sweep, Range indices);

/* Readies `iterator` to change the slabs that sweep_slab factors, and takes room to recall a block of them.
 */
void sweep_through(Sweep *sweep, Workspace *work, SlabIterator *iterator);
/* For `recall`: some of the entries along the panel's lines as they went home, in a view that lies as the
 * matrix does. It arrives while the bulk queue works, and that queue must be done with it before the method
 * returns. */
View sweep_fetch(Sweep *sweep, const Panel *panel, Range along);

static inline bool sweep_is_recalled(const Sweep *sweep, const Panel *panel)
{
    return range_size(range_intersection(panel->indices, sweep->factored)) == 0;
}

/* The lines of the panels from `first` up to `end`, of those that exist. */
Range sweep_span(const Sweep *sweep, Index first, Index end);

static inline Index sweep_width(const Sweep *sweep)
{
    return index_min(sweep->layout.block, sweep->panel_extent);
}

static inline bool sweep_owns(const Sweep *sweep, const Panel *panel)
{
    return layout_owns(sweep->layout, panel->indices.begin);
}
