/* The dense kernels alone, on odd sizes, offsets and strides, against sums on the host and LAPACK.
 * With the argument `gpu` it tests the portable family, and otherwise the device's own. */
#include "base/random.h"
#include "local/entrywise/entries.h"
#include "local/panel/pivot.h"
#include "local/panel/triangle.h"
#include "local/product/reservation.h"
#include "runtime/context.h"

#include <lapacke.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static Fault fault;
static Context cx;
static ScalarType type;
static Workspace work;

/* A matrix amid other entries, and what its whole buffer held at first and holds now. */
typedef struct {
    View view, whole;
    Scalar *before, *after;
} Operand;

static Scalar *cell(Scalar *buffer, View view, Index i, Index j)
{
    return &buffer[view.offset + i * view.row_stride + j * view.column_stride];
}

static Scalar entry(Scalar *buffer, View view, Index i, Index j)
{
    return view.conjugated ? conj(*cell(buffer, view, i, j)) : *cell(buffer, view, i, j);
}

/* Multiples of 2^-10 in [-1, 1), which every type holds exactly. */
static Operand operand(Index rows, Index columns, bool is_column_major)
{
    static uint64_t seed;
    const Index extent = is_column_major ? columns : rows, length = is_column_major ? rows : columns;
    const View whole = workspace_take(&work, type, extent + 2, length + 3);
    const View inner = view_sub(whole, range(1, extent + 1), range(2, length + 2));
    const Index count = whole.rows * whole.columns;
    Operand made = {is_column_major ? view_transposed(inner) : inner, whole,
                    allocate(&fault, 2 * count, sizeof(Scalar)), NULL};
    made.after = made.before + count;
    seed++;
    for (uint64_t at = 0; at < (uint64_t)count; at++)
        made.before[at] =
            CMPLX(floor(2048 * random_fraction(seed, 2 * at)) - 1024,
                  type_is_complex(type) ? floor(2048 * random_fraction(seed, 2 * at + 1)) - 1024 : 0) /
            1024;
    return made;
}

static void upload(const Operand *x)
{
    for (Index at = 0; at < x->whole.rows * x->whole.columns; at++)
        scalar_put(type, x->after, at, x->before[at]);
    queue_write(cx.bulk, x->whole, x->after);
}

/* Asserts that nothing around the matrix has changed. */
static void download(const Operand *x)
{
    void *stored = allocate(&fault, 1, view_bytes(x->whole));
    queue_read(cx.bulk, x->whole, stored);
    assert_string_equal(fault.message, "");
    for (Index i = 0, at = 0; i < x->whole.rows; i++)
        for (Index j = 0; j < x->whole.columns; j++, at++) {
            x->after[at] = scalar_get(type, stored, at);
            if (i == 0 || i == x->whole.rows - 1 || j < 2 || j == x->whole.columns - 1)
                assert_true(x->after[at] == x->before[at]);
        }
    free(stored);
}

/* A sum of `terms` products, whose moduli add up to `size`, came out as `found`. */
static void expect_sum(Scalar found, Scalar exact, double size, Index terms)
{
    if (!(cabs(found - exact) <= (double)(2 * terms + 8) * type_epsilon(type) * size))
        fail_msg("%s: %.17g in place of %.17g, of %ld terms", type_name(type), creal(found), creal(exact),
                 terms);
}

static void check_product(Index m, Index n, Index depth, int shape, bool yields)
{
    Operand A = operand(m, depth, shape & 1), B = operand(depth, n, shape & 2), C = operand(m, n, shape & 4);
    A.view.conjugated = shape % 3 == 1;
    B.view.conjugated = shape % 3 == 2;
    upload(&A), upload(&B), upload(&C);
    const Index capacity = shape % 2 ? 100 : index_max(m, n); /* too little, so that it works in pieces */
    const Engine engine = engine_create(&work, cx.bulk, type, capacity, capacity, depth);
    if (yields) {
        reservation_make(cx.bulk, cx.fast, 1, workspace_take(&work, TYPE_INDEX, 1, 1));
        reservation_release(cx.fast, type);
    }
    local_gemm(&engine, A.view, B.view, C.view);
    reservation_close(cx.bulk, cx.fast);
    download(&C);
    for (Index i = 0; i < m; i++)
        for (Index j = 0; j < n; j++) {
            Scalar exact = entry(C.before, C.view, i, j);
            for (Index p = 0; p < depth; p++)
                exact -= entry(A.before, A.view, i, p) * entry(B.before, B.view, p, j);
            expect_sum(entry(C.after, C.view, i, j), exact, (double)(depth + 1), depth);
        }
    free(A.before), free(B.before), free(C.before);
    workspace_release(&work);
}

static void products_of_any_shape_and_stride(void **state)
{
    (void)state;
    const Index sizes[][3] = {{1, 1, 1},    {1, 37, 5},    {7, 1, 33},   {5, 33, 0},
                              {97, 257, 3}, {131, 65, 35}, {61, 263, 19}};
    for (size_t at = 0; at < COUNT_OF(sizes); at++)
        for (int shape = 0; shape < 8; shape++)
            check_product(sizes[at][0], sizes[at][1], sizes[at][2], shape, false);
    for (int shape = 0; shape < 8 && device_info(cx.device)->family == FAMILY_TENSOR; shape++)
        check_product(67, 2203, 77, shape, false); /* too many tiles for its smallest ones */
}

static void a_product_that_yields_misses_no_tile(void **state)
{
    (void)state;
    const bool is_tensor = device_info(cx.device)->family == FAMILY_TENSOR; /* it packs large ones only */
    check_product(is_tensor ? 1539 : 801, is_tensor ? 1411 : 530, is_tensor ? 131 : 3, 0, true);
}

static void check_substitution(Index order, Index columns, int part, bool is_adjoint)
{
    Operand T = operand(order, order, is_adjoint), B = operand(order, columns, false);
    T.view.conjugated = is_adjoint;
    for (Index i = 0; i < order; i++)
        for (Index j = 0; j < order; j++)
            *cell(T.before, T.view, i, j) = *cell(T.before, T.view, i, j) / 8 + (i == j);
    upload(&T), upload(&B);
    const Engine engine =
        engine_create(&work, cx.bulk, type, order, columns, triangle_depth(cx.bulk, type, order));
    local_trsm(&engine, T.view, part, B.view);
    download(&B);
    for (Index i = 0; i < order; i++)
        for (Index j = 0; j < columns; j++) {
            Scalar sum = 0;
            double size = 0;
            for (Index p = part & PART_BELOW ? 0 : i; p < (part & PART_BELOW ? i + 1 : order); p++) {
                const Scalar factor = p == i && part & PART_UNIT ? 1 : entry(T.before, T.view, i, p);
                sum += factor * entry(B.after, B.view, p, j);
                size += cabs(factor * entry(B.after, B.view, p, j));
            }
            expect_sum(sum, entry(B.before, B.view, i, j), size, order);
        }
    free(T.before), free(B.before);
    workspace_release(&work);
}

static void substitution_through_any_triangle(void **state)
{
    (void)state;
    const Index sizes[][2] = {{1, 1},   {2, 131}, {33, 1},
                              {65, 33}, {139, 7}, {37, triangle_narrow_columns(cx.bulk) + 5}};
    const int parts[] = {PART_LOWER, PART_UPPER, PART_UNIT_LOWER, PART_UNIT_UPPER};
    for (size_t at = 0; at < COUNT_OF(sizes); at++)
        for (size_t shape = 0; shape < 2 * COUNT_OF(parts); shape++)
            check_substitution(sizes[at][0], sizes[at][1], parts[shape / 2], shape % 2);
}

/* A rank solves for its own columns, so their number must not matter. */
static void a_columns_bits_do_not_depend_on_the_others(void **state)
{
    (void)state;
    const Index order = device_info(cx.device)->family == FAMILY_TENSOR ? 301 : 70;
    const Index columns = triangle_narrow_columns(cx.bulk) + 5, few = 21;
    const Operand T = operand(order, order, false), B = operand(order, columns, false);
    for (Index i = 0; i < order; i++)
        *cell(T.before, T.view, i, i) = (double)order;
    const Engine engine =
        engine_create(&work, cx.bulk, type, order, columns, triangle_depth(cx.bulk, type, order));
    Scalar *among_all = allocate(&fault, order * few, sizeof(Scalar));
    upload(&T), upload(&B);
    local_trsm(&engine, T.view, PART_UPPER, B.view);
    download(&B);
    for (Index i = 0; i < order; i++)
        memcpy(among_all + i * few, cell(B.after, B.view, i, 0), (size_t)few * sizeof(Scalar));
    upload(&B);
    local_trsm(&engine, T.view, PART_UPPER, view_columns(B.view, range(0, few)));
    download(&B);
    for (Index i = 0; i < order; i++)
        assert_memory_equal(among_all + i * few, cell(B.after, B.view, i, 0), (size_t)few * sizeof(Scalar));
    free(among_all), free(T.before), free(B.before);
    workspace_release(&work);
}

static void check_cholesky(Index rows, Index columns)
{
    Operand A = operand(rows, columns, false);
    for (Index i = 0; i < rows; i++)
        *cell(A.before, A.view, i, i) = (double)(2 * rows);
    upload(&A);
    const Engine engine =
        engine_create(&work, cx.bulk, type, rows, columns, triangle_depth(cx.bulk, type, rows));
    const View mark = mark_take(cx.bulk, &work);
    local_cholesky_rows(&engine, A.view, 0, mark);
    download(&A);
    assert_int_equal(mark_read(cx.bulk, mark), -1);
    for (Index i = 0; i < rows; i++)
        for (Index j = i; j < columns; j++) {
            Scalar sum = 0;
            double size = 0;
            for (Index p = 0; p <= i; p++) {
                const Scalar term = conj(entry(A.after, A.view, p, i)) * entry(A.after, A.view, p, j);
                sum += term;
                size += cabs(term);
            }
            expect_sum(sum, entry(A.before, A.view, i, j), size, rows);
        }
    free(A.before);
    workspace_release(&work);
}

static void a_block_row_of_cholesky(void **state)
{
    (void)state;
    check_cholesky(1, 1);
    check_cholesky(3, 70);
    check_cholesky(67, 67);
    check_cholesky(133, 150);
    check_cholesky(261, 263);
}

/* Where the family has such a launch. The pivot of one row is negative. */
static void cholesky_at_once_has_the_bits_of_its_steps(void **state)
{
    (void)state;
    enum { ORDER = 333, BLOCK = 128, BAD_ROW = 301 };
    const Operand A = operand(ORDER, ORDER, false), steps = operand(ORDER, ORDER, false);
    for (Index i = 0; i < ORDER; i++)
        *cell(A.before, A.view, i, i) = i == BAD_ROW ? -1 : 2 * ORDER;
    memcpy(steps.before, A.before, (size_t)(A.whole.rows * A.whole.columns) * sizeof(Scalar));
    upload(&A), upload(&steps);
    const Engine engine = engine_create(&work, cx.bulk, type, ORDER, ORDER, BLOCK);
    const View mark = mark_take(cx.bulk, &work);
    if (local_cholesky_at_once(&engine, A.view, BLOCK, mark)) {
        assert_int_equal(mark_read(cx.bulk, mark), BAD_ROW);
        for (Index first = 0; first < ORDER; first += BLOCK) {
            const Range rows = range(first, index_min(first + BLOCK, ORDER)), rest = range(rows.end, ORDER);
            local_cholesky_rows(&engine, view_sub(steps.view, rows, range(first, ORDER)), first, mark);
            local_herk(&engine, view_sub(steps.view, rows, rest), view_sub(steps.view, rest, rest),
                       MAP_IDENTITY);
        }
        download(&A), download(&steps);
        for (Index i = 0; i < BAD_ROW; i++)
            assert_memory_equal(cell(A.after, A.view, i, i), cell(steps.after, steps.view, i, i),
                                (size_t)(ORDER - i) * sizeof(Scalar));
    }
    free(A.before), free(steps.before);
    workspace_release(&work);
}

static void check_pivots(Index rows, Index width)
{
    Operand A = operand(rows, width, true), top = operand(width + 1, width, false);
    upload(&A), upload(&top);
    const Engine engine =
        engine_create(&work, cx.bulk, type, width, index_max(rows, width), pivot_depth(cx.bulk, type, width));
    const PivotWork search = pivot_work_create(&work, engine, rows);
    const PivotPanel panel = {view_transposed(A.view), top.view,
                              workspace_take(&work, TYPE_INDEX, PLAN_ROWS, width + 1),
                              workspace_take(&work, TYPE_INDEX, 1, 1)};
    local_pivot_panel(&search, panel, -1);
    Index *sources = allocate(&fault, width + 1 + rows, sizeof *sources), *order = sources + width + 1;
    queue_read(cx.bulk, panel_list(panel, PLAN_SOURCE), sources);
    download(&A), download(&top);

    lapack_int *swaps = allocate(&fault, width, sizeof *swaps);
    assert_int_equal(LAPACKE_zgetrf_work(LAPACK_COL_MAJOR, (lapack_int)rows, (lapack_int)width,
                                         cell(A.before, A.view, 0, 0), (lapack_int)A.view.column_stride,
                                         swaps),
                     0);
    for (Index i = 0; i < rows; i++)
        order[i] = i;
    for (Index j = 0; j < width; j++) {
        const Index taken = order[swaps[j] - 1];
        order[swaps[j] - 1] = order[j];
        order[j] = taken;
        assert_int_equal(sources[j], taken);
    }
    assert_int_equal(sources[width], 0);
    for (Index i = 0; i < rows; i++)
        for (Index j = 0; j < width; j++)
            expect_sum(i < width ? entry(top.after, top.view, i, j) : entry(A.after, A.view, order[i], j),
                       entry(A.before, A.view, i, j), (double)width, width);
    free(swaps), free(sources), free(A.before), free(top.before);
    workspace_release(&work);
}

static void a_panel_has_lapacks_pivots_and_factors(void **state)
{
    (void)state;
    check_pivots(1, 1);
    check_pivots(17, 17);
    check_pivots(259, 3);
    check_pivots(1031, 71);
}

/* A CPU eliminates a panel in one launch or in many, as its cores suit. An engine whose products of the
 * panel's whole width would be integer makes it divide the panel on the host. */
static void a_panels_bits_do_not_depend_on_its_launches(void **state)
{
    (void)state;
    enum { ROWS = 203, WIDTH = 117 };
    const Operand A = operand(ROWS, WIDTH, true), top = operand(WIDTH + 1, WIDTH, false);
    const size_t bytes = (size_t)(A.whole.rows * A.whole.columns) * sizeof(Scalar);
    Scalar *first = allocate(&fault, 1, bytes);
    Engine engine = engine_create(&work, cx.bulk, type, WIDTH, ROWS, pivot_depth(cx.bulk, type, WIDTH));
    for (int turn = 0; turn < 2; turn++, engine.integer_depth = WIDTH) {
        memcpy(first, A.after, bytes);
        upload(&A), upload(&top);
        const PivotWork search = pivot_work_create(&work, engine, ROWS);
        local_pivot_panel(&search,
                          (PivotPanel){view_transposed(A.view), top.view,
                                       workspace_take(&work, TYPE_INDEX, PLAN_ROWS, WIDTH + 1),
                                       workspace_take(&work, TYPE_INDEX, 1, 1)},
                          -1);
        download(&A);
    }
    assert_memory_equal(first, A.after, bytes);
    free(first), free(A.before), free(top.before);
    workspace_release(&work);
}

/* The tensor family has a leaf for each of these heights, and leaves the last to the portable one. */
static void a_tall_panel_has_them_too(void **state)
{
    (void)state;
    const bool is_tensor = device_info(cx.device)->family == FAMILY_TENSOR;
    for (Index rows = 20001; rows < (is_tensor ? 700000 : 40000); rows *= 2)
        check_pivots(rows, is_tensor ? 37 : 5);
}

int main(int argc, char **argv)
{
    static Profile profile;
    static Notes warnings;
    const bool is_portable = argc > 1 && strcmp(argv[1], "gpu") == 0;
    const DeviceChoice choice = {.devices = getenv("ECHELON_TEST_DEVICE"),
                                 .family = is_portable ? FAMILY_GPU : FAMILY_AUTO};
    cx = (Context){
        .fault = &fault, .profile = &profile, .warnings = &warnings, .comm = comm_alone(&fault, &profile)};
    if (!cx.comm || context_attach(&cx, choice) != STATUS_OK) {
        print_error("%s\n", fault.message);
        return 1;
    }
    work = workspace_on(cx.device);
    const struct CMUnitTest tests[] = {cmocka_unit_test(products_of_any_shape_and_stride),
                                       cmocka_unit_test(a_product_that_yields_misses_no_tile),
                                       cmocka_unit_test(substitution_through_any_triangle),
                                       cmocka_unit_test(a_columns_bits_do_not_depend_on_the_others),
                                       cmocka_unit_test(a_block_row_of_cholesky),
                                       cmocka_unit_test(cholesky_at_once_has_the_bits_of_its_steps),
                                       cmocka_unit_test(a_panel_has_lapacks_pivots_and_factors),
                                       cmocka_unit_test(a_panels_bits_do_not_depend_on_its_launches),
                                       cmocka_unit_test(a_tall_panel_has_them_too)};
    int failures = 0;
    for (type = TYPE_FLOAT32; type <= TYPE_COMPLEX128; type++)
        failures += cmocka_run_group_tests_name(type_name(type), tests, NULL, NULL);
    context_detach(&cx);
    comm_detach(cx.comm);
    return failures;
}
