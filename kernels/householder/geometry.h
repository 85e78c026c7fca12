/* Sizes that the Householder kernels share with their launchers. */

/* On a GPU a work-item holds so many rows of LEAF_HELD_REALS, and 2^shift work-items lie along a row. */
#define LEAF_HELD_ROWS(is_tensor) ((is_tensor) ? 16 : 8)
#define LEAF_HELD_REALS 4
#define LEAF_WIDEST_SHIFT(is_tensor) ((is_tensor) ? 3 : 2)
#define LEAF_NARROWEST_SHIFT(is_tensor) ((is_tensor) ? 1 : 2)
#define LEAF_LETTER 32      /* the reals that a work-group tells the others about one column */
#define LEAF_MOST_GROUPS 64 /* that wait for each other */
#define CPU_LEAF_BYTES 128  /* of a row */

/* What a product of batches does with C. */
#define BATCH_SET 0
#define BATCH_SET_NEGATED 1
#define BATCH_SUBTRACT 2

#define BATCH_TENSOR_TILE 32 /* reals, for one warp */
#define BATCH_TENSOR_THREADS 128
#define BATCH_GPU_TILE 4 /* for one work-item */
#define BATCH_CPU_ROWS 64
