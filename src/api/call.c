/* The beginning and the end of a call, and its message. */
#include "api/internal.h"

#include "api/process.h"
#include "base/hash.h"
#include "comm/handle.h"
#include "command/options.h"
#include "file/hdf5/guest.h"
#include "matrix/admission.h"
#include "matrix/slabs/scratch.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static _Thread_local char message[MESSAGE_SIZE];

const char *echelon_version(void)
{
    return ECHELON_VERSION;
}

const char *echelon_message(void)
{
    return message;
}

static size_t word_length(const char *text)
{
    return strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-");
}

/* Of the option's value at the start of `text`; 0 if the sentence just goes on. */
static size_t value_length(const Option *option, const char *text)
{
    if (isdigit((unsigned char)*text)) {
        size_t length = strcspn(text, " ;:)");
        while (text[length - 1] == '.' || text[length - 1] == ',')
            length--;
        return length;
    }
    const size_t length = word_length(text);
    for (const char *choice = option->value; choice && length > 0; choice = strchr(choice, '|')) {
        choice += *choice == '|';
        if (word_length(choice) == length && strncmp(choice, text, length) == 0)
            return length;
    }
    return 0;
}

void respell(const char *text, char *respelt, size_t size)
{
    size_t used = 0;
    for (const char *at = text; *at && used + 1 < size;) {
        const bool starts_word = at == text || strchr(" (", at[-1]);
        const size_t length = starts_word && strncmp(at, "--", 2) == 0 ? word_length(at + 2) : 0;
        const Option *option = length > 0 ? option_named(at + 2, length) : NULL;
        if (!option) {
            respelt[used++] = *at++;
            continue;
        }
        at += 2 + length;
        const size_t value = *at == ' ' && option->kind != VALUE_NONE ? value_length(option, at + 1) : 0;
        used += (size_t)snprintf(respelt + used, size - used, "`%s%s%.*s`", option->name, value ? "=" : "",
                                 (int)value, at + (value > 0));
        at += value ? value + 1 : 0;
    }
    respelt[used < size ? used : size - 1] = '\0';
}

echelon_status conclude(const Fault *fault)
{
    respell(fault->status == STATUS_INTERRUPTED ? "interrupted" : fault->message, message, sizeof message);
    return (echelon_status)fault->status;
}

echelon_status conclude_ok(void)
{
    *message = '\0';
    return ECHELON_OK;
}

echelon_status refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return ECHELON_USAGE;
}

echelon_status call_begin(Call *call, echelon_context context)
{
    if (!context)
        return refuse("the context or the result is NULL");
    if (process_is_forked())
        return refuse(
            "OpenCL does not survive a fork; start this process afresh, or fork before the first context");
    pthread_mutex_lock(&context->turn);
    if (!context->is_open || (context->uses_mpi && !comm_mpi_is_running())) {
        const char *cause = context->is_open ? "MPI has been finalized" : "the context has been destroyed";
        pthread_mutex_unlock(&context->turn);
        return refuse("%s, and what belonged to it is of no more use", cause);
    }
    /* The caller may trap NaN and overflow, round otherwise, or write numbers with a comma. */
    *call = (Call){.context = context, .neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    call->locale = uselocale(call->neutral);
    fegetenv(&call->floating_point);
    fesetenv(FE_DFL_ENV);
    context->stop = 0;
    return ECHELON_OK;
}

echelon_status call_end(Call *call)
{
    echelon_context context = call->context;
    const echelon_status status = conclude(&context->fault);
    fault_clear(&context->fault);
    fesetenv(&call->floating_point);
    uselocale(call->locale);
    freelocale(call->neutral);
    pthread_mutex_unlock(&context->turn);
    return status;
}

/* No call resumes another, so each has scratch files of its own. */
void work_begin(Context *cx, const Command *command)
{
    const double moment[] = {clock_seconds(), getpid()};
    cx->budget = command->choice.budget;
    cx->budget.identity = hash_bytes(hash_text(HASH_START, cx->placements[0].host), moment, sizeof moment);
    comm_broadcast(cx->comm, &cx->budget.identity, sizeof cx->budget.identity, 0);
    context_apply_budget(cx);
    h5_begin_visit();
}

void work_end(Context *cx)
{
    h5_end_visit();
    device_finish(cx->device);
    device_release_spares(cx->device);
    if (faulted(cx->fault) && cx->budget.scratch)
        checkpoints_remove(&cx->budget);
    cx->budget.scratch = NULL;
}

Status require_same(Context *cx, const void *bytes, size_t count, const char *what)
{
    TRY(agree(cx));
    const uint64_t mine = hash_bytes(HASH_START, bytes, count);
    uint64_t first = mine;
    comm_broadcast(cx->comm, &first, sizeof first, 0);
    if (first != mine)
        fault_set(cx->fault, STATUS_USAGE,
                  "ranks 0 and %d differ in %s; a collective call needs the same on all", comm_rank(cx->comm),
                  what);
    return agree(cx);
}

char *copy_text(Fault *fault, const char *text)
{
    char *copy = allocate(fault, 1, strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}
