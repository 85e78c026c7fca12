/* The proofs of kernels/hermitian and kernels/hermitian_cpu. */
#include "local/entrywise/entries.h"
#include "local/hermitian/bundles.h"
#include "local/hermitian/chase.h"
#include "local/hermitian/narrow.h"
#include "local/hermitian/tiles.h"
#include "local/hermitian/trailing.h"

#include <math.h>
#include <stdlib.h>

/* These pass a work-group's rows and several slices, and have ragged edges. */
enum { ORDER = 271, ROWS = 301, DEPTH = 411, STRIDE = 412 };

/* Multiples of 2^-6, with parts under 1/2. */
static Scalar scattered(ScalarType type, Index i, Index j)
{
    const Index mixed = (i * i + 5) * (j + 2) + j * j + i;
    return CMPLX(mixed % 59 - 29, type_is_complex(type) ? mixed % 47 - 23 : 0) / 64;
}

static Scalar banded(const Chase *chase, Index i, Index j)
{
    if (i < j)
        return conj(banded(chase, j, i));
    if (i >= ORDER || i - j > chase->width)
        return 0;
    const Scalar entry = scattered(chase->band.type, i, j);
    return i == j ? creal(entry) : entry;
}

/* Column i of the band, from the diagonal on. */
static Scalar band_column(const Chase *chase, Index i, Index j)
{
    return banded(chase, i + j, i);
}

/* Some vectors x, and then the band's products with them. */
static Scalar carried(const Chase *chase, Index vector, Index i)
{
    Scalar sum = 0;
    for (Index j = 0; j < ORDER; j++)
        sum += (vector < THIN_VECTORS ? i == j : banded(chase, i, j)) *
               scattered(chase->band.type, vector % THIN_VECTORS, j);
    return sum;
}

static void write_formula(Queue *queue, View to, const Chase *chase,
                          Scalar (*entry)(const Chase *, Index, Index), void *scratch)
{
    for (Index at = 0; at < to.rows * to.columns; at++)
        scalar_put(to.type, scratch, at, entry(chase, at / to.columns, at % to.columns));
    queue_write(queue, to, scratch);
}

static View write_scattered(Queue *queue, View to, void *scratch)
{
    for (Index at = 0; at < to.rows * to.columns; at++)
        scalar_put(to.type, scratch, at, scattered(to.type, at / to.columns, at % to.columns));
    queue_write(queue, to, scratch);
    return to;
}

/* These sums are exact. */
static bool multiplies_rightly(Queue *queue, Workspace *work, ScalarType type, void *scratch)
{
    const NarrowEngine engine = narrow_engine_create(work, queue, type, DEPTH);
    const View A = view_columns(workspace_take(work, type, ROWS, STRIDE), range(0, DEPTH));
    const View B = workspace_take(work, type, DEPTH, band_width(type));
    const View C = workspace_take(work, type, ROWS, B.columns);
    write_scattered(queue, A, scratch);
    write_scattered(queue, B, scratch);
    local_narrow_multiply(&engine, A, ROWS, B, C);
    queue_read(queue, C, scratch);
    for (Index at = 0; at < ROWS * C.columns; at += 7) {
        Scalar sum = 0;
        for (Index k = 0; k < DEPTH; k++)
            sum += scattered(type, at / C.columns, k) * scattered(type, k, at % C.columns);
        if (scalar_get(type, scratch, at) != sum)
            return false;
    }
    return true;
}

static bool is_near(ScalarType type, Scalar value, Scalar right)
{
    return cabs(value - right) <= 4096 * type_epsilon(type);
}

/* T Q^H x = Q^H A x */
static bool chases_rightly(Queue *queue, Chase *chase, View kept, void *scratch)
{
    const ScalarType type = chase->band.type;
    const View columns = {chase->band.buffer,
                          type,
                          chase->band.offset,
                          ORDER,
                          chase->width + 1,
                          chase->band.column_stride + 1,
                          1,
                          false};
    write_formula(queue, columns, chase, band_column, scratch);
    write_formula(queue, view_columns(chase->carried, range(0, ORDER)), chase, carried, scratch);
    /* With one work-group, the runs of sweeps take each of the tensor family's kernels in turn. */
    const Index b = chase->width;
    chase->most_groups = index_min(chase->most_groups, 1);
    for (Index first = 0; first < ORDER - 1; first += b)
        local_chase(queue, chase, range(first, index_min(first + b, ORDER - 1)),
                    view_rows(kept, range(first, ORDER)));
    double d[ORDER] = {0}, e[ORDER] = {0};
    chase_read(queue, chase, d, e);
    queue_read(queue, chase->carried, scratch);
    const Index stride = chase->carried.columns;
    for (Index vector = 0; vector < THIN_VECTORS; vector++)
        for (Index i = 0, at = vector * stride; i < ORDER; i++, at++) {
            const Scalar sum = (i > 0 ? e[i - 1] * scalar_get(type, scratch, at - 1) : 0) +
                               d[i] * scalar_get(type, scratch, at) +
                               e[i] * scalar_get(type, scratch, at + 1);
            if (!is_near(type, sum, scalar_get(type, scratch, at + THIN_VECTORS * stride)))
                return false;
        }
    return true;
}

/* The tiles take Q^H x back to x. */
static bool tiles_rightly(Queue *queue, Workspace *work, const Chase *chase, View all_kept, void *scratch)
{
    const ScalarType type = chase->band.type;
    const Tiling tiling = tiling_create(work, type, 2 * band_width(type), 1);
    const Index g = tiling.sweeps;
    Scalar x[ORDER], product[ORDER];
    queue_read(queue, chase->carried, scratch);
    for (Index i = 0; i < ORDER; i++)
        x[i] = scalar_get(type, scratch, i);
    for (Index first = (ORDER - 2) / g * g; first >= 0; first -= g)
        for (Index t = 0, top = first + 1; top < ORDER; t++, top += g) {
            const View kept = view_sub(all_kept, range(first, ORDER), range(first, ORDER));
            queue_read(queue, local_form_tiles(queue, &tiling, kept, range(t, t + 1)).view, scratch);
            const Index rows = index_min(2 * g, ORDER - top);
            for (Index i = 0; i < rows; i++) {
                product[i] = 0;
                for (Index j = 0; j < rows; j++)
                    product[i] += scalar_get(type, scratch, i * 2 * g + j) * x[top + j];
            }
            for (Index i = 0; i < rows; i++)
                x[top + i] = product[i];
        }
    for (Index i = 0; i < ORDER; i++)
        if (!is_near(type, x[i], scattered(type, 0, i)))
            return false;
    return true;
}

static const char *find_wrong(Queue *queue, Workspace *work, ScalarType type)
{
    Chase chase = chase_create(work, queue, type, ORDER, band_width(type), true);
    const View kept = workspace_take(work, type, ORDER, ORDER);
    void *scratch = allocate(device_fault(queue_device(queue)), (Index)ROWS * STRIDE, type_size(type));
    const char *wrong = !scratch || !multiplies_rightly(queue, work, type, scratch) ? "narrow product"
                        : !chases_rightly(queue, &chase, kept, scratch)             ? "bulge chase"
                        : !tiles_rightly(queue, work, &chase, kept, scratch)        ? "product of reflectors"
                                                                                    : NULL;
    free(scratch);
    return wrong;
}

const KnownProblems hermitian_problems = {"hermitian", find_wrong};

/* A -= [V W] [W V]^H and X = A U, for V = U and a W that lies beside it. */
static bool updates_rightly(Queue *queue, Workspace *work, ScalarType type, void *scratch)
{
    const Index b = cpu_band_width(type), rows = TRAILING_ROWS + 5,
                order = TRAILING_COLUMNS / type_parts(type) + 43;
    const TrailingEngine engine = trailing_engine_create(work, queue, type, rows, order);
    const View A = write_scattered(queue, workspace_take(work, type, rows, order), scratch);
    const View both = write_scattered(queue, workspace_take(work, type, order, 2 * b), scratch);
    const View pair = workspace_take(work, type, order, 2 * b), out = workspace_take(work, type, rows, b);
    const View V = view_columns(both, range(0, b));
    local_keep_pair(&engine, V, view_columns(both, range(b, 2 * b)), pair);
    local_update_and_multiply(&engine, A, view_rows(pair, range(0, rows)), V, out);
    queue_read(queue, out, scratch);
    for (Index i = 0; i < rows; i++) {
        Scalar sum = 0;
        double size = 0;
        for (Index j = 0; j < order; j++) {
            Scalar entry = scattered(type, i, j);
            for (Index k = 0; k < 2 * b; k++)
                entry -= scattered(type, i, k) * conj(scattered(type, j, k ^ b));
            sum += entry * scattered(type, j, i % b);
            size += cabs(entry);
        }
        if (!(cabs(scalar_get(type, scratch, i * b + i % b) - sum) <= 16 * type_epsilon(type) * size))
            return false;
    }
    return true;
}

/* The bundles take Q^H x back to x, in more columns than a strip has. */
static bool bundles_rightly(Queue *queue, Workspace *work, const Chase *chase, View kept, void *scratch)
{
    enum { COLUMNS = 17 * THIN_VECTORS };
    const ScalarType type = chase->band.type;
    const View bundles = bundles_take(work, type, ORDER), Z = workspace_take(work, type, ORDER, COLUMNS);
    for (Index j = 0; j < COLUMNS; j += THIN_VECTORS)
        local_copy(queue, view_transposed(view_sub(chase->carried, range(0, THIN_VECTORS), range(0, ORDER))),
                   view_columns(Z, range(j, j + THIN_VECTORS)));
    for (Index first = WINDOW_SWEEPS; first >= 0; first -= WINDOW_SWEEPS) {
        const Range sweeps = range(first, index_min(first + WINDOW_SWEEPS, ORDER - 1)),
                    rest = range(first, ORDER);
        local_apply_steps(queue, bundles, view_sub(kept, sweeps, rest),
                          range(0, ceil_div(ORDER - 1 - first, chase->width)), view_rows(Z, rest));
    }
    queue_read(queue, Z, scratch);
    for (Index at = 0; at < (Index)ORDER * COLUMNS; at++)
        if (!is_near(type, scalar_get(type, scratch, at), scattered(type, at % THIN_VECTORS, at / COLUMNS)))
            return false;
    return true;
}

static const char *find_wrong_on_cpu(Queue *queue, Workspace *work, ScalarType type)
{
    Chase chase = chase_create(work, queue, type, ORDER, cpu_band_width(type), true);
    const View kept = workspace_take(work, type, ORDER, ORDER);
    void *scratch = allocate(device_fault(queue_device(queue)), (Index)ROWS * STRIDE, type_size(type));
    const char *wrong = !scratch || !updates_rightly(queue, work, type, scratch) ? "trailing update"
                        : !chases_rightly(queue, &chase, kept, scratch)          ? "bulge chase"
                        : !bundles_rightly(queue, work, &chase, kept, scratch)   ? "product of reflectors"
                                                                                 : NULL;
    free(scratch);
    return wrong;
}

const KnownProblems hermitian_cpu_problems = {"hermitian_cpu", find_wrong_on_cpu};
