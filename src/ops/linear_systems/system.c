#include "ops/linear_systems/system.h"

#include "base/pages.h"
#include "matrix/slabs/iterator.h"
#include "ops/linear_systems/factor_file.h"
#include "ops/linear_systems/retries.h"
#include "ops/linear_systems/scaling.h"

Status norms_create(Task *task, Index count, Norms *norms)
{
    double *values = task_array(task, 2 * count, sizeof *values);
    TRY(agree(task->cx));
    *norms = (Norms){values, values + count};
    return STATUS_OK;
}

Scales scales_create(Task *task, Index count)
{
    return (Scales){task_array(task, count, sizeof(double)), task_array(task, count, sizeof(double))};
}

/* Nothing changes the probes of stored factors, so kept ones serve where they are. */
static bool borrow_probes(const Task *task, Probes *probes)
{
    const Source *source = task->sources[0];
    if (!source->info.factor)
        return false;
    probes->y = probes->z = (Scalar *)source_borrow_array(source, "/check/probes", TYPE_COMPLEX128);
    probes->left = (Scalar *)source_borrow_array(source, "/check/left", TYPE_COMPLEX128);
    probes->right = (Scalar *)source_borrow_array(source, "/check/right", TYPE_COMPLEX128);
    return probes->y && probes->left && probes->right;
}

/* Where the host's arrays come from. Without a task it only measures them. */
typedef struct {
    Task *task;
    char *stretch; /* if they share one */
    size_t bytes;
} Arrays;

static void *take(Arrays *arrays, Index count, size_t size)
{
    enum { CACHE_LINE = 64 };
    void *array = arrays->stretch ? arrays->stretch + arrays->bytes
                  : arrays->task  ? task_array(arrays->task, count, size)
                                  : NULL;
    arrays->bytes += (size_t)round_up(count * (Index)size, CACHE_LINE);
    return array;
}

static void lay_out_arrays(System *system, Arrays *arrays, bool has_probes)
{
    const Task *task = system->task;
    Pivots *pivots = &system->factors.pivots;
    Probes *probes = &system->probes;
    const Index m = task->rows, n = task->columns, longer = index_max(m, n);
    if (!has_probes) {
        probes->y = take(arrays, THIN_VECTORS * m, sizeof(Scalar));
        probes->z = m == n ? probes->y : take(arrays, THIN_VECTORS * n, sizeof(Scalar));
    }
    system->scaling.rows = (Scales){take(arrays, m, sizeof(double)), take(arrays, m, sizeof(double))};
    system->scaling.columns = (Scales){take(arrays, n, sizeof(double)), take(arrays, n, sizeof(double))};
    system->norms = (Norms){take(arrays, longer, sizeof(double)), take(arrays, longer, sizeof(double))};
    pivots->permutation = take(arrays, m, sizeof(Index));
    /* A solve with stored factors is so short that clearing the rest would count. */
    if (!system_is_stored(system) || !task->sources[1]) {
        system->sizes.row_balance = take(arrays, m, sizeof(double));
        system->sizes.column_balance = take(arrays, n, sizeof(double));
        pivots->columns = take(arrays, index_min(m, n), sizeof(Index));
        pivots->candidates = take(arrays, n, sizeof(Scalar));
        for (size_t i = 0; i < COUNT_OF(system->work); i++)
            system->work[i] = take(arrays, THIN_VECTORS * longer, sizeof(Scalar));
        system->spare = take(arrays, census_spare_entries(m, n), type_size(task->type));
    }
    if (!has_probes) { /* last, as they stay untouched while the device holds them */
        probes->left = take(arrays, THIN_VECTORS * n, sizeof(Scalar));
        probes->right = take(arrays, THIN_VECTORS * m, sizeof(Scalar));
    }
}

static void draw_probes(Scalar *probes, Index length)
{
    for (int v = 0; v < THIN_VECTORS; v++)
        for (Index i = 0; i < length; i++)
            probes[v * length + i] = probe_entry(v, i);
}

/* Touching so many small pages for the first time would take longer than a pass over a large matrix. */
static Status create_arrays(System *system)
{
    Task *task = system->task;
    const bool has_probes = borrow_probes(task, &system->probes);
    Arrays measured = {0}, arrays = {.task = task};
    lay_out_arrays(system, &measured, has_probes);
    if (measured.bytes > HUGE_PAGE_SIZE && !system_is_stored(system)) {
        const Index bytes = round_up((Index)measured.bytes, HUGE_PAGE_SIZE) + HUGE_PAGE_SIZE;
        void *memory = task_array(task, bytes, 1);
        arrays.stretch = memory ? pages_make_huge(memory, (size_t)bytes) : NULL;
    }
    lay_out_arrays(system, &arrays, has_probes);
    TRY(agree(task->cx));
    if (!has_probes)
        draw_probes(system->probes.y, task->rows);
    if (system->probes.z != system->probes.y)
        draw_probes(system->probes.z, task->columns);
    return STATUS_OK;
}

/* The variants of a factorization take the two pivot searches in turn, under one scaling after another. */
Status system_create(System *system, Task *task, SystemUse use)
{
    const int variant = task->attempt->variant.number;
    *system = (System){.task = task,
                       .precision = task->type,
                       .scaling = {.range = task->type, .choice = variant / 2},
                       .factors = {.method = use.method, .triangle = PART_UPPER}};
    if (system_is_stored(system))
        TRY(factors_identify(system));
    else
        system->factors.is_transposed = use.method->exchanges && use.searches_rows != (variant % 2 == 1);
    TRY(system_plan(system, use));
    return create_arrays(system);
}

Status system_allocate(System *system)
{
    Task *task = system->task;
    const Matrix shape = as_factored(&system->factors, system->A);
    const Matrix A =
        system_is_out_of_core(system)
            ? task_out_of_core_matrix(task, shape.rows, shape.columns, shape.is_distributed_by_columns)
            : task_adopt(task,
                         matrix_create_for(task->cx, task->sources[0], task->type, shape.rows, shape.columns,
                                           task->plan.block, shape.is_distributed_by_columns));
    system->factors.matrix = system->A = as_factored(&system->factors, A);
    return agree(task->cx);
}

Status system_equilibrate(System *system)
{
    Task *task = system->task;
    const Factorization *method = system->factors.method;
    TRY(system_allocate(system));
    const Index rows = system->probes.may_hold ? census_held_rows(system->A, method->is_hermitian) : 0;
    if (rows > 0)
        system->probes.held =
            task_adopt(task, matrix_create_dense(task->cx, task->type, rows, task->rows, rows)).local;
    return method->equilibrate(system);
}

void system_fetch_probes(System *system)
{
    Probes *probes = &system->probes;
    if (probes->are_held)
        census_fetch_products(system->task->cx, probes->held, probes->right, probes->left);
    probes->are_held = false;
}

Status system_restore(void *state)
{
    System *system = state;
    TRY(system->factors.method->load(system, system->A, system_is_mixed(system)));
    apply_scales(system, system->A);
    return agree(system->task->cx);
}

Status system_factor(System *system)
{
    Factors *factors = &system->factors;
    if (system_is_stored(system))
        return STATUS_OK;
    factors->matrix = system->A;
    TRY(factors->method->factor(system->task->cx, factors));
    return factors->failed_minor > 0 ? refuse_indefinite(system) : STATUS_OK;
}

void system_scale_factors(System *system)
{
    if (system->scaling.is_applied)
        system->factors.method->rescale(system, true);
}

void system_unscale_factors(System *system)
{
    if (system->scaling.is_applied)
        system->factors.method->rescale(system, false);
}

/* Where all entries are even, so are all equations' terms. Entries that are merely of like size can cost a
 * few bits, which a large integer factorization does not read A again for. Native pivots on a leading
 * diagonal, such as Cholesky's, join only the unknowns that A itself joins, and no more strongly. */
bool system_needs_refinement(const System *system)
{
    enum { LARGE_ORDER = 8192 };
    const Task *task = system->task;
    const Factors *factors = &system->factors;
    if (system->sizes.are_even)
        return false;
    if (comm_any(task->cx->comm, task->cx->products.were_integer))
        return !system->sizes.are_alike || task->rows < LARGE_ORDER;
    if (matrix_type(factors->matrix) != task->type)
        return true;
    if (!factors->method->exchanges)
        return false;
    for (Index i = 0; i < system->A.rows; i++)
        if (factors->pivots.permutation[i] != i)
            return true;
    return !system->sizes.has_leading_diagonal;
}

Status system_load(System *system, Matrix into)
{
    return system->factors.method->load(system, into, true);
}

Status system_load_scaled(System *system, Matrix into)
{
    TRY(system_load(system, into));
    apply_scales(system, into);
    return agree(system->task->cx);
}

Matrix system_create_copy(const System *system, double copies)
{
    const Task *task = system->task;
    const double row_bytes =
        (double)matrix_padded_stride(task->type, task->columns) * (double)type_size(task->type);
    const MemoryNeed need = {.type = task->type,
                             .rows = task->rows,
                             .block = task->plan.block,
                             .row_bytes = copies * row_bytes,
                             .widest_row_bytes = row_bytes,
                             .workspace_bytes =
                                 slab_least_bytes(task->type, task->rows, task->columns, task->plan.block)};
    return context_holds(task->cx, need)
               ? matrix_create(task->cx, task->type, task->rows, task->columns, task->plan.block)
               : matrix_create_out_of_core(task->cx, task->type, task->rows, task->columns, task->plan.block,
                                           false);
}

Matrix system_twin(const System *system, ScalarType type)
{
    const Matrix shape = as_factored(&system->factors, system->A);
    return as_factored(&system->factors,
                       (shape.is_distributed_by_columns ? matrix_create_by_columns : matrix_create)(
                           system->task->cx, type, shape.rows, shape.columns, shape.layout.block));
}
