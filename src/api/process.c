#include "api/process.h"

#include "command/drivers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Atomic pid_t drivers_process;

bool process_is_forked(void)
{
    const pid_t starter = drivers_process;
    return starter != 0 && starter != getpid();
}

/* The state from before the first of the threads that are attaching now. */
static struct {
    pthread_mutex_t lock;
    int users;
    char **variables; /* ends with NULL */
    struct sigaction actions[NSIG];
} before = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Copies the texts too: a loader may cut them in place. */
static char **copy_environment(Fault *fault)
{
    size_t count = 0, bytes = 0;
    for (; environ && environ[count]; count++)
        bytes += strlen(environ[count]) + 1;
    char **variables = allocate(fault, 1, (count + 1) * sizeof *variables + bytes);
    if (!variables)
        return NULL;
    char *end = (char *)(variables + count + 1);
    for (size_t i = 0; i < count; i++) {
        variables[i] = end;
        end = stpcpy(end, environ[i]) + 1;
    }
    return variables;
}

static bool has_name_of(char *const *variables, const char *variable)
{
    const size_t length = strcspn(variable, "=");
    for (; *variables; variables++)
        if (strncmp(*variables, variable, length + 1) == 0)
            return true;
    return false;
}

static void restore_environment(char **variables)
{
    Fault ignored = {0};
    char **now = copy_environment(&ignored);
    for (char **variable = now; variable && *variable; variable++) {
        if (has_name_of(variables, *variable))
            continue;
        (*variable)[strcspn(*variable, "=")] = '\0';
        unsetenv(*variable);
    }
    free(now);
    for (char **variable = variables; *variable; variable++) {
        char *value = strchr(*variable, '=');
        if (!value)
            continue;
        *value++ = '\0';
        const char *current = getenv(*variable);
        if (!current || strcmp(current, value) != 0)
            setenv(*variable, value, 1);
    }
}

static void remember(Fault *fault)
{
    pthread_mutex_lock(&before.lock);
    drivers_process = getpid();
    if (before.users++ == 0) {
        before.variables = copy_environment(fault);
        for (int number = 1; number < NSIG; number++)
            sigaction(number, NULL, &before.actions[number]);
    }
    pthread_mutex_unlock(&before.lock);
}

static void restore(void)
{
    pthread_mutex_lock(&before.lock);
    if (--before.users == 0) {
        for (int number = 1; number < NSIG; number++) {
            struct sigaction now;
            if (sigaction(number, NULL, &now) == 0 && now.sa_handler != before.actions[number].sa_handler)
                sigaction(number, &before.actions[number], NULL);
        }
        if (before.variables)
            restore_environment(before.variables);
        free(before.variables);
    }
    pthread_mutex_unlock(&before.lock);
}

/* The drivers' threads inherit the mask, and so never take a signal that is meant for the caller. */
static void block_signals(sigset_t *earlier)
{
    static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(synchronous); i++)
        sigdelset(&blocked, synchronous[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, earlier);
}

typedef struct {
    sigset_t mask;
    stack_t stack;
} ThreadSignals;

static ThreadSignals before_drivers(Fault *fault)
{
    ThreadSignals own;
    block_signals(&own.mask);
    sigaltstack(NULL, &own.stack);
    remember(fault);
    return own;
}

static void after_drivers(const ThreadSignals *own)
{
    restore();
    sigaltstack(&own->stack, NULL);
    pthread_sigmask(SIG_SETMASK, &own->mask, NULL);
}

Status attach_without_trace(Context *cx, DeviceChoice choice)
{
    const ThreadSignals own = before_drivers(cx->fault);
    cx->before_drivers = drivers_set_environment;
    const Status status = context_attach(cx, choice);
    after_drivers(&own);
    return status;
}

Candidates find_without_trace(Fault *fault, DeviceChoice choice)
{
    const ThreadSignals own = before_drivers(fault);
    const Candidates found = devices_find(fault, choice, drivers_set_environment);
    after_drivers(&own);
    return found;
}
