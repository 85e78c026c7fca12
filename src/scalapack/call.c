#include "scalapack/call.h"

#include "base/hash.h"
#include "base/profile.h"
#include "scalapack/stage.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { STAGE_ALIGNMENT = 512 };
#define MOST_ENTRIES ((Index)1 << 56) /* so that no count of bytes overflows */

const int WORK_QUERY = -1;

static const char BAD_ARGUMENT[] = "a bad argument";

/* The calls under way in this thread. An inner one comes from a real routine that a call was passed on to. */
static _Thread_local int depth;

void call_begin(Call *call, Routine *routine)
{
    *call = (Call){.routine = routine, .type = routine->type};
    depth++;
}

RealRoutine *call_real(Call *call)
{
    Routine *routine = call->routine;
    if (!routine->real) {
        void *address = dlsym(RTLD_NEXT, routine->symbol);
        memcpy((void *)&routine->real, (void *)&address, sizeof address);
    }
    if (!routine->real) {
        fprintf(stderr, "echelon: no library after libechelon_scalapack.so has %s; link ScaLAPACK after it\n",
                routine->name);
        abort();
    }
    return routine->real;
}

static void release(Call *call)
{
    redistribution_destroy(&call->redistribution);
    call->redistribution = (Redistribution){0};
    free(call->vector);
    call->vector = NULL;
}

static void tell(const Call *call, const char *outcome, const char *detail)
{
    if (call->grid->logs || (call->must_tell && call->grid->rank == 0))
        fprintf(stderr, "echelon: %s %d x %d %s%s\n", call->routine->name, call->rows, call->columns, outcome,
                detail);
}

/* The real routine may need the memory, and may never return. */
bool call_decline(Call *call, const char *reason)
{
    call->reason = reason;
    tell(call, "passed on: ", reason);
    if (call->redistribution.grid)
        stage_release(call->grid);
    release(call);
    return false;
}

void call_end(Call *call)
{
    depth--;
    if (!call->grid || call->reason)
        return;
    if (!call->grid->stage.is_kept)
        stage_release(call->grid);
    release(call);
    char seconds[32];
    snprintf(seconds, sizeof seconds, "%.2f s", clock_seconds() - call->began);
    tell(call, "taken, ", seconds);
}

bool call_is_large(Call *call, const int *descriptor, Extent extent)
{
    const Grid *grid = call->grid = depth > 1 ? NULL : grid_of(descriptor[CTXT]);
    if (!grid)
        return false;
    call->rows = extent.rows;
    call->columns = extent.columns;
    if (grid->least_order == MEASURED_THRESHOLD ? !extent.pays_off
                                                : index_max(extent.order, 0) < grid->least_order)
        return call_decline(call, "under the threshold");
    if (*grid->refusal)
        return call_decline(call, grid->refusal);
    call->began = clock_seconds();
    return true;
}

bool call_is_sound(Call *call, const Arguments *arguments)
{
    enum { IS_WRONG, IS_QUERY, IS_EMPTY, GREATEST_HASH, LEAST_HASH, FINDINGS };
    Index found[FINDINGS] = {arguments->is_wrong, arguments->is_query};
    uint64_t hash = hash_bytes(hash_text(HASH_START, call->routine->name), arguments->letters, 2);
    for (Operand *const *A = arguments->operands; *A; A++) {
        found[IS_WRONG] |= !(*A)->is_valid || (*A)->context != arguments->operands[0]->context;
        found[IS_EMPTY] |= (*A)->axes[0].size == 0 || (*A)->axes[1].size == 0;
        hash = hash_bytes(hash, (*A)->axes, sizeof(*A)->axes);
    }
    found[GREATEST_HASH] = (Index)(hash >> 1);
    found[LEAST_HASH] = -found[GREATEST_HASH];
    grid_maximum(call->grid, found, FINDINGS);
    if (found[IS_WRONG])
        return call_decline(call, BAD_ARGUMENT);
    if (found[GREATEST_HASH] != -found[LEAST_HASH])
        return call_decline(call, "the ranks differ in its arguments");
    if (found[IS_QUERY])
        return call_decline(call, "a workspace query");
    return !found[IS_EMPTY] || call_decline(call, "nothing to compute");
}

bool call_prepare(Call *call, Operand *const *operands, size_t vector_bytes)
{
    Grid *grid = call->grid;
    if (!grid_elect(grid))
        return call_decline(call, grid->refusal);
    const Index size = (Index)type_size(call->type);
    Index end = 0; /* in entries */
    for (Operand *const *A = operands; *A && end < MOST_ENTRIES; A++) {
        (*A)->staged_at = (*A)->takes_first_place ? 0 : (size_t)(end * size);
        if (!(*A)->takes_first_place)
            end += round_up((*A)->axes[0].size * staged_width(grid, *A), STAGE_ALIGNMENT);
    }
    if (end >= MOST_ENTRIES || !stage_reserve(grid, (size_t)(end * size)))
        return call_decline(call, "host memory is short");
    call->vector = calloc(1, vector_bytes + 1);
    const bool has_memory = redistribution_create(&call->redistribution, grid, call->type, operands);
    return !grid_any(grid, !has_memory || !call->vector) || call_decline(call, "host memory is short");
}

bool work_is_query(const Work *work)
{
    for (int i = 0; i < WORK_LIMIT; i++)
        if (work[i].length && *work[i].length == WORK_QUERY)
            return true;
    return false;
}

/* An answer in single precision has been rounded, and so is the length that it is compared with. */
static bool suffices(const Call *call, const Work *work)
{
    if (!work->length)
        return true;
    if (work->kind == WORK_INTEGER) {
        int needed;
        memcpy(&needed, work->answer, sizeof needed);
        return *work->length >= needed;
    }
    const double length = type_is_double(call->type) ? (double)*work->length : (float)*work->length;
    return length >= creal(scalar_get(type_real(call->type), work->answer, 0));
}

bool call_has_work(Call *call, const Work *work, int info, int *refusal)
{
    Index found[] = {-(Index)info, false};
    for (int i = 0; i < WORK_LIMIT; i++)
        found[1] |= !suffices(call, &work[i]);
    grid_maximum(call->grid, found, COUNT_OF(found));
    *refusal = (int)-found[0];
    return !(found[0] || found[1]) || call_decline(call, found[0] ? BAD_ARGUMENT : "too little workspace");
}

void work_answer(const Call *call, const Work *work)
{
    const size_t sizes[] = {[WORK_SCALAR] = type_size(call->type),
                            [WORK_REAL] = type_size(type_real(call->type)),
                            [WORK_INTEGER] = sizeof(int)};
    for (int i = 0; i < WORK_LIMIT; i++)
        if (work[i].values && (!work[i].length || *work[i].length > 0))
            memcpy(work[i].values, work[i].answer, sizes[work[i].kind]);
}
