/* p?potrf, p?posv, p?potrs and p?potri. The real routine gets a matrix that is not positive definite, and so
 * leaves its own INFO and partial factor. */
#include "scalapack/compute.h"
#include "scalapack/thresholds.h"

/* B is NULL if the routine has none. */
static bool stage_system(Call *call, const char *uplo, Operand *A, Operand *B)
{
    const Arguments arguments = {{A, B},
                                 {letter(uplo)},
                                 .is_wrong = !is_one_of(uplo, "UL") || !operand_is_aligned(A) ||
                                             (B && !operand_has_rows_like(B, A))};
    if (!call_is_sound(call, &arguments) || !call_prepare(call, arguments.operands, 0))
        return false;
    stage_in(&call->redistribution, A, triangle_of(uplo));
    if (B)
        stage_in(&call->redistribution, B, TRIANGLE_BOTH);
    return true;
}

/* Either operand may be NULL. */
static bool deliver(Call *call, const char *uplo, const Operand *A, const Operand *B, int *info)
{
    if (!call_conclude(call))
        return false;
    if (A)
        stage_out(&call->redistribution, A, replacing(triangle_of(uplo)));
    if (B)
        stage_out(&call->redistribution, B, replacing(TRIANGLE_BOTH));
    *info = 0;
    return true;
}

static echelon_result factor(Call *call, const Operand *A, Triangle triangle)
{
    staged_make_diagonal_real(call, A);
    echelon_matrix staged = compute_staged(call, A);
    echelon_result result = compute_run(
        call, "cholesky", staged, NULL,
        SETTINGS("triangle", triangle_name(triangle), "lower", switched(triangle == TRIANGLE_LOWER)));
    compute_require_regular(call, result);
    compute_copy(call, result, NULL, staged);
    return result;
}

/* A = U^H U, where U is the upper factor or the adjoint of the lower one. This solves with U, or with U^H. */
static echelon_result substitute(Call *call, echelon_matrix stored, Triangle triangle, bool is_adjoint,
                                 echelon_matrix B)
{
    return compute_run(call, "solve", stored, B,
                       SETTINGS("triangular", triangle_name(triangle), "adjoint",
                                switched(is_adjoint == (triangle == TRIANGLE_UPPER)), "force", "true"));
}

#define POTRF_PARAMETERS const char *uplo, const int *n, MATRIX(a), int *info
#define POTRF_ARGUMENTS uplo, n, PASS(a), info

static bool take_potrf(Call *call, POTRF_PARAMETERS)
{
    if (!call_is_large(call, desca, (Extent){*n, *n, *n, *n >= LEAST_CHOLESKY}))
        return false;
    Operand A = OPERAND(call, *n, *n, a);
    if (!stage_system(call, uplo, &A, NULL))
        return false;
    if (compute_begin(call))
        factor(call, &A, triangle_of(uplo));
    return deliver(call, uplo, &A, NULL, info);
}

ENTRY_POINTS(potrf, POTRF, take_potrf)

static bool take_potri(Call *call, POTRF_PARAMETERS)
{
    if (!call_is_large(call, desca, (Extent){*n, *n, *n, *n >= LEAST_INVERSE}))
        return false;
    Operand A = OPERAND(call, *n, *n, a);
    if (!stage_system(call, uplo, &A, NULL))
        return false;
    if (compute_begin(call)) {
        echelon_matrix staged = compute_staged(call, &A);
        echelon_result root = substitute(call, staged, triangle_of(uplo), false, compute_identity(call, *n));
        compute_copy(call, compute_run(call, "gram", compute_kept(call, root, "X"), NULL, NULL), "G", staged);
    }
    return deliver(call, uplo, &A, NULL, info);
}

ENTRY_POINTS(potri, POTRF, take_potri)

#define POSV_PARAMETERS const char *uplo, const int *n, const int *nrhs, MATRIX(a), MATRIX(b), int *info
#define POSV_ARGUMENTS uplo, n, nrhs, PASS(a), PASS(b), info

static bool take_posv(Call *call, POSV_PARAMETERS)
{
    if (!call_is_large(call, desca, (Extent){*n, *n, *n, *n >= LEAST_CHOLESKY}))
        return false;
    Operand A = OPERAND(call, *n, *n, a), B = OPERAND(call, *n, *nrhs, b);
    if (!stage_system(call, uplo, &A, &B))
        return false;
    if (compute_begin(call)) {
        echelon_matrix kept = compute_kept(call, factor(call, &A, triangle_of(uplo)), NULL);
        echelon_matrix X = compute_staged(call, &B);
        compute_copy(call, compute_run(call, "solve", kept, X, NULL), "X", X);
    }
    return deliver(call, uplo, &A, &B, info);
}

ENTRY_POINTS(posv, POSV, take_posv)

static bool take_potrs(Call *call, POSV_PARAMETERS)
{
    const bool pays_off = *n >= LEAST_SUBSTITUTION && *nrhs >= LEAST_SUBSTITUTION_COLUMNS;
    if (!call_is_large(call, desca, (Extent){*n, *n, *n, pays_off}))
        return false;
    Operand A = OPERAND(call, *n, *n, a), B = OPERAND(call, *n, *nrhs, b);
    if (!stage_system(call, uplo, &A, &B))
        return false;
    if (compute_begin(call)) {
        echelon_matrix stored = compute_staged(call, &A), X = compute_staged(call, &B);
        echelon_matrix half = compute_kept(call, substitute(call, stored, triangle_of(uplo), true, X), "X");
        compute_copy(call, substitute(call, stored, triangle_of(uplo), false, half), "X", X);
    }
    return deliver(call, uplo, NULL, &B, info);
}

ENTRY_POINTS(potrs, POSV, take_potrs)
