#include "ops/linear_systems/retries.h"

#include <inttypes.h>

/* The shifts of --jitter are the powers of ten from the least to this, times the mean diagonal. */
enum { LARGEST_JITTER = -3 };

static int least_jitter_exponent(ScalarType type)
{
    return type_is_double(type) ? -12 : -6;
}

/* The least jitter must leave a digit both in a solution, and in most entries of the diagonal. */
static bool jitter_leaves_digits(const System *system)
{
    const double share = pow(10, least_jitter_exponent(system->task->type));
    Index swamped = 0;
    for (Index i = 0; i < system->A.rows; i++) {
        const double root = 1 / (system->sizes.row_balance[i] * system->scaling.rows.by[i]);
        swamped += 10 * share * system->sizes.mean_diagonal > root * root;
    }
    return system->sizes.mean_diagonal > 0 && 4 * swamped <= system->A.rows &&
           share > 10 * type_epsilon(system->task->type) * system->sizes.balanced_norm;
}

static const char *remedy_for_indefinite(const System *system)
{
    if (system->task->settings->jitter)
        return MARKED("a larger --shift may help");
    if (!type_is_double(system->task->type))
        return MARKED(
            "if it nearly is, try double precision with --type, or add a noise variance with --shift, "
            "which "
            "changes the problem");
    return jitter_leaves_digits(system)
               ? MARKED(
                     "if it nearly is, --shift or --jitter adds to its diagonal, which changes the problem")
               : MARKED("if it nearly is, --shift adds to its diagonal, which changes the problem");
}

Status refuse_indefinite(System *system)
{
    Task *task = system->task;
    const Index minor = system->factors.failed_minor;
    system->diagnostics.is_unusable = true;
    facts_set_integer(&task->outcome->result, "failed_minor", minor);
    return fault_set(task->cx->fault, STATUS_NO_RESULT,
                     "%s is not positive definite%s: its leading minor of order %" PRId64
                     " is not positive; %s; "
                     "`lu` or `solve` without --spd takes an indefinite matrix",
                     task_operand(task, 0)->name,
                     task->attempt->variant.jitters > 0 ? ", even with the largest jitter" : "", minor,
                     remedy_for_indefinite(system));
}

Status retry_with_jitter(System *system, Status status)
{
    Task *task = system->task;
    Variant *variant = &task->attempt->variant;
    const int next = least_jitter_exponent(task->type) + variant->jitters;
    const bool is_spoilt =
        system->diagnostics.is_unusable && (status == STATUS_OK || status == STATUS_NO_RESULT);
    if (is_spoilt && task->settings->jitter && next <= LARGEST_JITTER && system->sizes.mean_diagonal > 0) {
        variant->jitters++;
        variant->jitter = pow(10, next) * system->sizes.mean_diagonal;
        return task_retry(task);
    }
    if (status == STATUS_OK && variant->jitters > 0)
        notes_add(
            task->cx->warnings,
            "the matrix is not positive definite as given, to working precision; --jitter added a shift "
            "of %.3g (1e%d times the mean diagonal), and the result is that of the shifted matrix",
            variant->jitter, next - 1);
    return status;
}

bool system_may_retry(const System *system)
{
    return system->factors.method->exchanges && !system_is_stored(system) &&
           !system->task->attempt->variant.is_final;
}

/* A random matrix's pivots grow by less than its order. */
static double telling_growth(const System *system)
{
    double largest = 0;
    for (Index j = 0; j < system->A.columns; j++)
        largest = larger(largest, scalar_modulus(system->factors.pivots.candidates[j]));
    const double growth = isnan(largest) ? INFINITY : largest / system->sizes.largest;
    return growth > 64 + (double)system->A.rows ? growth : 0;
}

/* A failure without growth says something about the matrix; one that got as far as its check says more. */
static bool says_more(const Failure *a, const Failure *b)
{
    if (!faulted(&a->fault) || !faulted(&b->fault))
        return faulted(&b->fault);
    if (a->growth != b->growth)
        return a->growth < b->growth;
    return a->fault.status == STATUS_CHECK_FAILED && b->fault.status != STATUS_CHECK_FAILED;
}

static bool slips_through(const Task *task, const Failure *failure)
{
    return task->settings->verify == VERIFY_OFF && failure->fault.status == STATUS_CHECK_FAILED;
}

/* Once no variant is left: repeats the best one, if the options let its result stand, or reports its failure.
 */
static Status give_up(Task *task, Variant *variant)
{
    const Failure *failure = &variant->telling;
    if (slips_through(task, failure) || !faulted(&failure->fault)) {
        variant->number = failure->variant;
        variant->is_final = true;
        return task_retry(task);
    }
    fault_clear(task->cx->fault);
    *task->cx->warnings = failure->warnings;
    task->outcome->result = failure->result;
    task->outcome->check = failure->check;
    if (failure->growth == 0)
        return fault_adopt(task->cx->fault, &failure->fault);
    return fault_set(
        task->cx->fault, failure->fault.status,
        "pivot growth spoils the elimination of %s: its entries grow %.2g-fold or more, whether rows "
        "or columns are exchanged, so no result was written; %s",
        task_operand(task, 0)->name, failure->growth,
        type_is_double(task->type) ? "its rows and columns in another order may grow less"
                                   : MARKED("try double precision with --type"));
}

/* --force is the last resort, wherever the scaling or growth may be what makes the matrix seem singular. */
static bool calls_for_another_way(const System *system, Status status)
{
    if (status == STATUS_OK)
        return system->diagnostics.is_unusable && (system->scaling.is_applied || telling_growth(system) > 0);
    return status_is_numerical(status) && !task_needs_native(system->task, status);
}

Status retry_other_variants(System *system, Status status)
{
    Task *task = system->task;
    Context *cx = task->cx;
    Variant *variant = &task->attempt->variant;
    if (variant->is_final && slips_through(task, &variant->telling))
        notes_add(cx->warnings, "the result would fail its check%s; --verify off lets it through",
                  variant->telling.growth > 0 ? ", because of pivot growth" : "");
    if (!system_may_retry(system) || !calls_for_another_way(system, status))
        return status;
    const Failure failure = {variant->number,       telling_growth(system), *cx->fault,
                             task->outcome->result, task->outcome->check,   *cx->warnings};
    if (variant->number == 0 || says_more(&failure, &variant->telling))
        variant->telling = failure;
    /* Where nothing needed scaling, the way to scale changes nothing. */
    const int count = 2 * (system->scaling.is_applied ? system->scaling.count : 1);
    return ++variant->number < count ? task_retry(task) : give_up(task, variant);
}
