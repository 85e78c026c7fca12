#include "ops/linear_systems/diagnostics.h"

/* Moves a power of two from a number to the exponent, if a product of two such could leave the range. */
static double moderated(double size, double *exponent)
{
    if (size > 0x1p-300 && size < 0x1p300)
        return size;
    int own = 0;
    size = frexp(size, &own);
    *exponent += own;
    return size;
}

/* Exponents add exactly, so that neither overflow nor scaling costs a digit. */
void determinant_from_pivots(System *system, const Scalar *pivots, int power, Scalar sign)
{
    double fraction = 1, exponent = 0;
    bool is_negated = false;
    system->diagnostics = (Diagnostics){.log_abs_det = -INFINITY};
    for (Index i = 0; i < system->A.rows; i++) {
        const double size = scalar_modulus(pivots[i]);
        if (size == 0)
            return;
        if (cimag(pivots[i]) == 0 && isfinite(size))
            is_negated ^= creal(pivots[i]) < 0;
        else
            sign *= pivots[i] / size;
        for (int times = 0; times < power; times++)
            fraction = moderated(fraction * moderated(size, &exponent), &exponent);
        if (system->scaling.is_applied)
            exponent -= ilogb(system->scaling.rows.by[i]) + ilogb(system->scaling.columns.by[i]);
    }
    int rest = 0;
    fraction = frexp(fraction, &rest);
    system->diagnostics.log_abs_det = log(2 * fraction) + (exponent + rest - 1) * M_LN2;
    system->diagnostics.det_sign = (is_negated ? -sign : sign) / scalar_modulus(sign);
}

/* An inverse that overflowed belongs to a singular matrix. The last digits are dropped: they mean nothing,
 * and a norm's would depend on the rank count. */
static Status settle_rcond(System *system, double inverse_norm)
{
    const double rcond = 1 / inverse_norm / system->sizes.balanced_norm;
    int exponent = 0;
    const double fraction = round(frexp(isfinite(rcond) ? fmin(rcond, 1) : 0, &exponent) * 0x1p12);
    system->diagnostics.rcond = ldexp(fraction, exponent - 12);
    comm_reduce_all(system->task->cx->comm, &system->diagnostics.rcond, 1, REDUCE_MIN);
    return agree(system->task->cx);
}

/* The estimate has brought a Hermitian factor's pivots, for which its method would wait behind the solves. */
static void take_determinant(void *state)
{
    System *system = state;
    if (system->factors.method->is_hermitian)
        determinant_from_pivots(system, system->factors.pivots.candidates, 2, 1);
    else
        system->factors.method->determinant(system);
}

Status diagnose_factors_testing(System *system, ProbeTest *test)
{
    Context *cx = system->task->cx;
    const Factors *factors = &system->factors;
    Estimation asked = {system->sizes.row_balance,
                        system->sizes.column_balance,
                        test,
                        system->spare,
                        factors->method->is_hermitian ? factors->pivots.candidates : NULL,
                        take_determinant,
                        system};
    double norm = 0;
    TRY(pluq_estimate_inverse_norm(cx, factors_rough_triangles(factors), asked, &norm));
    if (system->diagnostics.det_sign == 0)
        return STATUS_OK;
    TRY(settle_rcond(system, norm));
    if (!pblas_has_rough_solves(cx) ||
        system->diagnostics.rcond >= pow(type_epsilon(matrix_type(factors->matrix)), 2.0 / 3))
        return STATUS_OK;
    /* This near to singular, the blocks' inverses can be a thousand times out, and rcond with them. */
    asked = (Estimation){asked.row_balance, asked.column_balance, .spare = asked.spare};
    TRY(pluq_estimate_inverse_norm(cx, factors_triangles(factors), asked, &norm));
    return settle_rcond(system, norm);
}

Status diagnose_factors(System *system)
{
    return system_is_stored(system) ? STATUS_OK : diagnose_factors_testing(system, NULL);
}

Status diagnose_inverse(System *system, const double *column_sums)
{
    double norm = 0;
    for (Index j = 0; j < system->A.rows; j++)
        norm = larger(norm, column_sums[j] / system->sizes.row_balance[j]);
    return settle_rcond(system, norm);
}

static double smallest_over_largest(Scales scales, Index count)
{
    return 1 / largest_of(scales.back, count) / largest_of(scales.by, count);
}

static void record(const System *system)
{
    const Diagnostics diagnostics = system->diagnostics;
    const Scaling *scaling = &system->scaling;
    Facts *result = &system->task->outcome->result;
    facts_set_real(result, "log_abs_det", diagnostics.log_abs_det);
    facts_set_pair(result, "det_sign", creal(diagnostics.det_sign), cimag(diagnostics.det_sign) + 0);
    facts_set_real(result, "rcond", diagnostics.rcond);
    if (scaling->is_applied)
        facts_set_real(result, "scale_ratio",
                       smallest_over_largest(scaling->rows, system->A.rows) *
                           smallest_over_largest(scaling->columns, system->A.columns));
}

void diagnostics_announce(System *system)
{
    const Diagnostics diagnostics = system->diagnostics;
    Task *task = system->task;
    const double epsilon = type_epsilon(system->precision), digits = round(-log10(epsilon));
    record(system);
    system->diagnostics.is_unusable = diagnostics.rcond < epsilon;
    if (system->diagnostics.is_unusable)
        notes_add(
            task->cx->warnings,
            "the matrix is singular to working precision (rcond %.2g): a solution would lose all of its "
            "%.0f digits",
            diagnostics.rcond, digits);
    else if (diagnostics.rcond < sqrt(epsilon))
        notes_add(
            task->cx->warnings,
            "the matrix is ill-conditioned (rcond %.2g): a solution is likely to lose about %.0f of its "
            "%.0f digits",
            diagnostics.rcond, round(-log10(diagnostics.rcond)), digits);
}

Status diagnostics_require_regular(System *system)
{
    const Diagnostics diagnostics = system->diagnostics;
    Task *task = system->task;
    const ScalarType precision = system->precision;
    const double epsilon = type_epsilon(precision);
    if (diagnostics.det_sign != 0 && (diagnostics.rcond >= epsilon || task->settings->force)) {
        diagnostics_announce(system);
        return STATUS_OK;
    }
    record(system);
    system->diagnostics.is_unusable = true;
    if (diagnostics.det_sign == 0)
        return fault_set(task->cx->fault, STATUS_NO_RESULT,
                         "%s is singular: a pivot is exactly zero; `rref` shows its rank and which columns "
                         "depend on the others, and --shift regularises it",
                         task_operand(task, 0)->name);
    return fault_set(
        task->cx->fault, STATUS_NO_RESULT,
        "%s is singular to working precision (rcond %.2g is under %.2g); %s`rref` shows its rank, "
        "--shift regularises it, and --force writes the result regardless",
        task_operand(task, 0)->name, diagnostics.rcond, epsilon,
        type_is_double(precision) ? "" : MARKED("double precision (--type) may do, "));
}
