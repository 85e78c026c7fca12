#include "comm/comm.h"

#include "comm/internal.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PIECE_BYTES ((size_t)1 << 30) /* MPI counts are ints */
#define LONG_BYTES ((size_t)1 << 17)  /* from here on, ranks meet first, to tell waiting from sending */
#define FLOWING_SECONDS 50e-6         /* so long a wait has the shortest naps */
#define SLOW_STEP_SECONDS 0.5
#define NO_MEMORY "no host memory is left to start with; ask for more memory"

enum { POST_PIECES = 64 };

Comm *comm_alone(Fault *fault, Profile *profile)
{
    Comm *comm = calloc(1, sizeof *comm);
    if (comm)
        *comm = (Comm){
            .world = MPI_COMM_NULL, .node = MPI_COMM_NULL, .size = 1, .node_size = 1, .profile = profile};
    else
        fault_set(fault, STATUS_RESOURCE, NO_MEMORY);
    return comm;
}

Comm *comm_attach(MPI_Comm ranks, Fault *fault, Profile *profile)
{
    Comm *comm = comm_alone(fault, profile);
    MPI_Comm world;
    MPI_Comm_dup(ranks, &world);
    int size;
    MPI_Comm_size(world, &size);
    MPI_Request *posts = calloc((size_t)size * POSTS_TO_EACH * POST_PIECES, sizeof(MPI_Request));
    int all_have_memory = comm && posts;
    MPI_Allreduce(MPI_IN_PLACE, &all_have_memory, 1, MPI_INT, MPI_MIN, world);
    if (!comm || !all_have_memory) {
        fault_set(fault, STATUS_RESOURCE, NO_MEMORY);
        MPI_Comm_free(&world);
        free(posts);
        free(comm);
        return NULL;
    }
    comm->world = world;
    comm->size = size;
    comm->posts = posts;
    MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(world, &comm->rank);
    MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, comm->rank, MPI_INFO_NULL, &comm->node);
    MPI_Comm_rank(comm->node, &comm->node_rank);
    MPI_Comm_size(comm->node, &comm->node_size);
    return comm;
}

void comm_set_waiting(Comm *comm, Waiting waiting)
{
    comm->waiting = waiting;
}

const Waiting *comm_waiting(const Comm *comm)
{
    return &comm->waiting;
}

int comm_rank(const Comm *comm)
{
    return comm->rank;
}

int comm_size(const Comm *comm)
{
    return comm->size;
}

int comm_node_rank(const Comm *comm)
{
    return comm->node_rank;
}

int comm_node_size(const Comm *comm)
{
    return comm->node_size;
}

void comm_record(Comm *comm, const char *name, Phase phase, double begin, double end, size_t bytes)
{
    Span span = {.track = TRACK_HOST,
                 .phase = phase,
                 .stage = comm->profile->stage,
                 .begin = begin,
                 .end = end,
                 .bytes = (double)bytes};
    if (comm->profile->tracing)
        snprintf(span.name, sizeof span.name, "%s", name);
    profile_record(comm->profile, span);
}

static double begin_waiting(Comm *comm)
{
    if (comm->waiting.before)
        comm->waiting.before(comm->waiting.subject);
    return clock_seconds();
}

/* Returns when the poll that completed the requests began. Long data flows only while it is polled. */
static double complete(const Comm *comm, MPI_Request *requests, int count, bool is_flowing)
{
    for (double now = clock_seconds(), quiet_since = now;; now = clock_seconds()) {
        int done;
        MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
        if (done)
            return now;
        if (is_flowing && now - quiet_since > FLOWING_SECONDS)
            quiet_since = now - FLOWING_SECONDS;
        waiting_pause(&comm->waiting, &quiet_since);
    }
}

void comm_complete(Comm *comm, MPI_Request *request)
{
    complete(comm, request, 1, false);
}

/* A short message takes no time to speak of: all but its last poll is waiting. */
static void finish(Comm *comm, const char *name, double began, MPI_Request *requests, int count, size_t bytes)
{
    const bool is_long = bytes >= LONG_BYTES;
    const double last_poll = complete(comm, requests, count, is_long);
    if (!is_long)
        comm_record(comm, name, PHASE_WAIT, began, last_poll, 0);
    if (bytes > 0)
        comm_record(comm, name, PHASE_MESSAGE, is_long ? began : last_poll, clock_seconds(), bytes);
}

void comm_meet(Comm *comm)
{
    if (comm->size == 1)
        return;
    const double began = begin_waiting(comm);
    MPI_Request request;
    MPI_Ibarrier(comm->world, &request);
    finish(comm, "meet", began, &request, 1, 0);
}

/* Returns the time from which a collective of this size counts. */
static double meet(Comm *comm, size_t bytes)
{
    if (bytes < LONG_BYTES)
        return begin_waiting(comm);
    comm_meet(comm);
    return clock_seconds();
}

static size_t piece_at(size_t bytes, size_t done)
{
    return done >= bytes ? 0 : bytes - done < PIECE_BYTES ? bytes - done : PIECE_BYTES;
}

static Watch *watch_at(Comm *comm, Index number)
{
    return &comm->watches[number % (Index)COUNT_OF(comm->watches)];
}

void comm_poll_watches(Comm *comm)
{
    int is_over = 1;
    for (Index number = comm->watches_ended; is_over && number < comm->watches_begun; number++)
        MPI_Test(&watch_at(comm, number)->request, &is_over, MPI_STATUS_IGNORE);
}

/* Whether the oldest watch saw a fault. */
static bool end_watch(Comm *comm)
{
    comm_poll_watches(comm);
    Watch *watch = watch_at(comm, comm->watches_ended);
    if (watch->request != MPI_REQUEST_NULL)
        finish(comm, "agree", begin_waiting(comm), &watch->request, 1, 0);
    comm->watches_ended++;
    comm->steps_are_slow = watch->news == NEWS_SLOW_STEP;
    return watch->news == NEWS_FAULT;
}

static void end_watches(Comm *comm)
{
    while (comm->watches_ended < comm->watches_begun)
        end_watch(comm);
}

Status comm_watch(Comm *comm, Fault *fault)
{
    if (comm->size == 1)
        return fault->status;
    Watch *watch = watch_at(comm, comm->watches_begun++);
    const double now = clock_seconds();
    watch->news = faulted(fault)                               ? NEWS_FAULT
                  : now - comm->step_began > SLOW_STEP_SECONDS ? NEWS_SLOW_STEP
                                                               : NEWS_NONE;
    comm->step_began = now;
    MPI_Iallreduce(MPI_IN_PLACE, &watch->news, 1, MPI_INT, MPI_MAX, comm->world, &watch->request);
    const Index lag = comm->steps_are_slow ? 0 : WATCH_LAG;
    while (comm->watches_begun - comm->watches_ended > lag)
        if (end_watch(comm))
            return comm_agree(comm, fault);
    return STATUS_OK;
}

/* A faulted rank sends zeros, so another rank's numerical failure may be only a consequence. */
static int precedence(const Comm *comm, Status status)
{
    return status == STATUS_OK ? 2 * comm->size : status_is_numerical(status) * comm->size + comm->rank;
}

Status comm_agree(Comm *comm, Fault *fault)
{
    if (comm->size == 1)
        return fault->status;
    end_watches(comm);
    const double began = begin_waiting(comm);
    int first = precedence(comm, fault->status);
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm->world, &request);
    finish(comm, "agree", began, &request, 1, 0);
    comm->step_began = clock_seconds();
    if (first == precedence(comm, STATUS_OK))
        return STATUS_OK;
    comm_broadcast(comm, &fault->status, sizeof fault->status, first % comm->size);
    comm_broadcast(comm, fault->message, sizeof fault->message, first % comm->size);
    return fault->status;
}

void comm_detach(Comm *comm)
{
    if (comm && comm->world != MPI_COMM_NULL) {
        end_watches(comm);
        MPI_Comm_free(&comm->node);
        MPI_Comm_free(&comm->world);
        free(comm->posts);
    }
    free(comm);
}

void comm_broadcast(Comm *comm, void *data, size_t bytes, int root)
{
    for (size_t done = 0; comm->size > 1 && done < bytes; done += PIECE_BYTES) {
        const size_t piece = piece_at(bytes, done);
        const double began = meet(comm, piece);
        MPI_Request request;
        MPI_Ibcast((char *)data + done, (int)piece, MPI_BYTE, root, comm->world, &request);
        finish(comm, "broadcast", began, &request, 1, piece);
    }
}

void comm_reduce_all(Comm *comm, double *values, Index count, Reduction reduction)
{
    MPI_Op operation = reduction == REDUCE_SUM ? MPI_SUM : reduction == REDUCE_MIN ? MPI_MIN : MPI_MAX;
    const size_t bytes = (size_t)count * sizeof *values;
    for (size_t done = 0; comm->size > 1 && done < bytes; done += PIECE_BYTES) {
        const size_t piece = piece_at(bytes, done);
        const double began = meet(comm, piece);
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, values + done / sizeof *values, (int)(piece / sizeof *values),
                       MPI_DOUBLE, operation, comm->world, &request);
        finish(comm, "reduce", began, &request, 1, piece);
    }
}

bool comm_any(Comm *comm, bool holds)
{
    double any = holds;
    comm_reduce_all(comm, &any, 1, REDUCE_MAX);
    return any > 0;
}

static void gather(Comm *comm, MPI_Comm group, int members, const void *mine, size_t bytes, void *all)
{
    if (members == 1) {
        if (bytes > 0)
            memmove(all, mine, bytes);
        return;
    }
    const size_t total = bytes * (size_t)members;
    const double began = group == comm->world ? meet(comm, total) : begin_waiting(comm);
    MPI_Request request;
    MPI_Iallgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, group, &request);
    finish(comm, "gather", began, &request, 1, total);
}

void comm_gather_all(Comm *comm, const void *mine, size_t bytes, void *all)
{
    if (bytes <= PIECE_BYTES) {
        gather(comm, comm->world, comm->size, mine, bytes, all);
        return;
    }
    memmove((char *)all + (size_t)comm->rank * bytes, mine, bytes);
    for (int root = 0; root < comm->size; root++)
        comm_broadcast(comm, (char *)all + (size_t)root * bytes, bytes, root);
}

void comm_gather_node(Comm *comm, const void *mine, size_t bytes, void *all)
{
    gather(comm, comm->node, comm->node_size, mine, bytes, all);
}

/* Either peer may be MPI_PROC_NULL. */
static double meet_peers(Comm *comm, int to, int from)
{
    const double began = begin_waiting(comm);
    if (to == MPI_PROC_NULL && from == MPI_PROC_NULL)
        return began;
    MPI_Request requests[4];
    MPI_Irecv(NULL, 0, MPI_BYTE, to, TAG_RECEIVER_READY, comm->world, &requests[0]);
    MPI_Irecv(NULL, 0, MPI_BYTE, from, TAG_SENDER_READY, comm->world, &requests[1]);
    MPI_Isend(NULL, 0, MPI_BYTE, to, TAG_SENDER_READY, comm->world, &requests[2]);
    MPI_Isend(NULL, 0, MPI_BYTE, from, TAG_RECEIVER_READY, comm->world, &requests[3]);
    finish(comm, "meet", began, requests, 4, 0);
    return clock_seconds();
}

void comm_send_receive(Comm *comm, const void *sent, size_t sent_bytes, int to, void *received,
                       size_t received_bytes, int from)
{
    for (size_t done = 0; done < sent_bytes || done < received_bytes; done += PIECE_BYTES) {
        const size_t out = piece_at(sent_bytes, done), in = piece_at(received_bytes, done);
        const double began =
            meet_peers(comm, out >= LONG_BYTES ? to : MPI_PROC_NULL, in >= LONG_BYTES ? from : MPI_PROC_NULL);
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        if (in > 0)
            MPI_Irecv((char *)received + done, (int)in, MPI_BYTE, from, TAG_DATA, comm->world, &requests[0]);
        if (out > 0)
            MPI_Isend((const char *)sent + done, (int)out, MPI_BYTE, to, TAG_DATA, comm->world, &requests[1]);
        finish(comm, "exchange", began, requests, 2, out + in);
    }
}

/* MPI libraries deliver up to about 4 KiB at once. More may move only while the sender polls, which it cannot
 * do while its kernel has the core. */
static size_t post_piece(size_t bytes, size_t done)
{
    enum { EAGER_BYTES = 3584 };
    const size_t piece = bytes <= (size_t)POST_PIECES * EAGER_BYTES ? EAGER_BYTES : PIECE_BYTES;
    return bytes - done < piece ? bytes - done : piece;
}

void comm_post(Comm *comm, const void *data, size_t bytes, int to)
{
    const double began = clock_seconds();
    for (size_t done = 0; done < bytes; done += post_piece(bytes, done)) {
        assert(comm->post_count < comm->size * POSTS_TO_EACH * POST_PIECES);
        MPI_Isend((const char *)data + done, (int)post_piece(bytes, done), MPI_BYTE, to, TAG_POST,
                  comm->world, &comm->posts[comm->post_count++]);
    }
    comm_record(comm, "post", PHASE_MESSAGE, began, clock_seconds(), bytes);
}

void comm_receive_post(Comm *comm, void *data, size_t bytes, int from)
{
    for (size_t done = 0; done < bytes; done += post_piece(bytes, done)) {
        const double began = begin_waiting(comm);
        MPI_Request request;
        MPI_Irecv((char *)data + done, (int)post_piece(bytes, done), MPI_BYTE, from, TAG_POST, comm->world,
                  &request);
        finish(comm, "post", began, &request, 1, post_piece(bytes, done));
    }
}

Traffic comm_advance_posts(Comm *comm)
{
    int are_over = 1;
    if (comm->post_count > 0)
        MPI_Testall(comm->post_count, comm->posts, &are_over, MPI_STATUSES_IGNORE);
    if (are_over)
        comm->post_count = 0;
    return are_over ? TRAFFIC_NONE : TRAFFIC_STALLED;
}

void comm_await_posts(Comm *comm)
{
    if (comm->post_count > 0)
        finish(comm, "post", clock_seconds(), comm->posts, comm->post_count, 0);
    comm->post_count = 0;
}
