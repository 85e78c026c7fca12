/* Sizes that the integer product's kernels share with their launcher. */
#define INTEGER_MODULI(is_double) ((is_double) ? 14 : 7)
#define INTEGER_SLAB 128          /* vectors that are packed together */
#define INTEGER_DEPTH 128         /* the inner dimension is padded to a multiple of it */
#define INTEGER_DEPTH_LIMIT 32768 /* so many products of two bytes fit in 31 bits */
#define INTEGER_PACK_VECTORS 8    /* that one work-group packs */

#define INTEGER_PLAIN_ROWS 32 /* a plain work-group's tile is a slab wide */
#define INTEGER_MMA_THREADS 128
#define INTEGER_WGMMA_THREADS 384
#define INTEGER_WGMMA_COLUMNS 256
