/* The integer product against sums of 128-bit integers, on the first device, in its best family. */
#include "base/random.h"
#include "device/catalog.h"
#include "local/product/product.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static Fault fault;
static Profile profile;
static Catalog catalog;
static Queue *best;

/* Lines of whole numbers, each line with a power of two. */
typedef struct {
    Index count, depth;
    int64_t (*wholes)[2];
    int *powers;
    Scalar *values;
} Lines;

enum { A_TRANSPOSED = 1, B_TRANSPOSED = 2, C_TRANSPOSED = 4, A_CONJUGATED = 8, B_CONJUGATED = 16, ODD = 32 };

typedef struct {
    ScalarType type;
    Index rows, columns, depth;
    int storage;
    int left_power, right_power; /* about the exponents of the entries */
    Index capacity;              /* the engine's rows and columns; 0 for all */
    Index zero_rows;             /* of which the engine is told */
} Case;

static int digits(ScalarType type)
{
    return type_is_double(type) ? 53 : 24;
}

static Lines draw(ScalarType type, Index count, Index depth, int power, uint64_t seed)
{
    const size_t size = (size_t)(count * depth);
    const Lines indices = {count, depth, calloc(size, sizeof *indices.wholes),
                           calloc((size_t)count, sizeof(int)), calloc(size, sizeof(Scalar))};
    const int least = type_is_double(type) ? -1074 : -149;
    for (Index i = 0; i < count; i++) {
        const int wanted = power - (int)(i % 7) - digits(type),
                  bits = digits(type) - (int)index_max(least - wanted, 0);
        indices.powers[i] = (int)index_max(wanted, least);
        for (Index at = i * depth; at < (i + 1) * depth; at++) {
            for (int part = 0; part <= type_is_complex(type); part++) {
                const double size = random_fraction(seed, (uint64_t)(2 * at + part));
                const double shape = random_fraction(~seed, (uint64_t)(2 * at + part));
                /* Some vectors are all positive, and some have entries of many sizes. */
                indices.wholes[at][part] = (int64_t)ldexp(i % 3 && shape < 0.5 ? -size : size,
                                                          bits - (i % 2 ? (int)(at * 5 % 23) : 0));
            }
            indices.values[at] = CMPLX(ldexp((double)indices.wholes[at][0], indices.powers[i]),
                                       ldexp((double)indices.wholes[at][1], indices.powers[i]));
        }
    }
    return indices;
}

static void discard(Lines indices)
{
    free(indices.wholes), free(indices.powers), free(indices.values);
}

/* A matrix inside a larger buffer, whose other entries are MARGIN. */
typedef struct {
    View whole, view;
    void *host;
} Stored;

#define MARGIN 0x1p100

static Index place(View view, Index i, Index j)
{
    return view.offset + i * view.row_stride + j * view.column_stride;
}

static Stored store(Workspace *work, Queue *queue, Case c, const Scalar *values, Index rows, Index columns,
                    bool is_transposed, bool is_conjugated)
{
    const Index skipped = c.storage & ODD ? 1 : 2, length = is_transposed ? rows : columns;
    const View whole =
        workspace_take(work, c.type, (is_transposed ? columns : rows) + 1, round_up(length, 2) + 2 + skipped);
    View view = view_sub(whole, range(0, whole.rows - 1), range(skipped, skipped + length));
    view = is_transposed ? view_transposed(view) : view;
    view.conjugated = is_conjugated;
    void *host = malloc(view_bytes(whole));
    for (Index at = 0; at < whole.rows * whole.columns; at++)
        scalar_put(c.type, host, at, MARGIN);
    for (Index at = 0; at < rows * columns; at++)
        scalar_put(c.type, host, place(view, at / columns, at % columns),
                   is_conjugated ? conj(values[at]) : values[at]);
    queue_write(queue, whole, host);
    return (Stored){whole, view, host};
}

/* C - A B^T for the vectors A and B, or with a map the upper part of C - A[map] B^T. */
static Scalar *subtract(Queue *queue, Case c, Lines A, Lines B, const Scalar *C, const RowMap *map)
{
    Workspace work = workspace_on(queue_device(queue));
    const Stored a = store(&work, queue, c, A.values, A.count, c.depth, c.storage & A_TRANSPOSED,
                           c.storage & A_CONJUGATED);
    const Stored b = store(&work, queue, c, B.values, B.count, c.depth, c.storage & B_TRANSPOSED,
                           c.storage & B_CONJUGATED);
    const Stored out = store(&work, queue, c, C, c.rows, c.columns, c.storage & C_TRANSPOSED, false);
    const Index capacity = c.capacity ? c.capacity : index_max(c.rows, c.columns);
    Engine engine = engine_create_in(&work, queue, ARITHMETIC_INTEGER, c.type, capacity, capacity, c.depth);
    engine.zero_rows = c.zero_rows;
    if (map)
        local_gemm_with(&engine, &(LeftOperand){a.view, *map, true, false}, view_transposed(b.view),
                        out.view);
    else
        local_gemm(&engine, a.view, view_transposed(b.view), out.view);
    queue_read(queue, out.whole, out.host);
    if (faulted(&fault))
        fail_msg("%s", fault.message);

    Scalar *result = calloc((size_t)(c.rows * c.columns), sizeof *result);
    for (Index at = 0; at < c.rows * c.columns; at++) {
        const Index stored = place(out.view, at / c.columns, at % c.columns);
        result[at] = scalar_get(c.type, out.host, stored);
        scalar_put(c.type, out.host, stored, MARGIN);
    }
    for (Index at = 0; at < out.whole.rows * out.whole.columns; at++)
        assert_true(scalar_get(c.type, out.host, at) == MARGIN);
    free(a.host), free(b.host), free(out.host);
    workspace_release(&work);
    return result;
}

static long double norm(ScalarType type, Lines extent, Index i)
{
    long double sum = 0;
    for (Index at = i * extent.depth; at < (i + 1) * extent.depth; at++)
        for (int part = 0; part < 2; part++)
            sum += (long double)extent.wholes[at][part] * (long double)extent.wholes[at][part];
    return fmaxl(ldexpl(sqrtl(sum), extent.powers[i]), type_is_double(type) ? 0x1p-1022 : 0x1p-126);
}

static long double complex exact_product(Lines A, Index i, Lines B, Index j)
{
    __int128 re = 0, im = 0;
    for (Index p = 0; p < A.depth; p++) {
        const int64_t *a = A.wholes[i * A.depth + p], *b = B.wholes[j * B.depth + p];
        re += (__int128)a[0] * b[0] - (__int128)a[1] * b[1];
        im += (__int128)a[0] * b[1] + (__int128)a[1] * b[0];
    }
    const int power = A.powers[i] + B.powers[j];
    return ldexpl((long double)re, power) + ldexpl((long double)im, power) * I;
}

typedef struct {
    Lines A, B, C;
} Problem;

static Problem pose(Case c)
{
    const int range = type_is_double(c.type) ? 1020 : 124;
    const int power = (int)index_min(index_max(c.left_power + c.right_power, -range), range);
    return (Problem){draw(c.type, c.rows, c.depth, c.left_power, 1),
                     draw(c.type, c.columns, c.depth, c.right_power, 2),
                     draw(c.type, c.rows, c.columns, power, 3)};
}

static void dismiss(Problem p)
{
    discard(p.A), discard(p.B), discard(p.C);
}

static void check_error(Case c)
{
    const Problem p = pose(c);
    Scalar *result = subtract(best, c, p.A, p.B, p.C.values, NULL);
    const long double least = type_is_double(c.type) ? 0x1p-1074 : 0x1p-149;
    for (Index i = 0; i < c.rows; i++) {
        const long double left_norm = norm(c.type, p.A, i);
        for (Index j = 0; j < c.columns; j++) {
            const long double complex exact = p.C.values[i * c.columns + j] - exact_product(p.A, i, p.B, j);
            const long double limit =
                type_epsilon(c.type) * (3 * left_norm * norm(c.type, p.B, j) + cabsl(exact)) + least;
            const long double error = cabsl(result[i * c.columns + j] - exact);
            if (!(error <= limit))
                fail_msg("%s %ld x %ld x %ld, storage %d: (%ld, %ld) is %Lg times the limit off",
                         type_name(c.type), c.rows, c.columns, c.depth, c.storage, i, j, error / limit);
        }
    }
    free(result);
    dismiss(p);
}

static void any_shape_and_storage(void **state)
{
    static const Index shapes[][3] = {{1, 1, 1}, {3, 17, 65}, {130, 258, 33}, {33, 2, 700}, {17, 31, 128}};
    for (ScalarType type = 0; type < TYPE_INDEX; type++)
        for (int storage = 0; storage < 2 * ODD; storage++) {
            const Index *shape = shapes[(size_t)storage % COUNT_OF(shapes)];
            check_error((Case){type, shape[0], shape[1], shape[2], storage});
        }
}

static void deeper_than_the_sums_hold(void **state)
{
    for (ScalarType type = 0; type < TYPE_INDEX; type++)
        check_error((Case){type, 2, 3, 140001, .capacity = 1});
}

/* The vectors' norms overflow, their entries are subnormal, and the products reach both ends. */
static void the_whole_range(void **state)
{
    for (ScalarType type = 0; type < TYPE_INDEX; type++) {
        const int top = type_is_double(type) ? 1024 : 128, bottom = 2 - top - digits(type) / 2;
        const int powers[][2] = {
            {top, -top},          {bottom, top}, {top, -10},      {top / 2, top / 2 - 10},
            {-top / 2, -top / 2}, {bottom, 0},   {bottom, bottom}};
        for (size_t i = 0; i < COUNT_OF(powers); i++)
            check_error((Case){type, 9, 18, 200, 0, powers[i][0], powers[i][1]});
    }
}

static void zeros_overflow_and_vectors_that_are_not_finite(void **state)
{
    for (ScalarType type = 0; type < TYPE_INDEX; type++) {
        const Case c = {type, 6, 6, 150};
        const Problem p = pose(c);
        const double huge = type_is_double(type) ? 0x1p1000 : 0x1p120;
        for (Index k = 0; k < c.depth; k++) {
            p.A.values[k] = 0;
            p.A.values[c.depth + k] *= k % 2, p.B.values[c.depth + k] *= 1 - k % 2;
            p.A.values[2 * c.depth + k] = p.B.values[2 * c.depth + k] = huge;
        }
        p.A.values[5 * c.depth + 149] = NAN, p.B.values[4 * c.depth + 70] = -INFINITY;
        Scalar *result = subtract(best, c, p.A, p.B, p.C.values, NULL);
        for (Index i = 0; i < c.rows; i++)
            for (Index j = 0; j < c.columns; j++) {
                const Scalar entry = result[i * c.columns + j];
                assert_int_equal(isnan(creal(entry)) != 0, i == 5 || j == 4);
                assert_int_equal(creal(entry) == -INFINITY, i == 2 && j == 2);
                if (j != 4 && (i == 0 || (i == 1 && j == 1)))
                    assert_true(entry == p.C.values[i * c.columns + j]);
            }
        free(result);
        dismiss(p);
    }
}

/* As the second of three ranks would hold the rows, in an engine with buffers for one slab. */
static void neither_pieces_nor_places_change_a_bit(void **state)
{
    for (ScalarType type = 0; type < TYPE_INDEX; type++) {
        const Case whole = {type, 600, 600, 40};
        const Problem p = pose(whole);
        const RowMap map = {{50, 3, 1}, 0, 0};
        const Case share = {type, 200, 600, 40, A_TRANSPOSED | ODD, .capacity = 1};
        Scalar *expected = subtract(best, whole, p.A, p.B, p.C.values, NULL);
        for (Index i = 0; i < share.rows; i++)
            memcpy(p.C.values + i * 600, p.C.values + layout_global_row(map.layout, i) * 600,
                   600 * sizeof(Scalar));
        Scalar *result = subtract(best, share, p.A, p.B, p.C.values, &map);
        for (Index i = 0; i < share.rows; i++) {
            const Index row = layout_global_row(map.layout, i);
            assert_memory_equal(result + i * 600 + row, expected + row * 600 + row,
                                (size_t)(600 - row) * sizeof(Scalar));
        }
        free(expected), free(result);
        dismiss(p);
    }
}

/* With so few compute units that each resident group takes many tiles. A CPU builds slowly, and takes one
 * type. */
static void every_family_has_the_same_bits(void **state)
{
    const DeviceInfo *own = &catalog.entries[0].info;
    const Family families[] = {FAMILY_GPU, FAMILY_MMA, FAMILY_TENSOR};
    for (int i = 0; i < (own->family == FAMILY_TENSOR ? 3 : own->family == FAMILY_MMA ? 2 : 1); i++) {
        CatalogEntry entry = catalog.entries[0];
        entry.info.family = families[i];
        entry.info.compute_units = 2;
        Device *device = device_open(&entry, &fault, &profile);
        for (ScalarType type = 0; own->is_gpu && type < TYPE_INDEX; type++)
            device_prepare(device, "integer", type);
        for (ScalarType type = own->is_gpu ? 0 : TYPE_COMPLEX128; type < TYPE_INDEX; type++) {
            const Case c = {type, own->is_gpu ? 400 : 41, own->is_gpu ? 700 : 150, 300, B_CONJUGATED};
            const Problem p = pose(c);
            Scalar *expected = subtract(best, c, p.A, p.B, p.C.values, NULL);
            Scalar *result = subtract(device_queue(device, TRACK_BULK), c, p.A, p.B, p.C.values, NULL);
            assert_int_equal(memcmp(result, expected, (size_t)(c.rows * c.columns) * sizeof(Scalar)), 0);
            free(expected), free(result);
            dismiss(p);
        }
        device_close(device);
    }
}

static void skipping_zero_rows_changes_no_bit(void **state)
{
    for (ScalarType type = 0; type < TYPE_INDEX; type++) {
        Case c = {type, 20, 30, 400};
        const Problem p = pose(c);
        for (Index zeros = 127; zeros <= c.depth; zeros += 91) {
            for (Index j = 0; j < c.columns; j++)
                memset(p.B.values + j * c.depth, 0, (size_t)zeros * sizeof(Scalar));
            c.zero_rows = 0;
            Scalar *expected = subtract(best, c, p.A, p.B, p.C.values, NULL);
            c.zero_rows = zeros;
            Scalar *result = subtract(best, c, p.A, p.B, p.C.values, NULL);
            assert_memory_equal(result, expected, (size_t)(c.rows * c.columns) * sizeof(Scalar));
            free(expected), free(result);
        }
        dismiss(p);
    }
}

/* Errors to one side would add up over a factorization's steps and a check's rows. */
static void a_change_of_sign_changes_only_the_sign(void **state)
{
    for (ScalarType type = 0; type < TYPE_INDEX; type++) {
        const Case c = {type, 20, 20, 100};
        const Problem p = pose(c);
        memset(p.C.values, 0, (size_t)(c.rows * c.columns) * sizeof(Scalar));
        Scalar *first = subtract(best, c, p.A, p.B, p.C.values, NULL);
        for (Index at = 0; at < c.rows * c.depth; at++)
            p.A.values[at] = -p.A.values[at];
        Scalar *second = subtract(best, c, p.A, p.B, p.C.values, NULL);
        for (Index at = 0; at < c.rows * c.columns; at++)
            assert_true(first[at] == -second[at]);
        free(first), free(second);
        dismiss(p);
    }
}

static int open_device(void **state)
{
    catalog_load(&catalog, &fault, SEARCH_GPU_WITH_DOUBLE);
    Device *device = device_open(&catalog.entries[0], &fault, &profile);
    if (!device)
        return 1;
    for (ScalarType type = 0; type < TYPE_INDEX; type++)
        device_prepare(device, "integer", type);
    best = device_queue(device, TRACK_BULK);
    return 0;
}

static int close_device(void **state)
{
    device_close(best ? queue_device(best) : NULL);
    profile_destroy(&profile);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_shape_and_storage),
                                       cmocka_unit_test(deeper_than_the_sums_hold),
                                       cmocka_unit_test(the_whole_range),
                                       cmocka_unit_test(zeros_overflow_and_vectors_that_are_not_finite),
                                       cmocka_unit_test(neither_pieces_nor_places_change_a_bit),
                                       cmocka_unit_test(skipping_zero_rows_changes_no_bit),
                                       cmocka_unit_test(a_change_of_sign_changes_only_the_sign),
                                       cmocka_unit_test(every_family_has_the_same_bits)};
    return cmocka_run_group_tests(tests, open_device, close_device);
}
