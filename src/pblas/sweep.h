/* The one schedule of every blocked factorization and substitution. It runs along the indices that are
 * distributed: a matrix's rows, or else its columns. Each block in turn is factored by its owner into a
 * panel, which is broadcast once, and which every rank applies to its own blocks.
 *
 * Consecutive panels form a group, which updates the rest of the matrix at once: that is a deep update. It
 * reaches the next group's blocks first, and the others while that group's panels are made. Inside a group
 * the updates are those of a recursion by halves: after c panels, the last s update the next s blocks, for
 * the largest power of two s that divides c. */
#pragma once

#include "device/workspace.h"
#include "matrix/slabs/iterator.h"
#include "pblas/submatrix.h"

/* A panel travels in at most so many messages. */
enum { PANEL_PARTS = 2 };

/* Also for several consecutive ones of a group, which have the last one's number and messages. */
typedef struct {
    Index number;
    Range indices;
    Range pivots; /* where its pivots stand: at `indices`, unless the method skips columns */
    Range group;  /* the indices of its whole group, */
    View slot;    /* and that group's workspace: one dense row */
    View message, sequel;
    Index cut;   /* where a staged method's sequel begins: at one index for a whole group */
    Range parts; /* those of the two messages that a staged method is to work on now */
} Panel;

typedef struct {
    Panel panels;
    Range indices; /* that take them */
    Queue *queue;
    bool is_deep;        /* the panels are a whole group */
    Index slice, slices; /* a deep update may come in several calls, each for a share: see update_share */
} Update;

typedef struct Sweep Sweep;

/* A method has a name, `factor`, and either `measure` or `place`; the rest may be NULL. They only queue work.
 */
typedef struct {
    const char *name;
    /* The entries of a message at the start of the slot, where a group is one panel. */
    Index (*measure)(const Sweep *sweep, const Panel *panel);
    /* Or else it sets the messages itself, to views that the stream takes. */
    void (*place)(const Sweep *sweep, Panel *panel);
    /* On the owner: factors the panel's block, and fills its messages. */
    void (*factor)(Sweep *sweep, Queue *queue, const Panel *panel);
    /* On the owner: fills them again, for a panel that an earlier slab has factored. */
    void (*recall)(Sweep *sweep, Queue *queue, const Panel *panel);
    /* On the owner: the compute units with which these panels run on the fast queue. Without it, on bulk. */
    Index (*units)(const Sweep *sweep, const Panel *panels);
    /* On every rank, on sweep_queue, once the messages are there. If the panel ends a group, every earlier
     * group has been applied. */
    void (*receive)(Sweep *sweep, const Panel *panel);
    /* What panels do to blocks still to come; and what a group does to finished ones, its own among them. */
    void (*apply)(Sweep *sweep, const Update *update);
    void (*revisit)(Sweep *sweep, const Update *update);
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
    Index group;                /* the panels of one, counted from index 0 */
    bool runs_backward;
    /* A panel's first message is all that the next one's first message needs, if both have one cut. Each is
     * then made and sent by itself, so that the link is busy while the next owner works. */
    bool is_staged;
    /* If not 0, a message begins with its count of pivots, and the sweep ends with this many in all. */
    Index pivot_limit;
    View slots[2], signal;
    /* The indices whose panels this run factors, and those that take them: all, unless it is over a slab. */
    Range factored, reached;
    bool recalls;           /* the panels before `factored` pass again */
    SlabIterator *iterator; /* that writes the slabs */
    View arrival;           /* for a block that is read back from the backing store */
};

/* Over the distributed indices of A, all of which make panels, each a group of its own. */
Sweep sweep_over(Context *cx, const Method *method, Matrix A);
/* Makes the groups as deep as the operation's products are to be. */
void sweep_form_groups(Sweep *sweep);
/* Takes workspace for two slots of so many entries. */
void sweep_lay_out(Sweep *sweep, Workspace *work, Index entries);
/* Collective. */
Status sweep_run(Sweep *sweep);

/* Collective. Left-looking: the slab takes every earlier panel as it passes again, and is then
 * factored. No other block is touched, and none is revisited. */
Status sweep_slab(Sweep *sweep, Range indices);
/* Collective. Right-looking: only the slab's panels, which all blocks take. Slabs come in the sweep's order,
 * and a group that they cut waits in its slot. */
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

/* The indices that come after the panel's, in the sweep's direction. */
Range sweep_indices_after(const Sweep *sweep, const Panel *panel);
bool sweep_ends_group(const Sweep *sweep, const Panel *panel);
/* All the panels of its group. */
Panel sweep_group_of(const Sweep *sweep, const Panel *panel);
/* For `receive`. It is the bulk queue if the panel ends a group. */
Queue *sweep_queue(const Sweep *sweep, const Panel *panel);

/* How the work lies along the indices that an update is cut by. */
typedef enum { WORK_EVEN, WORK_FALLING, WORK_RISING } WorkShape;

/* The update's slice of these indices, cut where it suits this rank's share of them. */
Range update_share(const Update *update, Layout layout, Range indices, WorkShape shape);

/* Of a panel; of a group; and of the deepest update inside a group, which reaches no more indices. */
static inline Index sweep_width(const Sweep *sweep)
{
    return index_min(sweep->layout.block, sweep->panel_extent);
}

static inline Index sweep_depth(const Sweep *sweep)
{
    return index_min(sweep->group * sweep->layout.block, sweep->panel_extent);
}

Index sweep_inner_depth(const Sweep *sweep);

static inline bool sweep_owns(const Sweep *sweep, const Panel *panel)
{
    return layout_owns(sweep->layout, panel->indices.begin);
}

/* Where some indices stand among those of a panel's group. */
static inline Range panel_in_group(const Panel *panel, Range indices)
{
    return range(indices.begin - panel->group.begin, indices.end - panel->group.begin);
}

/* An engine for the updates inside a group runs on the queue that each names. */
static inline Engine engine_on(Engine engine, Queue *queue)
{
    engine.queue = queue;
    return engine;
}
