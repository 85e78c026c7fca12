/* From which order on a card is clearly faster than ScaLAPACK on the 16 cores beside it. docs/performance.md
 * has the measurements. */
#pragma once

enum {
    LEAST_LU = 1024,
    LEAST_CHOLESKY = 2048,
    LEAST_INVERSE = 2048,
    LEAST_SUBSTITUTION = 4096,
    LEAST_SUBSTITUTION_COLUMNS = 1024, /* with few, moving the factors takes longer than using them */
    LEAST_PRODUCT = 2048,
    LEAST_EIGENPROBLEM = 512,
    LEAST_SVD = 256
};
