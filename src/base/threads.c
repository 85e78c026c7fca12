#include "base/threads.h"

#include "base/profile.h"

#include <sched.h>
#include <time.h>

/* The work stays the same while any share is unfinished. */
static void take_shares(Crew *crew)
{
    for (int untaken = atomic_load(&crew->untaken); untaken > 0;) {
        if (!atomic_compare_exchange_weak(&crew->untaken, &untaken, untaken - 1))
            continue;
        crew->work(crew->subject, crew->shares - untaken);
        if (atomic_fetch_sub(&crew->unfinished, 1) == 1) {
            pthread_mutex_lock(&crew->lock);
            pthread_cond_signal(&crew->is_done);
            pthread_mutex_unlock(&crew->lock);
        }
        untaken = atomic_load(&crew->untaken);
    }
}

static bool is_wanted(Crew *crew)
{
    return atomic_load(&crew->untaken) > 0 || atomic_load(&crew->is_dismissed);
}

static bool is_done(Crew *crew)
{
    return atomic_load(&crew->unfinished) == 0;
}

static void await(Crew *crew, bool (*holds)(Crew *crew), pthread_cond_t *change)
{
    for (const double end = clock_seconds() + crew->polling_seconds; clock_seconds() < end; sched_yield())
        if (holds(crew))
            return;
    pthread_mutex_lock(&crew->lock);
    while (!holds(crew))
        pthread_cond_wait(change, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

static void *help(void *argument)
{
    Crew *crew = argument;
    for (; !atomic_load(&crew->is_dismissed); await(crew, is_wanted, &crew->has_work))
        take_shares(crew);
    return NULL;
}

void crew_share(Crew *crew, int count, void (*work)(void *subject, int share), void *subject)
{
    while (crew->size + 1 < count && crew->size < SHARE_LIMIT &&
           pthread_create(&crew->helpers[crew->size], NULL, help, crew) == 0)
        crew->size++;
    pthread_mutex_lock(&crew->lock);
    crew->work = work;
    crew->subject = subject;
    crew->shares = count;
    atomic_store(&crew->unfinished, count);
    atomic_store(&crew->untaken, count);
    pthread_cond_broadcast(&crew->has_work);
    pthread_mutex_unlock(&crew->lock);
    take_shares(crew);
    await(crew, is_done, &crew->is_done);
}

void crew_dismiss(Crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    atomic_store(&crew->is_dismissed, true);
    pthread_cond_broadcast(&crew->has_work);
    pthread_mutex_unlock(&crew->lock);
    while (crew->size > 0)
        pthread_join(crew->helpers[--crew->size], NULL);
}

bool thread_joins_soon(pthread_t thread)
{
    enum { WAIT_NANOSECONDS = 100000000, SECOND = 1000000000 };
    struct timespec until;
    timespec_get(&until, TIME_UTC);
    until.tv_sec += (until.tv_nsec + WAIT_NANOSECONDS) / SECOND;
    until.tv_nsec = (until.tv_nsec + WAIT_NANOSECONDS) % SECOND;
    return pthread_timedjoin_np(thread, NULL, &until) == 0;
}
