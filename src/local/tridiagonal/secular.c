#include "local/tridiagonal/secular.h"

#include "local/launch.h"

Grid secular_grid(const Queue *queue, Index count)
{
    if (queue_family(queue) == FAMILY_CPU)
        return (Grid){{ceil_div(count, SECULAR_CPU_ITEMS), 1}, 1};
    return (Grid){{ceil_div(count, SECULAR_THREADS), 1}, SECULAR_THREADS};
}

static void launch_for_poles(Queue *queue, const char *name, Secular equations, Range poles)
{
    LAUNCH(queue, tridiagonal_kernel(name, equations.numbers.type), secular_grid(queue, range_size(poles)),
           VIEW(equations.numbers), VIEW(equations.starts), INDEX(poles.begin), INDEX(poles.end));
}

void local_find_roots(Queue *queue, Secular equations, Range poles)
{
    launch_for_poles(queue, "find_roots", equations, poles);
}

void local_fit_weights(Queue *queue, Secular equations, Range poles)
{
    launch_for_poles(queue, "fit_weights", equations, poles);
}

void local_measure_vectors(Queue *queue, Secular equations, Range poles)
{
    launch_for_poles(queue, "measure_vectors", equations, poles);
}

void local_count_eigenvalues(Queue *queue, View tridiagonal, View shifts, View counts)
{
    LAUNCH(queue, tridiagonal_kernel("count_eigenvalues", tridiagonal.type),
           secular_grid(queue, shifts.columns), VIEW(tridiagonal), VIEW(shifts), VIEW(counts));
}
