/* The operation `svd`. */
#include "linalg/spectra/standard_form.h"
#include "local/entrywise/phases.h"
#include "matrix/parts.h"
#include "ops/spectra/singular/check.h"
#include "ops/spectra/singular/damage.h"
#include "ops/spectra/spectrum_sample.h"

#include <inttypes.h>

typedef struct {
    Index count;
    bool values_only;
} SvdSettings;

static Status find(Decomposition *d)
{
    while (task_next_run(d->task, d->route == FIND_LEADING ? NULL : decomposition_reload, d))
        TRY(decomposition_run(d));
    return agree(d->task->cx);
}

/* A transposed operand has the conjugates of U for its right vectors. */
static Status fix_phases(const Decomposition *d)
{
    Task *task = d->task;
    const Triples *triples = &d->triples;
    Scalar *turns = task_array(task, d->count, sizeof *turns);
    TRY(agree(task->cx));
    TRY(matrix_fix_phases(task->cx, task_is_wide(task) ? triples->U : triples->V, turns));
    matrix_turn_columns(task->cx, task_is_wide(task) ? triples->V : triples->U, turns);
    return agree(task->cx);
}

static Status check(Decomposition *d)
{
    Task *task = d->task;
    double ratio = 0;
    damage_triples(d);
    if (task->settings->verify == VERIFY_OFF)
        return STATUS_OK;
    TRY(decomposition_check(d, &ratio));
    return decomposition_judge(d, ratio);
}

static void report_share(const Decomposition *d, Index count)
{
    double kept = 0;
    for (Index j = count - 1; j >= 0; j--)
        kept += pow(d->triples.values[j], 2);
    facts_set_real(&d->task->outcome->result, "explained", d->total > 0 ? fmin(kept / d->total, 1) : 1);
}

/* *S gets them in the result's type. */
static Status unscale_values(const Decomposition *d, Index count, void **S)
{
    Task *task = d->task;
    const ScalarType type = type_real(task->type);
    double *values = d->triples.values;
    *S = task_array(task, count, type_size(type));
    TRY(agree(task->cx));
    for (Index j = 0; j < count; j++) {
        values[j] = ldexp(values[j], -d->exponent);
        scalar_put(type, *S, j, values[j]);
    }
    if (!isfinite(creal(scalar_get(type, *S, 0))))
        fault_set(task->cx->fault, STATUS_NO_RESULT,
                  "the largest singular value overflows %s; rescale the input%s", type_name(type),
                  type_is_double(type) ? "" : MARKED(", or use double precision with --type"));
    decomposition_warn_of_underflow(d, values[0], "singular values are");
    return agree(task->cx);
}

/*   A = U S V^H,   or   A^T = U S V^H   and   A = conj(V) S U^T   */
static Status deliver(const Decomposition *d, Index count, bool has_vectors)
{
    Task *task = d->task;
    void *S = NULL;
    TRY(unscale_values(d, count, &S));
    task_sample_spectrum(task, "singular values", d->triples.values, count, 0);
    Dataset datasets[3] = {{.name = "/S",
                            .dimensions = 1,
                            .values = S,
                            .type = type_real(task->type),
                            .rows = count,
                            .columns = 1}};
    if (!has_vectors)
        return task_deliver(task, datasets, 1);
    const Matrix longer = matrix_leading(d->triples.U, d->A.rows, count),
                 shorter = matrix_leading(d->triples.V, d->A.columns, count);
    matrix_conjugate(task->cx, shorter);
    const Matrix U = task_is_wide(task) ? shorter : longer,
                 Vh = matrix_transposed(task_is_wide(task) ? longer : shorter);
    datasets[1] = (Dataset){.name = "/U", .dimensions = 2, .matrix = &U, .labels = {task->labels.rows, NULL}};
    datasets[2] =
        (Dataset){.name = "/Vh", .dimensions = 2, .matrix = &Vh, .labels = {NULL, task->labels.columns}};
    return task_deliver(task, datasets, 3);
}

static Status run_svd(Task *task)
{
    const SvdSettings *own = task->settings->own;
    const Index n = index_min(task->rows, task->columns), count = own->count ? own->count : n;
    if (count > n)
        return fault_set(task->cx->fault, STATUS_INPUT,
                         "--count is %" PRId64 ", but %s is %" PRId64 " x %" PRId64
                         " and so has only %" PRId64 " singular value%s",
                         count, task_operand(task, 0)->name, task->rows, task->columns, n, n == 1 ? "" : "s");
    Decomposition d = decomposition_for(task, count, !own->values_only);
    task_foresee(task, 0, (DatasetShape){"/S", type_real(task->type), count, 1});
    if (!own->values_only) {
        task_foresee(task, 1, (DatasetShape){"/U", task->type, task->rows, count});
        task_foresee(task, 2, (DatasetShape){"/Vh", task->type, count, task->columns});
        phases_prepare(task->cx->device, task->type);
    }
    TRY(decomposition_plan(&d));
    TRY(decomposition_load(&d, own->count > 0));
    const Status status = find(&d);
    decomposition_end(&d);
    TRY(status);
    if (!own->values_only)
        TRY(fix_phases(&d));
    TRY(check(&d));
    TRY(decomposition_settle(&d));
    decomposition_report(&d, count);
    if (own->count > 0)
        report_share(&d, count);
    return deliver(&d, count, !own->values_only);
}

static const Option count_option = {"count", VALUE_COUNT, "k", OWN(SvdSettings, count),
                                    .help = "Only the k largest singular values, and their vectors."};
static const Option center_option = {
    "center", VALUE_NONE, NULL, SETTING(center),
    .help = "Subtract from each column its mean, before any --transpose: principal components."};
static const Option values_option = {"values-only", VALUE_NONE, NULL, OWN(SvdSettings, values_only),
                                     .help = "No vectors, which takes less time and memory."};
static const Option tolerance_option = {
    "tolerance",
    VALUE_REAL,
    "t",
    SETTING(tolerance),
    .help =
        "Singular values up to t times the largest count as zero. Default: min(2 eps max(M, N), sqrt(eps)).",
    .is_given = SETTING(has_tolerance)};

const Operation operation_svd = {
    .name = "svd",
    .operands = "A",
    .purpose = "the singular value decomposition of any matrix, or its principal components",
    .details =
        "A = U diag(S) Vh. Writes the descending /S, the orthonormal columns of /U and the orthonormal "
        "rows of /Vh, and reports the rank.",
    .examples = {"echelon svd gen:integers:4x3", "echelon svd design.npy --values-only -o values.csv",
                 "echelon svd table.csv --center --count 2 -o components.h5"},
    .options = {&count_option, &center_option, &values_option, &tolerance_option},
    .datasets = {{"/S", SHAPE_VECTOR, .is_unlabelled = true},
                 {"/U", .shape = SHAPE_MATRIX},
                 {"/Vh", .shape = SHAPE_MATRIX}},
    .allows_zero_rows = true,
    .gives_vector = true,
    .program = "dense",
    .run = run_svd};
