/* A rank that leaves must not wait, as it may be on its way to MPI_Abort. So its last answer stays in flight,
 * on a communicator of its own, until a later roll is opened or MPI is finalized. */
#include "comm/roll.h"

#include "comm/internal.h"

#include <pthread.h>
#include <stdlib.h>

struct Roll {
    Roll *next;
    MPI_Comm ranks; /* MPI_COMM_NULL once no message is left */
    MPI_Request request;
    int answers[2]; /* the least, and the greatest negated */
    bool is_over, has_owner;
};

static struct {
    pthread_mutex_t lock;
    Roll *first;
    bool awaits_finalize;
} rolls = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void post(Roll *roll, int answer)
{
    roll->answers[0] = answer;
    roll->answers[1] = -answer;
    MPI_Iallreduce(MPI_IN_PLACE, roll->answers, 2, MPI_INT, MPI_MIN, roll->ranks, &roll->request);
}

static void post_last(Roll *roll)
{
    if (!roll->is_over)
        post(roll, ROLL_LEFT);
    roll->is_over = true;
}

/* Frees the rolls without an owner whose last answer has arrived. Needs the lock. */
static void free_finished(void)
{
    for (Roll **link = &rolls.first; *link;) {
        Roll *roll = *link;
        int is_finished = !roll->has_owner;
        if (is_finished && roll->ranks != MPI_COMM_NULL)
            MPI_Test(&roll->request, &is_finished, MPI_STATUS_IGNORE);
        if (!is_finished) {
            link = &roll->next;
            continue;
        }
        if (roll->ranks != MPI_COMM_NULL)
            MPI_Comm_free(&roll->ranks);
        *link = roll->next;
        free(roll);
    }
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF. */
static int leave_all(MPI_Comm self, int key, void *value, void *state)
{
    (void)self, (void)key, (void)value, (void)state;
    pthread_mutex_lock(&rolls.lock);
    for (Roll *roll = rolls.first; roll; roll = roll->next)
        post_last(roll);
    for (Roll *roll = rolls.first; roll; roll = roll->next) {
        MPI_Wait(&roll->request, MPI_STATUS_IGNORE);
        MPI_Comm_free(&roll->ranks);
    }
    free_finished();
    pthread_mutex_unlock(&rolls.lock);
    return MPI_SUCCESS;
}

static void enlist(Roll *roll)
{
    pthread_mutex_lock(&rolls.lock);
    if (!rolls.awaits_finalize) {
        int key;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave_all, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
        MPI_Comm_free_keyval(&key);
    }
    rolls.awaits_finalize = true;
    free_finished();
    roll->next = rolls.first;
    rolls.first = roll;
    pthread_mutex_unlock(&rolls.lock);
}

Roll *roll_open(Comm *comm, Fault *fault)
{
    Roll *roll = comm->size > 1 ? allocate(fault, 1, sizeof *roll) : NULL;
    if (comm_agree(comm, fault) != STATUS_OK || !roll) {
        free(roll);
        return NULL;
    }
    *roll = (Roll){.request = MPI_REQUEST_NULL, .has_owner = true};
    MPI_Comm_dup(comm->world, &roll->ranks);
    enlist(roll);
    return roll;
}

Answers roll_call(Roll *roll, Comm *comm, int answer)
{
    if (!roll || roll->is_over)
        return (Answers){roll ? ROLL_LEFT : answer, answer};
    post(roll, answer);
    comm_complete(comm, &roll->request);
    roll->is_over = roll->answers[0] == ROLL_LEFT;
    return (Answers){roll->answers[0], -roll->answers[1]};
}

void roll_leave(Roll *roll)
{
    if (!roll)
        return;
    pthread_mutex_lock(&rolls.lock);
    post_last(roll);
    roll->has_owner = false;
    free_finished();
    pthread_mutex_unlock(&rolls.lock);
}
