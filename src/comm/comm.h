/* Messages between ranks, on host memory of any size. A faulted rank still joins every collective. */
#pragma once

#include "base/fault.h"
#include "base/profile.h"
#include "base/wait.h"

typedef struct Comm Comm;
typedef enum { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX } Reduction;

/* One rank that never calls MPI; comm/attach.h has the way to several. NULL after a fault. */
Comm *comm_alone(Fault *fault, Profile *profile);
/* Collective. MPI goes on running. */
void comm_detach(Comm *comm);

void comm_set_waiting(Comm *comm, Waiting waiting);
const Waiting *comm_waiting(const Comm *comm);
/* Adds a span of the host's to the profile. */
void comm_record(Comm *comm, const char *name, Phase phase, double begin, double end, size_t bytes);

int comm_rank(const Comm *comm);
int comm_size(const Comm *comm);
/* Among the ranks of this rank's node. */
int comm_node_rank(const Comm *comm);
int comm_node_size(const Comm *comm);

/* Collective. Gives every rank the fault of the lowest faulted rank, and returns its status. */
Status comm_agree(Comm *comm, Fault *fault);
/* Collective. The same, but waits for no rank that is less than a few calls behind: a fault is returned that
 * many calls later, at the same one on every rank. Until then this returns STATUS_OK to the faulted rank too.
 */
Status comm_watch(Comm *comm, Fault *fault);
/* All collective. */
void comm_meet(Comm *comm);
void comm_broadcast(Comm *comm, void *data, size_t bytes, int root);
void comm_reduce_all(Comm *comm, double *values, Index count, Reduction reduction);
/* Whether it holds on any rank. */
bool comm_any(Comm *comm, bool holds);
void comm_gather_all(Comm *comm, const void *mine, size_t bytes, void *all);
/* Among the ranks of this rank's node, in the order of comm_node_rank. */
void comm_gather_node(Comm *comm, const void *mine, size_t bytes, void *all);
/* Sends to `to` while receiving from `from`. A side of zero bytes is skipped. */
void comm_send_receive(Comm *comm, const void *sent, size_t sent_bytes, int to, void *received,
                       size_t received_bytes, int from);

/* Sends a short message without waiting for its receiver. The data must stay as it is until comm_await_posts,
 * before which a rank may be sent POSTS_TO_EACH of them. */
enum { POSTS_TO_EACH = 2 };
void comm_post(Comm *comm, const void *data, size_t bytes, int to);
void comm_receive_post(Comm *comm, void *data, size_t bytes, int from);
/* Gives them a turn, and never waits. */
Traffic comm_advance_posts(Comm *comm);
void comm_await_posts(Comm *comm);
