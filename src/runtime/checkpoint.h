/* One rank's scratch file: records that are each written once, from start to end, under a header that says
 * how many rows are safely on disk. Local unless it says otherwise; failures are recorded faults. */
#pragma once

#include "runtime/context.h"

typedef struct Checkpoint Checkpoint;

/* There is one for each of the rank's blocks. */
typedef struct {
    Layout layout;
    Index count;
    const Index *offsets; /* and their end; they stay the caller's */
    uint64_t key;
} Records;

/* Collective. Claims the disk space. Under --resume, *finished counts the rows that every rank finds
 * whole; where there were others that it cannot use, it warns. Close it after a failure too. */
Status checkpoint_open(Context *cx, Records records, Checkpoint **opened, Index *finished);
/* Accepts NULL. The file stays only if it holds finished rows, and the run was stopped or lacked a resource.
 */
void checkpoint_close(Checkpoint *checkpoint);

void checkpoint_write(Checkpoint *checkpoint, Index record, Index start, void *data, size_t bytes);
void checkpoint_read(Checkpoint *checkpoint, Index record, Index start, void *data, size_t bytes);
void checkpoint_commit(Checkpoint *checkpoint, Index extent);
