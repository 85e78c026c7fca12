#include "app/report/trace.h"

#include "app/report/document.h"
#include "app/report/json.h"

#include <math.h>
#include <string.h>

enum { SPANS_PER_MESSAGE = 512 };

static void write_event(FILE *out, json_t *event)
{
    fputs(",\n", out);
    json_dumpf(event, out, JSON_COMPACT | JSON_REAL_PRECISION(13));
    json_decref(event);
}

static json_t *name_event(const char *kind, int rank, Track track, const char *name)
{
    return json_pack("{ss ss si si s{so}}", "ph", "M", "name", kind, "pid", rank, "tid", (int)track, "args",
                     "name", json_text(name));
}

static void write_names(FILE *out, const Usage *usage, int rank)
{
    static const char *const tracks[TRACK_COUNT] = {"host", "bulk queue", "fast queue", "link"};
    char name[256];
    snprintf(name, sizeof name, "rank %d: %s %s", rank, usage->host, usage->device.name);
    write_event(out, name_event("process_name", rank, TRACK_HOST, name));
    for (Track track = 0; track < TRACK_COUNT; track++)
        write_event(out, name_event("thread_name", rank, track, tracks[track]));
}

static void write_span(FILE *out, const Span *span, int rank, double origin)
{
    write_event(out, json_pack("{ss so ss si si so so s{ss sI}}", "ph", "X", "name", json_text(span->name),
                               "cat", phase_name(span->phase), "pid", rank, "tid", (int)span->track, "ts",
                               json_finite(1e6 * fmax(span->begin - origin, 0)), "dur",
                               json_finite(1e6 * fmax(span->end - span->begin, 0)), "args", "stage",
                               stage_name(span->stage), "bytes", (json_int_t)span->bytes));
}

/* The trace's time zero, on this rank's clock. Ranks on rank 0's host share its clock; for the others, the
 * moment at which all leave a collective stands in for a common one. */
static double find_origin(Session *session, const Span *spans, Index count)
{
    Comm *comm = session->cx.comm;
    double ignored = 0;
    comm_reduce_all(comm, &ignored, 1, REDUCE_SUM);
    const double now = clock_seconds();
    double now_on_first = now;
    comm_broadcast(comm, &now_on_first, sizeof now_on_first, 0);
    const bool shares_clock = strcmp(session->usages[session->rank].host, session->usages[0].host) == 0;
    const double ahead = shares_clock ? 0 : now - now_on_first;

    double earliest = now - ahead;
    for (Index i = 0; i < count; i++)
        earliest = fmin(earliest, spans[i].begin - ahead);
    comm_reduce_all(comm, &earliest, 1, REDUCE_MIN);
    return earliest + ahead;
}

/* Passes the spans of `rank` to rank 0, where `out` is NULL if the file could not be opened. */
static void write_rank(Session *session, FILE *out, int rank, const Span *spans, Index count, double origin)
{
    Comm *comm = session->cx.comm;
    comm_broadcast(comm, &count, sizeof count, rank);
    comm_broadcast(comm, &origin, sizeof origin, rank);
    if (out)
        write_names(out, &session->usages[rank], rank);
    for (Index at = 0; at < count; at += SPANS_PER_MESSAGE) {
        Span part[SPANS_PER_MESSAGE] = {0};
        const size_t size = (size_t)index_min(SPANS_PER_MESSAGE, count - at), bytes = size * sizeof *part;
        if (session->rank == rank && spans)
            memcpy(part, spans + at, bytes);
        if (rank != 0)
            comm_send_receive(comm, part, session->rank == rank ? bytes : 0, 0, part,
                              session->rank == 0 ? bytes : 0, rank);
        for (size_t i = 0; out && i < size; i++)
            write_span(out, &part[i], rank, origin);
    }
}

void trace_write(Session *session, const char *path, Index first_span, Fault *fault)
{
    Profile *profile = &session->profile;
    const bool was_tracing = profile->tracing;
    profile->tracing = false; /* the messages below would move the spans */
    const Index count = profile->span_count - first_span;
    const Span *spans = count > 0 ? profile->spans + first_span : NULL;
    const double origin = find_origin(session, spans, count);

    Document document = {.fault = fault};
    FILE *out = session->rank == 0 ? document_open(&document, path, fault) : NULL;
    if (out)
        fputs(
            "{" JSON_MARK ", \"displayTimeUnit\": \"ms\", \"traceEvents\": [\n"
            "{\"ph\":\"M\",\"name\":\"process_sort_index\",\"pid\":0,\"tid\":0,\"args\":{\"sort_index\":0}}",
            out);
    for (int rank = 0; rank < session->ranks; rank++)
        write_rank(session, out, rank, spans, count, origin);
    if (out)
        fputs("\n]}\n", out);
    document_close(&document);
    profile->tracing = was_tracing;
}
