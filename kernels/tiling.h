/* Work-group and tile sizes, shared by the kernels and their launchers in src/local. */
#define GROUP_THREADS 256 /* of a GPU kernel with no shape of its own */

/* Which entries of a matrix an operation sees. PART_UNIT stands ones on the diagonal. */
#define PART_BELOW 1
#define PART_DIAGONAL 2
#define PART_ABOVE 4
#define PART_UNIT 8
#define PART_ALL (PART_BELOW | PART_DIAGONAL | PART_ABOVE)

#define TRANSPOSE_TILE 32 /* side of a tile that is transposed */
#define TRANSPOSE_CPU_COLUMNS 1024

#define THIN_VECTORS 4      /* the most that a thin product takes at once */
#define THIN_ROWS 4         /* summed by one work-group */
#define THIN_GPU_COLUMNS 32 /* likewise */
#define THIN_CPU_COLUMNS 256
#define THIN_CPU_ROWS 64

#define HISTOGRAM_BINS 32
#define HISTOGRAM_THREADS 128
#define HISTOGRAM_CPU_ROWS 128

#define POWER_ROWS 4 /* that one work-group multiplies by a vector */

/* Surveys of a spectrum: see local/fourier/spectrum.h. */
#define SPECTRUM_RUN 32 /* neighbours that share one evaluation of a wave */
#define SPECTRUM_PROBES 4
#define SPECTRUM_PEAKS 3
#define WEIGHT_WAVE 0
#define WEIGHT_PICK 1
#define WEIGHT_SIGNS 2

/* Order of the triangles that one kernel factors or substitutes through. */
#define GPU_TRIANGLE(scalar_bytes) ((scalar_bytes) > 8 ? 32 : 64)
#define GPU_SOLVE_THREADS 128
#define GPU_NARROW_COLUMNS 8
#define TENSOR_BAND 128 /* for real types; complex ones take the portable kernels */
#define TENSOR_SOLVE_COLUMNS 128
#define CPU_TRIANGLE 32
#define CPU_SOLVE_COLUMNS 32

/* The matrix product, in real entries. A slab is the width that is packed together. */
#define TENSOR_TILE 128
#define TENSOR_SLAB 64
#define TENSOR_DEPTH 32
#define TENSOR_SMALL_TILE 64
#define GPU_TILE 128
#define GPU_DEPTH 8
#define GPU_SMALL_ROWS 16
#define GPU_SMALL_THREADS (GPU_SMALL_ROWS * GPU_DEPTH)
#define CPU_ROWS 6
#define CPU_VECTORS(vector_bytes) ((vector_bytes) >= 64 ? 4 : 2)
#define CPU_PACK_SLABS 8 /* that one work-item packs */
#define CPU_TILE_ROWS 96
#define CPU_TILE_COLUMNS 256

/* Partial pivoting: the columns that one leaf eliminates. */
#define TENSOR_PIVOT_REALS 32
#define TENSOR_PIVOT_ROWS 2 /* for each work-item */
#define GPU_PIVOT_COLUMNS 16
#define CPU_PIVOT_COLUMNS 16

/* The rows of a pivot plan: see local/panel/pivot.h. */
#define PLAN_SOURCE 0
#define PLAN_TARGET 1
#define PLAN_DISPLACED_TO 2
#define PLAN_CURSOR 3
#define PLAN_ROWS 4
