/* The shapes of the kernels for small problems, shared with their launchers. */
#define CPU_FUSED_COLUMNS 256 /* of a real panel, that one launch can eliminate */
