#include "runtime/readiness.h"

#include "local/product/rates.h"

static Family family_for(const Context *cx, Arithmetic arithmetic)
{
    const DeviceInfo *info = device_info(cx->device);
    return arithmetic == ARITHMETIC_INTEGER ? info->integer_family : info->family;
}

/* Admission has the message for a precision that the device lacks. */
static void prove_once(Context *cx, Arithmetic arithmetic, ScalarType type, Fault *reason)
{
    const unsigned proof = 1U << (type + (arithmetic == ARITHMETIC_INTEGER ? WORKING_TYPE_COUNT : 0));
    if ((device_info(cx->device)->has_double || !type_is_double(type)) && !(cx->proofs & proof) &&
        !faulted(reason) && local_prove(cx->bulk, arithmetic, type, reason))
        cx->proofs |= proof;
}

/* FAMILY_AUTO if there is none. A GPU would take for ever over a CPU's kernels. */
static Family next_family(const Context *cx, Arithmetic arithmetic)
{
    const Family family = family_for(cx, arithmetic);
    if (arithmetic == ARITHMETIC_INTEGER)
        return family == FAMILY_TENSOR || family == FAMILY_MMA ? FAMILY_GPU : FAMILY_AUTO;
    const Family next = family == FAMILY_TENSOR           ? FAMILY_MMA
                        : family != FAMILY_GPU            ? FAMILY_GPU
                        : device_info(cx->device)->is_gpu ? FAMILY_AUTO
                                                          : FAMILY_CPU;
    return cx->passed_over & 1U << next ? FAMILY_AUTO : next;
}

static void take_family(Context *cx, Arithmetic arithmetic, Family next)
{
    const Family native = device_info(cx->device)->family;
    device_take_kernels(cx->device, arithmetic == ARITHMETIC_INTEGER ? native : next, next);
    if (arithmetic == ARITHMETIC_INTEGER) {
        cx->proofs &= (1U << WORKING_TYPE_COUNT) - 1;
        return;
    }
    cx->proofs = 0;
    cx->passed_over |= 1U << native;
    cx->fast = cx->bulk;
}

/* Collective. `own` is this rank's failure, if it had one. */
static Status pass_over(Context *cx, Arithmetic arithmetic, const Fault *own)
{
    const bool is_integer = arithmetic == ARITHMETIC_INTEGER;
    const char *kernels = is_integer ? "integer kernels" : "kernels";
    const Family family = family_for(cx, arithmetic), next = next_family(cx, arithmetic);
    Fault news = {0};
    if (faulted(own) && next == FAMILY_AUTO)
        fault_set(cx->fault, STATUS_RESOURCE,
                  "the %s family's %s failed their proof, and no others are left; try %s: %.3500s",
                  family_name(family), kernels,
                  is_integer ? MARKED("--arithmetic native") : MARKED("another driver or --device"),
                  own->message);
    else if (faulted(own))
        fault_set(&news, STATUS_RESOURCE, "the %s family's %s failed their proof, so %s%s are used: %.600s",
                  family_name(family), kernels, is_integer ? "" : family_name(next),
                  is_integer ? "native or plain integer products" : " kernels", own->message);
    TRY(agree(cx));
    comm_agree(cx->comm, &news);
    notes_add(cx->warnings, "%s", news.message);
    cx->warnings->lasting = cx->warnings->count;

    double has_failed[FAMILY_COUNT] = {0};
    has_failed[family] = faulted(own);
    comm_reduce_all(cx->comm, has_failed, FAMILY_COUNT, REDUCE_MAX);
    if (has_failed[family] > 0 && next != FAMILY_AUTO)
        take_family(cx, arithmetic, next);
    Placement mine = cx->placements[comm_rank(cx->comm)];
    mine.device.family = device_info(cx->device)->family;
    comm_gather_all(cx->comm, &mine, sizeof mine, cx->placements);
    return agree(cx);
}

/* Collective. Until kernels pass, or with `tries_next` false, only the present ones. */
static Status prove(Context *cx, Arithmetic arithmetic, const ScalarType types[2], bool tries_next)
{
    do {
        Fault reason = {0};
        prove_once(cx, arithmetic, types[0], &reason);
        prove_once(cx, arithmetic, types[1], &reason);
        if (!comm_any(cx->comm, faulted(&reason)))
            return agree(cx);
        TRY(pass_over(cx, arithmetic, &reason));
    } while (tries_next);
    return STATUS_OK;
}

/* Collective. Of the ranks on one card the first measures, alone. All then take the most cautious gain. */
static void settle_gain(Context *cx, ScalarType type, bool measures)
{
    const int rank = comm_rank(cx->comm);
    Gain gain = GAIN_AT_BEST;
    if (family_for(cx, ARITHMETIC_INTEGER) == FAMILY_MMA && cx->placements[rank].first_sharer == rank)
        gain = measures ? local_measured_gain(cx->bulk, type) : local_expected_gain(cx->bulk, type);
    double gravest[] = {(double)gain.depth, (double)gain.side};
    comm_reduce_all(cx->comm, gravest, COUNT_OF(gravest), REDUCE_MAX);
    device_set_gain(cx->device, type, (Gain){(Index)gravest[0], (Index)gravest[1]});
}

Status context_ready_kernels(Context *cx, ScalarType type, ScalarType other)
{
    device_set_gain(cx->device, type, GAIN_AT_BEST);
    device_set_gain(cx->device, other, GAIN_AT_BEST);
    const Stage stage = profile_enter(cx->profile, STAGE_BUILD);
    const Status status = prove(cx, ARITHMETIC_NATIVE, (ScalarType[]){type, other}, true);
    profile_enter(cx->profile, stage);
    return status;
}

static Status prove_program(Context *cx, const KnownProblems *problems, ScalarType type, bool needs_dense)
{
    const Stage stage = profile_enter(cx->profile, STAGE_BUILD);
    while (!needs_dense || context_ready_kernels(cx, type, type) == STATUS_OK) {
        Fault reason = {0};
        if (device_info(cx->device)->has_double || !type_is_double(type))
            local_prove_program(cx->bulk, problems, type, &reason);
        if (!comm_any(cx->comm, faulted(&reason)) || pass_over(cx, ARITHMETIC_NATIVE, &reason) != STATUS_OK ||
            problems->is_chosen_by_family)
            break;
    }
    profile_enter(cx->profile, stage);
    return agree(cx);
}

Status context_ready_program(Context *cx, const KnownProblems *problems, ScalarType type)
{
    return prove_program(cx, problems, type, true);
}

Status context_ready_program_alone(Context *cx, const KnownProblems *problems, ScalarType type)
{
    return prove_program(cx, problems, type, false);
}

Status context_ready_integers(Context *cx, ScalarType type, ScalarType other, bool are_required)
{
    const Stage stage = profile_enter(cx->profile, STAGE_BUILD);
    if (prove(cx, ARITHMETIC_INTEGER, (ScalarType[]){type, other}, are_required) == STATUS_OK) {
        settle_gain(cx, type, !are_required);
        if (other != type)
            settle_gain(cx, other, !are_required);
    }
    profile_enter(cx->profile, stage);
    return agree(cx);
}
