/* What the files of this folder share. */
#pragma once

#include "comm/attach.h"

enum { TAG_DATA, TAG_SENDER_READY, TAG_RECEIVER_READY, TAG_RING, TAG_POST };

/* A fault is acted on this many steps after the one that reported it. */
enum { WATCH_LAG = 2 };

enum { NEWS_NONE, NEWS_SLOW_STEP, NEWS_FAULT };

typedef struct {
    MPI_Request request;
    int news; /* this rank's, and when the request is complete, the gravest of any */
} Watch;

struct Comm {
    MPI_Comm world, node;
    int rank, size, node_rank, node_size;
    Profile *profile;
    Waiting waiting;
    Watch watches[WATCH_LAG + 1];
    Index watches_begun, watches_ended;
    double step_began;
    bool steps_are_slow; /* then nothing lags, or a stop would take too long */
    MPI_Request *posts;  /* their pieces that are on their way */
    int post_count;
};

/* Waits for a request that carries no data to speak of. */
void comm_complete(Comm *comm, MPI_Request *request);
/* Gives the watches in flight a turn: MPI moves them only while it is being called. */
void comm_poll_watches(Comm *comm);
