/* Turns SIGTERM, SIGHUP, SIGINT, SIGUSR1 and SIGUSR2 into a flag, and SIGXFSZ and SIGPIPE into failed writes.
 */
#pragma once

#include <signal.h>

/* The flag holds the first signal to arrive, or 0. A process that has
 * not ended some time after it is ended by force. */
const volatile sig_atomic_t *signals_watch(void);
