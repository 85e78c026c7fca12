#include "local/proof.h"

#include "device/cache.h"
#include "device/limit.h"
#include "local/entrywise/entries.h"
#include "local/launch.h"
#include "local/panel/pivot.h"
#include "local/panel/substitution.h"
#include "local/panel/triangle.h"
#include "local/product/packing.h"

#include <math.h>
#include <stdlib.h>

/* Each size passes a tile or a leaf of every family, and has a ragged edge. */
enum { ROWS = 131, FEW_ROWS = 19, COLUMNS = 259, DEPTH = 21, RING_DEPTH = 170 };
enum { ORDER = 150, THIN_BLOCK = 100, FEW_COLUMNS = 11, SMALL_ORDER = 37, PANEL_ROWS = 601 /* a prime */ };
/* Large operands repeat, so that the host has few sums to form. */
enum { ROW_PERIOD = 13, COLUMN_PERIOD = 17 };
enum { PASSED = 1 }; /* the only record: a failure may be transient, and is reported each time */

typedef struct {
    Queue *queue;
    ScalarType type;
    Workspace *work;
    Index inner; /* the length of the sums in the current problem */
    int part;    /* of its triangle */
} Proof;

/* NaN stands for an entry that may be anything. */
typedef Scalar (*Formula)(const Proof *proof, Index i, Index j);

typedef struct {
    Formula formula;
    Index row_period, column_period; /* 0 for none */
} Pattern;

/* Writes the pattern into the view, or else says whether the view holds it. */
static bool transfer(Proof *proof, View view, Pattern pattern, bool writes, double allowance)
{
    Fault *fault = device_fault(queue_device(proof->queue));
    const Index height = pattern.row_period ? pattern.row_period : view.rows;
    const Index width = pattern.column_period ? pattern.column_period : view.columns;
    Scalar *table = allocate(fault, height * width, sizeof *table);
    void *host = allocate(fault, 1, view_bytes(view));
    bool is_right = table && host;
    for (Index at = 0; is_right && at < height * width; at++)
        table[at] = pattern.formula(proof, at / width, at % width);
    if (is_right && !writes)
        queue_read(proof->queue, view, host);
    for (Index at = 0; is_right && at < view.rows * view.columns; at++) {
        const Scalar known = table[at / view.columns % height * width + at % view.columns % width];
        if (writes)
            scalar_put(proof->type, host, at, known);
        else
            is_right = isnan(creal(known)) || cabs(scalar_get(proof->type, host, at) - known) <= allowance;
    }
    if (is_right && writes)
        queue_write(proof->queue, view, host);
    free(table);
    free(host);
    return is_right;
}

static View make(Proof *proof, Index rows, Index columns, Pattern pattern)
{
    const View view = workspace_take(proof->work, proof->type, rows, columns);
    transfer(proof, view, pattern, true, 0);
    return view;
}

/* Every problem is well conditioned, and has numbers of about 1. */
static bool matches(Proof *proof, View view, Pattern pattern)
{
    return transfer(proof, view, pattern, false, 1024 * type_epsilon(proof->type));
}

/* Multiples of 2^-6, with parts under 1/2. */
static Scalar scattered(const Proof *proof, Index i, Index j)
{
    const Index mixed = (i * i + 3) * (j + 1) + j * j + i;
    return CMPLX(mixed % 61 - 30, type_is_complex(proof->type) ? mixed % 53 - 26 : 0) / 64;
}

static Scalar zero(const Proof *proof, Index i, Index j)
{
    (void)proof, (void)i, (void)j;
    return 0;
}

static Scalar sum_of(const Proof *proof, Formula left, Formula right, Index i, Index j, Index terms)
{
    Scalar sum = 0;
    for (Index p = 0; p < terms; p++)
        sum += left(proof, i, p) * right(proof, p, j);
    return sum;
}

static Scalar negated_product(const Proof *proof, Index i, Index j)
{
    return -sum_of(proof, scattered, scattered, i, j, proof->inner);
}

/* Straight to the kernel for large products, which local_gemm would not choose at this size; then a product
 * that a GPU does not pack. */
static bool multiplies_rightly(Proof *proof, Arithmetic arithmetic)
{
    const bool is_integer = arithmetic == ARITHMETIC_INTEGER;
    const Index depth = proof->inner =
        is_integer || queue_family(proof->queue) == FAMILY_TENSOR ? RING_DEPTH : DEPTH;
    const Engine engine =
        engine_create_in(proof->work, proof->queue, arithmetic, proof->type, ROWS, COLUMNS, depth);
    const View A = make(proof, ROWS, depth, (Pattern){scattered, ROW_PERIOD, 0});
    const View B = make(proof, depth, COLUMNS, (Pattern){scattered, 0, COLUMN_PERIOD});
    const View large = make(proof, ROWS, COLUMNS, (Pattern){zero, 1, 1});
    const View small = make(proof, FEW_ROWS, COLUMNS, (Pattern){zero, 1, 1});
    const LeftOperand left = left_operand(A);
    (is_integer ? integer_packing : native_packing)(proof->queue, proof->type)
        .multiply(&engine, &left, B, large);
    local_gemm(&engine, view_rows(A, range(0, FEW_ROWS)), B, small);
    const Pattern known = {negated_product, ROW_PERIOD, COLUMN_PERIOD};
    return matches(proof, large, known) && matches(proof, small, known);
}

/* The tensor family has further kernels for shallow products, and for those with many tiles. */
static bool multiplies_unpacked_rightly(Proof *proof, Index columns, Index depth)
{
    const Engine engine = engine_create(proof->work, proof->queue, proof->type, FEW_ROWS, columns, depth);
    const View C = make(proof, FEW_ROWS, columns, (Pattern){zero, 1, 1});
    proof->inner = depth;
    local_gemm(&engine, make(proof, FEW_ROWS, depth, (Pattern){scattered, ROW_PERIOD, 0}),
               make(proof, depth, columns, (Pattern){scattered, 0, COLUMN_PERIOD}), C);
    return matches(proof, C, (Pattern){negated_product, ROW_PERIOD, COLUMN_PERIOD});
}

static Scalar upper(const Proof *proof, Index i, Index j)
{
    return i > j ? 0 : i == j ? 1.5 + (double)(i % 3) / 4 : scattered(proof, i, j) / 16;
}

static Scalar upper_adjoint(const Proof *proof, Index i, Index j)
{
    return conj(upper(proof, j, i));
}

static Scalar unit_lower(const Proof *proof, Index i, Index j)
{
    return i < j ? 0 : i == j ? 1 : scattered(proof, i, j) / 16;
}

/* L and U in one matrix. */
static Scalar factors(const Proof *proof, Index i, Index j)
{
    return (i > j ? unit_lower : upper)(proof, i, j);
}

static Scalar right_hand_side(const Proof *proof, Index i, Index j)
{
    return sum_of(proof, proof->part == PART_UPPER ? upper : unit_lower, scattered, i, j, proof->inner);
}

static bool solves_rightly(Proof *proof, Index order, Index columns)
{
    const Engine engine = engine_create(proof->work, proof->queue, proof->type, order, columns,
                                        triangle_depth(proof->queue, proof->type, order));
    const View T = make(proof, order, order, (Pattern){factors, 0, 0});
    bool is_right = true;
    for (int is_upper = 0; is_upper < 2 && is_right; is_upper++) {
        proof->inner = order;
        proof->part = is_upper ? PART_UPPER : PART_UNIT_LOWER;
        const View B = make(proof, order, columns, (Pattern){right_hand_side, 0, COLUMN_PERIOD});
        local_trsm(&engine, T, proof->part, B);
        is_right = matches(proof, B, (Pattern){scattered, 0, COLUMN_PERIOD});
    }
    return is_right;
}

static Scalar sides_by_rows(const Proof *proof, Index v, Index i)
{
    return right_hand_side(proof, i, v);
}

static Scalar solutions_by_rows(const Proof *proof, Index v, Index i)
{
    return scattered(proof, i, v);
}

/* One vector and then several, in two blocks; and the rough solve that also multiplies. */
static bool substitutes_rightly(Proof *proof)
{
    const Pattern sides = {sides_by_rows, 0, 0}, solutions = {solutions_by_rows, 0, 0};
    const Range blocks[] = {range(0, THIN_BLOCK), range(THIN_BLOCK, ORDER)};
    const View T = make(proof, ORDER, ORDER, (Pattern){factors, 0, 0});
    Substituter substituter =
        substituter_create(proof->work, proof->queue, proof->type, 0, THIN_BLOCK, ORDER);
    proof->inner = ORDER;
    for (int is_upper = 0; is_upper < 2; is_upper++) {
        substituter.part = proof->part = is_upper ? PART_UPPER : PART_UNIT_LOWER;
        const Range first = blocks[is_upper], second = blocks[!is_upper];
        const View x = make(proof, is_upper ? THIN_VECTORS : 1, ORDER, sides);
        local_substitute(&substituter, view_sub(T, first, first), view_columns(x, first));
        local_subtract_solved(&substituter, view_sub(T, second, first), view_columns(x, first),
                              view_columns(x, second));
        local_substitute(&substituter, view_sub(T, second, second), view_columns(x, second));
        if (!matches(proof, x, solutions))
            return false;
    }
    const View x = make(proof, THIN_VECTORS, ORDER, sides),
               product = make(proof, THIN_VECTORS, ORDER, (Pattern){zero, 1, 1});
    substituter.is_rough = true;
    local_substitute_and_apply(&substituter, T, x, make(proof, THIN_VECTORS, ORDER, solutions), product);
    return matches(proof, x, solutions) && matches(proof, product, sides);
}

static Scalar definite(const Proof *proof, Index i, Index j)
{
    return i > j ? 0 : sum_of(proof, upper_adjoint, upper, i, j, i + 1);
}

static Scalar cholesky_factor(const Proof *proof, Index i, Index j)
{
    return i > j ? NAN : upper(proof, i, j);
}

static bool factors_rightly(Proof *proof)
{
    const Engine engine = engine_create(proof->work, proof->queue, proof->type, ORDER, ORDER,
                                        triangle_depth(proof->queue, proof->type, ORDER));
    const View A = make(proof, ORDER, ORDER, (Pattern){definite, 0, 0});
    const View mark = mark_take(proof->queue, proof->work);
    local_cholesky_rows(&engine, A, 0, mark);
    return matches(proof, A, (Pattern){cholesky_factor, 0, 0}) && mark_read(proof->queue, mark) < 0;
}

/* The row of L U that stands in this row of the panel. */
static Index shuffled(Index row)
{
    return (row * 97 + 300) % PANEL_ROWS;
}

static Scalar transposed_panel(const Proof *proof, Index column, Index row)
{
    return sum_of(proof, unit_lower, upper, shuffled(row), column, column + 1);
}

static Scalar transposed_multipliers(const Proof *proof, Index column, Index row)
{
    return shuffled(row) < SMALL_ORDER ? NAN : unit_lower(proof, shuffled(row), column);
}

static bool pivots_rightly(Proof *proof)
{
    Workspace *work = proof->work;
    const Index width = SMALL_ORDER;
    const Engine engine = engine_create(work, proof->queue, proof->type, width, PANEL_ROWS,
                                        pivot_depth(proof->queue, proof->type, width));
    const PivotWork search = pivot_work_create(work, engine, PANEL_ROWS);
    const PivotPanel panel = {make(proof, width, PANEL_ROWS, (Pattern){transposed_panel, 0, 0}),
                              make(proof, width + 1, width, (Pattern){zero, 1, 1}),
                              workspace_take(work, TYPE_INDEX, PLAN_ROWS, width + 1),
                              workspace_take(work, TYPE_INDEX, 1, 1)};
    local_pivot_panel(&search, panel, -1);
    Index sources[SMALL_ORDER + 1] = {0}, count = 0;
    queue_read(proof->queue, panel_list(panel, PLAN_SOURCE), sources);
    queue_read(proof->queue, panel.count, &count);
    for (Index j = 0; j < width; j++)
        if (sources[j] < 0 || sources[j] >= PANEL_ROWS || shuffled(sources[j]) != j)
            return false;
    return count == width && sources[width] == 0 &&
           matches(proof, panel_triangles(panel), (Pattern){factors, 0, 0}) &&
           matches(proof, panel.transposed, (Pattern){transposed_multipliers, 0, 0});
}

/* For the next problem: a workspace holds only so many buffers. */
static Proof *afresh(Proof *proof)
{
    workspace_release(proof->work);
    return proof;
}

/* A later problem builds on an earlier one, and could stray from its buffers. */
static const char *find_wrong_dense(Queue *queue, Workspace *work, ScalarType type)
{
    Proof proof = {.queue = queue, .type = type, .work = work};
    const Index many_columns = (Index)queue_info(queue)->compute_units / 2 * TENSOR_SMALL_TILE + FEW_COLUMNS;
    if (!multiplies_rightly(afresh(&proof), ARITHMETIC_NATIVE))
        return "product";
    if (queue_family(queue) == FAMILY_TENSOR &&
        (!multiplies_unpacked_rightly(afresh(&proof), COLUMNS, DEPTH) ||
         !multiplies_unpacked_rightly(afresh(&proof), many_columns, ORDER)))
        return "product";
    const Index wide_order = queue_family(queue) == FAMILY_TENSOR ? ORDER : SMALL_ORDER; /* past a band */
    if (!solves_rightly(afresh(&proof), ORDER, FEW_COLUMNS) ||
        !solves_rightly(afresh(&proof), wide_order, triangle_narrow_columns(queue) + FEW_COLUMNS) ||
        !substitutes_rightly(afresh(&proof)))
        return "triangular solve";
    if (!factors_rightly(afresh(&proof)))
        return "Cholesky factor";
    return pivots_rightly(afresh(&proof)) ? NULL : "pivot search";
}

static const char *find_wrong_integer(Queue *queue, Workspace *work, ScalarType type)
{
    Proof proof = {.queue = queue, .type = type, .work = work};
    return multiplies_rightly(&proof, ARITHMETIC_INTEGER) ? NULL : "product";
}

static void try_kernels(Queue *queue, const KnownProblems *problems, ScalarType type)
{
    Device *device = queue_device(queue);
    const Aside aside = device_begin_aside(device);
    Workspace work = workspace_on(device);
    const char *wrong = problems->find_wrong(queue, &work, type);
    if (wrong)
        fault_set(device_fault(device), STATUS_RESOURCE, "a known %s %s came out wrong on %s",
                  type_name(type), wrong, queue_info(queue)->name);
    workspace_release(&work);
    device_end_aside(device, aside);
}

bool local_prove(Queue *queue, Arithmetic arithmetic, ScalarType type, Fault *reason)
{
    static const KnownProblems dense = {"dense", .find_wrong = find_wrong_dense},
                               integer = {"integer", .find_wrong = find_wrong_integer};
    return local_prove_program(queue, arithmetic == ARITHMETIC_INTEGER ? &integer : &dense, type, reason);
}

bool local_prove_program(Queue *queue, const KnownProblems *problems, ScalarType type, Fault *reason)
{
    Device *device = queue_device(queue);
    Fault *fault = device_fault(device);
    const Topic topic = {"proof", problems->program, type};
    if (faulted(fault))
        return false;
    if (cache_read(device, topic) == PASSED)
        return true;
    try_kernels(queue, problems, type);
    if (!faulted(fault)) {
        cache_write(device, topic, PASSED);
        return true;
    }
    if (fault->status != STATUS_INTERRUPTED && device_refused_bytes(device) == 0) {
        fault_adopt(reason, fault);
        fault_clear(fault);
    }
    return false;
}
