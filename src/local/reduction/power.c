#include "local/reduction/power.h"

#include "local/entrywise/entries.h"
#include "local/launch.h"

enum {
    CPU_ITEMS_PER_GROUP = 64,
    COMPARING_GROUPS = 2,
    SCANNING_GROUPS = 1024,
    CHUNKS = 16,
    LEAST_CHUNK = 1024,
    BUSY_ITEMS = 1 << 17 /* enough to fill any device */
};
enum { LOW, HIGH, SMALLEST, LARGEST, INNER_PRODUCT, SQUARE, COMPARISON_WIDTH };
enum { SCAN_LARGEST, SCAN_ZERO, SCAN_NEGATIVE, SCAN_IMAGINARY, SCAN_WIDTH };
enum { TERM_REAL, TERM_IMAGINARY, TERM_EXPONENT, TERM_WIDTH };
enum { CHUNK_WIDTH = 1 + SUM_COUNT }; /* an exponent, then the sums */

static Kernel eigen_kernel(const char *name, ScalarType type)
{
    return (Kernel){"eigen", name, type_real(type)};
}

/* A complex entry becomes two neighbours in its row. */
static View with_parts_adjacent(View A)
{
    const Index parts = type_parts(A.type);
    return (View){
        A.buffer, type_real(A.type), A.offset * parts, A.rows, A.columns * parts, A.row_stride * parts, 1,
        false};
}

static View real_parts(View A)
{
    View parts = with_parts_adjacent(A);
    parts.columns = A.columns;
    parts.column_stride = type_parts(A.type);
    return parts;
}

/* A complex vector becomes a row of real parts above one of imaginary parts. */
static View with_parts_in_rows(View x)
{
    return (View){x.buffer, type_real(x.type), x.offset * 2, 2, x.columns, 1, x.column_stride * 2, false};
}

static Grid comparing_grid(const Queue *queue, Index order)
{
    Grid grid = item_grid(queue, order, CPU_ITEMS_PER_GROUP,
                          queue_family(queue) == FAMILY_CPU ? SCANNING_GROUPS : COMPARING_GROUPS);
    grid.groups[1] = 2;
    return grid;
}

PowerWork power_work_create(Workspace *work, Queue *queue, ScalarType type, Index order)
{
    const ScalarType real = type_real(type);
    const Index chunks = index_min(CHUNKS, ceil_div(order, LEAST_CHUNK) + 1);
    const Grid grid = comparing_grid(queue, order);
    const Index compared = 2 * grid.groups[0] * grid.threads * COMPARISON_WIDTH;
    return (PowerWork){.queue = queue,
                       .factors = workspace_take(work, real, 3, order * type_parts(type)),
                       .terms = workspace_take(work, real, order, TERM_WIDTH),
                       .wanted = workspace_take(work, real, order, 1),
                       .found =
                           workspace_take(work, real, 1, index_max(chunks * order * CHUNK_WIDTH, compared))};
}

void local_power_product(const PowerWork *workspace, View A, Exponents exponents, double scale, View x,
                         View y)
{
    Queue *queue = workspace->queue;
    LAUNCH(queue, eigen_kernel("spread", A.type), item_grid(queue, x.columns, x.columns, SCANNING_GROUPS),
           VIEW(with_parts_in_rows(x)), REAL(scale), VIEW(exponents.columns), VIEW(workspace->factors));
    LAUNCH(queue,
           eigen_kernel(view_is_empty(exponents.columns) ? "multiply_plain" : "multiply_graded", A.type),
           group_grid(queue, ceil_div(A.rows, POWER_ROWS), 1), VIEW(with_parts_adjacent(A)),
           VIEW(exponents.rows), VIEW(workspace->factors), VIEW(with_parts_in_rows(y)));
}

/* Of a view of the findings that has been read. */
static double finding(const PowerWork *workspace, View found, Index item, Index at)
{
    return creal(scalar_get(found.type, workspace->staged, item * found.columns + at));
}

void local_compare(const PowerWork *workspace, double scale, View x, View y, Comparison parts[2])
{
    Queue *queue = workspace->queue;
    const Grid grid = comparing_grid(queue, x.columns);
    const Index items = grid.groups[0] * grid.threads;
    const View found = view_reshaped(workspace->found, 0, 2 * items, COMPARISON_WIDTH);
    LAUNCH(queue, eigen_kernel("compare", x.type), grid, VIEW(with_parts_in_rows(x)), REAL(scale),
           VIEW(with_parts_in_rows(y)), VIEW(found));
    queue_read(queue, found, workspace->staged);
    for (Index part = 0; part < 2; part++) {
        Comparison all = {.low = INFINITY, .smallest = INFINITY};
        WideReal inner_product = 0, square = 0;
        for (Index item = part * items; item < (part + 1) * items; item++) {
            all.low = fmin(all.low, finding(workspace, found, item, LOW));
            all.high = fmax(all.high, finding(workspace, found, item, HIGH));
            all.smallest = fmin(all.smallest, finding(workspace, found, item, SMALLEST));
            all.largest = fmax(all.largest, finding(workspace, found, item, LARGEST));
            inner_product += finding(workspace, found, item, INNER_PRODUCT);
            square += finding(workspace, found, item, SQUARE);
        }
        all.quotient = fmin(fmax((double)(inner_product / square), all.low), all.high);
        parts[part] = all;
    }
}

void local_scan(const PowerWork *workspace, View A, Scan *scan)
{
    Queue *queue = workspace->queue;
    const Index threads = group_grid(queue, 1, 1).threads;
    const Index groups =
        index_min(index_min(A.rows, SCANNING_GROUPS), workspace->found.columns / SCAN_WIDTH / threads);
    const View found = view_reshaped(workspace->found, 0, groups * threads, SCAN_WIDTH);
    LAUNCH(queue, eigen_kernel("scan", A.type), group_grid(queue, groups, 1), VIEW(with_parts_adjacent(A)),
           INDEX(type_is_complex(A.type)), VIEW(found));
    queue_read(queue, found, workspace->staged);
    for (Index item = 0; item < found.rows; item++) {
        scan->largest = fmax(scan->largest, finding(workspace, found, item, SCAN_LARGEST));
        scan->has_zero |= finding(workspace, found, item, SCAN_ZERO) != 0;
        scan->has_negative |= finding(workspace, found, item, SCAN_NEGATIVE) != 0;
        scan->has_imaginary |= finding(workspace, found, item, SCAN_IMAGINARY) != 0;
    }
}

bool local_is_hermitian(Queue *queue, View A, double tolerance)
{
    const Index tiles = ceil_div(A.rows, TRANSPOSE_TILE);
    Workspace work = workspace_on(queue_device(queue));
    const View mark = mark_take(queue, &work);
    LAUNCH(queue, eigen_kernel("find_asymmetry", A.type), group_grid(queue, tiles, tiles),
           VIEW(real_parts(A)), INDEX(type_is_complex(A.type)), REAL(tolerance), BUFFER(mark.buffer));
    const bool is_hermitian = mark_read(queue, mark) < 0;
    workspace_release(&work);
    return is_hermitian;
}

void local_mark_nonzeros(const PowerWork *workspace, View A, uint32_t *bits)
{
    const Index words = ceil_div(A.columns, 32), batch = workspace->found.columns / words;
    for (Index first = 0; first < A.rows; first += batch) {
        const View rows = view_rows(A, range(first, index_min(first + batch, A.rows)));
        LAUNCH(
            workspace->queue, eigen_kernel("mark_nonzeros", A.type),
            item_grid(workspace->queue, rows.rows * words, index_max(rows.rows * words, 1), SCANNING_GROUPS),
            VIEW(real_parts(rows)), INDEX(type_is_complex(A.type)), BUFFER(workspace->found.buffer));
        queue_read(workspace->queue, view_dense(workspace->found.buffer, TYPE_FLOAT32, rows.rows, words),
                   bits + first * words);
    }
}

/* One side of a product: the global index of each of its entries. */
typedef struct {
    RowMap map;
    Index count;
} Side;

static Index global_index(Side side, Index at)
{
    return layout_global_row(side.map.layout, side.map.first + at);
}

static void upload_terms(const PowerWork *workspace, Side side, const Wide *x)
{
    const ScalarType type = workspace->terms.type;
    for (Index j = 0; j < side.count; j++) {
        const Wide value = x[global_index(side, j)];
        const int exponent = value == 0 ? 0 : ilogbl(fmaxl(fabsl(creall(value)), fabsl(cimagl(value))));
        const Scalar fraction = value == 0 ? 0 : (Scalar)(value * ldexpl(1, -exponent));
        scalar_put(type, workspace->staged, j * TERM_WIDTH + TERM_REAL, creal(fraction));
        scalar_put(type, workspace->staged, j * TERM_WIDTH + TERM_IMAGINARY, cimag(fraction));
        scalar_put(type, workspace->staged, j * TERM_WIDTH + TERM_EXPONENT,
                   value == 0 ? -INFINITY : (double)exponent);
    }
    queue_write(workspace->queue, view_rows(workspace->terms, range(0, side.count)), workspace->staged);
}

static void add_findings(const PowerWork *workspace, View found, Side side, TermSums *sums)
{
    double exponent = 0;
    WideReal unit = 1;
    for (Index entry = 0; entry < side.count; entry++) {
        LongSum *of = sums[global_index(side, entry)].of;
        for (Index item = entry; item < found.rows; item += side.count) {
            if (!isfinite(finding(workspace, found, item, 0)))
                continue;
            if (finding(workspace, found, item, 0) != exponent) {
                exponent = finding(workspace, found, item, 0);
                unit = ldexpl(1, (int)exponent);
            }
            for (int at = 0; at < SUM_COUNT; at++)
                long_sum_add(&of[at],
                             finding(workspace, found, item, 1 + at) * unit * (at == SUM_SQUARES ? unit : 1));
        }
    }
}

/* Down the columns a chunk is a block of rows, so that the sums are the same on any number of ranks. */
void local_sum_terms(const PowerWork *workspace, View A, RowMap map, Direction direction, const Wide *x,
                     const bool *wanted, TermSums *sums)
{
    const bool is_transposed = direction == FOR_COLUMNS;
    const Side rows = {map, A.rows}, columns = {MAP_IDENTITY, A.columns};
    const Side in = is_transposed ? rows : columns, out = is_transposed ? columns : rows;
    const View band = is_transposed ? view_transposed(real_parts(A)) : real_parts(A);
    if (view_is_empty(A))
        return;
    upload_terms(workspace, in, x);
    for (Index i = 0; i < out.count; i++)
        scalar_put(workspace->wanted.type, workspace->staged, i, wanted[global_index(out, i)]);
    queue_write(workspace->queue, view_rows(workspace->wanted, range(0, out.count)), workspace->staged);

    const Index row_chunks = index_min(ceil_div(BUSY_ITEMS, A.columns), CHUNKS);
    const Index chunk =
        is_transposed ? map.layout.block : index_max(ceil_div(in.count, row_chunks), LEAST_CHUNK);
    const Index batch = index_min(workspace->found.columns / CHUNK_WIDTH / out.count, CHUNKS) * chunk;
    for (Index first = 0; first < in.count; first += batch) {
        const Range some = range(first, index_min(first + batch, in.count));
        Grid grid = item_grid(workspace->queue, out.count, CPU_ITEMS_PER_GROUP, out.count);
        grid.groups[1] = ceil_div(range_size(some), chunk);
        const View found = view_reshaped(workspace->found, 0, grid.groups[1] * out.count, CHUNK_WIDTH);
        const RowMap later = {map.layout, map.first + first, 0};
        LAUNCH(workspace->queue, eigen_kernel("sum_chunks", A.type), grid, VIEW(view_columns(band, some)),
               INDEX(type_is_complex(A.type)), ROW_MAP(later), INDEX(is_transposed), INDEX(chunk),
               VIEW(view_rows(workspace->terms, some)), VIEW(workspace->wanted), VIEW(found));
        queue_read(workspace->queue, found, workspace->staged);
        add_findings(workspace, found, out, sums);
    }
}
