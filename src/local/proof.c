#include "local/proof.h"

#include "device/limit.h"
#include "local/launch.h"
#include "local/packing.h"

#include <math.h>
#include <stdlib.h>

/* More than one tile each way, with ragged edges. The lines repeat, so the host has few sums to form. */
enum { ROWS = 131, COLUMNS = 259, DEPTH = 170, ROW_PERIOD = 13, COLUMN_PERIOD = 17 };

/* Whole numbers, so small that every sum is exact in single precision. */
static Scalar entry(ScalarType type, Index line, Index inner)
{
    const Index mixed = (line * line + 3) * (inner + 1) + inner * inner;
    return CMPLX(mixed % 61 - 30, type_is_complex(type) ? mixed % 53 - 26 : 0);
}

static Scalar known_entry(ScalarType type, Index row, Index column)
{
    Scalar sum = 0;
    for (Index inner = 0; inner < DEPTH; inner++)
        sum += entry(type, row, inner) * entry(type, ROW_PERIOD + column, inner);
    return -sum;
}

static void write_lines(Lane *lane, View lines, Index first, Index period, void *host)
{
    for (Index at = 0; at < lines.rows * DEPTH; at++)
        scalar_put(lines.type, host, at, entry(lines.type, first + at / DEPTH % period, at % DEPTH));
    lane_write(lane, lines, host);
}

static bool is_known_product(ScalarType type, const void *C)
{
    const double allowance = 8 * type_epsilon(type) * DEPTH * 30 * 30;
    Scalar known[ROW_PERIOD][COLUMN_PERIOD];
    for (Index i = 0; i < ROW_PERIOD; i++)
        for (Index j = 0; j < COLUMN_PERIOD; j++)
            known[i][j] = known_entry(type, i, j);
    for (Index i = 0; i < ROWS; i++)
        for (Index j = 0; j < COLUMNS; j++)
            if (!(cabs(scalar_get(type, C, i * COLUMNS + j) - known[i % ROW_PERIOD][j % COLUMN_PERIOD]) <=
                  allowance))
                return false;
    return true;
}

typedef struct {
    View A, B, C;
    Engine engine;
} Proof;

static Proof lay_out(Workspace *work, Lane *lane, Arithmetic arithmetic, ScalarType type)
{
    Proof proof = {.engine = engine_create_in(work, lane, arithmetic, type, ROWS, COLUMNS, DEPTH)};
    proof.A = workspace_take(work, type, ROWS, DEPTH);
    proof.B = workspace_take(work, type, COLUMNS, DEPTH);
    proof.C = workspace_take(work, type, ROWS, COLUMNS);
    return proof;
}

/* Straight to the kernel for large products, which local_gemm would not choose at this size. */
static bool multiplies_rightly(Lane *lane, Arithmetic arithmetic, ScalarType type, void *host)
{
    Workspace work = workspace_on(lane_device(lane));
    const Proof proof = lay_out(&work, lane, arithmetic, type);
    lane_write(lane, proof.C, host);
    write_lines(lane, proof.A, 0, ROW_PERIOD, host);
    write_lines(lane, proof.B, ROW_PERIOD, COLUMN_PERIOD, host);
    const Packing packing = (arithmetic == ARITHMETIC_INTEGER ? integer_packing : native_packing)(lane, type);
    const LeftOperand left = left_operand(proof.A);
    packing.multiply(&proof.engine, &left, view_transposed(proof.B), proof.C);
    lane_read(lane, proof.C, host);
    workspace_release(&work);
    device_release_spares(lane_device(lane));
    return is_known_product(type, host);
}

bool local_prove(Lane *lane, Arithmetic arithmetic, ScalarType type, Fault *reason)
{
    Fault *fault = device_fault(lane_device(lane));
    Workspace need = WORKSPACE_MEASURED;
    lay_out(&need, lane, arithmetic, type);
    /* A shortage of memory is for the operation to report. */
    if (need.bytes > (double)(lane_info(lane)->memory_bytes - device_used_bytes(lane_device(lane))))
        return false;
    void *host = allocate(fault, (Index)COLUMNS * DEPTH, type_size(type));
    if (faulted(fault) || !host) {
        free(host);
        return false;
    }
    const Fault untouched = *fault;
    fault->injected_site = SITE_NONE;
    if (!multiplies_rightly(lane, arithmetic, type, host))
        fault_set(fault, STATUS_RESOURCE, "a known product came out wrong on %s", lane_info(lane)->name);
    free(host);
    if (fault->status == STATUS_INTERRUPTED) /* which says nothing against the kernels */
        return false;
    *reason = *fault;
    *fault = untouched;
    return !faulted(reason);
}
