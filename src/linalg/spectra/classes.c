/* The dominant pair of a matrix from those of its classes. One rounding error in a block of zeros can move
 * eigenvalues far, so no iteration ever spans two classes. The vector is zero but in the class that holds the
 * value, and in those that reach it. */
#include "linalg/spectra/solver.h"

#include <float.h>
#include <stdlib.h>

enum { TIE = 8 /* values that are this many of their errors apart, or less, count as equal */ };

typedef struct {
    Index index;
    WideReal bound; /* on the moduli of its values */
} Candidate;

typedef struct {
    Solver *solver;
    Graph graph;
    Candidate *candidates;
    Eigenpair
        *pairs; /* unconverged for a class that cannot win; they share the two arrays of the whole pair */
    Scalar *values;
    Index *heights;
    Eigenpair trial; /* with arrays of its own */
    Eigenpair *pair;
} Classes;

static bool is_single(const Graph *graph, Index k)
{
    return range_size(graph_class(graph, k)) == 1;
}

static int compare_candidates(const void *a, const void *b)
{
    const Candidate *first = a, *second = b;
    if (first->bound != second->bound)
        return first->bound < second->bound ? 1 : -1;
    return first->index < second->index ? -1 : 1;
}

/* By the largest row sum, most promising first. */
static void rank_candidates(Classes *classes)
{
    Solver *solver = classes->solver;
    Operator *op = solver->op;
    const Graph *graph = &classes->graph;
    for (Index k = 0; k < graph->class_count; k++)
        classes->candidates[k] = (Candidate){k, 0};
    if (graph->class_count == 1)
        return;
    for (Index i = 0; i < op->order; i++) {
        solver->wide[i] = 1;
        solver->block.has_row[i] = !is_single(graph, graph->class_of[i]);
    }
    operator_sum_terms(op, FOR_ROWS, solver->wide, solver->block.has_row);
    for (Index i = 0; i < op->order; i++) {
        Candidate *candidate = &classes->candidates[graph->class_of[i]];
        candidate->bound =
            fmaxl(candidate->bound, solver->block.has_row[i] ? op->terms[i].size : cabs(op->diagonal[i]));
    }
    qsort(classes->candidates, (size_t)graph->class_count, sizeof(Candidate), compare_candidates);
}

/* Leaves the class's rows of its own vector and grades in the whole pair's arrays. */
static Status solve_class(Classes *classes, Index k)
{
    Solver *solver = classes->solver;
    const Graph *graph = &classes->graph;
    Eigenpair *trial = &classes->trial;
    if (is_single(graph, k)) {
        const Index row = graph->members[graph->starts[k]];
        *trial = (Eigenpair){.method = BY_SUBSTITUTION,
                             .converged = true,
                             .value = solver->op->diagonal[row],
                             .vector = trial->vector,
                             .grades = trial->grades,
                             .norm = cabs(solver->op->diagonal[row])};
        trial->vector[row] = trial->grades[row] = 1;
    } else {
        solver_enter_class(solver, graph, k);
        TRY(eigen_of_block(solver, trial));
    }
    Eigenpair *own = &classes->pairs[k];
    *own = *trial;
    own->vector = classes->pair->vector;
    own->grades = classes->pair->grades;
    for (Index at = graph->starts[k]; at < graph->starts[k + 1]; at++) {
        own->vector[graph->members[at]] = trial->vector[graph->members[at]];
        own->grades[graph->members[at]] = trial->grades[graph->members[at]];
    }
    return STATUS_OK;
}

/* The estimate leaves out the rounding errors of the projected problem, which grow with its order. */
static WideReal tie_margin(const Eigenpair *pair)
{
    return TIE * (pair->error + (pair->method == BY_ARNOLDI ? DBL_EPSILON * pair->norm : 0));
}

static bool have_one_value(const Eigenpair *a, const Eigenpair *b)
{
    return a->converged && b->converged &&
           cabsl(a->value - b->value) <= fminl(tie_margin(a) + tie_margin(b), cabsl(a->value) / 100);
}

/* Of classes with the same value the last, which none of the others reaches. There is just one eigenvector
 * only if they all lie on one path. */
static Index choose_class(Classes *classes, WideReal largest)
{
    const Index count = classes->graph.class_count;
    for (Index k = 0; k < count; k++)
        classes->values[k] = largest > 0 ? (Scalar)(classes->pairs[k].value / largest) : 0;
    const Eigenpair *best =
        &classes->pairs[choose_dominant(classes->values, count, classes->solver->epsilon)];
    Index chosen = 0, equals = 0, on_one_path = 0;
    for (Index k = 0; k < count; k++) {
        classes->heights[k] = have_one_value(best, &classes->pairs[k]);
        equals += classes->heights[k];
        chosen = classes->heights[k] ? k : chosen;
    }
    if (equals > 1)
        graph_find_heights(&classes->graph, false, classes->heights);
    for (Index k = 0; k < count; k++)
        on_one_path = index_max(on_one_path, classes->heights[k]);
    *classes->pair = classes->pairs[chosen];
    classes->pair->is_multiple = on_one_path < equals;
    /* A class whose value is in doubt may be the true winner. */
    for (Index k = 0; k < count; k++) {
        const Eigenpair *rival = &classes->pairs[k];
        classes->pair->error = fmaxl(classes->pair->error, cabsl(rival->value) + rival->error - largest);
    }
    return chosen;
}

static Status refine_own_class(Classes *classes, Index k)
{
    Solver *solver = classes->solver;
    Eigenpair *pair = classes->pair;
    solver_enter_class(solver, &classes->graph, k);
    for (Index i = 0; i < solver->op->order; i++) {
        pair->vector[i] = solver->block.has_row[i] ? pair->vector[i] : 0;
        solver->block.grades[i] = pair->grades[i] = solver->block.has_row[i] ? pair->grades[i] : 0;
    }
    if (is_single(&classes->graph, k))
        return STATUS_OK;
    solver->block.exponent = safe_exponent(pair->norm);
    solver->block.norm = (double)ldexpl(pair->norm, -solver->block.exponent);
    operator_grade(solver->op, solver->block.grades, solver->block.exponent);
    return eigen_refine(solver, true, pair);
}

/* The single rows of one height. The vector can grow exponentially with the height, so it is shrunk. */
static Status substitute(Classes *classes, Index height)
{
    Solver *solver = classes->solver;
    Operator *op = solver->op;
    const Graph *graph = &classes->graph;
    Eigenpair *pair = classes->pair;
    bool *is_due = solver->block.has_row;
    for (Index i = 0; i < op->order; i++)
        is_due[i] = classes->heights[graph->class_of[i]] == height && is_single(graph, graph->class_of[i]);
    operator_sum_terms(op, FOR_ROWS, pair->vector, is_due);
    WideReal largest = 0;
    for (Index i = 0; i < op->order; i++) {
        if (is_due[i])
            pair->vector[i] = op->terms[i].sum / (pair->value - op->diagonal[i]);
        largest = fmaxl(largest, fabsl(creall(pair->vector[i])) + fabsl(cimagl(pair->vector[i])));
    }
    const WideReal shrink = largest > 0 ? ldexpl(1, -ilogbl(largest)) : 1;
    for (Index i = 0; i < op->order; i++)
        pair->vector[i] *= shrink;
    return agree_to_go_on(solver->cx);
}

static Status solve_upstream_class(Classes *classes, Index k)
{
    Solver *solver = classes->solver;
    solver_enter_class(solver, &classes->graph, k);
    TRY(eigen_balance(solver));
    return eigen_refine(solver, false, classes->pair);
}

static Status extend_vector(Classes *classes, Index chosen)
{
    const Graph *graph = &classes->graph;
    Eigenpair *pair = classes->pair;
    Index top = 1;
    for (Index k = 0; k < graph->class_count; k++)
        classes->heights[k] = k == chosen;
    graph_find_heights(graph, true, classes->heights);
    for (Index k = chosen + 1; k < graph->class_count; k++) {
        top = index_max(top, classes->heights[k]);
        const Eigenpair *other = &classes->pairs[k];
        if (classes->heights[k] > 0 && other->converged)
            pair->vector_error =
                fmax(pair->vector_error,
                     (double)fminl((pair->error + other->error) / cabsl(pair->value - other->value), 1));
    }
    for (Index height = 2; height <= top; height++) {
        for (Index k = chosen + 1; k < graph->class_count; k++)
            if (classes->heights[k] == height && !is_single(graph, k))
                TRY(solve_upstream_class(classes, k));
        TRY(substitute(classes, height));
    }
    return STATUS_OK;
}

static Status solve_classes(Classes *classes)
{
    const double margin = 4 * sqrt(classes->solver->epsilon);
    WideReal largest = 0;
    rank_candidates(classes);
    for (Index at = 0;
         at < classes->graph.class_count && classes->candidates[at].bound >= largest * (1 - margin); at++) {
        const Index k = classes->candidates[at].index;
        TRY(solve_class(classes, k));
        if (!classes->pairs[k].converged) {
            *classes->pair = classes->pairs[k];
            return STATUS_OK;
        }
        largest = fmaxl(largest, cabsl(classes->pairs[k].value));
    }
    const Index chosen = choose_class(classes, largest);
    TRY(refine_own_class(classes, chosen));
    return extend_vector(classes, chosen);
}

Status eigen_by_classes(Solver *solver, Eigenpair *pair)
{
    Fault *fault = solver->cx->fault;
    Classes classes = {.solver = solver, .pair = pair};
    if (graph_create(solver->op, &classes.graph) == STATUS_OK) {
        const Index count = classes.graph.class_count, order = solver->op->order;
        classes.candidates = allocate(fault, count, sizeof *classes.candidates);
        classes.pairs = allocate(fault, count, sizeof *classes.pairs);
        classes.values = allocate(fault, count, sizeof *classes.values);
        classes.heights = allocate(fault, count, sizeof *classes.heights);
        classes.trial.vector = allocate(fault, order, sizeof *classes.trial.vector);
        classes.trial.grades = allocate(fault, order, sizeof *classes.trial.grades);
        if (agree(solver->cx) == STATUS_OK)
            solve_classes(&classes);
    }
    free(classes.trial.grades);
    free(classes.trial.vector);
    free(classes.heights);
    free(classes.values);
    free(classes.pairs);
    free(classes.candidates);
    graph_destroy(&classes.graph);
    return agree(solver->cx);
}
