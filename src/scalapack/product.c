/* p?gemm. Each rank applies alpha and beta as it copies its entries of the product into C. */
#include "scalapack/compute.h"
#include "scalapack/thresholds.h"

#define GEMM_PARAMETERS                                                                                      \
    const char *transa, const char *transb, const int *m, const int *n, const int *k, const void *alpha,     \
        MATRIX(a), MATRIX(b), const void *beta, MATRIX(c)
#define GEMM_ARGUMENTS transa, transb, m, n, k, alpha, PASS(a), PASS(b), beta, PASS(c)

static bool take_gemm(Call *call, GEMM_PARAMETERS)
{
    const int order = (int)index_min(index_min(*m, *n), *k);
    if (!call_is_large(call, desca, (Extent){*m, *n, order, order >= LEAST_PRODUCT}))
        return false;
    const char of_a = letter(transa), of_b = letter(transb);
    Operand A =
        operand_of(call->grid, of_a == 'N' ? *m : *k, of_a == 'N' ? *k : *m, a, *ia, *ja, desca, true);
    Operand B =
        operand_of(call->grid, of_b == 'N' ? *k : *n, of_b == 'N' ? *n : *k, b, *ib, *jb, descb, true);
    Operand C = operand_of(call->grid, *m, *n, c, *ic, *jc, descc, true);
    const Update update = {TRIANGLE_BOTH, scalar_get(call->type, alpha, 0), scalar_get(call->type, beta, 0)};
    const Arguments arguments = {
        {&A, &B, &C}, {of_a, of_b}, .is_wrong = !is_one_of(transa, "NTC") || !is_one_of(transb, "NTC")};
    if (!call_is_sound(call, &arguments))
        return false;
    if (grid_any(call->grid, update.alpha == 0))
        return call_decline(call, "nothing to compute");
    if (!call_prepare(call, arguments.operands, 0))
        return false;
    stage_in(&call->redistribution, &A, TRIANGLE_BOTH);
    stage_in(&call->redistribution, &B, TRIANGLE_BOTH);
    if (compute_begin(call)) {
        echelon_matrix first = compute_staged(call, &A), second = compute_staged(call, &B);
        echelon_result product = compute_run(
            call, "multiply", first, second,
            SETTINGS("transpose", switched(of_a == 'T'), "adjoint", switched(of_a == 'C'), "transpose-second",
                     switched(of_b == 'T'), "adjoint-second", switched(of_b == 'C')));
        compute_copy(call, product, "C", compute_staged(call, &C));
    }
    if (!call_conclude(call))
        return false;
    stage_out(&call->redistribution, &C, update);
    return true;
}

ENTRY_POINTS(gemm, GEMM, take_gemm)
