/* The device's end of the relay. Nothing here runs by itself: every wait of the host calls stream_advance. */
#include "runtime/stream.h"

#include "base/size.h"
#include "comm/relay.h"
#include "device/mark.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert((int)STREAM_DEPTH <= (int)RELAY_DEPTH, "the relay remembers every message in flight");

#define HEEDING_SECONDS 0.01

typedef struct {
    Index serial; /* 0 once it is reclaimed */
    View data;
    bool is_root, is_bystander;
    Mark gate; /* the data is not touched before it */
    Range pieces;
    Index head;
    double began;  /* when its first piece did */
    double opened; /* when its gate was seen to be passed */
    double due;    /* when a held link will have carried the pieces that have begun */
} Posting;

struct Stream {
    Relay *relay; /* NULL on one rank */
    Pin *pin;
    Queue *queue; /* for the copies */
    Index posted;
    Posting postings[STREAM_DEPTH];
    Index piece_count, begun, ended; /* copies between the device and the relay's slots */
    Mark copies[RELAY_SLOTS];
    double byte_seconds, busy_until; /* of a held link; otherwise 0 */
};

static double held_byte_seconds(Fault *fault)
{
    const char *setting = getenv("ECHELON_LINK_RATE");
    double rate = INFINITY;
    if (setting && *setting && !size_parse(setting, 1000, &rate))
        fault_set(fault, STATUS_USAGE,
                  "ECHELON_LINK_RATE is '%s'; give bytes a second, such as 250M or 26G, or unset it",
                  setting);
    return faulted(fault) ? 0 : 1 / rate;
}

Status stream_open(Context *cx)
{
    Stream *stream = cx->stream = allocate(cx->fault, 1, sizeof *stream);
    const double byte_seconds = held_byte_seconds(cx->fault);
    TRY(agree(cx));
    stream->byte_seconds = byte_seconds;
    if (comm_size(cx->comm) == 1)
        return STATUS_OK;
    stream->relay = relay_open(cx->comm, cx->fault, cx->warnings);
    if (stream->relay)
        stream->pin = pin_create(cx->device, relay_slot(stream->relay, 0),
                                 RELAY_SLOTS * relay_piece_bytes(stream->relay));
    stream->queue = pin_queue(stream->pin) ? pin_queue(stream->pin) : cx->link;
    return agree(cx);
}

void stream_close(Context *cx)
{
    Stream *stream = cx->stream;
    if (!stream)
        return;
    pin_destroy(stream->pin);
    relay_close(stream->relay);
    free(stream);
    cx->stream = NULL;
}

static Posting *posting_of_piece(Stream *stream, Index piece)
{
    Index serial = stream->posted;
    while (stream->postings[serial % STREAM_DEPTH].pieces.begin > piece)
        serial--;
    return &stream->postings[serial % STREAM_DEPTH];
}

/* The entries of the data, counted row by row, that a piece holds. */
static Range entries_of(const Stream *stream, const Posting *posting, Index piece)
{
    const View data = posting->data;
    const Index length = (Index)(relay_piece_bytes(stream->relay) / type_size(data.type));
    const Index skipped = (piece - posting->pieces.begin) * length;
    return range(skipped, index_min(skipped + length, data.rows * data.columns));
}

/* As many of the first of those entries as one copy takes: a run, or whole rows. */
static View first_part(View data, Range entries, bool takes_rows)
{
    if (data.rows == 1 || data.row_stride == data.columns || data.column_stride != 1)
        return view_reshaped(data, entries.begin, 1, range_size(entries));
    const Index row = entries.begin / data.columns, column = entries.begin % data.columns;
    const Index rows = takes_rows && column == 0 ? index_max(range_size(entries) / data.columns, 1) : 1;
    return view_sub(data, range(row, row + rows),
                    range(column, index_min(column + range_size(entries), data.columns)));
}

/* PoCL runs no copy while a kernel occupies its threads, so there the host does the copying. */
static Mark begin_copy(Context *cx, const Posting *posting, Range entries, char *slot)
{
    const bool is_on_host = view_host_memory(posting->data) != NULL;
    Mark end = {0};
    while (range_size(entries) > 0 && !faulted(cx->fault) && !posting->is_bystander) {
        const View part = first_part(posting->data, entries, !is_on_host);
        if (is_on_host) {
            void *in_place = view_host_memory(part);
            memcpy(posting->is_root ? slot : in_place, posting->is_root ? in_place : slot, view_bytes(part));
        } else {
            Mark next = posting->is_root ? queue_begin_read(cx->stream->queue, part, slot)
                                         : queue_begin_write(cx->stream->queue, part, slot);
            if (next.event) { /* otherwise a fault, and the earlier parts still use the slot */
                mark_release(&end);
                end = next;
            }
        }
        slot += view_bytes(part);
        entries.begin += part.rows * part.columns;
    }
    return end;
}

/* The copies go at their own speed. Only the time is kept at which the link would be done with them, so that
 * it runs beside the arithmetic and takes nothing from the core. */
static void hold_link(Stream *stream, Posting *posting, Index piece, Range entries)
{
    if (stream->byte_seconds == 0 || posting->is_bystander)
        return;
    const double bytes = (double)range_size(entries) * (double)type_size(posting->data.type);
    const double offered = posting->is_root ? clock_seconds() : relay_filled_at(stream->relay, piece);
    posting->due = stream->busy_until =
        fmax(stream->busy_until, fmax(offered, posting->opened)) + bytes * stream->byte_seconds;
}

static bool begin_piece(Context *cx)
{
    Stream *stream = cx->stream;
    const Index piece = stream->begun;
    if (piece == index_min(stream->piece_count, stream->ended + RELAY_SLOTS))
        return false;
    Posting *posting = posting_of_piece(stream, piece);
    if (!(posting->is_root ? relay_is_vacant : relay_is_filled)(stream->relay, piece) ||
        !mark_is_passed(&posting->gate))
        return false;
    if (posting->opened == 0)
        posting->opened = clock_seconds();
    if (piece == posting->pieces.begin)
        posting->began = clock_seconds();
    const Range entries = entries_of(stream, posting, piece);
    hold_link(stream, posting, piece, entries);
    stream->copies[stream->begun++ % RELAY_SLOTS] =
        begin_copy(cx, posting, entries, relay_slot(stream->relay, piece));
    return true;
}

static void record(Context *cx, const Posting *posting)
{
    const double now = clock_seconds();
    const size_t bytes = view_bytes(posting->data);
    comm_record(cx->comm, "broadcast", PHASE_MESSAGE, posting->began, fmax(now, posting->due), bytes);
    if (cx->stream->queue != cx->link && !posting->is_bystander)
        comm_record(cx->comm, posting->is_root ? "copy to host" : "copy to device", PHASE_TRANSFER,
                    posting->began, now, bytes);
}

static bool end_piece(Context *cx)
{
    Stream *stream = cx->stream;
    const Index piece = stream->ended;
    if (piece == stream->begun || !mark_is_passed(&stream->copies[piece % RELAY_SLOTS]))
        return false;
    Posting *posting = posting_of_piece(stream, piece);
    void *slot = relay_slot(stream->relay, piece);
    const size_t bytes =
        (size_t)range_size(entries_of(stream, posting, piece)) * type_size(posting->data.type);
    if (posting->is_root && faulted(cx->fault))
        memset(slot, 0, bytes); /* kernels may follow indices in it */
    if (piece == posting->pieces.begin && bytes >= sizeof posting->head)
        memcpy(&posting->head, slot, sizeof posting->head);
    relay_release(stream->relay, stream->ended++, posting->is_root);
    if (stream->ended == posting->pieces.end)
        record(cx, posting);
    return true;
}

Traffic stream_advance(Context *cx)
{
    Stream *stream = cx->stream;
    if (!stream || !stream->relay ||
        index_min(stream->ended, relay_forwarded(stream->relay)) == stream->piece_count)
        return TRAFFIC_NONE;
    Traffic traffic = TRAFFIC_STALLED;
    while (end_piece(cx) || begin_piece(cx) || relay_advance(stream->relay))
        traffic = TRAFFIC_MOVED;
    return traffic;
}

bool stream_sends_in_place(View rows)
{
    return view_host_memory(rows) && rows.column_stride == 1;
}

static bool has_one_core(const Context *cx, View data)
{
    return view_host_memory(data) && device_info(cx->device)->compute_units == 1;
}

/* Once later kernels had the core, the message would wait for the scheduler's next turn. */
static void pass_gate(Context *cx, Posting *posting)
{
    mark_await(&posting->gate);
    posting->opened = clock_seconds();
    stream_advance(cx);
}

Message stream_post(Context *cx, Queue *queue, View data, int root)
{
    Stream *stream = cx->stream;
    Posting *posting = &stream->postings[++stream->posted % STREAM_DEPTH];
    assert(posting->serial == 0);
    *posting = (Posting){.serial = stream->posted,
                         .data = data,
                         .is_root = root == comm_rank(cx->comm),
                         .gate = queue_mark(queue)};
    if (stream->relay) {
        posting->pieces = relay_announce(stream->relay, view_bytes(data), root);
        stream->piece_count = posting->pieces.end;
        if (has_one_core(cx, data))
            pass_gate(cx, posting);
    }
    return (Message){posting->serial};
}

Message stream_post_to(Context *cx, Queue *queue, View data, int root, int receiver)
{
    const Message message = stream_post(cx, queue, data, root);
    Posting *posting = &cx->stream->postings[message.serial % STREAM_DEPTH];
    posting->is_bystander = !posting->is_root && receiver != comm_rank(cx->comm);
    return message;
}

bool stream_is_idle(const Context *cx)
{
    for (int i = 0; i < STREAM_DEPTH; i++)
        if (cx->stream->postings[i].serial != 0)
            return false;
    return true;
}

/* NULL for no message, and for one that is reclaimed. */
static Posting *find(Context *cx, Message message)
{
    Posting *posting = &cx->stream->postings[message.serial % STREAM_DEPTH];
    return message.serial > 0 && posting->serial == message.serial ? posting : NULL;
}

static bool has_reached(const Stream *stream, Index pieces, bool is_forwarded)
{
    return stream->ended >= pieces && (!is_forwarded || relay_forwarded(stream->relay) >= pieces);
}

/* Waits until so many pieces are copied, and if asked, passed on. The host runs ahead of the device, so
 * only the time for which the bulk queue has nothing to do, and the message has not begun, counts as a wait.
 */
static void await_pieces(Context *cx, const Posting *posting, Index pieces, bool is_forwarded)
{
    Stream *stream = cx->stream;
    stream_advance(cx);
    if (has_reached(stream, pieces, is_forwarded))
        return;
    device_flush(cx->device);
    Mark busy = queue_mark(cx->bulk);
    double quiet_since = clock_seconds(), idle_since = 0;
    while (stream->begun <= posting->pieces.begin && !has_reached(stream, pieces, is_forwarded)) {
        if (idle_since == 0 && mark_is_passed(&busy))
            quiet_since = idle_since = clock_seconds();
        waiting_pause(comm_waiting(cx->comm), &quiet_since);
    }
    if (idle_since > 0 && posting->began > idle_since)
        comm_record(cx->comm, "await", PHASE_WAIT, idle_since, posting->began, 0);
    mark_release(&busy);
    while (!has_reached(stream, pieces, is_forwarded))
        waiting_pause(comm_waiting(cx->comm), &quiet_since);
}

/* In short waits, since a slow link must not delay a stop. */
static void await_link(Context *cx, const Posting *posting)
{
    if (clock_seconds() >= posting->due)
        return;
    device_flush(cx->device);
    while (clock_seconds() < posting->due && fault_heed_stop(cx->fault, cx->stop) == STATUS_OK)
        waiting_until(comm_waiting(cx->comm), fmin(posting->due, clock_seconds() + HEEDING_SECONDS));
}

void stream_await(Context *cx, Message message, Queue *queue)
{
    const Posting *posting = find(cx, message);
    if (!posting)
        return;
    if (!posting->is_root) {
        await_pieces(cx, posting, posting->pieces.end, false);
        await_link(cx, posting);
    }
    queue_after_mark(queue, posting->gate);
}

static Index read_own_head(Context *cx, Posting *posting)
{
    mark_await(&posting->gate);
    Index head[2] = {0}; /* holds the widest scalar */
    const View data = posting->data;
    if (view_bytes(data) < sizeof *head || faulted(cx->fault))
        return 0;
    if (view_host_memory(data))
        memcpy(head, view_host_memory(data), sizeof *head);
    else
        queue_read(cx->link, view_reshaped(data, 0, 1, ceil_div(sizeof *head, (Index)type_size(data.type))),
                   head);
    return head[0];
}

Index stream_read_head(Context *cx, Message message)
{
    Posting *posting = find(cx, message);
    if (!posting)
        return 0;
    if (!cx->stream->relay)
        return read_own_head(cx, posting);
    await_pieces(cx, posting, index_min(posting->pieces.begin + 1, posting->pieces.end), false);
    return posting->head;
}

void stream_reclaim(Context *cx, Message message, Queue *queue)
{
    Posting *posting = find(cx, message);
    if (!posting)
        return;
    if (cx->stream->relay)
        await_pieces(cx, posting, posting->pieces.end, true);
    await_link(cx, posting);
    queue_after_mark(queue, posting->gate);
    mark_release(&posting->gate);
    posting->serial = 0;
}
