/* A matrix that is out of core. Its `local` has a shape and no buffer, and its entries come to the
 * devices a slab at a time (iterator.h): from the source that it was loaded from, or from the backing store
 * to which an iterator wrote them. Changes that go entry by entry are only noted, and made to each slab as it
 * arrives.
 *
 * source_load, the sinks, matrix_destroy and all of parts.h, vectors.h and mirror.h accept such a matrix. */
#pragma once

#include "local/row_map.h"
#include "matrix/source.h"

/* Local; a failure is a recorded fault. Row-major, and without content until it is loaded or written. */
Matrix matrix_create_out_of_core(Context *cx, ScalarType type, Index rows, Index columns, Index block,
                                 bool is_distributed_by_columns);

/* For matrix_destroy; accepts NULL. */
void slabs_destroy(Slabs *slabs);
/* Tells the content of an out-of-core matrix from any other that the same command might make; 0 for one on
 * the devices. */
uint64_t out_of_core_key(Matrix A);

/* Consecutive rows of a matrix, or columns if it is distributed by them, on the devices. `matrix` has the
 * whole one's shape, but only those exist. */
typedef struct {
    Matrix matrix;
    Range indices;
} Slab;

static inline Slab slab_of_all(Matrix A)
{
    return (Slab){A, range(0, matrix_by_rows(A).rows)};
}

static inline Range slab_rows(Slab slab)
{
    return slab.matrix.is_distributed_by_columns ? range(0, slab.matrix.rows) : slab.indices;
}

static inline Range slab_columns(Slab slab)
{
    return slab.matrix.is_distributed_by_columns ? slab.indices : range(0, slab.matrix.columns);
}

/* This rank's share. */
static inline View slab_view(Slab slab)
{
    return matrix_sub(slab.matrix, slab_rows(slab), slab_columns(slab));
}

/* One that begins at a whole cycle of blocks is a matrix of its own. */
static inline Matrix slab_matrix(Slab slab)
{
    return (Matrix){slab_view(slab),    range_size(slab_rows(slab)),           range_size(slab_columns(slab)),
                    slab.matrix.layout, slab.matrix.is_distributed_by_columns, NULL};
}

/* The mask for that view, given the one for the whole matrix. */
static inline Mask slab_mask(Slab slab, Mask whole)
{
    whole.map.first += layout_rows_before(slab.matrix.layout, slab.indices.begin);
    return whole;
}

/* Of a view that has a column for each of this rank's rows, or columns, of the whole matrix. */
static inline View slab_share(Slab slab, bool is_of_rows, View whole)
{
    const bool is_of_distributed = is_of_rows != slab.matrix.is_distributed_by_columns;
    return is_of_distributed && whole.rows > 0
               ? view_columns(whole, layout_local_range(slab.matrix.layout, slab.indices))
               : whole;
}

/* Local work on a slab. Its arguments hold no pointer and no padding, as they tell checkpoints apart. */
typedef struct {
    void (*change)(Context *cx, Slab slab, const void *arguments);
    const void *arguments;
    size_t bytes;
    bool reorders; /* it permutes the dimension that is not distributed, and so needs all of that */
} Edit;

/* Local. Makes the edit now or, if A is out of core, to each slab from now on. */
void matrix_edit(Context *cx, Matrix A, Edit edit);

/* Collective. As matrix_mirror. */
Index out_of_core_mirror(Context *cx, Matrix A, const double *allowance);

/* For entries that change their type. */
typedef struct {
    Intake *intake;     /* may be NULL, and must be for a conjugated matrix */
    bool is_transposed; /* of the matrix that the intake speaks of */
} Conversion;

/* Collective. Fills the slab `indices` of `into`, which has the shape of `from`, and any type, distribution
 * and block. */
Status out_of_core_convert(Context *cx, Matrix from, Matrix into, Range indices, Conversion conversion);

static inline Status out_of_core_read(Context *cx, Matrix from, Matrix into, Range indices)
{
    return out_of_core_convert(cx, from, into, indices, (Conversion){0});
}

/* An out-of-core matrix as the source of another. It needs no closing. */
typedef struct {
    Source source;
    Matrix matrix;
} MatrixSource;

MatrixSource matrix_as_source(Matrix A);

/* Local; a failure is a recorded fault. Another out-of-core matrix with the content that A has now, in the
 * same backing store or from the same source. Later changes to either leave the other alone. */
Matrix out_of_core_duplicate(Context *cx, Matrix A);

/* Collective. Writes an out-of-core matrix to a backing store if it still comes from its source, which may
 * then be closed. PART_UPPER keeps no more than that of a matrix distributed by rows. Any other matrix stays
 * as it is. */
Status matrix_settle(Context *cx, Matrix A, int part);

/* Collective. Before several passes over a triangle of a stored matrix: as much of it as the devices can
 * spare stays there once it has been read, until it is released. The passes take `reserve` bytes beside their
 * slabs. */
void out_of_core_retain(Context *cx, Matrix A, int part, double reserve);
/* Local. Accepts any matrix. */
void out_of_core_release(Matrix A);

/* Local. One of this rank's blocks was stored before the entries past its diagonal block were permuted:
 * counted from there, entry i is to be the stored entry order[i]. Takes over `order`. */
void out_of_core_reorder_block(Matrix A, Index block, Index *order);
