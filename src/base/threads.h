/* Work that several threads share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { SHARE_LIMIT = 16 };

/* Threads that wait between pieces of work, since starting one can take as long as a piece does. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work, is_done;
    void (*work)(void *subject, int share);
    void *subject;
    int shares;
    atomic_int untaken, unfinished;
    atomic_bool is_dismissed;
    /* They poll for so long before they sleep, where the cores have nothing else to do. Set it before any
     * work. */
    double polling_seconds;
    int size;
    pthread_t helpers[SHARE_LIMIT];
} Crew;

#define CREW_EMPTY                                                                                           \
    ((Crew){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .is_done = PTHREAD_COND_INITIALIZER})

/* Calls work(subject, k) for each k below `count`, at the same time where threads can be had. */
void crew_share(Crew *crew, int count, void (*work)(void *subject, int share), void *subject);
void crew_dismiss(Crew *crew);

/* Joins the thread if it ends within a tenth of a second. */
bool thread_joins_soon(pthread_t thread);
