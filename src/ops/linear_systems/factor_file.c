/* A factor file: the factors of A itself and, under /check, the scales and the probes of the scaled A. Where
 * solutions will need refinement, that matrix is there too. */
#include "ops/linear_systems/factor_file.h"

#include "ops/linear_systems/like_sizes.h"
#include "ops/linear_systems/scaling.h"

#include <string.h>

#define MATRIX_DATASET "/check/matrix"

/* The entries of /check/summary. */
enum { AT_NORM, AT_RCOND, AT_LOG_ABS_DET, AT_SIGN_REAL, AT_SIGN_IMAGINARY, SUMMARY_SIZE };

typedef struct {
    const char *name;
    ScalarType type;
    Index rows, columns; /* one row is a vector */
    void *values;
} Stored;

enum { STORED_LIMIT = 8 };

static int list_stored(System *system, double *summary, Stored *list)
{
    const Index m = system->A.rows, n = system->A.columns;
    int count = 0;
    if (system->factors.method->exchanges)
        list[count++] = (Stored){"/permutation", TYPE_INDEX, 1, m, system->factors.pivots.permutation};
    if (m != n)
        return count;
    list[count++] = (Stored){"/check/summary", TYPE_FLOAT64, 1, SUMMARY_SIZE, summary};
    list[count++] = (Stored){"/check/row_scales", TYPE_FLOAT64, 1, n, system->scaling.rows.by};
    list[count++] = (Stored){"/check/column_scales", TYPE_FLOAT64, 1, n, system->scaling.columns.by};
    list[count++] = (Stored){"/check/probes", TYPE_COMPLEX128, THIN_VECTORS, n, system->probes.y};
    list[count++] = (Stored){"/check/left", TYPE_COMPLEX128, THIN_VECTORS, n, system->probes.left};
    list[count++] = (Stored){"/check/right", TYPE_COMPLEX128, THIN_VECTORS, n, system->probes.right};
    return count;
}

static Status refuse_damage(Task *task)
{
    return fault_set(
        task->cx->fault, STATUS_INPUT,
        "%s is damaged: its /permutation or /check is not as echelon wrote it; factor the matrix again",
        task_operand(task, 0)->name);
}

/* `datasets` can hold one more. */
static Status deliver_with_matrix(System *system, Dataset *datasets, int count)
{
    Task *task = system->task;
    if (!task->sink || task->rows != task->columns || !system_needs_refinement(system))
        return task_deliver(task, datasets, count);
    Matrix A = system_create_copy(system, 1);
    datasets[count] = (Dataset){.name = MATRIX_DATASET, .dimensions = 2, .matrix = &A};
    if (agree(task->cx) == STATUS_OK && system_load_scaled(system, A) == STATUS_OK)
        task_deliver(task, datasets, count + 1);
    matrix_destroy(&A);
    return agree(task->cx);
}

Status factors_deliver(System *system)
{
    const Diagnostics diagnostics = system->diagnostics;
    double summary[SUMMARY_SIZE] = {system->sizes.norm, diagnostics.rcond, diagnostics.log_abs_det,
                                    creal(diagnostics.det_sign), cimag(diagnostics.det_sign)};
    Stored stored[STORED_LIMIT];
    const int count = list_stored(system, summary, stored);
    Dataset datasets[3 + STORED_LIMIT] = {system->factors.method->dataset(&system->factors)};
    datasets[0].labels = system->task->labels;
    for (int i = 0; i < count; i++) {
        const bool is_vector = stored[i].rows == 1;
        datasets[1 + i] = (Dataset){.name = stored[i].name,
                                    .dimensions = is_vector ? 1 : 2,
                                    .values = stored[i].values,
                                    .type = stored[i].type,
                                    .rows = is_vector ? stored[i].columns : stored[i].rows,
                                    .columns = is_vector ? 1 : stored[i].columns};
    }
    return deliver_with_matrix(system, datasets, 1 + count + like_sizes_note(system, &datasets[1 + count]));
}

Status factors_open_matrix(Task *task, Source **matrix)
{
    *matrix = NULL;
    if (!source_has_dataset(task->cx, task->sources[0], MATRIX_DATASET))
        return STATUS_OK;
    TRY(source_open_dataset(task->cx, task->sources[0], MATRIX_DATASET, matrix));
    const SourceInfo *info = &task_adopt_source(task, *matrix)->info;
    return info->rows == task->rows && info->columns == task->rows ? STATUS_OK : refuse_damage(task);
}

bool factors_are_unjudged(const System *system)
{
    return system->factors.method->exchanges && !like_sizes_have_note(system->task);
}

static bool is_permutation(const Index *order, Index count, double *seen)
{
    memset(seen, 0, (size_t)count * sizeof *seen);
    for (Index i = 0; i < count; i++)
        if (order[i] < 0 || order[i] >= count || seen[order[i]]++ > 0)
            return false;
    return true;
}

static bool adopt_scales(System *system, Scales scales)
{
    for (Index i = 0; i < system->A.rows; i++) {
        if (!isnormal(scales.by[i]))
            return false;
        scales.back[i] = 1 / scales.by[i];
        system->scaling.is_applied |= scales.by[i] != 1;
    }
    return true;
}

/* A Cholesky factor takes only the columns' scales, so no probe would see that the rows' differ from them. */
static bool have_matching_scales(const System *system)
{
    for (Index i = 0; !system->factors.method->exchanges && i < system->A.rows; i++)
        if (system->scaling.rows.by[i] != system->scaling.columns.by[i])
            return false;
    return true;
}

const Factorization *stored_method(const Task *task)
{
    static const Factorization *const methods[] = {&cholesky_method, &lu_method};
    const FactorFormat *format = task_operand(task, 0)->factor;
    for (size_t i = 0; format && i < COUNT_OF(methods); i++)
        if (strcmp(format->operation, methods[i]->operation) == 0)
            return methods[i];
    return NULL;
}

const Matrix *factors_at_hand(const Task *task)
{
    if (!task_operand(task, 0)->factor)
        return NULL;
    const Matrix *held = source_borrow(task->sources[0]);
    return held && matrix_type(*held) == task->type ? held : NULL;
}

static bool has_mild_scales(const System *system)
{
    for (Index i = 0; system->scaling.is_applied && i < system->A.rows; i++)
        if (scale_into_range(system->scaling.rows.by[i], system->precision) != 1 ||
            scale_into_range(system->scaling.columns.by[i], system->precision) != 1)
            return false;
    return true;
}

Status factors_identify(System *system)
{
    Task *task = system->task;
    const Settings *settings = task->settings;
    const SourceInfo *info = task_operand(task, 0);
    system->factors.method = stored_method(task);
    system->factors.triangle = info->factor->is_lower ? PART_LOWER : PART_UPPER;
    const char *misfit = settings->has_scale                     ? MARKED("--scale")
                         : settings->shift != 0                  ? MARKED("--shift")
                         : settings->mixed                       ? MARKED("--mixed")
                         : settings->triangle != TRIANGLE_BOTH   ? MARKED("--triangle")
                         : settings->triangular != TRIANGLE_BOTH ? MARKED("--triangular")
                                                                 : NULL;
    if (!misfit)
        return STATUS_OK;
    return fault_set(
        task->cx->fault, STATUS_USAGE,
        "%s cannot apply to the stored factors in %s; give the matrix itself, or name a factor to use "
        "it as a matrix: %s",
        misfit, info->name, factor_name(info).text);
}

Status factors_read(System *system)
{
    Task *task = system->task;
    const SourceInfo *info = task_operand(task, 0);
    if (type_is_double(task->type) && !type_is_double(info->type)) {
        system->precision = info->type;
        notes_add(task->cx->warnings,
                  "%s was factored in single precision, so the result has no more than that", info->name);
    }
    double summary[SUMMARY_SIZE] = {0};
    Stored stored[STORED_LIMIT];
    const int count = list_stored(system, summary, stored);
    for (int i = 0; i < count; i++)
        if (stored[i].values != source_borrow_array(task->sources[0], stored[i].name, stored[i].type))
            TRY(source_read_array(task->cx, task->sources[0], stored[i].name, stored[i].type,
                                  stored[i].rows * stored[i].columns, stored[i].values));
    const bool has_order =
        !system->factors.method->exchanges ||
        is_permutation(system->factors.pivots.permutation, system->A.rows, system->norms.sums);
    if (!has_order || !adopt_scales(system, system->scaling.rows) ||
        !adopt_scales(system, system->scaling.columns) || !have_matching_scales(system))
        return refuse_damage(task);
    if (system->scaling.is_applied || !system->sizes.are_alike) /* otherwise the probes see what matters */
        TRY(source_require_intact(task->cx, task->sources[0]));
    system->sizes.norm = summary[AT_NORM];
    const Scalar sign = CMPLX(summary[AT_SIGN_REAL], summary[AT_SIGN_IMAGINARY]);
    system->diagnostics = (Diagnostics){.log_abs_det = summary[AT_LOG_ABS_DET],
                                        .det_sign = task->settings->adjoint ? conj(sign) : sign,
                                        .rcond = summary[AT_RCOND]};
    return STATUS_OK;
}

Status factors_load(System *system, bool as_upper)
{
    Task *task = system->task;
    const bool turns = as_upper && task_operand(task, 0)->factor->is_lower;
    TRY(task_load_plain(task, 0, turns, system->A));
    if (turns) {
        matrix_conjugate(task->cx, system->A);
        system->factors.triangle = PART_UPPER;
    }
    system_scale_factors(system);
    return agree(task->cx);
}

Status factors_open(System *system)
{
    Task *task = system->task;
    const Matrix *at_hand = factors_at_hand(task);
    TRY(factors_read(system));
    if (!at_hand || !has_mild_scales(system)) {
        TRY(system_allocate(system));
        return factors_load(system, false);
    }
    system->factors.matrix = system->A = *at_hand;
    system->factors.is_unscaled = true;
    /* Their entries are then no longer of like size. */
    if (system->scaling.is_applied && task->cx->products.arithmetic == ARITHMETIC_AUTO)
        task_turn_native(task);
    return STATUS_OK;
}

void factors_excuse_full_check(Task *task)
{
    if (task->settings->verify != VERIFY_FULL)
        return;
    task->outcome->check.kind = VERIFY_PROBE;
    notes_add(task->cx->warnings,
              "--verify full needs the matrix itself; a factor file allows the probe check only");
}
