#include "base/threads.h"

#include <assert.h>
#include <pthread.h>
#include <stdbool.h>

typedef struct {
    void (*work)(void *subject, int share);
    void *subject;
    int share;
    bool is_started;
    pthread_t thread;
} Helper;

static void *help(void *argument)
{
    const Helper *helper = argument;
    helper->work(helper->subject, helper->share);
    return NULL;
}

void threads_share(int count, void (*work)(void *subject, int share), void *subject)
{
    assert(count <= SHARE_LIMIT);
    Helper helpers[SHARE_LIMIT];
    for (int k = 0; k < count; k++) {
        helpers[k] = (Helper){.work = work, .subject = subject, .share = k};
        helpers[k].is_started = k > 0 && pthread_create(&helpers[k].thread, NULL, help, &helpers[k]) == 0;
    }
    for (int k = 0; k < count; k++) {
        if (helpers[k].is_started)
            pthread_join(helpers[k].thread, NULL);
        else
            work(subject, k);
    }
}
