/* How an operation runs: its block, its products, and where its matrices live. All ranks have the same plan.
 */
#pragma once

#include "runtime/admission.h"

typedef struct Task Task;

typedef struct {
    Index block; /* the rows, or the columns, that go to a rank at a time */
    Index depth; /* the inner dimension of one large product; for a sweep, a multiple of the block */
    Products products;
    bool goes_in_slabs;
    unsigned out_of_core; /* where it has a choice, a bit for each matrix that then leaves the devices */
} Plan;

static inline Plan native_plan(Index block)
{
    return (Plan){block, block, .products = {.arithmetic = ARITHMETIC_NATIVE}};
}

enum { THE_RESULT = 1 << 2 }; /* one of those bits */

/* The memory that an operation takes under a plan. */
typedef struct {
    MemoryNeed in_core;
    SlabNeed slabs;       /* if that does not fit, */
    unsigned out_of_core; /* and these matrices leave the devices */
} Need;

typedef enum {
    INTEGERS_NEVER,
    INTEGERS_IF_ASKED, /* by --arithmetic integer */
    INTEGERS_IF_FASTER
} IntegerRule;

/* What an operation would like, and what it can do without. */
typedef struct {
    Index block; /* 0 for the default of the first operand */
    Index depth; /* 0 for the block */
    /* Its work is the sweep's. That block is then a depth, which grows to what integer products need, and is
     * cut into narrower blocks. */
    bool groups_blocks;
    Index narrow_block; /* about so narrow; 0 for what suits the devices */
    IntegerRule integers;
    Index product_rows, product_columns,
        product_depth;    /* of a typical whole product, for INTEGERS_IF_FASTER */
    Index fixed_block;    /* if not 0, the data has this one already */
    bool may_halve_block; /* to stay on the devices, as the workspace is several blocks wide */
    bool needs_devices;   /* it cannot go in slabs */
    /* Collective, and changes nothing. `cx` has the plan's products. */
    Need (*measure)(Context *cx, Plan plan, const void *problem);
    /* The same, for --plan in slabs. Those of the finest pass that writes, or else of the finest of all. */
    Index (*count_slabs)(Context *cx, Plan plan, const void *problem);
    const void *problem;
} PlanRequest;

/* Collective. Sets task->plan to the best one that fits, or refuses the job before any work. */
Status task_plan(Task *task, PlanRequest request);

/* Collective, and changes nothing. Whether it would find one on the devices, for a request that groups blocks
 * and may halve them. */
bool task_fits_devices(const Task *task, PlanRequest request);

/* The user's block, or else the default for so many distributed rows or columns. */
Index task_block_for(const Task *task, Index extent);

/* For passes over one matrix of so many distributed rows of that length, beside so much workspace. */
SlabNeed slab_need(ScalarType type, Plan plan, Index extent, Index length, double workspace_bytes);

/* Collective; a part of task_plan. Readies the integer kernels, if the request and the settings take them. */
Status task_choose_arithmetic(Task *task, PlanRequest request, Index depth, Arithmetic *arithmetic);
/* On every rank, for operands that integer products might serve worse. It takes no more memory. */
void task_turn_native(Task *task);
