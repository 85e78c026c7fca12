/* Going through a matrix slab by slab, within the devices' budget. A matrix on the devices is one slab.
 *
 *     for (Visit visit = visit_of(cx, A); visit_next(&visit);)
 *         work on slab_view(visit.slab), on the bulk lane
 *
 * It is collective if A is away. A fault or a request to stop ends the loop on every rank, so agree() after
 * it. */
#pragma once

#include "device/workspace.h"
#include "matrix/progress_span.h"
#include "matrix/slabs/away.h"

typedef enum {
    VISIT_READS,
    VISIT_CHANGES, /* each slab then goes to the matrix's home, and with a scratch folder is a checkpoint */
    VISIT_MAKES    /* the same, but a slab arrives uninitialised */
} VisitKind;

typedef struct Home Home;

typedef struct {
    Context *cx;
    Matrix A;

    /* These may be changed before the first slab. */
    VisitKind kind;
    int part;            /* a reader gets no more for certain; of a writer's, PART_UPPER keeps only that */
    Range rows, columns; /* that a reader needs */
    bool runs_backward;  /* for a reader */
    double reserve;      /* the device bytes that the loop's body takes on this rank */
    double share;        /* of the other free bytes: less than 1 around an inner visit */
    Index group;         /* slabs begin at multiples of so many blocks */
    size_t note_bytes;   /* that a writer keeps with each block */
    uint64_t salt;       /* of whatever else a writer's result depends on, if one command can vary that */
    /* For progress, and to tell checkpoints apart. The body's own steps count within its slab's operations.
     */
    const char *task;
    double (*operations)(const void *subject, Index lines); /* of the first so many; NULL for equal shares */
    const void *subject;
    double all_operations;

    /* The current slab. A writer that resumes does not begin with line 0. */
    Slab slab;
    Home *home; /* that a writer is filling */

    bool has_begun;
    Range remaining;
    Index step, stored;
    int edit_count;
    View room;
    Workspace work;
    ProgressSpan progress;
} Visit;

Visit visit_of(Context *cx, Matrix A);
bool visit_next(Visit *visit);
/* Local. Sends a writer's lines up to the end of a block home now, once all that `lane` holds is done. */
void visit_store_until(Visit *visit, Lane *lane, Index end);
/* For every rank to leave the loop early. A writer's matrix stays as it was. */
void visit_abandon(Visit *visit);

/* The least device memory that visiting such a matrix takes, with its vectors and its loading. */
double visit_least_bytes(ScalarType type, Index lines, Index length, Index block);
/* The vectors alone, which a matrix on the devices needs too. */
double visit_vector_bytes(ScalarType type, Index lines, Index length);
