/* OpenCL drivers install handlers of their own, at times that we do not control. So we install none: the
 * signals stay blocked in every thread, the drivers' included, and one thread takes them with sigwait. */
#include "app/signals.h"

#include "base/fault.h"
#include "base/profile.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 20 }; /* for the ranks to stop together */

/* Launchers pass one Ctrl-C on more than once; only a later one is the user's. */
static const double IMPATIENCE_SECONDS = 2;

static volatile sig_atomic_t stop_signal;
static bool ignores_hangup; /* as under nohup */

static sigset_t stop_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGUSR2);
    return set;
}

static void block_signals(void)
{
    sigset_t blocked = stop_signals();
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
}

/* Before any library's constructor: OpenBLAS starts threads in its own, and a signal would kill us there. */
__attribute__((used, section(".preinit_array"))) static void (*const at_load)(void) = block_signals;

/* The main thread may hold the lock of stderr, and nobody may be reading it. */
static void explain_giving_up(void)
{
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 1000) > 0)
        dprintf(STDERR_FILENO,
                "echelon: interrupted, but not stopped after %d s: another rank is unreachable, or the "
                "device or the disk does not answer. This rank ends without a report\n",
                PATIENCE_SECONDS);
}

static void *await_signals(void *unused)
{
    (void)unused;
    const sigset_t set = stop_signals();
    int number = 0;
    while (sigwait(&set, &number) != 0 || (number == SIGHUP && ignores_hangup))
        continue;
    const double arrival = clock_seconds();
    stop_signal = number;
    while (clock_seconds() - arrival < PATIENCE_SECONDS)
        if (sigtimedwait(&set, NULL, &(struct timespec){.tv_sec = 1}) == SIGINT &&
            clock_seconds() - arrival > IMPATIENCE_SECONDS)
            _exit(STATUS_INTERRUPTED);
    explain_giving_up();
    _exit(STATUS_INTERRUPTED);
}

const volatile sig_atomic_t *signals_watch(void)
{
    struct sigaction hangup;
    ignores_hangup = sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN;
    const sigset_t stopping = stop_signals();
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, await_signals, NULL) == 0)
        pthread_detach(watcher);
    else
        pthread_sigmask(SIG_UNBLOCK, &stopping, NULL);
    return &stop_signal;
}
