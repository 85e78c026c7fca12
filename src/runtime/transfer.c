#include "runtime/transfer.h"

#include "device/mark.h"
#include "runtime/stream.h"

/* Small enough that copying one piece hides behind sending the one before. */
#define PIECE_BYTES (STAGING_BYTES / 8)

/* A dense view as a row of pieces, which pass through two staging buffers in turn, or are used in place. */
typedef struct {
    Queue *link;
    View view;
    char *in_place;
    Staging *const *staging;
} Passage;

static View piece_of(const Passage *passage, Index k)
{
    const Index length = (Index)(PIECE_BYTES / type_size(passage->view.type));
    const Range piece =
        range(k * length, index_min((k + 1) * length, passage->view.rows * passage->view.columns));
    return view_reshaped(passage->view, piece.begin, 1, range_size(piece));
}

static size_t piece_bytes(const Passage *passage, Index k)
{
    return view_bytes(piece_of(passage, k));
}

static void *piece_memory(const Passage *passage, Index k)
{
    if (piece_bytes(passage, k) == 0)
        return NULL;
    return passage->in_place ? passage->in_place + (size_t)k * PIECE_BYTES
                             : staging_memory(passage->staging[k % 2]);
}

static void fetch_piece(const Passage *passage, Index k)
{
    if (!passage->in_place && piece_bytes(passage, k) > 0)
        queue_start_read(passage->link, piece_of(passage, k), passage->staging[k % 2]);
}

static void store_piece(const Passage *passage, Index k)
{
    if (!passage->in_place && piece_bytes(passage, k) > 0)
        queue_start_write(passage->link, piece_of(passage, k), passage->staging[k % 2]);
}

static Passage open_passage(Context *cx, View view, Staging *const *staging)
{
    return (Passage){cx->link, view, view_is_empty(view) ? NULL : queue_host_memory(cx->link, view), staging};
}

static Passage open_outgoing(Context *cx, View view)
{
    const Passage passage = open_passage(cx, view, &cx->staging[0]);
    fetch_piece(&passage, 0);
    return passage;
}

static Passage open_incoming(Context *cx, View view)
{
    return open_passage(cx, view, &cx->staging[2]);
}

static void await_incoming(Context *cx)
{
    staging_memory(cx->staging[2]);
    staging_memory(cx->staging[3]);
}

/* The stream moves one message at a time, but seven times as fast as MPI does between GPUs of one node. */
enum { MOST_STREAMED_RANKS = 6 };

typedef struct {
    Index bytes[MOST_STREAMED_RANKS]; /* to each rank */
    bool is_staged, is_busy;
} Offer;

/* Says whether the stream was the way. */
static bool exchange_on_stream(Context *cx, const View *sent, const View *received)
{
    const int ranks = comm_size(cx->comm), rank = comm_rank(cx->comm);
    if (ranks > MOST_STREAMED_RANKS || comm_node_size(cx->comm) < ranks)
        return false;
    Offer offer = {.is_busy = !stream_is_idle(cx)}, offers[MOST_STREAMED_RANKS];
    for (int to = 0; to < ranks; to++) {
        offer.bytes[to] = to == rank ? 0 : (Index)view_bytes(sent[to]);
        offer.is_staged |= offer.bytes[to] > 0 && !view_host_memory(sent[to]);
    }
    comm_gather_all(cx->comm, &offer, sizeof offer, offers);
    for (int from = 0; from < ranks; from++) {
        offer.is_staged |= offers[from].is_staged;
        offer.is_busy |= offers[from].is_busy;
    }
    if (offer.is_busy || !offer.is_staged)
        return false;

    Message messages[STREAM_DEPTH] = {{0}};
    Index count = 0;
    for (int pair = 0; pair < ranks * ranks; pair++) {
        const int from = pair % ranks, to = (from + pair / ranks) % ranks;
        const View unseen = view_dense(NULL, TYPE_FLOAT32, 1, offers[from].bytes[to] / (Index)sizeof(float));
        if (view_is_empty(unseen))
            continue;
        Message *message = &messages[count++ % STREAM_DEPTH];
        stream_reclaim(cx, *message, cx->link);
        *message = stream_post_to(cx, cx->link,
                                  rank == from ? sent[to]
                                  : rank == to ? received[from]
                                               : unseen,
                                  from, to);
    }
    for (int i = 0; i < STREAM_DEPTH; i++)
        stream_reclaim(cx, messages[i], cx->link);
    return true;
}

void transfer_exchange(Context *cx, const View *sent, const View *received)
{
    const int ranks = comm_size(cx->comm), rank = comm_rank(cx->comm);
    if (ranks == 1 || exchange_on_stream(cx, sent, received))
        return;
    for (int shift = 1; shift < ranks; shift++) {
        const int to = (rank + shift) % ranks, from = (rank + ranks - shift) % ranks;
        const Passage out = open_outgoing(cx, sent[to]), in = open_incoming(cx, received[from]);
        for (Index k = 0; piece_bytes(&out, k) + piece_bytes(&in, k) > 0; k++) {
            fetch_piece(&out, k + 1);
            comm_send_receive(cx->comm, piece_memory(&out, k), piece_bytes(&out, k), to, piece_memory(&in, k),
                              piece_bytes(&in, k), from);
            store_piece(&in, k);
        }
    }
    await_incoming(cx);
}
