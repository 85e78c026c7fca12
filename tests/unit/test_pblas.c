/* What the operations do not ask of pblas, against plain loops on the host: any alpha and beta, sub-matrices
 * that cut blocks, and both routes of the allgather. test_pblas.py runs this on several ranks. Entries are
 * small integers, so all is exact. */
#include "app/launcher.h"
#include "local/entrywise/entries.h"
#include "matrix/host/host_matrix.h"
#include "matrix/vectors.h"
#include "pblas/collectives.h"
#include "pblas/product.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { ORDER = 47, BLOCK = 6, A_SEED = 1, B_SEED = 2, C_SEED = 3 };
#define TYPE TYPE_COMPLEX128
#define ALL range(0, ORDER)

static Fault fault;
static Profile profile;
static Notes warnings;
static Context context = {.fault = &fault, .profile = &profile, .warnings = &warnings}, *const cx = &context;
static Scalar values[ORDER][ORDER];

static Scalar entry(Index seed, Index i, Index j)
{
    return CMPLX((double)((i * 37 + j * 11 + seed * 7) % 101 - 50),
                 (double)((i * 5 + j * 29 * seed) % 53 - 26));
}

static bool is_in(Range indices, Index at)
{
    return indices.begin <= at && at < indices.end;
}

static Matrix filled(Index seed, bool is_by_columns)
{
    const Matrix A =
        (is_by_columns ? matrix_create_by_columns : matrix_create)(cx, TYPE, ORDER, ORDER, BLOCK);
    for (Index i = 0; i < ORDER; i++)
        for (Index j = 0; j < ORDER; j++)
            values[i][j] = entry(seed, i, j);
    assert_int_equal(host_matrix_load(cx, host_matrix_whole(values, TYPE, ORDER, ORDER), A, ALL), STATUS_OK);
    return A;
}

static void check_gemm(ProductMode mode, bool is_A_by_columns, bool is_C_by_columns, Range columns,
                       Scalar alpha, Scalar beta)
{
    const Range rows = range(8, 41), inner = range(3, 32);
    Matrix A = filled(A_SEED, is_A_by_columns), B = filled(B_SEED, is_C_by_columns),
           C = filled(C_SEED, is_C_by_columns);
    if (beta == 0)
        local_fill(cx->bulk, matrix_sub(C, rows, columns), MASK_ALL, NAN);
    assert_int_equal(pblas_gemm(cx, mode, alpha, submatrix(A, rows, inner), submatrix(B, inner, columns),
                                beta, submatrix(C, rows, columns)),
                     STATUS_OK);
    matrix_fetch(cx, C, ALL, ALL, &values[0][0]);
    for (Index i = 0; i < ORDER; i++)
        for (Index j = 0; j < ORDER; j++) {
            Scalar sum = 0;
            for (Index k = inner.begin; k < inner.end; k++)
                sum += entry(A_SEED, i, k) * entry(B_SEED, k, j);
            const Scalar old = entry(C_SEED, i, j);
            assert_true(values[i][j] ==
                        (is_in(rows, i) && is_in(columns, j) ? alpha * sum + beta * old : old));
        }
    matrix_destroy(&A);
    matrix_destroy(&B);
    matrix_destroy(&C);
}

static void gemm_changes_only_its_submatrix(void **state)
{
    (void)state;
    const Scalar factors[][2] = {{1, 0}, {-1, 1}, {1, 1}, {2 * I, 3 - I}};
    for (size_t k = 0; k < COUNT_OF(factors); k++) {
        const Scalar alpha = factors[k][0], beta = factors[k][1];
        check_gemm(PRODUCT_AS_PLANNED, false, false, range(5, 44), alpha, beta);
        check_gemm(PRODUCT_NATIVE, true, false, range(5, 44), alpha, beta);
        check_gemm(PRODUCT_NATIVE, true, true, range(5, 44), alpha, beta);
        check_gemm(PRODUCT_NATIVE_GEMV, false, false, range(5, 8), alpha, beta);
    }
}

static void herk_reads_the_upper_triangle(void **state)
{
    (void)state;
    const Range inner = range(3, 32);
    Matrix B = filled(B_SEED, false), C = filled(C_SEED, false);
    assert_int_equal(pblas_herk(cx, PRODUCT_NATIVE, 2, submatrix(B, inner, ALL), -3, C), STATUS_OK);
    matrix_fetch(cx, C, ALL, ALL, &values[0][0]);
    for (Index i = 0; i < ORDER; i++)
        for (Index j = i; j < ORDER; j++) {
            Scalar wanted = -3 * entry(C_SEED, i, j);
            for (Index k = inner.begin; k < inner.end; k++)
                wanted += 2 * conj(entry(B_SEED, k, i)) * entry(B_SEED, k, j);
            assert_true(values[i][j] == (i == j ? creal(wanted) : wanted));
            assert_true(values[j][i] == conj(values[i][j]));
        }
    matrix_destroy(&B);
    matrix_destroy(&C);
}

static void check_allgather(Index rows, Index columns)
{
    const Layout layout = {BLOCK, comm_size(cx->comm), comm_rank(cx->comm)};
    Workspace work = workspace_on(cx->device);
    const View mine = workspace_take(&work, TYPE, layout_rows_before(layout, rows), columns);
    const View whole = workspace_take(&work, TYPE, rows, columns);
    Scalar *host = test_calloc((size_t)(rows * columns), sizeof *host);
    for (Index at = 0; at < mine.rows * columns; at++)
        host[at] = CMPLX((double)layout_global_row(layout, at / columns), (double)(at % columns));
    values_upload(cx, host, mine);
    local_fill(cx->bulk, whole, MASK_ALL, NAN);
    pblas_allgather(cx, mine, layout, whole);
    values_download(cx, whole, host);
    for (Index i = 0; i < rows; i++)
        for (Index j = 0; j < columns; j++)
            assert_true(host[i * columns + j] == CMPLX((double)i, (double)j));
    test_free(host);
    workspace_release(&work);
    assert_int_equal(agree(cx), STATUS_OK);
}

static void allgather_takes_small_and_large_blocks(void **state)
{
    (void)state;
    enum { LONG_ROW = 3001 }; /* a block of them goes on the stream */
    check_allgather(ORDER, 1);
    check_allgather(ORDER, 5);
    check_allgather(ORDER, LONG_ROW);
    check_allgather(BLOCK + 1, LONG_ROW);
}

/* Each is half a unit in the last place of the first, so any sum of two before that one would show. */
static void give_terms(void *state, Submatrix block, Scalar *terms)
{
    (void)state;
    terms[0] = block.rows.begin == 0 ? 1 : 0x1p-53;
    terms[1] += (double)range_size(block.rows);
}

static void an_ordered_sum_follows_the_blocks(void **state)
{
    (void)state;
    Scalar sum[2] = {0};
    pblas_ordered_sum(cx, matrix_shape(cx, TYPE, ORDER, 1, BLOCK, false), give_terms, NULL, 2, sum);
    assert_true(sum[0] == 1 && sum[1] == ORDER);
}

/* An argument starts MPI. */
int main(int count, char **words)
{
    (void)words;
    const struct CMUnitTest tests[] = {cmocka_unit_test(gemm_changes_only_its_submatrix),
                                       cmocka_unit_test(herk_reads_the_upper_triangle),
                                       cmocka_unit_test(allgather_takes_small_and_large_blocks),
                                       cmocka_unit_test(an_ordered_sum_follows_the_blocks)};
    cx->comm = count > 1 ? launcher_join(false, &fault, &profile) : comm_alone(&fault, &profile);
    if (!cx->comm ||
        context_attach(cx, (DeviceChoice){.devices = getenv("ECHELON_TEST_DEVICE")}) != STATUS_OK) {
        fprintf(stderr, "%s\n", fault.message);
        return 1;
    }
    if (count > 1)
        setenv("CMOCKA_TEST_ABORT", "1", 1); /* the other ranks would wait for a failed one for ever */
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    context_detach(cx);
    launcher_leave(cx->comm);
    profile_destroy(&profile);
    return failures;
}
