/* Work on many matrices of one shape in each launch, and on tall ones, on one device. Operands are read where
 * they lie. An entry's bits depend on the shapes and the family, and never on the number of matrices. */
#pragma once

#include "device/workspace.h"
#include "householder/geometry.h"
#include "local/row_map.h"

/* Member i is `view`, moved by i steps. */
typedef struct {
    View view;
    Index count, step; /* the step is in elements */
} Batch;

#define BATCH(batch) VIEW((batch).view), INDEX((batch).step)

static inline Batch batch_of_one(View view)
{
    return (Batch){view, 1, 0};
}

/* The members lie one under the other, and fill the view. */
static inline Batch batch_of_rows(View view, Index count)
{
    const Index rows = view.rows / count;
    return (Batch){view_rows(view, range(0, rows)), count, rows * view.row_stride};
}

/* Dense members, from the start of a dense view. */
static inline Batch batch_in(View dense, Index count, Index rows, Index columns)
{
    assert(count * rows * columns <= dense.rows * dense.columns);
    return (Batch){view_reshaped(dense, 0, rows, columns), count, rows * columns};
}

static inline Batch batch_members(Batch batch, Range members)
{
    batch.view.offset += members.begin * batch.step;
    batch.count = range_size(members);
    return batch;
}

static inline View batch_member(Batch batch, Index number)
{
    return batch_members(batch, range(number, number + 1)).view;
}

static inline Batch batch_sub(Batch batch, Range rows, Range columns)
{
    batch.view = view_sub(batch.view, rows, columns);
    return batch;
}

static inline Batch batch_adjoint(Batch batch)
{
    batch.view = view_adjoint(batch.view);
    return batch;
}

static inline Kernel householder_kernel(const char *name, ScalarType type)
{
    return (Kernel){"householder", name, type};
}

/* Below, A and X may be any views. No other is conjugated, and all but a GPU's B are row-major. */
void batch_copy(Queue *queue, Batch from, Batch to);
/* C = A B, C = -A B, and C -= A B. */
void batch_multiply(Queue *queue, Batch A, Batch B, Batch C);
void batch_multiply_negated(Queue *queue, Batch A, Batch B, Batch C);
void batch_subtract(Queue *queue, Batch A, Batch B, Batch C);

/* C = X^H Y, for tall X and Y. Slices of their rows are summed apart, in the dense workspace `partial`. */
void batch_inner_products(Queue *queue, Batch X, Batch Y, Batch C, View partial);
/* The entries of `partial` that each member needs. */
Index batch_partial_entries(Index rows, Index x_columns, Index y_columns);

/* The two rows of `sizes` become each column's largest real or imaginary part, and its sum of squares, which
 * may leave the range. */
void local_measure_columns(Queue *queue, View A, View sizes);
