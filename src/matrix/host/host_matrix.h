/* A matrix in ordinary memory, spread over the ranks in any product of rows and columns, and its way to and
 * from the devices. Each entry travels straight between the two ranks that hold it. */
#pragma once

#include "base/intake.h"
#include "base/storage.h"
#include "matrix/matrix.h"

/* The indices of `span` that `layout` owns. In memory they follow each other without gaps. */
typedef struct {
    Range span;
    Layout layout;
} Holding;

static inline Holding holding_of_range(Range span)
{
    return (Holding){span, LAYOUT_WHOLE};
}

static inline Index holding_size(Holding holding)
{
    return range_size(layout_local_range(holding.layout, holding.span));
}

typedef struct {
    void *values; /* this rank's first entry */
    ScalarType type;
    Index rows, columns;
    Holding held_rows, held_columns;
    Index row_stride, column_stride; /* in elements, of any sign */
    bool is_replicated; /* every rank holds all; otherwise a load needs each entry on exactly one */

    /* For an entry that the other side's type cannot hold. */
    const char *name;
    Triangle triangle;               /* outside it, that is no fault */
    bool needs_every_row_and_column; /* as in SourceOptions */
    bool is_transposed;              /* of the matrix that `name` and `triangle` speak of */

    Intake *intake; /* for a load or a store; may be NULL. Its indices are those of that matrix too. */
} HostMatrix;

/* Dense, row-major and replicated. */
HostMatrix host_matrix_whole(void *values, ScalarType type, Index rows, Index columns);
/* Local. Memory for this rank's share of A, which lies as that does; free() its `values`. A failure is a
 * recorded fault. */
HostMatrix host_matrix_like(Fault *fault, Matrix A);
HostMatrix host_matrix_transposed(HostMatrix H);

/* These convert the type, and refuse an entry that overflows it or loses an imaginary part. */

/* Collective. Fills the slab `indices` of `into`, which has the same shape. */
Status host_matrix_load(Context *cx, HostMatrix from, Matrix into, Range indices);
/* Collective. The reverse, also from a matrix that is out of core. An entry goes to every rank that holds it.
 */
Status host_matrix_store(Context *cx, Matrix from, HostMatrix to, Range indices);
/* Local; a failure is a recorded fault. `from` is replicated. */
void host_matrix_copy(Fault *fault, HostMatrix from, HostMatrix to);
