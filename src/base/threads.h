/* Work that several threads share for a moment. */
#pragma once

enum { SHARE_LIMIT = 16 };

/* Calls work(subject, k) for each k below `count`, at the same time where threads can be had. */
void threads_share(int count, void (*work)(void *subject, int share), void *subject);
