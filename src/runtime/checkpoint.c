#include "runtime/checkpoint.h"

#include "base/hash.h"
#include "file/raw.h"
#include "runtime/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { PAGE_BYTES = 4096 };
/* Another version may lay its records out otherwise, or compute other values. */
#define FORMAT ((Index)(hash_text(HASH_START, ECHELON_VERSION) >> 1))

typedef struct {
    uint64_t hash; /* of all that follows */
    Index format, bytes, extent;
    uint32_t sums[]; /* of each record */
} Header;

struct Checkpoint {
    Context *cx;
    Records records;
    char path[PATH_MAX];
    int descriptor, threads;
    Header *header;
    size_t header_bytes;
    bool is_private; /* nobody will look for it */
};

static void fail(const Checkpoint *checkpoint, const char *action, int error)
{
    const bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;
    fault_set(checkpoint->cx->fault, STATUS_RESOURCE, "cannot %s the scratch file %s: %s; %s", action,
              checkpoint->path, error == RAW_END_OF_FILE ? "it has become shorter" : strerror(error),
              is_full ? MARKED("free some space, or name another folder with --scratch")
                      : MARKED("check the disk, or name another folder with --scratch"));
}

static Index position(const Checkpoint *checkpoint, Index record)
{
    return round_up((Index)checkpoint->header_bytes, PAGE_BYTES) + checkpoint->records.offsets[record];
}

static uint64_t header_hash(const Checkpoint *checkpoint)
{
    return hash_bytes(HASH_START, &checkpoint->header->format,
                      checkpoint->header_bytes - offsetof(Header, format));
}

/* Where the very same command is running too, this one makes do with a nameless file. */
static void open_file(Checkpoint *checkpoint, const char *prefix)
{
    const Records records = checkpoint->records;
    const char *folder = checkpoint->cx->budget.scratch;
    snprintf(checkpoint->path, PATH_MAX, "%s/%s%016" PRIx64 "-%" PRId64 ".slabs", folder, prefix, records.key,
             records.layout.rank);
    checkpoint->descriptor = open(checkpoint->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (checkpoint->descriptor >= 0 && scratch_is_in_use(checkpoint->descriptor)) {
        close(checkpoint->descriptor);
        snprintf(checkpoint->path, PATH_MAX, "%s/echelon-XXXXXX", folder);
        checkpoint->descriptor = mkostemp(checkpoint->path, O_CLOEXEC);
        checkpoint->is_private = true;
    }
    if (checkpoint->descriptor < 0)
        fail(checkpoint, "create", errno);
    else if (checkpoint->is_private)
        unlink(checkpoint->path);
}

static bool is_record_whole(const Checkpoint *checkpoint, Index record)
{
    void *piece = staging_memory(checkpoint->cx->staging[0]);
    uLong sum = 0;
    for (Index at = position(checkpoint, record), end = position(checkpoint, record + 1); at < end;
         at += (Index)STAGING_BYTES) {
        const size_t bytes = (size_t)index_min(end - at, (Index)STAGING_BYTES);
        if (raw_read(checkpoint->descriptor, at, piece, bytes, checkpoint->threads) != 0)
            return false;
        sum = crc32_z(sum, piece, bytes);
    }
    return sum == checkpoint->header->sums[record];
}

/* The rows that the file holds, or -1 if it is damaged. */
static Index examine(const Checkpoint *checkpoint)
{
    const Header *header = checkpoint->header;
    const Records records = checkpoint->records;
    if (lseek(checkpoint->descriptor, 0, SEEK_END) == 0)
        return 0;
    if (raw_read(checkpoint->descriptor, 0, checkpoint->header, checkpoint->header_bytes, 1) != 0 ||
        header->hash != header_hash(checkpoint) || header->format != FORMAT ||
        header->bytes != records.offsets[records.count])
        return -1;
    const Index count = ceil_div(layout_rows_before(records.layout, header->extent), records.layout.block);
    const volatile sig_atomic_t *stop = checkpoint->cx->stop;
    for (Index record = 0; record < count && !(stop && *stop); record++)
        if (!is_record_whole(checkpoint, record))
            return -1;
    return header->extent;
}

static void warn_of(Context *cx, Finding finding)
{
    static const char *const reasons[] = {[FOUND_OTHER_OPTIONS] = "other options made",
                                          [FOUND_OTHER_BLOCK] =
                                              "the block size or the depth has changed since",
                                          [FOUND_OTHER_RANKS] = "the number of ranks has changed since",
                                          [FOUND_OTHER_ARITHMETIC] = "the arithmetic has changed since",
                                          [FOUND_OTHER_INPUTS] = "an input has changed since",
                                          [FOUND_DAMAGE] = "there is damage, or another version's work, in"};
    if (finding == FOUND_NOTHING)
        return;
    notes_add(cx->warnings, "starting afresh: %s the checkpoint in %s%s", reasons[finding],
              cx->budget.scratch,
              finding == FOUND_OTHER_OPTIONS ? ", which stays there until you resume or delete it" : "");
    cx->warnings->lasting = cx->warnings->count;
}

Status checkpoint_open(Context *cx, Records records, Checkpoint **opened, Index *finished)
{
    const size_t header_bytes = sizeof(Header) + (size_t)records.count * sizeof(uint32_t);
    Checkpoint *checkpoint = *opened = allocate(cx->fault, 1, sizeof *checkpoint);
    if (checkpoint)
        *checkpoint = (Checkpoint){.cx = cx,
                                   .records = records,
                                   .descriptor = -1,
                                   .threads = raw_threads(comm_node_size(cx->comm)),
                                   .header = allocate(cx->fault, 1, header_bytes),
                                   .header_bytes = header_bytes};
    if (agree(cx) != STATUS_OK || !checkpoint)
        return cx->fault->status;
    const Prefix prefix = scratch_prefix(cx, records.layout);
    const Finding others = cx->slabs.has_stored || comm_node_rank(cx->comm) > 0
                               ? FOUND_NOTHING
                               : scratch_remove_outdated(cx, prefix.text);
    open_file(checkpoint, prefix.text);
    TRY(agree(cx));

    const Index extent = cx->checkpoints.resumes ? examine(checkpoint) : 0;
    double gravest[] = {extent < 0 ? FOUND_DAMAGE : others, (double)extent, (double)-extent};
    comm_reduce_all(cx->comm, gravest, COUNT_OF(gravest), REDUCE_MAX);
    *finished = index_max((Index)-gravest[2], 0);
    TRY(agree_to_go_on(cx));
    if (cx->checkpoints.resumes && *finished == 0)
        warn_of(cx, gravest[1] > 0 ? FOUND_DAMAGE : (Finding)gravest[0]);

    checkpoint_commit(checkpoint, *finished);
    const int error = raw_reserve(checkpoint->descriptor, position(checkpoint, records.count));
    if (error)
        fail(checkpoint, "reserve space for", error);
    return agree(cx);
}

void checkpoint_close(Checkpoint *checkpoint)
{
    if (!checkpoint)
        return;
    const Context *cx = checkpoint->cx;
    const bool was_cut_short = cx->fault->status == STATUS_INTERRUPTED ||
                               cx->fault->status == STATUS_RESOURCE || (cx->stop && *cx->stop);
    if (checkpoint->descriptor >= 0) {
        if (!checkpoint->is_private && !(was_cut_short && checkpoint->header->extent > 0))
            unlink(checkpoint->path);
        close(checkpoint->descriptor);
    }
    free(checkpoint->header);
    free(checkpoint);
}

static void put(const Checkpoint *checkpoint, Index at, const void *data, size_t bytes)
{
    const int error = fault_is_due(checkpoint->cx->fault, SITE_WRITE)
                          ? ENOSPC
                          : raw_write(checkpoint->descriptor, at, data, bytes, checkpoint->threads);
    if (error)
        fail(checkpoint, "write", error);
}

void checkpoint_write(Checkpoint *checkpoint, Index record, Index start, void *data, size_t bytes)
{
    uint32_t *sum = &checkpoint->header->sums[record];
    put(checkpoint, position(checkpoint, record) + start, data, bytes);
    *sum = (uint32_t)crc32_z(start > 0 ? *sum : 0, data, bytes);
}

void checkpoint_read(Checkpoint *checkpoint, Index record, Index start, void *data, size_t bytes)
{
    const int error = raw_read(checkpoint->descriptor, position(checkpoint, record) + start, data, bytes,
                               checkpoint->threads);
    if (error)
        fail(checkpoint, "read", error);
}

static void sync_file(const Checkpoint *checkpoint)
{
    if (fdatasync(checkpoint->descriptor) != 0)
        fail(checkpoint, "write", errno);
}

/* The records reach the disk before the header that counts them. */
void checkpoint_commit(Checkpoint *checkpoint, Index extent)
{
    Header *header = checkpoint->header;
    sync_file(checkpoint);
    if (faulted(checkpoint->cx->fault))
        return;
    header->format = FORMAT;
    header->bytes = checkpoint->records.offsets[checkpoint->records.count];
    header->extent = extent;
    header->hash = header_hash(checkpoint);
    put(checkpoint, 0, header, checkpoint->header_bytes);
    sync_file(checkpoint);
}
