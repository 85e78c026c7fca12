#include "ops/linear_systems/attempts.h"

#include "ops/arithmetic.h"
#include "ops/linear_systems/factors.h"

/* What a failed attempt must not leave behind. */
typedef struct {
    Facts result;
    int warnings, remarks;
} Said;

static Said said_so_far(const Task *task)
{
    return (Said){task->outcome->result, task->cx->warnings->count, task->outcome->remarks.count};
}

static void take_back(Task *task, const Said *said)
{
    fault_clear(task->cx->fault);
    task->outcome->result = said->result;
    task->outcome->check = (Check){0};
    task->outcome->remarks.count = said->remarks;
    notes_take_back(task->cx->warnings, said->warnings);
}

/* The shifts are these powers of ten times the mean diagonal. */
enum { LARGEST_JITTER = -3 };

Status attempt_with_jitter(System *system, Attempt attempt, void *state)
{
    Task *task = system->task;
    const bool is_hermitian = system->form == FORM_HERMITIAN;
    const Said said = said_so_far(task);
    for (int next = least_jitter_exponent(task->type);; next++) {
        TRY(system_prepare(system));
        if (is_hermitian)
            facts_set_real(&task->outcome->result, "shift", creal(task->settings->shift) + system->jitter);
        const Status status = attempt(state, false);
        const bool is_spoilt = system->is_unusable && (status == STATUS_OK || status == STATUS_NO_RESULT);
        if (is_spoilt && is_hermitian && task->settings->jitter && next <= LARGEST_JITTER &&
            system->mean_diagonal > 0) {
            take_back(task, &said);
            system->jitter = pow(10, next) * system->mean_diagonal;
            continue;
        }
        if (status == STATUS_OK && system->jitter > 0)
            notes_add(
                task->cx->warnings,
                "the matrix is not positive definite as given, to working precision; --jitter added a shift "
                "of %.3g (1e%d times the mean diagonal), and the result is that of the shifted matrix",
                system->jitter, next - 1);
        return status;
    }
}

typedef struct {
    Strategy strategy;
    double growth; /* of the pivots, where that is enough to explain the failure; else 0 */
    Fault fault;   /* none if --force took the result of a matrix that seemed singular */
    Facts result;
    Check check;
} Failure;

/* A random matrix's pivots grow by less than its order. */
static double telling_growth(const System *system)
{
    double largest = 0;
    for (Index j = 0; j < system->A.columns; j++)
        largest = larger(largest, scalar_modulus(system->pivots.candidates[j]));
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

static Status give_up(System *system, const Failure *failure, Attempt attempt, void *state)
{
    Task *task = system->task;
    const bool slips = task->settings->verify == VERIFY_OFF && failure->fault.status == STATUS_CHECK_FAILED;
    if (slips)
        notes_add(task->cx->warnings, "the result would fail its check%s; --verify off lets it through",
                  failure->growth > 0 ? ", because of pivot growth" : "");
    if (slips || !faulted(&failure->fault)) {
        system_adopt(system, failure->strategy);
        TRY(system_prepare(system));
        return attempt(state, false);
    }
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
                                   : "try double precision with --type");
}

/* --force is the last resort, wherever the scaling or growth may be what makes the matrix seem singular. */
static bool calls_for_another_way(const System *system, Status status)
{
    if (status == STATUS_OK)
        return system->is_unusable && (system->is_scaled || telling_growth(system) > 0);
    return (status == STATUS_NO_RESULT || status == STATUS_CHECK_FAILED) &&
           !task_starts_over(system->task, status);
}

Status attempt_every_way(System *system, Attempt attempt, void *state)
{
    if (system->form == FORM_HERMITIAN)
        return attempt_with_jitter(system, attempt, state);
    Task *task = system->task;
    const Said said = said_so_far(task);
    const bool searches_rows = system->strategy.searches_rows;
    Failure kept = {0};
    /* Where no line needed scaling, the order of scaling changes nothing. */
    for (int number = 0; number < 2 || (number < 2 * system->scaling_count && system->is_scaled); number++) {
        system_adopt(system, (Strategy){searches_rows != (number % 2 == 1), number / 2});
        TRY(system_prepare(system));
        const Status status = attempt(state, true);
        if (!calls_for_another_way(system, status))
            return status;
        const Failure failure = {system->strategy, telling_growth(system), *task->cx->fault,
                                 task->outcome->result, task->outcome->check};
        if (number == 0 || says_more(&failure, &kept))
            kept = failure;
        take_back(task, &said);
    }
    return give_up(system, &kept, attempt, state);
}
