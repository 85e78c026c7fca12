/* Going through a matrix slab by slab, within the devices' budget. A matrix on the devices is one slab.
 *
 *     for (SlabIterator iterator = slab_iterator(cx, A); slab_next(&iterator);)
 *         work on slab_view(iterator.slab), on the bulk queue
 *
 * It is collective if A is out of core. A fault or a request to stop ends the loop on every rank, so agree()
 * after it. */
#pragma once

#include "device/workspace.h"
#include "matrix/slabs/out_of_core.h"
#include "runtime/progress_span.h"

typedef enum {
    SLAB_READ,
    SLAB_UPDATE, /* each slab then goes to the backing store, and with a scratch folder is a checkpoint */
    SLAB_WRITE   /* the same, but a slab arrives uninitialised */
} SlabAccess;

typedef struct BackingStore BackingStore;

typedef struct {
    Context *cx;
    Matrix A;

    /* These may be changed before the first slab. */
    SlabAccess kind;
    int part;            /* a reader gets no more for certain; of a writer's, PART_UPPER keeps only that */
    Range rows, columns; /* that a reader needs */
    bool runs_backward;  /* for a reader */
    double reserve;      /* the device bytes that the loop's body takes on this rank */
    double share;        /* of the other free bytes: less than 1 around an inner iterator */
    Index group;         /* slabs begin at multiples of so many blocks */
    size_t note_bytes;   /* that a writer keeps with each block */
    uint64_t salt;       /* of whatever else a writer's result depends on, if one command can vary that */
    /* For progress, and to tell checkpoints apart. The body's own steps count within its slab's operations.
     */
    const char *task;
    double (*operations)(const void *subject, Index extent); /* of the first so many; NULL for equal shares */
    const void *subject;
    double all_operations;

    /* The current slab. A writer that resumes does not begin with index 0. */
    Slab slab;
    BackingStore *backing; /* that a writer is filling */

    bool has_begun;
    Range remaining;
    Index step, stored;
    int edit_count;
    View workspace;
    Workspace work;
    ProgressSpan progress;
} SlabIterator;

SlabIterator slab_iterator(Context *cx, Matrix A);
bool slab_next(SlabIterator *iterator);
/* Local. Stores a writer's slab up to the end of a block now, once all that `queue` holds is done. */
void slab_store_until(SlabIterator *iterator, Queue *queue, Index end);
/* For every rank to leave the loop early. A writer's matrix stays as it was. */
void slab_abandon(SlabIterator *iterator);

/* What decides the size of an iterator's slabs. A plan makes one from a shape, and so its reserve also has
 * what the operation will hold on the devices by then. */
typedef struct {
    Matrix A;
    double reserve, share;
    Index group;
    bool is_mirrored, only_reads_store;
} SlabPass;

SlabPass slab_pass(Matrix A, double reserve);
/* Gives an iterator the reserve, share and group of a pass. */
void slab_size_as(SlabIterator *iterator, SlabPass pass);
/* Collective. How many slabs it has, and the device memory of one on this rank. */
Index slab_pass_count(Context *cx, SlabPass pass);
double slab_pass_bytes(Context *cx, SlabPass pass);

/* The least device memory that iterating over such a matrix takes, with its vectors and its loading. */
double slab_least_bytes(ScalarType type, Index extent, Index length, Index block);
/* The vectors alone, which a matrix on the devices needs too. */
double slab_vector_bytes(ScalarType type, Index extent, Index length);
