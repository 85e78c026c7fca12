/* The shapes of the kernels for small problems, shared with their launchers. */
#define CHOLESKY_TILE 64
#define CHOLESKY_THREADS 128
#define MARK_STALLED (-2) /* in place of a row, from groups that gave up waiting for each other */

#define TENSOR_WHOLE_ORDER 512 /* of a triangle that one launch passes through */
#define SOLVE_STAGE 32         /* of its columns, that a band is multiplied by at once */
#define SOLVE_STAGES(bands) ((bands) * ((bands) + 1) / 2 * (TENSOR_BAND / SOLVE_STAGE))
#define NARROW_COLUMNS 16
#define NARROW_WARPS 16

#define TENSOR_TINY_TILE 32 /* of a real product */

#define CPU_FUSED_COLUMNS 256 /* of a real panel, that one launch can eliminate */
