/* What backing_store.c and backing_reads.c share. */
#pragma once

#include "base/pages.h"
#include "base/threads.h"
#include "matrix/slabs/backing_store.h"
#include "runtime/checkpoint.h"

typedef struct Retention Retention;

struct BackingStore {
    BackingPlan plan;
    Index count, *offsets; /* of this rank's records, and their end */
    Index **orders;
    Retention *retention; /* may be NULL */
    Pages *pages;         /* or else the checkpoint */
    Checkpoint *checkpoint;
    int other_holders, threads;
    Crew crew;
    size_t turn; /* of the staging buffers */
};

static inline Index record_of(const BackingStore *backing, Index block)
{
    return block / backing->plan.by_rows.layout.ranks;
}

static inline Range kept_columns(const BackingStore *backing, Index block)
{
    const Matrix A = backing->plan.by_rows;
    return range(backing->plan.part == PART_UPPER ? block * A.layout.block : 0, A.columns);
}

static inline Range rows_of(const BackingStore *backing, Index block)
{
    return block_range(backing->plan.by_rows, block, backing->plan.by_rows.rows);
}

/* This rank's first block that has any of these rows. */
static inline Index first_own_block(Layout layout, Range indices)
{
    return layout_global_row(layout, layout_rows_before(layout, indices.begin)) / layout.block;
}
