/* OpenCL drivers install handlers of their own, at times that we do not control. So we install none: the
 * signals stay blocked in every thread, the drivers' included, and one thread takes them with sigwait. */
#include "app/signals.h"

#include "base/fault.h"
#include "base/profile.h"

#include <pthread.h>
#include <unistd.h>

/* Launchers pass one Ctrl-C on more than once; only a later one is the user's. */
static const double IMPATIENCE_SECONDS = 2;

static volatile sig_atomic_t stop_signal;

static sigset_t stop_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGUSR2);
    return set;
}

static void *await_signals(void *unused)
{
    const sigset_t set = stop_signals();
    double first_arrival = 0;
    for (int number = 0; sigwait(&set, &number) == 0;) {
        if (!stop_signal) {
            first_arrival = clock_seconds();
            stop_signal = number;
        } else if (number == SIGINT && clock_seconds() - first_arrival > IMPATIENCE_SECONDS) {
            _exit(STATUS_INTERRUPTED);
        }
    }
    return unused;
}

const volatile sig_atomic_t *signals_watch(void)
{
    const sigset_t stopping = stop_signals();
    sigset_t blocked = stopping;
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);

    pthread_t watcher;
    if (pthread_create(&watcher, NULL, await_signals, NULL) == 0)
        pthread_detach(watcher);
    else
        pthread_sigmask(SIG_UNBLOCK, &stopping, NULL);
    return &stop_signal;
}
