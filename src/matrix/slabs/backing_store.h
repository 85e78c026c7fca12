/* Where this rank keeps its blocks of an out-of-core matrix: in host memory, or in a scratch file.
 * Each block is written once, with a note of the writer's. Local unless it says otherwise; failures are
 * recorded faults. */
#pragma once

#include "matrix/slabs/out_of_core.h"

typedef struct BackingStore BackingStore;

typedef struct {
    Matrix by_rows; /* distributed by rows; only its shape counts */
    int part;       /* PART_UPPER keeps each block from its own first column on */
    size_t note_bytes;
    uint64_t key; /* of the content, among the backing stores of one command */
} BackingPlan;

/* Collective. *finished counts the rows that a checkpoint already holds. */
Status backing_open(Context *cx, BackingPlan plan, BackingStore **opened, Index *finished);
/* Both accept NULL. The last release removes a scratch file, unless a stopped run can resume from it. */
BackingStore *backing_share(BackingStore *backing);
void backing_release(BackingStore *backing);
uint64_t backing_key(const BackingStore *backing);

/* Whole blocks. */
void backing_write(Context *cx, BackingStore *backing, Queue *queue, Slab slab);
/* Makes the rows before `end` a checkpoint. */
void backing_commit(Context *cx, BackingStore *backing, Index end);
/* At least that part of the slab, within those columns, on the bulk queue. What was not kept is zero. */
void backing_read(Context *cx, BackingStore *backing, Slab into, int part, Range columns);
/* Some rows and columns of one block as it was written, into a view that lies the way the matrix does. */
void backing_read_patch(Context *cx, BackingStore *backing, Queue *queue, Range rows, Range columns,
                        View into);

/* Takes up to so many bytes of the device. Some blocks' share of that part then stays there once backing_read
 * has brought it, until they are let go. */
void backing_retain(Context *cx, BackingStore *backing, int part, double bytes);
void backing_let_go(BackingStore *backing);

/* A block's note comes before its entries are written. */
void backing_write_note(Context *cx, BackingStore *backing, Index block, const void *note);
void backing_read_note(Context *cx, BackingStore *backing, Index block, void *note);

/* As out_of_core_reorder_block. */
void backing_reorder(BackingStore *backing, Index block, Index *order);
