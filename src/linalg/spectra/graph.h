/* The graph in which row i refers to row j if A[i][j] is not zero. Rows that reach each other form a class,
 * and the eigenvalues of A are those of the classes' diagonal blocks. All is collective. */
#pragma once

#include "linalg/spectra/operator.h"

typedef struct {
    Operator *op;
    uint32_t *bits; /* of this rank's rows; NULL if A has no zeros */
    Index class_count;
    Index *class_of; /* a class refers only to itself and to earlier ones */
    Index *members;  /* class k has those from starts[k] up to starts[k + 1] */
    Index *starts;
} Graph;

Status graph_create(Operator *op, Graph *graph);
void graph_destroy(Graph *graph);

static inline Range graph_class(const Graph *graph, Index k)
{
    return range(graph->starts[k], graph->starts[k + 1]);
}

/* On entry some classes have the height 1, and the others 0. On return each has the most marked classes on
 * any path from it. With `counts_all`, every class that reaches a marked one counts too. */
void graph_find_heights(const Graph *graph, bool counts_all, Index *heights);
