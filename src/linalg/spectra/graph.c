/* Gabow's path-based search for the classes. Every rank keeps the search's state, and the owner of a row says
 * where it leads. */
#include "linalg/spectra/graph.h"

#include <stdlib.h>

typedef struct {
    Graph *graph;
    uint32_t *seen;
    Index *path;   /* from the root to the current row */
    Index *open;   /* the rows that have been seen and have no class yet */
    Index *bounds; /* the places in `open` at which a class may begin */
    Index path_length, open_count, bound_count, placed;
} Walk;

static Index words_of(const Graph *graph)
{
    return ceil_div(graph->op->order, 32);
}

/* NULL if it is another rank's. */
static const uint32_t *row_bits(const Graph *graph, Index row)
{
    const Layout layout = graph->op->layout;
    return layout_owns(layout, row) ? graph->bits + layout_rows_before(layout, row) * words_of(graph) : NULL;
}

static bool has_bit(const uint32_t *bits, Index at)
{
    return bits[at / 32] >> at % 32 & 1;
}

typedef struct {
    Index unseen; /* a row that this one refers to, or -1 */
    Index lowest; /* then the first place in `open` that it refers to, if that is before the last bound */
} Lead;

static Lead follow(const Walk *walk, Index row)
{
    const Graph *graph = walk->graph;
    const uint32_t *bits = row_bits(graph, row);
    Lead lead = {-1, 0};
    for (Index word = 0; bits && lead.unseen < 0 && word < words_of(graph); word++)
        if (bits[word] & ~walk->seen[word])
            lead.unseen = 32 * word + __builtin_ctz(bits[word] & ~walk->seen[word]);
    while (bits && lead.unseen < 0 && lead.lowest < walk->bounds[walk->bound_count - 1] &&
           !has_bit(bits, walk->open[lead.lowest]))
        lead.lowest++;
    comm_broadcast(graph->op->cx->comm, &lead, sizeof lead, layout_owner(graph->op->layout, row));
    return lead;
}

static void enter(Walk *walk, Index row)
{
    walk->seen[row / 32] |= 1U << row % 32;
    walk->bounds[walk->bound_count++] = walk->open_count;
    walk->path[walk->path_length++] = walk->open[walk->open_count++] = row;
}

static void leave(Walk *walk, Index lowest)
{
    Graph *graph = walk->graph;
    while (walk->bounds[walk->bound_count - 1] > lowest)
        walk->bound_count--;
    const Index row = walk->path[--walk->path_length], first = walk->bounds[walk->bound_count - 1];
    if (walk->open[first] != row)
        return;
    for (Index at = first; at < walk->open_count; at++) {
        graph->class_of[walk->open[at]] = graph->class_count;
        graph->members[walk->placed++] = walk->open[at];
    }
    graph->starts[++graph->class_count] = walk->placed;
    walk->open_count = first;
    walk->bound_count--;
}

static void find_classes(Walk *walk)
{
    for (Index root = 0; root < walk->graph->op->order; root++) {
        if (!has_bit(walk->seen, root))
            enter(walk, root);
        while (walk->path_length > 0) {
            const Lead lead = follow(walk, walk->path[walk->path_length - 1]);
            if (lead.unseen >= 0)
                enter(walk, lead.unseen);
            else
                leave(walk, lead.lowest);
        }
    }
}

Status graph_create(Operator *op, Graph *graph)
{
    Context *cx = op->cx;
    const Index order = op->order;
    *graph = (Graph){.op = op, .class_of = allocate(cx->fault, 3 * order + 1, sizeof(Index))};
    TRY(agree(cx));
    graph->members = graph->class_of + order;
    graph->starts = graph->members + order;
    if (!op->scan.has_zero) {
        for (Index i = 0; i < order; i++)
            graph->members[i] = i;
        graph->starts[graph->class_count = 1] = order;
        return STATUS_OK;
    }
    graph->bits =
        allocate(cx->fault, layout_rows_before(op->layout, order) * words_of(graph), sizeof(uint32_t));
    uint32_t *seen = allocate(cx->fault, words_of(graph), sizeof *seen);
    Index *stacks = allocate(cx->fault, 3 * order, sizeof *stacks);
    if (agree(cx) == STATUS_OK && seen && stacks) {
        operator_mark_nonzeros(op, graph->bits);
        find_classes(
            &(Walk){graph, seen, .path = stacks, .open = stacks + order, .bounds = stacks + 2 * order});
    }
    free(stacks);
    free(seen);
    return agree(cx);
}

void graph_destroy(Graph *graph)
{
    free(graph->bits);
    free(graph->class_of);
}

static Index height_below(const Graph *graph, Index row, const Index *heights)
{
    const uint32_t *bits = row_bits(graph, row);
    Index height = 0;
    for (Index word = 0; bits && word < words_of(graph); word++)
        for (uint32_t rest = bits[word]; rest; rest &= rest - 1) {
            const Index other = graph->class_of[32 * word + __builtin_ctz(rest)];
            height = other == graph->class_of[row] ? height : index_max(height, heights[other]);
        }
    return height;
}

void graph_find_heights(const Graph *graph, bool counts_all, Index *heights)
{
    for (Index k = 1; k < graph->class_count; k++) {
        double below = 0;
        for (Index at = graph->starts[k]; at < graph->starts[k + 1]; at++)
            below = fmax(below, (double)height_below(graph, graph->members[at], heights));
        comm_reduce_all(graph->op->cx->comm, &below, 1, REDUCE_MAX);
        heights[k] = (Index)below + (heights[k] || (counts_all && below > 0));
    }
}
