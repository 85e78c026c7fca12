#include "base/signals.h"

#include <stddef.h>

void signals_hold(SavedSignals *saved)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGUSR1);
    sigaddset(&stops, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &stops, &saved->mask);
    for (int number = 1; number < STANDARD_SIGNAL_LIMIT; number++)
        sigaction(number, NULL, &saved->actions[number]);
}

void signals_restore(const SavedSignals *saved)
{
    for (int number = 1; number < STANDARD_SIGNAL_LIMIT; number++)
        if (number != SIGKILL && number != SIGSTOP)
            sigaction(number, &saved->actions[number], NULL);
    pthread_sigmask(SIG_SETMASK, &saved->mask, NULL);
}
