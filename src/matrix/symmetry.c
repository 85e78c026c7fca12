#include "matrix/symmetry.h"

#include "base/random.h"
#include "matrix/survey.h"

#include <stdlib.h>

enum { PROBE_SEED = 0x51de };

/* With z[j] = r[j] / allowance[j], entry i of (A - A^H) z / allowance[i] is the sum over j of r[j] times the
 * entry's gap as a share of its limit. For r uniform in +-[1, 2], a share above 1 leaves that sum under
 * `margin` with a chance of at most `margin`, and under it for all four vectors with a chance of 1e-12 in
 * double precision, and 6e-8 in single, where rounding needs the wider margin. */
static bool products_agree(Matrix A, const double *allowance, const Scalar *plain, const Scalar *adjoint)
{
    const double margin = type_is_double(matrix_type(A)) ? 0x1p-10 : 0x1p-6,
                 epsilon = type_epsilon(matrix_type(A));
    for (Index at = 0; at < THIN_VECTORS * A.rows; at++) {
        const double hidden = 2 * epsilon * scalar_modulus(plain[at]); /* a gap that rounding could swallow */
        if (!(scalar_modulus(plain[at] - adjoint[at]) + hidden < margin * allowance[at % A.rows]))
            return false;
    }
    return true;
}

bool matrix_seems_hermitian(Context *cx, Matrix A, const Scalar *diagonal, const double *allowance)
{
    const Index n = A.rows, count = THIN_VECTORS * n;
    for (Index i = 0; i < n; i++)
        if (cimag(diagonal[i]) != 0 || allowance[i] == 0)
            return false;
    Scalar *z = allocate(cx->fault, 3 * count, sizeof *z);
    double seems = agree(cx) == STATUS_OK;
    if (z && seems > 0) {
        for (Index at = 0; at < count; at++) {
            const double r = 2 * random_fraction(PROBE_SEED, (uint64_t)at) - 1;
            z[at] = (r + copysign(1, r)) / allowance[at % n];
        }
        Question products[] = {ask_product(MASK_ALL, FOR_ROWS, z, z + count),
                               ask_product(MASK_ALL, FOR_COLUMNS, z, z + 2 * count)};
        products[1].conjugates = true;
        matrix_survey(cx, A, products, COUNT_OF(products));
        seems = products_agree(A, allowance, z + count, z + 2 * count);
    }
    free(z);
    comm_reduce_all(cx->comm, &seems, 1, REDUCE_MIN);
    return seems > 0;
}
