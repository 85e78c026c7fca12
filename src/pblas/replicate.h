/* Giving every rank a sub-matrix that all have parts of. It is distributed by rows; it and `whole` are
 * row-major. Each rank sends its rows in one message, however many blocks they are in. A failure is a
 * recorded fault. */
#pragma once

#include "device/workspace.h"
#include "pblas/submatrix.h"
#include "runtime/stream.h"

/* For sub-matrices of up to so many entries. One rank needs none. */
View replicate_messages(Context *cx, Workspace *work, ScalarType type, Index entries);

typedef struct {
    Submatrix A;
    View messages;
    Message posted[STREAM_DEPTH];
} Replication;

/* Collective. The messages travel while the devices do what is queued between these two, which must neither
 * change A nor use the stream. */
Replication replicate_begin(Context *cx, Submatrix A, View messages);
void replicate_end(Context *cx, Replication *replication, View whole);
/* Collective. Ends those of its messages that are still under way. */
void replicate_abandon(Context *cx, const Replication *replication);

static inline void pblas_replicate(Context *cx, Submatrix A, View messages, View whole)
{
    Replication replication = replicate_begin(cx, A, messages);
    replicate_end(cx, &replication, whole);
}
