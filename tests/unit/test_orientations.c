/* The distributed matrix, by rows or columns and stored either way, against plain loops on the host.
 * test_orientations.py runs this on several ranks. Entries are small integers, so all is exact. */
#include "app/launcher.h"
#include "matrix/host/host_matrix.h"
#include "matrix/mirror.h"
#include "matrix/permute.h"
#include "matrix/symmetry.h"
#include "matrix/transpose.h"
#include "matrix/vectors.h"
#include "operand/file_sink.h"
#include "operand/file_source.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { ROWS = 45, COLUMNS = 299, ORDER = 71, BLOCK = 7, ORIENTATIONS = 4, MOST = COLUMNS * COLUMNS };
#define TYPE TYPE_COMPLEX128
#define EACH_ENTRY(A)                                                                                        \
    for (Index i = 0; i < (A).rows; i++)                                                                     \
        for (Index j = 0; j < (A).columns; j++)
#define ASSERT_ENTRIES(A, wanted)                                                                            \
    do {                                                                                                     \
        fetch(A);                                                                                            \
        EACH_ENTRY(A)                                                                                        \
        assert_true(found[i * (A).columns + j] == (wanted));                                                 \
        assert_int_equal(agree(cx), STATUS_OK);                                                              \
    } while (0)

static Fault fault;
static Profile profile;
static Notes warnings;
static Context context = {.fault = &fault, .profile = &profile, .warnings = &warnings}, *const cx = &context;
static Scalar found[MOST];
static const int parts[] = {PART_ALL, PART_UPPER, PART_BELOW, PART_UNIT_LOWER, PART_DIAGONAL};

static Scalar entry(Index i, Index j)
{
    return CMPLX((double)((i * 37 + j * 11) % 101 - 50), (double)((i * 5 + j * 29) % 53 - 26));
}

static bool is_in(int part, Index diagonal, Index j)
{
    return part & (j < diagonal ? PART_BELOW : j > diagonal ? PART_ABOVE : PART_DIAGONAL);
}

static Scalar masked(int part, Index diagonal, Index j, Scalar value)
{
    return is_in(part, diagonal, j) ? value : j == diagonal && part & PART_UNIT;
}

static void fetch(Matrix A)
{
    matrix_fetch(cx, A, range(0, A.rows), range(0, A.columns), found);
}

static void put(Matrix A)
{
    host_matrix_load(cx, host_matrix_whole(found, TYPE, A.rows, A.columns), A,
                     range(0, matrix_by_rows(A).rows));
}

static Matrix filled(int orientation, Index rows, Index columns)
{
    Matrix (*create)(Context *, ScalarType, Index, Index, Index) =
        orientation % 2 ? matrix_create_by_columns : matrix_create;
    const Matrix A = orientation < 2 ? create(cx, TYPE, rows, columns, BLOCK)
                                     : matrix_transposed(create(cx, TYPE, columns, rows, BLOCK));
    EACH_ENTRY(A)
    found[i * columns + j] = entry(i, j);
    put(A);
    return A;
}

static void check_products(Matrix A, Mask mask, int part, Index slope)
{
    static Scalar x[THIN_VECTORS * COLUMNS], y[THIN_VECTORS * COLUMNS];
    double weights[COLUMNS], largest[COLUMNS], sums[COLUMNS];
    for (Index k = 0; k < THIN_VECTORS * (Index)COLUMNS; k++) {
        x[k] = entry(k, 3);
        weights[k % COLUMNS] = (double)(k % COLUMNS % 5);
    }
    for (Direction direction = FOR_ROWS; direction <= FOR_COLUMNS; direction++) {
        const Index outs = direction == FOR_ROWS ? A.rows : A.columns, ins = A.rows + A.columns - outs;
        matrix_apply(cx, matrix_conjugated(A), mask, direction, x, y);
        matrix_norms(cx, A, mask, direction, weights, (Norms){largest, sums});
        for (Index at = 0; at < THIN_VECTORS * outs; at++) {
            Scalar sum = 0;
            double most = 0, total = 0;
            for (Index k = 0; k < ins; k++) {
                const Index i = direction == FOR_ROWS ? at % outs : k,
                            j = direction == FOR_ROWS ? k : at % outs;
                const Scalar value = masked(part, slope * i, j, conj(entry(i, j)));
                sum += value * x[at / outs * ins + k];
                most = fmax(most, cabs(value) * weights[k]);
                total += cabs(value) * weights[k];
            }
            assert_true(y[at] == sum);
            assert_true(fabs(largest[at % outs] - most) <= 1e-13 * most &&
                        fabs(sums[at % outs] - total) <= 1e-13 * total);
        }
    }
}

static void products_and_norms_see_the_part(void **state)
{
    for (int orientation = 0; orientation < ORIENTATIONS; orientation++) {
        Matrix A = filled(orientation, ROWS, COLUMNS);
        Workspace work = workspace_on(cx->device);
        Index steps[ROWS];
        for (Index i = 0; i < A.local.rows; i++)
            steps[i] = 7 * layout_global_row(matrix_row_layout(A), i);
        const View listed = list_upload(cx, &work, steps, A.local.rows);
        for (size_t k = 0; k < COUNT_OF(parts); k++) {
            check_products(A, matrix_mask(A, parts[k], 0, 0), parts[k], 1);
            if (orientation < 2)
                check_products(A, matrix_steps_mask(A, parts[k], listed), parts[k], 7);
        }
        workspace_release(&work);
        matrix_destroy(&A);
    }
}

/* A GPU sorts whole batches of rows by their side of the diagonal, which a few rows do not fill. */
static void a_pass_down_long_columns_sees_the_part(void **state)
{
    Matrix A = filled(0, COLUMNS, COLUMNS);
    check_products(A, matrix_mask(A, PART_UPPER, 0, 0), PART_UPPER, 1);
    check_products(A, matrix_mask(A, PART_UNIT_LOWER, 0, 0), PART_UNIT_LOWER, 1);
    matrix_destroy(&A);
}

static void entry_work_keeps_to_the_part(void **state)
{
    double weights[COLUMNS];
    for (Index k = 0; k < COLUMNS; k++)
        weights[k] = (double)(k + 1);
    for (int k = 0; k < ORIENTATIONS * (int)COUNT_OF(parts); k++) {
        const int part = parts[k / ORIENTATIONS];
        Matrix A = filled(k % ORIENTATIONS, COLUMNS, ROWS), B = filled(k % ORIENTATIONS, COLUMNS, ROWS);
        matrix_scale(cx, B, part, weights, k % 3 ? weights + 1 : NULL);
        ASSERT_ENTRIES(B, entry(i, j) * (is_in(part, i, j) ? weights[i] * (k % 3 ? weights[j + 1] : 1) : 1));
        matrix_copy_part(cx, A, part, B);
        ASSERT_ENTRIES(B, masked(part, i, j, entry(i, j)));
        matrix_scale_and_shift(cx, A, 2, I);
        matrix_fill(cx, A, part & ~PART_DIAGONAL, 7);
        ASSERT_ENTRIES(A, is_in(part & ~PART_DIAGONAL, i, j) ? 7 : 2 * entry(i, j) + (i == j) * I);
        matrix_destroy(&A);
        matrix_destroy(&B);
    }
}

static void the_first_nonfinite_entry_is_found_by_rows(void **state)
{
    for (int orientation = 0; orientation < ORIENTATIONS; orientation++) {
        Matrix A = filled(orientation, ORDER, ORDER);
        Index row, column;
        Scalar diagonal[ORDER];
        matrix_diagonal(cx, A, diagonal);
        for (Index i = 0; i < ORDER; i++)
            assert_true(diagonal[i] == entry(i, i));
        assert_false(matrix_find_nonfinite(cx, A, PART_ALL, &row, &column));
        found[50 * ORDER + 2] = found[20 * ORDER + 9] = found[20 * ORDER + 30] = found[20 * ORDER + 43] = NAN;
        put(A);
        assert_true(matrix_find_nonfinite(cx, A, PART_ALL, &row, &column) && row == 20 && column == 9);
        assert_true(matrix_find_nonfinite(cx, A, PART_UPPER, &row, &column) && row == 20 && column == 30);
        matrix_destroy(&A);
    }
}

static void the_mirror_and_the_probe_find_the_same_gap(void **state)
{
    Scalar diagonal[ORDER];
    double allowance[ORDER];
    for (Index i = 0; i < ORDER; i++)
        allowance[i] = 0x1p-10 * (double)(i + 1);
    for (int orientation = 0; orientation < ORIENTATIONS; orientation++) {
        Matrix A = filled(orientation, ORDER, ORDER);
        assert_int_equal(matrix_mirror(cx, A, NULL), -1);
        ASSERT_ENTRIES(A, i < j ? entry(i, j) : i > j ? conj(entry(j, i)) : creal(entry(i, i)));
        matrix_diagonal(cx, A, diagonal);
        assert_true(matrix_seems_hermitian(cx, A, diagonal, allowance));
        found[30 * ORDER + 3] += 0.99 * allowance[30] * allowance[3];
        found[12 * ORDER + 64] += 1.01 * allowance[12] * allowance[64];
        put(A);
        assert_false(matrix_seems_hermitian(cx, A, diagonal, allowance));
        assert_int_equal(matrix_mirror(cx, A, allowance), 64);
        matrix_destroy(&A);
    }
}

static void rows_and_columns_move(void **state)
{
    Index down[ROWS], across[COLUMNS];
    for (Index k = 0; k < COLUMNS; k++) {
        down[k % ROWS] = (k * 7 + 3) % ROWS;
        across[k] = (k * 5 + 1) % COLUMNS;
    }
    for (int k = 0; k < ORIENTATIONS * ORIENTATIONS; k++) {
        Matrix A = filled(k % ORIENTATIONS, ROWS, COLUMNS), T = filled(k / ORIENTATIONS, COLUMNS, ROWS);
        matrix_transpose(cx, A, T);
        ASSERT_ENTRIES(T, entry(j, i));
        matrix_permute_rows(cx, A, down);
        ASSERT_ENTRIES(A, entry(down[i], j));
        matrix_unpermute_rows(cx, A, down);
        matrix_permute_rows(cx, matrix_transposed(A), across);
        ASSERT_ENTRIES(A, entry(i, across[j]));
        matrix_unpermute_columns(cx, A, across);
        ASSERT_ENTRIES(A, entry(i, j));
        matrix_destroy(&A);
        matrix_destroy(&T);
    }
}

/* Read back in two ranges of rows or columns, with a gap between them that stays as it was. */
static void check_file(const char *path, int orientation)
{
    Source *source;
    Matrix A = filled(orientation, ROWS, COLUMNS);
    assert_int_equal(source_open(cx, path, (SourceOptions){0}, &source), STATUS_OK);
    matrix_fill(cx, A, PART_ALL, 0);
    source_load_part(cx, source, false, A, range(17, matrix_by_rows(A).rows));
    source_load_part(cx, source, false, A, range(0, 14));
    ASSERT_ENTRIES(A, range_size(range_intersection(
                          range(14, 17), A.is_distributed_by_columns ? range(j, j + 1) : range(i, i + 1)))
                          ? 0
                          : entry(i, j));
    source_close(source);
    matrix_destroy(&A);
}

static void files_hold_the_same_matrix(void **state)
{
    static const char *const names[] = {"a.npy", "a.h5", "a.mtx", "a.csv"};
    char folder[] = "/tmp/echelon-test-XXXXXX", path[64];
    assert_true(comm_rank(cx->comm) > 0 || mkdtemp(folder));
    comm_broadcast(cx->comm, folder, sizeof folder, 0);
    for (int k = 0; k < ORIENTATIONS * (int)COUNT_OF(names); k++) {
        Matrix A = filled(k % ORIENTATIONS, ROWS, COLUMNS);
        snprintf(path, sizeof path, "%s/%s", folder, names[k / ORIENTATIONS]);
        const SinkOptions options = {.path = path,
                                     .order = k / ORIENTATIONS == 1 ? ORDER_COLUMN : ORDER_ROW,
                                     .operation = "convert",
                                     .command = ""};
        Sink *sink;
        assert_int_equal(sink_open(cx, options, &sink), STATUS_OK);
        sink->kind->write(cx, sink, &(Dataset){.name = "/A", .dimensions = 2, .matrix = &A}, 1, &(Facts){0});
        sink_close(sink);
        check_file(path, (k + 1) % ORIENTATIONS);
        matrix_destroy(&A);
        unlink(path);
        agree(cx);
    }
    rmdir(folder);
}

/* An argument names the kernel family, and starts MPI. */
int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(products_and_norms_see_the_part),
                                       cmocka_unit_test(a_pass_down_long_columns_sees_the_part),
                                       cmocka_unit_test(entry_work_keeps_to_the_part),
                                       cmocka_unit_test(the_first_nonfinite_entry_is_found_by_rows),
                                       cmocka_unit_test(the_mirror_and_the_probe_find_the_same_gap),
                                       cmocka_unit_test(rows_and_columns_move),
                                       cmocka_unit_test(files_hold_the_same_matrix)};
    cx->comm = count > 1 ? launcher_join(false, &fault, &profile) : comm_alone(&fault, &profile);
    const Family family = count > 1 && strcmp(words[1], "gpu") == 0 ? FAMILY_GPU : FAMILY_AUTO;
    if (!cx->comm || context_attach(cx, (DeviceChoice){.family = family}) != STATUS_OK) {
        fprintf(stderr, "%s\n", fault.message);
        return 1;
    }
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    context_detach(cx);
    launcher_leave(cx->comm);
    profile_destroy(&profile);
    return failures;
}
