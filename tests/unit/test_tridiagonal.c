/* The tridiagonal eigensolver on hard matrices: LAPACK's ratios, and its eigenvalues. test_tridiagonal.py
 * runs this on several ranks, and compares the digests of the results' bits. */
#include "app/launcher.h"
#include "linalg/spectra/tridiagonal/tridiagonal.h"
#include "matrix/vectors.h"
#include "tridiagonal_kinds.h"

#include <lapacke.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

enum { BLOCK = 7, LARGEST = 1500, SAMPLED_ABOVE = 200, SAMPLE_STEP = 23 };
#define RATIO_LIMIT 5.0

static Fault fault;
static Profile profile;
static Notes warnings;
static Context context = {.fault = &fault, .profile = &profile, .warnings = &warnings}, *const cx = &context;
static double diagonal[LARGEST], off_diagonal[LARGEST], values[LARGEST], vectors[LARGEST][LARGEST];
static uint64_t digest;
static double worst[3];

static Tridiagonal example(Kind kind, Index order)
{
    const Tridiagonal T = {order, diagonal, off_diagonal};
    fill_tridiagonal(kind, T, (uint64_t)order);
    return T;
}

/* Into `values` and the rows of `vectors`. */
static void solve(ScalarType type, Tridiagonal T, Range wanted)
{
    const Index count = range_size(wanted);
    Matrix Z;
    device_release_spares(cx->device);
    device_reset_peak(cx->device);
    assert_int_equal(tridiagonal_eigenpairs(cx, type, T, wanted, BLOCK, values, &Z), STATUS_OK);
    assert_true(Z.rows == T.order && Z.columns == count && matrix_type(Z) == type);
    Scalar *entries = test_malloc((size_t)(T.order * count + 1) * sizeof *entries);
    if (count > 0)
        matrix_fetch(cx, Z, range(0, T.order), range(0, count), entries);
    for (Index at = 0; at < T.order * count; at++) {
        assert_true(cimag(entries[at]) == 0);
        vectors[at % count][at / count] = creal(entries[at]);
    }
    test_free(entries);
    matrix_destroy(&Z);
}

static void note_bits(const double *numbers, Index count)
{
    for (Index i = 0; i < count; i++) {
        uint64_t bits;
        const double number =
            numbers[i] + 0.0; /* matrix_fetch sums over the ranks, which loses a zero's sign */
        memcpy(&bits, &number, sizeof bits);
        digest = (digest ^ bits) * 0x9E3779B97F4A7C15 + (digest >> 29);
    }
}

static double value_error(Tridiagonal T)
{
    static double exact[LARGEST], scratch[LARGEST];
    memcpy(exact, T.diagonal, sizeof exact);
    memcpy(scratch, T.off_diagonal, sizeof scratch);
    assert_int_equal(LAPACKE_dsterf((lapack_int)T.order, exact, scratch), 0);
    double error = 0;
    for (Index i = 0; i < T.order; i++) {
        assert_true(i == 0 || values[i - 1] <= values[i]);
        error = larger(error, fabs(values[i] - exact[i]));
    }
    return error;
}

/* Of a large matrix, a sample of the columns of I - Z^T Z. */
static double loss_of_orthogonality(Index order)
{
    double largest = 0;
    for (Index j = 0; j<order; j += order> SAMPLED_ABOVE ? SAMPLE_STEP : 1) {
        double sum = 0;
        for (Index k = 0; k < order; k++) {
            double product = 0;
            for (Index i = 0; i < order; i++)
                product += vectors[j][i] * vectors[k][i];
            sum += fabs(product - (j == k));
        }
        largest = larger(largest, sum);
    }
    return largest;
}

static void check(ScalarType type, Kind kind, Tridiagonal T)
{
    solve(type, T, range(0, T.order));
    const double unit = (double)T.order * type_epsilon(type), norm = tridiagonal_norm(T);
    double residual = 0;
    for (Index j = 0; j < T.order; j++) {
        residual = larger(residual, tridiagonal_residual(T, values[j], vectors[j]));
        note_bits(vectors[j], T.order);
    }
    note_bits(values, T.order);
    const double ratios[] = {value_error(T) / norm / unit, residual / norm / unit,
                             loss_of_orthogonality(T.order) / unit};
    for (size_t k = 0; k < COUNT_OF(ratios); k++) {
        if (!(ratios[k] < RATIO_LIMIT))
            fail_msg("%s of order %ld in %s has the ratios %g, %g and %g", kind_names[kind], (long)T.order,
                     type_name(type), ratios[0], ratios[1], ratios[2]);
        worst[k] = fmax(worst[k], ratios[k]);
    }
    bool holds = false;
    assert_int_equal(tridiagonal_confirm(cx, type, T, values, 30 * type_epsilon(type) * norm, &holds),
                     STATUS_OK);
    assert_true(holds);
}

static void small_matrices_of_every_kind(void **state)
{
    (void)state;
    const Index orders[] = {1, 2, 3, 5, 45, 150};
    for (Kind kind = 0; kind < KIND_COUNT; kind++)
        for (size_t k = 0; k < COUNT_OF(orders); k++)
            for (int is_double = 0; is_double < 2; is_double++)
                check(type_of((kind + k) % 2, is_double), kind, example(kind, orders[k]));
}

/* On a CPU the last merges of these go by series. */
static void large_matrices(void **state)
{
    (void)state;
    const Kind kinds[] = {KIND_HERMITE, KIND_LAPLACE, KIND_LEGENDRE, KIND_TWO_BANDS};
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        for (int is_double = 0; is_double < 2; is_double++)
            check(type_of(false, is_double), kinds[k], example(kinds[k], LARGEST - 111 * (Index)k));
}

static void integer_products(void **state)
{
    (void)state;
    cx->products = (Products){.arithmetic = ARITHMETIC_INTEGER};
    check(TYPE_COMPLEX128, KIND_LAPLACE, example(KIND_LAPLACE, context_has_gpu(cx) ? 1024 : 160));
    assert_true(cx->products.were_integer);
    cx->products = (Products){0};
}

static void entries_near_both_ends_of_the_range(void **state)
{
    (void)state;
    for (int exponent = -1000; exponent <= 1000; exponent += 2000)
        for (int is_double = 0; is_double < 2; is_double++) {
            const Tridiagonal T = example(KIND_HERMITE, 40);
            for (Index i = 0; i < T.order; i++)
                diagonal[i] = ldexp(diagonal[i], exponent),
                off_diagonal[i] = ldexp(off_diagonal[i], exponent);
            check(type_of(false, is_double), KIND_HERMITE, T);
        }
}

static void check_subset(Kind kind, Index order, Range wanted)
{
    const Tridiagonal T = example(kind, order);
    const size_t bytes = (size_t)order * sizeof(double);
    double(*all)[LARGEST] = test_malloc(sizeof vectors);
    static double alone[LARGEST];
    solve(TYPE_FLOAT64, T, range(0, order));
    memcpy(all, vectors, (size_t)order * sizeof *vectors);
    solve(TYPE_FLOAT64, T, wanted);
    for (Index j = 0; j < range_size(wanted); j++)
        assert_memory_equal(vectors[j], all[wanted.begin + j], bytes);
    assert_int_equal(tridiagonal_eigenvalues(cx, TYPE_FLOAT64, T, alone), STATUS_OK);
    assert_memory_equal(alone, values, bytes);
    test_free(all);
}

static void subsets_and_values_alone_have_the_same_bits(void **state)
{
    (void)state;
    check_subset(KIND_GLUED, 45, range(39, 45));
    check_subset(KIND_GLUED, 45, range(7, 7));
    check_subset(KIND_RANDOM, 150, range(0, 1));
    check_subset(KIND_HERMITE, 1300, range(150, 420));
}

static bool is_confirmed(ScalarType type, Tridiagonal T, double distance)
{
    bool holds;
    assert_int_equal(tridiagonal_confirm(cx, type, T, values, distance, &holds), STATUS_OK);
    return holds;
}

static void wrong_values_are_not_confirmed(void **state)
{
    (void)state;
    for (int is_double = 0; is_double < 2; is_double++) {
        const ScalarType type = type_of(false, is_double);
        const Tridiagonal T = example(KIND_HERMITE, 50);
        const double distance = 30 * type_epsilon(type) * tridiagonal_norm(T);
        assert_int_equal(tridiagonal_eigenvalues(cx, type, T, values), STATUS_OK);
        for (Index i = 0; i < T.order; i += 7) {
            const double right = values[i];
            const double wrong[] = {right + 2 * distance, right - 2 * distance, values[i > 0 ? i - 1 : 1],
                                    NAN};
            for (size_t k = 0; k < COUNT_OF(wrong); k++) {
                values[i] = wrong[k];
                assert_false(is_confirmed(type, T, distance));
            }
            values[i] = right;
        }
        assert_true(is_confirmed(type, T, distance));
        memset(values, 0, sizeof values);
        assert_true(is_confirmed(type, example(KIND_ZERO, 9), 0));
    }
}

static void the_memory_is_what_was_measured(void **state)
{
    (void)state;
    const Tridiagonal T = example(KIND_HERMITE, 600);
    for (Index count = 10; count <= T.order; count += 590)
        for (int is_complex = 0; is_complex < 2; is_complex++) {
            const ScalarType type = type_of(is_complex, true);
            Matrix Z;
            device_release_spares(cx->device);
            device_reset_peak(cx->device);
            const size_t before = device_peak_bytes(cx->device);
            assert_int_equal(tridiagonal_eigenpairs(cx, type, T, range(0, count), BLOCK, values, &Z),
                             STATUS_OK);
            const double used = (double)(device_peak_bytes(cx->device) - before);
            const double measured = tridiagonal_eigenpairs_bytes(cx, type, T.order, count, BLOCK);
            assert_true(used <= measured && used >= 0.9 * measured);
            matrix_destroy(&Z);
        }
}

static void a_request_to_stop_and_an_infinite_entry_end_it(void **state)
{
    (void)state;
    const Tridiagonal T = example(KIND_HERMITE, 300);
    const sig_atomic_t stop = comm_rank(cx->comm) == 0 ? SIGTERM : 0;
    Matrix Z;
    cx->stop = &stop;
    assert_int_equal(tridiagonal_eigenpairs(cx, TYPE_FLOAT64, T, range(0, 300), BLOCK, values, &Z),
                     STATUS_INTERRUPTED);
    matrix_destroy(&Z);
    cx->stop = NULL;
    fault_clear(&fault);
    off_diagonal[17] = INFINITY;
    assert_int_equal(tridiagonal_eigenvalues(cx, TYPE_FLOAT64, T, values), STATUS_NO_RESULT);
    fault_clear(&fault);
}

static void the_kernels_pass_their_proof(void **state)
{
    (void)state;
    const int before = warnings.count;
    assert_int_equal(tridiagonal_ready(cx, TYPE_FLOAT32), STATUS_OK);
    assert_int_equal(tridiagonal_ready(cx, TYPE_COMPLEX128), STATUS_OK);
    assert_int_equal(warnings.count, before);
}

/* The argument "mpi" starts MPI, and "gpu" takes that family's kernels. */
int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_kernels_pass_their_proof),
                                       cmocka_unit_test(small_matrices_of_every_kind),
                                       cmocka_unit_test(large_matrices),
                                       cmocka_unit_test(integer_products),
                                       cmocka_unit_test(entries_near_both_ends_of_the_range),
                                       cmocka_unit_test(subsets_and_values_alone_have_the_same_bits),
                                       cmocka_unit_test(wrong_values_are_not_confirmed),
                                       cmocka_unit_test(the_memory_is_what_was_measured),
                                       cmocka_unit_test(a_request_to_stop_and_an_infinite_entry_end_it)};
    const bool has_ranks = count > 1 && strcmp(words[1], "mpi") == 0;
    const DeviceChoice choice = {.devices = getenv("ECHELON_TEST_DEVICE"),
                                 .family =
                                     count > 1 && strcmp(words[1], "gpu") == 0 ? FAMILY_GPU : FAMILY_AUTO};
    cx->comm = has_ranks ? launcher_join(false, &fault, &profile) : comm_alone(&fault, &profile);
    if (!cx->comm || context_attach(cx, choice) != STATUS_OK) {
        fprintf(stderr, "%s\n", fault.message);
        return 1;
    }
    if (has_ranks)
        setenv("CMOCKA_TEST_ABORT", "1", 1); /* the other ranks would wait for a failed one for ever */
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (comm_rank(cx->comm) == 0)
        printf("largest ratios %.2f %.2f %.2f, digest %016llx\n", worst[0], worst[1], worst[2],
               (unsigned long long)digest);
    if (faulted(&fault))
        fprintf(stderr, "%s\n", fault.message);
    context_detach(cx);
    launcher_leave(cx->comm);
    profile_destroy(&profile);
    return failures;
}
