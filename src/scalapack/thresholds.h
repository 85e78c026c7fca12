/* From which order on a card is faster than ScaLAPACK on the cores beside it. docs/scalapack.md has the
 * measurements. */
#pragma once

enum {
    LEAST_LU = 2048,
    LEAST_CHOLESKY = 4096,
    LEAST_INVERSE = 2048,
    LEAST_SUBSTITUTION = 2048,
    LEAST_SUBSTITUTION_COLUMNS = 512, /* with fewer, moving the factors takes longer than using them */
    LEAST_PRODUCT = 2048,
    LEAST_EIGENPROBLEM = 1024,
    LEAST_SVD = 512
};
