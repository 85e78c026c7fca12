/* Work-group and tile sizes, shared by the kernels and their launchers in src/blas. */
#define GROUP_THREADS 256 /* of a GPU kernel with no shape of its own */
