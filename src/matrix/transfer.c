#include "matrix/transfer.h"

/* Small enough that copying one piece hides behind sending the one before. */
#define PIECE_BYTES (STAGING_BYTES / 8)

/* A dense view as a row of pieces, which pass through two staging buffers in turn, or are used in place. */
typedef struct {
    Lane *link;
    View view;
    char *in_place;
    Staging *const *staging;
} Stream;

static View piece_of(const Stream *stream, Index k)
{
    const Index length = (Index)(PIECE_BYTES / type_size(stream->view.type));
    const Range piece =
        range(k * length, index_min((k + 1) * length, stream->view.rows * stream->view.columns));
    return view_reshaped(stream->view, piece.begin, 1, range_size(piece));
}

static size_t piece_bytes(const Stream *stream, Index k)
{
    return view_bytes(piece_of(stream, k));
}

static void *piece_memory(const Stream *stream, Index k)
{
    if (piece_bytes(stream, k) == 0)
        return NULL;
    return stream->in_place ? stream->in_place + (size_t)k * PIECE_BYTES
                            : staging_memory(stream->staging[k % 2]);
}

static void fetch_piece(const Stream *stream, Index k)
{
    if (!stream->in_place && piece_bytes(stream, k) > 0)
        lane_start_read(stream->link, piece_of(stream, k), stream->staging[k % 2]);
}

static void store_piece(const Stream *stream, Index k)
{
    if (!stream->in_place && piece_bytes(stream, k) > 0)
        lane_start_write(stream->link, piece_of(stream, k), stream->staging[k % 2]);
}

static Stream open_stream(Context *cx, View view, Staging *const *staging)
{
    return (Stream){cx->link, view, view_is_empty(view) ? NULL : lane_host_memory(cx->link, view), staging};
}

static Stream open_outgoing(Context *cx, View view)
{
    const Stream stream = open_stream(cx, view, &cx->staging[0]);
    fetch_piece(&stream, 0);
    return stream;
}

static Stream open_incoming(Context *cx, View view)
{
    return open_stream(cx, view, &cx->staging[2]);
}

static void await_incoming(Context *cx)
{
    staging_memory(cx->staging[2]);
    staging_memory(cx->staging[3]);
}

void transfer_broadcast(Context *cx, View data, int root)
{
    if (comm_size(cx->comm) == 1)
        return;
    const bool is_root = comm_rank(cx->comm) == root;
    const Stream stream = is_root ? open_outgoing(cx, data) : open_incoming(cx, data);
    for (Index k = 0; piece_bytes(&stream, k) > 0; k++) {
        if (is_root)
            fetch_piece(&stream, k + 1);
        comm_broadcast(cx->comm, piece_memory(&stream, k), piece_bytes(&stream, k), root);
        if (!is_root)
            store_piece(&stream, k);
    }
    await_incoming(cx);
}

void transfer_exchange(Context *cx, const View *sent, const View *received)
{
    const int ranks = comm_size(cx->comm), rank = comm_rank(cx->comm);
    if (ranks == 1)
        return;
    for (int shift = 1; shift < ranks; shift++) {
        const int to = (rank + shift) % ranks, from = (rank + ranks - shift) % ranks;
        const Stream out = open_outgoing(cx, sent[to]), in = open_incoming(cx, received[from]);
        for (Index k = 0; piece_bytes(&out, k) + piece_bytes(&in, k) > 0; k++) {
            fetch_piece(&out, k + 1);
            comm_send_receive(cx->comm, piece_memory(&out, k), piece_bytes(&out, k), to, piece_memory(&in, k),
                              piece_bytes(&in, k), from);
            store_piece(&in, k);
        }
    }
    await_incoming(cx);
}
