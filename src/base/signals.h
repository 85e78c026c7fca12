/* Shields the process's signal handling from a library that starts threads or installs handlers. */
#pragma once

#include <signal.h>

enum { STANDARD_SIGNAL_LIMIT = 32 };

typedef struct {
    sigset_t mask;
    struct sigaction actions[STANDARD_SIGNAL_LIMIT];
} SavedSignals;

/* Holds back the signals that ask for a stop. Threads started meanwhile never receive them. */
void signals_hold(SavedSignals *saved);
/* Puts every handler back, then delivers what was held. */
void signals_restore(const SavedSignals *saved);
