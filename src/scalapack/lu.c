/* p?getrf, p?gesv, p?getrs and p?getri. ScaLAPACK substitutes with any factors that have no zero on the
 * diagonal, hence `force`. */
#include "scalapack/compute.h"
#include "scalapack/pivots.h"
#include "scalapack/thresholds.h"

static echelon_result factor(Call *call, const Operand *A)
{
    echelon_matrix staged = compute_staged(call, A);
    echelon_result lu = compute_run(call, "lu", staged, NULL, SETTINGS("as-lapack", "true"));
    if (A->axes[0].size == A->axes[1].size)
        compute_require_regular(call, lu);
    compute_copy(call, lu, "LU", staged);
    compute_vector(call, lu, "permutation", TYPE_INDEX, A->axes[0].size);
    return lu;
}

static void deliver_factors(Call *call, const Operand *A, int *ipiv)
{
    call_share_vector(call, (size_t)A->axes[0].size * sizeof(Index));
    pivots_from_permutation(call, A);
    pivots_write(call, A, ipiv);
    stage_out(&call->redistribution, A, replacing(TRIANGLE_BOTH));
}

/* Collective. Counting from 1; 0 if there is none. */
static int first_zero_pivot(const Call *call, const Operand *A)
{
    const Grid *grid = call->grid;
    const Index count = index_min(A->axes[0].size, A->axes[1].size);
    const Range columns = grid->own_number < 0 ? range(0, 0) : staged_columns(grid, A, grid->own_number);
    Index from_end = 0;
    for (Index j = columns.begin; j < index_min(columns.end, count) && from_end == 0; j++)
        if (scalar_get(call->type, staged_column(call, A, j), j) == 0)
            from_end = count - j;
    grid_maximum(grid, &from_end, 1);
    return from_end > 0 ? (int)(count - from_end + 1) : 0;
}

#define GETRF_PARAMETERS const int *m, const int *n, MATRIX(a), int *ipiv, int *info
#define GETRF_ARGUMENTS m, n, PASS(a), ipiv, info

static bool take_getrf(Call *call, GETRF_PARAMETERS)
{
    const int order = *m < *n ? *m : *n;
    if (!call_is_large(call, desca, (Extent){*m, *n, order, order >= LEAST_LU}))
        return false;
    Operand A = OPERAND(call, *m, *n, a);
    const Arguments arguments = {{&A}, .is_wrong = !operand_is_aligned(&A)};
    if (!call_is_sound(call, &arguments) || !call_prepare(call, arguments.operands, pivots_bytes(&A)))
        return false;
    stage_in(&call->redistribution, &A, TRIANGLE_BOTH);
    if (compute_begin(call))
        factor(call, &A);
    if (!call_conclude(call))
        return false;
    *info = first_zero_pivot(call, &A);
    deliver_factors(call, &A, ipiv);
    return true;
}

ENTRY_POINTS(getrf, GETRF, take_getrf)

#define GESV_PARAMETERS const int *n, const int *nrhs, MATRIX(a), int *ipiv, MATRIX(b), int *info
#define GESV_ARGUMENTS n, nrhs, PASS(a), ipiv, PASS(b), info

static bool take_gesv(Call *call, GESV_PARAMETERS)
{
    if (!call_is_large(call, desca, (Extent){*n, *n, *n, *n >= LEAST_LU}))
        return false;
    Operand A = OPERAND(call, *n, *n, a), B = OPERAND(call, *n, *nrhs, b);
    const Arguments arguments = {{&A, &B},
                                 .is_wrong = !operand_is_aligned(&A) || !operand_has_rows_like(&B, &A)};
    if (!call_is_sound(call, &arguments) || !call_prepare(call, arguments.operands, pivots_bytes(&A)))
        return false;
    stage_in(&call->redistribution, &A, TRIANGLE_BOTH);
    stage_in(&call->redistribution, &B, TRIANGLE_BOTH);
    if (compute_begin(call)) {
        echelon_matrix factors = compute_kept(call, factor(call, &A), NULL), X = compute_staged(call, &B);
        compute_copy(call, compute_run(call, "solve", factors, X, NULL), "X", X);
    }
    if (!call_conclude(call))
        return false;
    deliver_factors(call, &A, ipiv);
    stage_out(&call->redistribution, &B, replacing(TRIANGLE_BOTH));
    *info = 0;
    return true;
}

ENTRY_POINTS(gesv, GESV, take_gesv)

static echelon_result substitute(Call *call, echelon_matrix LU, Triangle triangle, char trans,
                                 echelon_matrix B)
{
    return compute_run(call, "solve", LU, B,
                       SETTINGS("triangular", triangle_name(triangle), "unit-diagonal",
                                switched(triangle == TRIANGLE_LOWER), "transpose", switched(trans == 'T'),
                                "adjoint", switched(trans == 'C'), "force", "true"));
}

/* With the pivots, and into X's stage. `rhs` may be that stage too. */
static void solve_with_factors(Call *call, const Operand *A, char trans, echelon_matrix rhs, const Operand *X)
{
    const bool is_plain = trans == 'N';
    echelon_matrix LU = compute_staged(call, A);
    if (is_plain)
        pivots_apply(call, X, false);
    echelon_result half = substitute(call, LU, is_plain ? TRIANGLE_LOWER : TRIANGLE_UPPER, trans, rhs);
    echelon_result whole = substitute(call, LU, is_plain ? TRIANGLE_UPPER : TRIANGLE_LOWER, trans,
                                      compute_kept(call, half, "X"));
    compute_copy(call, whole, "X", compute_staged(call, X));
    if (!is_plain)
        pivots_apply(call, X, true);
}

#define GETRS_PARAMETERS                                                                                     \
    const char *trans, const int *n, const int *nrhs, MATRIX(a), const int *ipiv, MATRIX(b), int *info
#define GETRS_ARGUMENTS trans, n, nrhs, PASS(a), ipiv, PASS(b), info

static bool take_getrs(Call *call, GETRS_PARAMETERS)
{
    const bool pays_off = *n >= LEAST_SUBSTITUTION && *nrhs >= LEAST_SUBSTITUTION_COLUMNS;
    if (!call_is_large(call, desca, (Extent){*n, *n, *n, pays_off}))
        return false;
    Operand A = OPERAND(call, *n, *n, a), B = OPERAND(call, *n, *nrhs, b);
    const Arguments arguments = {{&A, &B},
                                 {letter(trans)},
                                 .is_wrong = !is_one_of(trans, "NTC") || !operand_is_aligned(&A) ||
                                             !operand_has_rows_like(&B, &A)};
    if (!call_is_sound(call, &arguments) || !call_prepare(call, arguments.operands, pivots_bytes(&A)) ||
        !pivots_read(call, &A, ipiv))
        return false;
    stage_in(&call->redistribution, &A, TRIANGLE_BOTH);
    stage_in(&call->redistribution, &B, TRIANGLE_BOTH);
    if (compute_begin(call))
        solve_with_factors(call, &A, letter(trans), compute_staged(call, &B), &B);
    if (!call_conclude(call))
        return false;
    stage_out(&call->redistribution, &B, replacing(TRIANGLE_BOTH));
    *info = 0;
    return true;
}

ENTRY_POINTS(getrs, GETRS, take_getrs)

/* It solves for the transpose, since ScaLAPACK's inverse keeps I - X A small. */
static void invert(Call *call, const Operand *A)
{
    solve_with_factors(call, A, 'T', compute_identity(call, A->axes[0].size), A);
    echelon_matrix X = compute_staged(call, A);
    compute_copy(call, compute_run(call, "convert", X, NULL, SETTINGS("transpose", "true")), NULL, X);
}

#define GETRI_PARAMETERS                                                                                     \
    const int *n, MATRIX(a), const int *ipiv, void *work, const int *lwork, void *iwork, const int *liwork,  \
        int *info
#define GETRI_ARGUMENTS n, PASS(a), ipiv, work, lwork, iwork, liwork, info

static bool take_getri(Call *call, GETRI_PARAMETERS)
{
    if (!call_is_large(call, desca, (Extent){*n, *n, *n, *n >= LEAST_INVERSE}))
        return false;
    Operand A = OPERAND(call, *n, *n, a);
    Work w[WORK_LIMIT] = {{work, lwork, .kind = WORK_SCALAR}, {iwork, liwork, .kind = WORK_INTEGER}};
    const Arguments arguments = {{&A}, .is_wrong = !operand_is_aligned(&A), .is_query = work_is_query(w)};
    if (!call_is_sound(call, &arguments))
        return false;
    REAL(call, GETRI)(n, PASS(a), ipiv, w[0].answer, &WORK_QUERY, w[1].answer, &WORK_QUERY, info, 1, 1);
    if (!call_has_work(call, w, *info, info))
        return *info != 0;
    if (!call_prepare(call, arguments.operands, pivots_bytes(&A)) || !pivots_read(call, &A, ipiv))
        return false;
    stage_in(&call->redistribution, &A, TRIANGLE_BOTH);
    if (compute_begin(call))
        invert(call, &A);
    if (!call_conclude(call))
        return false;
    stage_out(&call->redistribution, &A, replacing(TRIANGLE_BOTH));
    work_answer(call, w);
    return true;
}

ENTRY_POINTS(getri, GETRI, take_getri)
