/* Shared with src/local/reduction/census.c. */
#define CENSUS_STRIP 256 /* columns of a tile */
#define CENSUS_STEP 16   /* its rows are a multiple of this */

/* What a tile leaves for each of its rows and columns, after its THIN_VECTORS products. */
#define CENSUS_LARGEST 0
#define CENSUS_SUM 1
#define CENSUS_COUNT 2
#define CENSUS_NORMS 3
#define CENSUS_FIELDS (THIN_VECTORS + CENSUS_NORMS)
