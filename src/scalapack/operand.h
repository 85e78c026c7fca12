/* A sub-matrix as ScaLAPACK distributes it, and where each of its entries is. All local. */
#pragma once

#include "scalapack/grid.h"

/* The places in a descriptor of type 1. Those of the columns follow those of the rows. */
enum { DTYPE, CTXT, DESC_M, DESC_N, DESC_MB, DESC_NB, DESC_RSRC, DESC_CSRC, DESC_LLD };

/* Indices count from 0. */
typedef struct {
    Index offset, size; /* of the sub-matrix */
    Index extent;       /* of the whole matrix */
    Index first_block, block;
    Index source; /* the process with the first block; -1 if each holds all */
    Index processes;
} Axis;

typedef struct {
    Axis axes[2];
    Index context, leading;
    char *values;
    bool is_valid;
    bool takes_first_place; /* in the stages: it is a result of the first operand's shape */
    size_t staged_at;       /* in each stage, in bytes */
} Operand;

/* As ScaLAPACK's routines take it; the PBLAS also take descriptors of type 2, and replicated matrices. */
Operand operand_of(const Grid *grid, int rows, int columns, const void *values, int i, int j,
                   const int *descriptor, bool is_of_pblas);

/* It begins at the corner of a square block, as the factorizations require. */
bool operand_is_aligned(const Operand *A);
/* Its rows are distributed as A's, as the solvers require. */
bool operand_has_rows_like(const Operand *B, const Operand *A);

/* Indices that follow each other both in the sub-matrix and in a process's array. */
typedef struct {
    Index index, local, count;
} Stretch;

/* The places in that process's array of these indices of the sub-matrix. */
Range axis_local_range(const Axis *axis, int process, Range indices);
/* The first stretch of those places; its count is 0 if there are none. */
Stretch axis_stretch(const Axis *axis, int process, Range local);
/* The one after it. */
static inline Stretch axis_next_stretch(const Axis *axis, Stretch before, Range local)
{
    const Index begin = before.local + before.count;
    return (Stretch){before.index + before.count + (axis->processes - 1) * axis->block, begin,
                     index_min(axis->block, local.end - begin)};
}

static inline Range axis_all(const Axis *axis)
{
    return range(0, axis->size);
}
