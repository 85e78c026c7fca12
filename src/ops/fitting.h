/* Whether an operation's large matrices lie on the devices, or go through them in slabs. */
#pragma once

#include "matrix/slabs/iterator.h"
#include "ops/task.h"
#include "runtime/admission.h"

typedef struct {
    MemoryNeed whole;
    SlabNeed slabs;
} Need;

/* Collective. Settles the products and the block as task_fit does, and then halves the default block if that
 * keeps the job on the devices: a factorization's workspace is several blocks wide. */
void task_narrow_block(Task *task, Need (*measure)(const Task *task, void *state), void *state);

/* Collective. Sets *goes_in_slabs, or refuses a job that fits nowhere. `measure` gives the need at
 * task->block, which is made smaller for slabs, unless the user chose it. */
Status task_fit(Task *task, Need (*measure)(const Task *task, void *state), void *state, bool *goes_in_slabs);

/* For visits to one matrix with so many lines of that length, beside so much workspace. It stores nothing. */
SlabNeed slab_need(const Task *task, Index extent, Index length, double workspace_bytes);

/* Local. As task_matrix, but out of core. */
Matrix task_out_of_core_matrix(Task *task, ScalarType type, Index rows, Index columns,
                               bool is_distributed_by_columns);
