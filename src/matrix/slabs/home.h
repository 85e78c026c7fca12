/* Where this rank keeps its blocks of lines of an away matrix: in host memory, or in a scratch file. Each
 * block is written once, with a note of the writer's. Local unless it says otherwise; failures are recorded
 * faults. */
#pragma once

#include "matrix/slabs/away.h"

typedef struct Home Home;

typedef struct {
    Matrix lines; /* dealt by rows; only its shape counts */
    int part;     /* PART_UPPER keeps each block from its own first column on */
    size_t note_bytes;
    uint64_t key; /* of the content, among the homes of one command */
} HomePlan;

/* Collective. *finished counts the lines that a checkpoint already holds. */
Status home_open(Context *cx, HomePlan plan, Home **opened, Index *finished);
/* Both accept NULL. The last release removes a scratch file, unless a stopped run can resume from it. */
Home *home_share(Home *home);
void home_release(Home *home);
uint64_t home_key(const Home *home);

/* Whole blocks. */
void home_write(Context *cx, Home *home, Lane *lane, Slab slab);
/* Makes the lines before `end` a checkpoint. */
void home_commit(Context *cx, Home *home, Index end);
/* At least that part of the slab, within those columns, on the bulk lane. What was not kept is zero. */
void home_read(Context *cx, Home *home, Slab into, int part, Range columns);
/* Some rows and columns of one block as it was written, into a view that lies the way the matrix does. */
void home_read_patch(Context *cx, Home *home, Lane *lane, Range rows, Range columns, View into);

/* A block's note comes before its lines are written. */
void home_write_note(Context *cx, Home *home, Index block, const void *note);
void home_read_note(Context *cx, Home *home, Index block, void *note);

/* As away_reorder_block. */
void home_reorder(Home *home, Index block, Index *order);
