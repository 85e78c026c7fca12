/* What the files of this folder share. They see every out-of-core matrix as distributed by rows, transposing
 * it if need be. */
#pragma once

#include "base/hash.h"
#include "matrix/slabs/backing_store.h"
#include "matrix/slabs/iterator.h"
#include "matrix/slabs/passenger.h"
#include "runtime/admission.h"

typedef struct {
    Edit edit; /* without `change` it is a mirror, and its arguments are the allowance, if any */
    bool is_transposed, is_conjugated; /* the view of the matrix that it was made to */
} NotedEdit;

struct Slabs {
    Matrix by_rows;
    Source *source; /* or else `backing`, or neither */
    bool is_source_transposed;
    BackingStore *backing;
    NotedEdit *edits;
    int edit_count;
    Index first_gap;            /* that a mirror has met */
    const Passenger *passenger; /* may be NULL */
};

/* What a reader needs. The rest of the slab may hold anything. */
typedef struct {
    int part;
    Range across;
} Wanted;

/* Collective. Fills a slab that is distributed and stored as the matrix is, as that was after so many edits.
 */
Status slabs_load(Context *cx, Slabs *slabs, int edit_count, Slab into, Wanted wanted);
bool slabs_are_mirrored(const Slabs *slabs);
/* Forgets the content. */
void slabs_clear(Slabs *slabs);

/* Of a slab of one block, with its vectors. */
double slab_bytes(ScalarType type, Index extent, Index length, Index block);
/* Workspace for `count` rows of A on each rank, and a slab in it. */
View slab_workspace(Workspace *work, Matrix A, Index count);
Slab slab_in(View workspace, Matrix A, Range indices);
/* How many rows of A on each rank fit into so many bytes: whole multiples of `unit`, and one at least. */
Index extent_that_fits(Matrix A, double bytes, Index unit);
