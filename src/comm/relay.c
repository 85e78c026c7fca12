#include "comm/relay.h"

#include "comm/internal.h"
#include "comm/window.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Long enough for a copy's full rate, and short enough that a message is soon under way on all its legs. */
enum { PIECE_BYTES = 4 << 20, PIECE_UNIT = 16, PAGE_BYTES = 4096 };

/* Each has one writer at a time, and a cache line. */
typedef struct {
    _Alignas(64) _Atomic Index value;
} Counter;

/* Follows the slots in the window. */
typedef struct {
    Counter filled[RELAY_SLOTS]; /* 1 + the number of the piece that the slot holds */
    double filled_at[RELAY_SLOTS];
    Counter forwarded;  /* the gateway is done with so many pieces */
    Counter released[]; /* and each member with so many */
} Board;

typedef struct {
    Range pieces;
    size_t bytes;
    int from, to; /* the neighbouring gateways, or MPI_PROC_NULL where the ring begins and ends */
} Broadcast;

/* The gateway's receiving, or its sending. */
typedef struct {
    Index begun, ended; /* pieces */
    MPI_Request requests[RELAY_SLOTS];
} Leg;

struct Relay {
    Comm *comm;
    Window window;
    Board *board;
    size_t piece_bytes;
    int *gateways;      /* of each rank */
    int before, beyond; /* this node's neighbours in the order of the gateways' ranks */
    int last_root;
    Index announced, piece_count;
    Broadcast broadcasts[RELAY_DEPTH];
    Leg in, out;
};

static size_t choose_piece_bytes(Comm *comm)
{
    const char *setting = getenv("ECHELON_PIECE_BYTES");
    Index bytes = setting ? strtoll(setting, NULL, 10) / PIECE_UNIT * PIECE_UNIT : 0;
    if (bytes <= 0 || bytes > INT32_MAX)
        bytes = PIECE_BYTES;
    comm_broadcast(comm, &bytes, sizeof bytes, 0);
    return (size_t)bytes;
}

static int next_gateway(const Relay *relay, int step)
{
    const int ranks = relay->comm->size;
    int rank = relay->window.keeper;
    do
        rank = (rank + step + ranks) % ranks;
    while (relay->gateways[rank] != rank);
    return rank;
}

static void warn_of_refusal(Relay *relay, Notes *warnings)
{
    double refusal = relay->window.refusal;
    comm_reduce_all(relay->comm, &refusal, 1, REDUCE_MAX);
    if (refusal > 0)
        notes_add(warnings,
                  "the ranks of a node cannot share %.0f MiB of memory (%s), so their messages are slower; "
                  "enlarge /dev/shm, in a container with --shm-size",
                  (double)relay->window.bytes / 0x1p20, strerror((int)refusal));
}

Relay *relay_open(Comm *comm, Fault *fault, Notes *warnings)
{
    const size_t piece_bytes = choose_piece_bytes(comm);
    const size_t board_at = (size_t)ceil_div((Index)piece_bytes * RELAY_SLOTS, PAGE_BYTES) * PAGE_BYTES;
    Window window = window_open(comm, board_at + sizeof(Board) + (size_t)comm->node_size * sizeof(Counter));
    if (!window.memory)
        fault_set(fault, STATUS_RESOURCE, "no host memory is left for messages; ask for more memory");
    Relay *relay = allocate(fault, 1, sizeof *relay);
    int *gateways = allocate(fault, comm->size, sizeof *gateways);
    if (comm_agree(comm, fault) != STATUS_OK) {
        window_close(&window);
        free(gateways);
        free(relay);
        return NULL;
    }
    *relay = (Relay){.comm = comm,
                     .window = window,
                     .board = (Board *)(window.memory + board_at),
                     .piece_bytes = piece_bytes,
                     .gateways = gateways};
    comm_gather_all(comm, &window.keeper, sizeof window.keeper, gateways);
    relay->before = next_gateway(relay, -1);
    relay->beyond = next_gateway(relay, 1);
    warn_of_refusal(relay, warnings);
    return relay;
}

void relay_close(Relay *relay)
{
    if (!relay)
        return;
    window_close(&relay->window);
    free(relay->gateways);
    free(relay);
}

size_t relay_piece_bytes(const Relay *relay)
{
    return relay->piece_bytes;
}

void *relay_slot(const Relay *relay, Index piece)
{
    return relay->window.memory + (size_t)(piece % RELAY_SLOTS) * relay->piece_bytes;
}

/* The ring turns the way the roots do, so that the next root has the data first. */
Range relay_announce(Relay *relay, size_t bytes, int root)
{
    const bool descends = (root + 1) % relay->comm->size == relay->last_root;
    const int from = descends ? relay->beyond : relay->before, to = descends ? relay->before : relay->beyond;
    const int origin = relay->gateways[root];
    const Range pieces =
        range(relay->piece_count, relay->piece_count + ceil_div((Index)bytes, (Index)relay->piece_bytes));
    relay->broadcasts[relay->announced++ % RELAY_DEPTH] =
        (Broadcast){pieces, bytes, origin == relay->window.keeper ? MPI_PROC_NULL : from,
                    origin == to ? MPI_PROC_NULL : to};
    relay->piece_count = pieces.end;
    relay->last_root = root;
    return pieces;
}

static Index count_of(Counter *counter)
{
    return atomic_load_explicit(&counter->value, memory_order_acquire);
}

static void count_to(Counter *counter, Index value)
{
    atomic_store_explicit(&counter->value, value, memory_order_release);
}

static bool has_other_nodes(const Relay *relay)
{
    return relay->beyond != relay->window.keeper;
}

bool relay_is_vacant(const Relay *relay, Index piece)
{
    const Index tenant = piece - RELAY_SLOTS;
    for (int member = 0; member < relay->window.members; member++)
        if (count_of(&relay->board->released[member]) <= tenant)
            return false;
    return !has_other_nodes(relay) || count_of(&relay->board->forwarded) > tenant;
}

bool relay_is_filled(const Relay *relay, Index piece)
{
    return count_of(&relay->board->filled[piece % RELAY_SLOTS]) == piece + 1;
}

double relay_filled_at(const Relay *relay, Index piece)
{
    return relay->board->filled_at[piece % RELAY_SLOTS];
}

static void declare_filled(Relay *relay, Index piece)
{
    relay->board->filled_at[piece % RELAY_SLOTS] = clock_seconds();
    count_to(&relay->board->filled[piece % RELAY_SLOTS], piece + 1);
}

void relay_release(Relay *relay, Index piece, bool has_written)
{
    if (has_written)
        declare_filled(relay, piece);
    count_to(&relay->board->released[relay->window.member], piece + 1);
}

static const Broadcast *broadcast_of(const Relay *relay, Index piece)
{
    Index number = relay->announced - 1;
    while (relay->broadcasts[number % RELAY_DEPTH].pieces.begin > piece)
        number--;
    return &relay->broadcasts[number % RELAY_DEPTH];
}

static int bytes_of(const Relay *relay, const Broadcast *broadcast, Index piece)
{
    const Index size = (Index)relay->piece_bytes;
    return (int)index_min(size, (Index)broadcast->bytes - (piece - broadcast->pieces.begin) * size);
}

static MPI_Request *next_request(const Relay *relay, Leg *leg)
{
    const bool may_begin = leg->begun < index_min(relay->piece_count, leg->ended + RELAY_SLOTS);
    return may_begin ? &leg->requests[leg->begun % RELAY_SLOTS] : NULL;
}

static bool is_oldest_over(Leg *leg)
{
    int is_over = 0;
    if (leg->ended < leg->begun)
        MPI_Test(&leg->requests[leg->ended % RELAY_SLOTS], &is_over, MPI_STATUS_IGNORE);
    return is_over;
}

static void receive_pieces(Relay *relay)
{
    Leg *leg = &relay->in;
    for (MPI_Request *request; (request = next_request(relay, leg)); leg->begun++) {
        const Broadcast *broadcast = broadcast_of(relay, leg->begun);
        if (broadcast->from == MPI_PROC_NULL)
            *request = MPI_REQUEST_NULL;
        else if (relay_is_vacant(relay, leg->begun))
            MPI_Irecv(relay_slot(relay, leg->begun), bytes_of(relay, broadcast, leg->begun), MPI_BYTE,
                      broadcast->from, TAG_RING, relay->comm->world, request);
        else
            break;
    }
    for (; is_oldest_over(leg); leg->ended++)
        if (broadcast_of(relay, leg->ended)->from != MPI_PROC_NULL)
            declare_filled(relay, leg->ended);
}

static void send_pieces(Relay *relay)
{
    Leg *leg = &relay->out;
    for (MPI_Request *request; (request = next_request(relay, leg)) && leg->begun < relay->in.ended &&
                               relay_is_filled(relay, leg->begun);
         leg->begun++) {
        const Broadcast *broadcast = broadcast_of(relay, leg->begun);
        MPI_Isend(relay_slot(relay, leg->begun), bytes_of(relay, broadcast, leg->begun), MPI_BYTE,
                  broadcast->to, TAG_RING, relay->comm->world, request);
    }
    while (is_oldest_over(leg))
        count_to(&relay->board->forwarded, ++leg->ended);
}

static bool is_gateway(const Relay *relay)
{
    return relay->window.member == 0 && has_other_nodes(relay);
}

bool relay_advance(Relay *relay)
{
    comm_poll_watches(relay->comm);
    if (!is_gateway(relay))
        return false;
    const Index before = relay->in.ended + relay->out.ended;
    receive_pieces(relay);
    send_pieces(relay);
    return relay->in.ended + relay->out.ended > before;
}

Index relay_forwarded(const Relay *relay)
{
    return is_gateway(relay) ? relay->out.ended : relay->piece_count;
}
