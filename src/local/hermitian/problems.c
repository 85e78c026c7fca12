/* The proofs of kernels/hermitian and kernels/hermitian_cpu. */
#include "local/entrywise/entries.h"
#include "local/hermitian/bundles.h"
#include "local/hermitian/chase.h"
#include "local/hermitian/groups.h"
#include "local/hermitian/narrow.h"
#include "local/hermitian/tiles.h"
#include "local/hermitian/trailing.h"

#include <math.h>
#include <stdlib.h>

/* These pass a work-group's rows and several slices, and have ragged edges. */
enum { ORDER = 271, ROWS = 301, DEPTH = 411, STRIDE = 412, COLUMNS = 17 * THIN_VECTORS };

/* What the problems of a program share. Those after the chase take its reflectors. */
typedef struct {
    ScalarType type;
    Chase chase;
    View kept;
    void *scratch;
} Setup;

typedef struct {
    const char *name;
    bool (*is_right)(Queue *queue, Workspace *work, Setup *setup);
} Problem;

/* The list ends with one that has no name. */
static const char *first_wrong(Queue *queue, Workspace *work, ScalarType type, Index width,
                               const Problem *problem)
{
    Setup setup = {.type = type, .chase = chase_create(work, queue, type, ORDER, width, true)};
    setup.kept = workspace_take(work, type, ORDER, ORDER);
    setup.scratch = allocate(device_fault(queue_device(queue)), (Index)ROWS * STRIDE, type_size(type));
    while (setup.scratch && problem->name && problem->is_right(queue, work, &setup))
        problem++;
    free(setup.scratch);
    return problem->name;
}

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
static bool multiplies_rightly(Queue *queue, Workspace *work, Setup *setup)
{
    const ScalarType type = setup->type;
    void *scratch = setup->scratch;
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
static bool chases_rightly(Queue *queue, Workspace *work, Setup *setup)
{
    (void)work;
    const ScalarType type = setup->type;
    void *scratch = setup->scratch;
    Chase *chase = &setup->chase;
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
                    view_rows(setup->kept, range(first, ORDER)));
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
static bool tiles_rightly(Queue *queue, Workspace *work, Setup *setup)
{
    const ScalarType type = setup->type;
    void *scratch = setup->scratch;
    const Tiling tiling = tiling_create(work, type, 2 * band_width(type), 1);
    const Index g = tiling.sweeps;
    Scalar x[ORDER], product[ORDER];
    queue_read(queue, setup->chase.carried, scratch);
    for (Index i = 0; i < ORDER; i++)
        x[i] = scalar_get(type, scratch, i);
    for (Index first = (ORDER - 2) / g * g; first >= 0; first -= g)
        for (Index t = 0, top = first + 1; top < ORDER; t++, top += g) {
            const View kept = view_sub(setup->kept, range(first, ORDER), range(first, ORDER));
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
    static const Problem problems[] = {{"narrow product", multiplies_rightly},
                                       {"bulge chase", chases_rightly},
                                       {"product of reflectors", tiles_rightly},
                                       {0}};
    return first_wrong(queue, work, type, band_width(type), problems);
}

const KnownProblems hermitian_problems = {"hermitian", find_wrong, .is_chosen_by_family = true};

static Scalar hermitian_entry(ScalarType type, Index i, Index j)
{
    return scattered(type, i, j) + conj(scattered(type, j, i));
}

/* Multiplies x by I - V T V^H or its adjoint, for scattered entries in V and T. */
static void reflect_on_host(ScalarType type, Index rows, Index width, bool is_adjoint, Scalar *x)
{
    Scalar sums[GROUP_REALS] = {0}, weights[GROUP_REALS] = {0};
    for (Index k = 0; k < width; k++)
        for (Index i = 0; i < rows; i++)
            sums[k] += conj(scattered(type, i, k)) * x[i];
    for (Index k = 0; k < width; k++)
        for (Index j = 0; j < width; j++)
            weights[k] += (is_adjoint ? conj(scattered(type, j, k)) : scattered(type, k, j)) * sums[j];
    for (Index i = 0; i < rows; i++)
        for (Index k = 0; k < width; k++)
            x[i] -= scattered(type, i, k) * weights[k];
}

/* Whether that column of a result is x, beside x's largest entry. */
static bool has_column(Queue *queue, View result, Index column, const Scalar *x, void *scratch)
{
    double largest = 0;
    for (Index i = 0; i < result.rows; i++)
        largest = fmax(largest, cabs(x[i]));
    queue_read(queue, view_columns(result, range(column, column + 1)), scratch);
    for (Index i = 0; i < result.rows; i++)
        if (!is_near(result.type, scalar_get(result.type, scratch, i) / largest, x[i] / largest))
            return false;
    return true;
}

/* Two passes make H^H A H, of which the first gives the leading columns. H need not be unitary for that. */
static bool updates_rightly(Queue *queue, Workspace *work, Setup *setup)
{
    const ScalarType type = setup->type;
    void *scratch = setup->scratch;
    const Index b = cpu_band_width(type), columns[] = {3, ORDER / 2, ORDER - 1};
    const TrailingEngine engine = trailing_engine_create(work, queue, type, LAYOUT_WHOLE, ORDER);
    const View V = write_scattered(queue, workspace_take(work, type, ORDER, b), scratch);
    const View T = write_scattered(queue, workspace_take(work, type, b, b), scratch);
    const View A = workspace_take(work, type, ORDER, ORDER);
    for (Index at = 0; at < (Index)ORDER * ORDER; at++)
        scalar_put(type, scratch, at, hermitian_entry(type, at / ORDER, at % ORDER));
    queue_write(queue, A, scratch);
    local_update_and_multiply(&engine, A, V, T, true);
    local_form_pair(&engine, V, T, true);
    local_update_and_multiply(&engine, A, V, T, false);
    for (size_t c = 0; c < COUNT_OF(columns); c++) {
        Scalar x[ORDER] = {0}, y[ORDER] = {0};
        x[columns[c]] = 1;
        reflect_on_host(type, ORDER, b, false, x);
        for (Index at = 0; at < (Index)ORDER * ORDER; at++)
            y[at / ORDER] += hermitian_entry(type, at / ORDER, at % ORDER) * x[at % ORDER];
        reflect_on_host(type, ORDER, b, true, y);
        if (!has_column(queue, A, columns[c], y, scratch) ||
            (columns[c] < b && !has_column(queue, V, columns[c], y, scratch)))
            return false;
    }
    return true;
}

/* (I - V T V^H) R is the panel. */
static bool factors_rightly(Queue *queue, Workspace *work, Setup *setup)
{
    const ScalarType type = setup->type;
    void *scratch = setup->scratch;
    const Index b = cpu_band_width(type), rows = round_up(ORDER, b);
    const TrailingEngine engine = trailing_engine_create(work, queue, type, LAYOUT_WHOLE, ORDER);
    const View all = workspace_take(work, type, rows + 2 * b, b);
    const View V = write_scattered(queue, view_rows(all, range(0, ORDER)), scratch);
    local_factor_panel(&engine, V, view_rows(all, range(rows, rows + b)),
                       view_rows(all, range(rows + b, all.rows)));
    queue_read(queue, all, scratch);
    Scalar x[ORDER] = {0}, sums[CPU_BAND_REALS] = {0};
    for (Index i = 0; i < b; i++) {
        x[i] = scalar_get(type, scratch, (rows + b + i) * b + b - 1);
        for (Index k = 0; k < b; k++)
            sums[k] += conj(scalar_get(type, scratch, i * b + k)) * x[i];
    }
    for (Index i = 0; i < ORDER; i++) {
        for (Index at = 0; at < b * b; at++)
            x[i] -= scalar_get(type, scratch, i * b + at / b) * scalar_get(type, scratch, rows * b + at) *
                    sums[at % b];
        if (!is_near(type, x[i], scattered(type, i, b - 1)))
            return false;
    }
    return true;
}

static bool groups_rightly(Queue *queue, Workspace *work, Setup *setup)
{
    const ScalarType type = setup->type;
    void *scratch = setup->scratch;
    const Index g = group_width(type), columns[] = {1, COLUMNS / 2, COLUMNS - 1};
    const GroupEngine engine = group_engine_create(work, queue, type, COLUMNS);
    const View V = write_scattered(queue, workspace_take(work, type, ORDER + CPU_ROWS, g), scratch);
    const View T = write_scattered(queue, workspace_take(work, type, g, g), scratch);
    const View Z = write_scattered(queue, workspace_take(work, type, ORDER, COLUMNS), scratch);
    const View none = view_rows(V, range(0, 0)), first = view_rows(V, range(0, ORDER - g));
    const View second = view_rows(V, range(0, ORDER));
    local_reflect_and_weigh(&engine, none, first, T, view_rows(Z, range(g, ORDER)));
    local_reflect_and_weigh(&engine, first, second, T, Z);
    local_reflect_and_weigh(&engine, second, none, T, Z);
    for (size_t c = 0; c < COUNT_OF(columns); c++) {
        Scalar x[ORDER];
        for (Index i = 0; i < ORDER; i++)
            x[i] = scattered(type, i, columns[c]);
        reflect_on_host(type, ORDER - g, g, false, x + g);
        reflect_on_host(type, ORDER, g, false, x);
        if (!has_column(queue, Z, columns[c], x, scratch))
            return false;
    }
    return true;
}

/* The bundles take Q^H x back to x. */
static bool bundles_rightly(Queue *queue, Workspace *work, Setup *setup)
{
    const ScalarType type = setup->type;
    void *scratch = setup->scratch;
    const Chase *chase = &setup->chase;
    const View bundles = bundles_take(work, type, ORDER), Z = workspace_take(work, type, ORDER, COLUMNS);
    for (Index j = 0; j < COLUMNS; j += THIN_VECTORS)
        local_copy(queue, view_transposed(view_sub(chase->carried, range(0, THIN_VECTORS), range(0, ORDER))),
                   view_columns(Z, range(j, j + THIN_VECTORS)));
    for (Index first = WINDOW_SWEEPS; first >= 0; first -= WINDOW_SWEEPS) {
        const Range sweeps = range(first, index_min(first + WINDOW_SWEEPS, ORDER - 1)),
                    rest = range(first, ORDER);
        local_apply_steps(queue, bundles, view_sub(setup->kept, sweeps, rest),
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
    static const Problem problems[] = {
        {"trailing update", updates_rightly},       {"panel's QR", factors_rightly},
        {"block reflector", groups_rightly},        {"bulge chase", chases_rightly},
        {"product of reflectors", bundles_rightly}, {0}};
    return first_wrong(queue, work, type, cpu_band_width(type), problems);
}

const KnownProblems hermitian_cpu_problems = {"hermitian_cpu", find_wrong_on_cpu,
                                              .is_chosen_by_family = true};
