/*   A = U S V^H      X^H = U S^+ V^H,   which takes A's place   */
#include "ops/spectra/singular/pseudo_inverse.h"

#include "linalg/spectra/standard_form.h"
#include "matrix/parts.h"
#include "ops/spectra/singular/check.h"
#include "ops/spectra/singular/damage.h"

typedef struct {
    Decomposition d;
    Index rank;
    double *weights; /* S^+ / 2^exponent, of which the largest is about 1 */
    int exponent;
} Inverting;

static Status multiply_out(Inverting *p)
{
    const Decomposition *d = &p->d;
    const double *values = d->triples.values;
    p->rank = decomposition_rank(d, d->count);
    if (p->rank == 0) {
        matrix_fill(d->task->cx, d->A, PART_ALL, 0);
        return STATUS_OK;
    }
    p->exponent = -ilogb(values[p->rank - 1]);
    for (Index j = 0; j < p->rank; j++)
        p->weights[j] = 1 / ldexp(values[j], p->exponent);
    return decomposition_multiply(d, PRODUCT_AS_PLANNED, p->weights, p->rank, 0, d->A);
}

static Status invert(Inverting *p)
{
    while (task_next_run(p->d.task, decomposition_reload, &p->d)) {
        TRY(decomposition_run(&p->d));
        TRY(multiply_out(p));
    }
    return agree(p->d.task->cx);
}

/* The full check of the decomposition takes the result's memory, so that is then formed again. */
static Status check(Inverting *p)
{
    Decomposition *d = &p->d;
    double ratio = 0;
    if (d->damage != DAMAGE_RESULT)
        damage_triples(d);
    TRY(decomposition_check(d, &ratio));
    if (d->task->settings->verify == VERIFY_FULL)
        TRY(multiply_out(p));
    if (d->damage == DAMAGE_RESULT)
        matrix_damage(d->task->cx, d->A);
    if (p->rank > 0)
        TRY(decomposition_check_product(d, p->weights, p->rank, d->A, &ratio));
    return decomposition_judge(d, ratio);
}

Status pseudo_invert(Task *task, Matrix *X)
{
    const SourceInfo *info = task_operand(task, 0);
    if (info->factor)
        return fault_set(
            task->cx->fault, STATUS_INPUT,
            "%s holds a factorization, and --pseudo takes a matrix; leave it out, or name the factor "
            "itself: %s",
            info->name, factor_name(info).text);
    const Index n = index_min(task->rows, task->columns);
    Inverting p = {decomposition_for(task, n, true), .weights = NULL};
    TRY(decomposition_plan(&p.d));
    p.weights = task_array(task, n, sizeof *p.weights);
    TRY(decomposition_load(&p.d, false));
    task->outcome->flops += type_operations(task->type) * 2 * (double)p.d.A.rows * (double)n * (double)n;
    const Status status = invert(&p);
    decomposition_end(&p.d);
    TRY(status);
    if (task->settings->verify != VERIFY_OFF)
        TRY(check(&p));
    decomposition_report(&p.d, n);

    if (p.rank > 0)
        decomposition_warn_of_underflow(&p.d, ldexp(p.weights[p.rank - 1], p.exponent + p.d.exponent),
                                        "pseudo-inverse is");
    matrix_scale_by_power(task->cx, p.d.A, p.exponent + p.d.exponent);
    matrix_conjugate(task->cx, p.d.A);
    *X = task_is_wide(task) ? p.d.A : matrix_transposed(p.d.A);
    return task_require_finite_result(task, *X);
}
