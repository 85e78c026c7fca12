/* The proof of kernels/hermitian. */
#include "local/hermitian/chase.h"
#include "local/hermitian/narrow.h"
#include "local/hermitian/tiles.h"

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

static Scalar banded(ScalarType type, Index i, Index j)
{
    if (i < j)
        return conj(banded(type, j, i));
    if (i >= ORDER || i - j > band_width(type))
        return 0;
    return i == j ? creal(scattered(type, i, j)) : scattered(type, i, j);
}

/* Column i of the band, from the diagonal on. */
static Scalar band_column(ScalarType type, Index i, Index j)
{
    return banded(type, i + j, i);
}

/* Some vectors x, and then the band's products with them. */
static Scalar carried(ScalarType type, Index vector, Index i)
{
    Scalar sum = 0;
    for (Index j = 0; j < ORDER; j++)
        sum +=
            (vector < THIN_VECTORS ? i == j : banded(type, i, j)) * scattered(type, vector % THIN_VECTORS, j);
    return sum;
}

static void write_formula(Queue *queue, View to, Scalar (*entry)(ScalarType, Index, Index), void *scratch)
{
    for (Index at = 0; at < to.rows * to.columns; at++)
        scalar_put(to.type, scratch, at, entry(to.type, at / to.columns, at % to.columns));
    queue_write(queue, to, scratch);
}

/* These sums are exact. */
static bool multiplies_rightly(Queue *queue, Workspace *work, ScalarType type, void *scratch)
{
    const NarrowEngine engine = narrow_engine_create(work, queue, type, DEPTH);
    const View A = view_columns(workspace_take(work, type, ROWS, STRIDE), range(0, DEPTH));
    const View B = workspace_take(work, type, DEPTH, band_width(type));
    const View C = workspace_take(work, type, ROWS, B.columns);
    write_formula(queue, A, scattered, scratch);
    write_formula(queue, B, scattered, scratch);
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
                          band_width(type) + 1,
                          chase->band.column_stride + 1,
                          1,
                          false};
    write_formula(queue, columns, band_column, scratch);
    write_formula(queue, view_columns(chase->carried, range(0, ORDER)), carried, scratch);
    /* With one work-group, the runs of sweeps take each of the tensor family's kernels in turn. */
    const Index b = band_width(type);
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
    Chase chase = chase_create(work, queue, type, ORDER, true);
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
