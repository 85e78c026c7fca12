#include "base/threads.h"

#include <time.h>

/* With the lock held. */
static void take_shares(Crew *crew)
{
    while (crew->taken < crew->shares) {
        const int share = crew->taken++;
        pthread_mutex_unlock(&crew->lock);
        crew->work(crew->subject, share);
        pthread_mutex_lock(&crew->lock);
        if (++crew->finished == crew->shares)
            pthread_cond_signal(&crew->is_done);
    }
}

static void *help(void *argument)
{
    Crew *crew = argument;
    pthread_mutex_lock(&crew->lock);
    for (take_shares(crew); !crew->is_dismissed; take_shares(crew))
        pthread_cond_wait(&crew->has_work, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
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
    crew->taken = crew->finished = 0;
    pthread_cond_broadcast(&crew->has_work);
    take_shares(crew);
    while (crew->finished < count)
        pthread_cond_wait(&crew->is_done, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

void crew_dismiss(Crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->is_dismissed = true;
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
