/* Solves with a few right-hand sides, for every way in which a triangle can lie: against the host's residual,
 * and bit for bit against one device that solves the whole at once. test_pblas.py runs this on several ranks.
 */
#include "app/launcher.h"
#include "matrix/host/host_matrix.h"
#include "matrix/vectors.h"
#include "pblas/trsv.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static Fault fault;
static Profile profile;
static Notes warnings;
static Context context = {.fault = &fault, .profile = &profile, .warnings = &warnings}, *const cx = &context;
static ScalarType type = TYPE_FLOAT64;

typedef struct {
    Index order, block, vectors;
    int part; /* of the triangle that is solved with */
    bool is_by_columns, is_transposed, is_rough;
} Problem;

/* Exact in single precision, and with parts under 1/2. */
static Scalar scattered(Index i, Index j)
{
    const Index mixed = (i * i + 3) * (j + 1) + j * j + i;
    return CMPLX(mixed % 1021 - 510, type_is_complex(type) ? mixed % 1019 - 509 : 0) / 1024;
}

/* NaN where the solve must not look. */
static Scalar stored_entry(Problem problem, Index i, Index j)
{
    const int part = i == j ? PART_DIAGONAL : i > j ? PART_BELOW : PART_ABOVE;
    return !(problem.part & part) ? NAN : i == j ? 3 + scattered(i, j) : scattered(i, j) / 16;
}

/* A transposed triangle is conjugated too. */
static void *make_triangle(Problem problem)
{
    const Index n = problem.order;
    void *host = test_malloc((size_t)(n * n) * type_size(type));
    for (Index at = 0; at < n * n; at++)
        scalar_put(type, host, at,
                   problem.is_transposed ? conj(stored_entry(problem, at % n, at / n))
                                         : stored_entry(problem, at / n, at % n));
    return host;
}

static void solve_distributed(Problem problem, void *triangle, Scalar *by_rows)
{
    const Index n = problem.order;
    Matrix A =
        (problem.is_by_columns ? matrix_create_by_columns : matrix_create)(cx, type, n, n, problem.block);
    Matrix B = matrix_create(cx, type, n, problem.vectors, problem.block);
    assert_int_equal(host_matrix_load(cx, host_matrix_whole(triangle, type, n, n), A, range(0, n)),
                     STATUS_OK);
    for (Index at = 0; at < B.local.rows * B.columns; at++)
        by_rows[at] = scattered(at % B.columns, layout_global_row(B.layout, at / B.columns));
    values_upload(cx, by_rows, B.local);
    Triangular T =
        triangular_of(problem.is_transposed ? matrix_conjugated(matrix_transposed(A)) : A, problem.part);
    T.is_rough = problem.is_rough;
    assert_int_equal(pblas_trsm(cx, T, B, PART_ALL), STATUS_OK);
    matrix_fetch(cx, B, range(0, n), range(0, B.columns), by_rows);
    matrix_destroy(&A);
    matrix_destroy(&B);
}

/* Always with THIN_VECTORS vectors, whose number must not matter. T times the right-hand sides follows the
 * solutions. */
static void solve_at_once(Problem problem, const void *triangle, Scalar *vectors)
{
    const Index n = problem.order;
    Workspace work = workspace_on(cx->device);
    const View T = workspace_take(&work, type, n, n), all = workspace_take(&work, type, 3 * THIN_VECTORS, n);
    View sets[3];
    for (Index k = 0; k < 3; k++)
        sets[k] = view_rows(all, range(k * THIN_VECTORS, (k + 1) * THIN_VECTORS));
    Substituter substituter = substituter_create(&work, cx->bulk, type, problem.part, problem.block, n);
    substituter.is_rough = problem.is_rough;
    for (Index at = 0; at < all.rows * n; at++)
        vectors[at] = scattered(at / n % THIN_VECTORS, at % n);
    queue_write(cx->bulk, T, triangle);
    values_upload(cx, vectors, all);
    local_substitute_and_apply(&substituter, problem.is_transposed ? view_adjoint(T) : T, sets[0], sets[2],
                               sets[1]);
    values_download(cx, all, vectors);
    workspace_release(&work);
}

/* That T x = y, up to each row's rounding. */
static void assert_product(Problem problem, const Scalar *x, const Scalar *y)
{
    for (Index i = 0; i < problem.order; i++) {
        Scalar residual = y[i];
        double size = cabs(residual);
        const Range terms = problem.part & PART_BELOW ? range(0, i + 1) : range(i, problem.order);
        for (Index j = terms.begin; j < terms.end; j++) {
            const Scalar term = (i == j && problem.part & PART_UNIT ? 1 : stored_entry(problem, i, j)) * x[j];
            residual -= term;
            size += fabs(creal(term)) + fabs(cimag(term));
        }
        assert_true(cabs(residual) <= 32 * type_epsilon(type) * size);
    }
}

static void check(Problem problem)
{
    const Index n = problem.order, set = THIN_VECTORS * n;
    void *triangle = make_triangle(problem);
    Scalar *by_rows = test_malloc((size_t)(4 * set) * sizeof(Scalar)), *vectors = by_rows + set;
    solve_distributed(problem, triangle, by_rows);
    solve_at_once(problem, triangle, vectors);
    assert_int_equal(agree(cx), STATUS_OK);
    for (Index at = 0; at < n * problem.vectors; at++)
        assert_true(by_rows[at] == vectors[at % problem.vectors * n + at / problem.vectors]);
    const Scalar *x = vectors + (problem.vectors - 1) * n, *product = x + set, *b = product + set;
    if (comm_rank(cx->comm) == 0) {
        assert_product(problem, x, b);
        assert_product(problem, b, product);
    }
    test_free(triangle);
    test_free(by_rows);
}

/* Blocks below and above a tile and a leaf, with ragged ends, and a rank that holds one row or none. The last
 * size has rounds that go in several pieces. */
static void every_layout_gives_the_bits_of_one_device(void **state)
{
    (void)state;
    const Index sizes[][2] = {{1, 4}, {25, 24}, {47, 6}, {333, 100}, {601, 128}, {650, 600}, {830, 200}};
    const int parts[] = {PART_LOWER, PART_UPPER, PART_UNIT_LOWER, PART_UNIT_UPPER};
    for (Index k = 0; k < (Index)COUNT_OF(sizes); k++)
        for (Index way = 0; way < 8; way++)
            check((Problem){sizes[k][0], sizes[k][1], .vectors = 1 + (k + way + way / 4) % THIN_VECTORS,
                            .part = parts[way % 2 + (k + way / 2) % 2 * 2], .is_by_columns = way & 2,
                            .is_transposed = way & 4, .is_rough = (k + way) % 3 == 0});
}

/* The solve's status, if that call to one rank's device fails. */
static Status solve_with_fault(Triangular T, Matrix B, Index call)
{
    fault.injected_site = comm_rank(cx->comm) == call % comm_size(cx->comm) ? SITE_DEVICE : SITE_NONE;
    fault.injected_countdown = call;
    const Status status = pblas_trsv(cx, T, B);
    fault.injected_site = SITE_NONE;
    assert_int_equal(comm_any(cx->comm, status == STATUS_OK), status == STATUS_OK);
    fault_clear(&fault);
    return status;
}

/* A post that nobody took would hold its sender for ever, or turn up in the next solve. */
static void a_fault_leaves_no_message_behind(void **state)
{
    (void)state;
    enum { ORDER = 47, BLOCK = 2, CALL_STEP = 13 };
    for (Index way = 0; way < 4; way++) {
        const Problem problem = {ORDER, BLOCK, .vectors = 2, .part = way & 1 ? PART_UPPER : PART_LOWER,
                                 .is_by_columns = way & 2};
        Matrix A =
            (problem.is_by_columns ? matrix_create_by_columns : matrix_create)(cx, type, ORDER, ORDER, BLOCK);
        Matrix B = matrix_create(cx, type, ORDER, problem.vectors, BLOCK);
        matrix_fill(cx, A, PART_ALL, 1);
        matrix_fill(cx, B, PART_ALL, 1);
        Index call = 1;
        while (solve_with_fault(triangular_of(A, problem.part), B, call) != STATUS_OK)
            call += CALL_STEP;
        assert_true(call > 1);
        matrix_destroy(&A);
        matrix_destroy(&B);
        check(problem);
    }
}

/* Arguments: a type, and then "mpi" to start MPI. */
int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_layout_gives_the_bits_of_one_device),
                                       cmocka_unit_test(a_fault_leaves_no_message_behind)};
    for (ScalarType named = 0; count > 1 && named < WORKING_TYPE_COUNT; named++)
        if (strcmp(words[1], type_name(named)) == 0)
            type = named;
    const char *kernels = getenv("ECHELON_TEST_KERNELS");
    DeviceChoice choice = {.devices = getenv("ECHELON_TEST_DEVICE")};
    for (Family family = 0; kernels && family < FAMILY_COUNT; family++)
        if (strcmp(kernels, family_name(family)) == 0)
            choice.family = family;
    cx->comm = count > 2 ? launcher_join(false, &fault, &profile) : comm_alone(&fault, &profile);
    if (!cx->comm || context_attach(cx, choice) != STATUS_OK) {
        fprintf(stderr, "%s\n", fault.message);
        return 1;
    }
    if (count > 2)
        setenv("CMOCKA_TEST_ABORT", "1", 1); /* the other ranks would wait for a failed one for ever */
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (faulted(&fault))
        fprintf(stderr, "%s\n", fault.message);
    context_detach(cx);
    launcher_leave(cx->comm);
    profile_destroy(&profile);
    return failures;
}
