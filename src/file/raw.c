#include "file/raw.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { THREAD_LIMIT = 8, SMALLEST_SHARE = 2 << 20, PAGE_BYTES = 4096 };
enum { SHORTEST_HOLE = 4 * PAGE_BYTES }; /* a shorter one saves less than another call costs */

typedef struct {
    int descriptor, error;
    Index offset;
    Range bytes;
    char *destination; /* of a read; NULL for a write */
    const char *origin;
    bool skips_zeros;
} Share;

static void move_bytes(Share *share, Range bytes)
{
    for (Index at = bytes.begin; at < bytes.end && !share->error;) {
        const size_t wanted = (size_t)(bytes.end - at);
        const ssize_t moved =
            share->destination ? pread(share->descriptor, share->destination + at, wanted, share->offset + at)
                               : pwrite(share->descriptor, share->origin + at, wanted, share->offset + at);
        if (moved > 0)
            at += moved;
        else if (moved == 0)
            share->error = share->destination ? RAW_END_OF_FILE : ENOSPC;
        else if (errno != EINTR)
            share->error = errno;
    }
}

/* The first long run of the file's pages, from `at` on, that would get only zeros; else empty, at the end. */
static Range next_hole(const Share *share, Index at)
{
    static const char zeros[PAGE_BYTES];
    const Index first_page = round_up(share->offset + at, PAGE_BYTES) - share->offset;
    Range hole = {first_page, first_page};
    while (share->skips_zeros && hole.end + PAGE_BYTES <= share->bytes.end) {
        if (memcmp(share->origin + hole.end, zeros, PAGE_BYTES) != 0) {
            if (range_size(hole) >= SHORTEST_HOLE)
                break;
            hole.begin = hole.end + PAGE_BYTES;
        }
        hole.end += PAGE_BYTES;
    }
    return range_size(hole) >= SHORTEST_HOLE ? hole : range(share->bytes.end, share->bytes.end);
}

static void *move_share(void *argument)
{
    Share *share = argument;
    for (Index at = share->bytes.begin; at < share->bytes.end && !share->error;) {
        const Range hole = next_hole(share, at);
        move_bytes(share, range(at, hole.begin));
        at = hole.end;
    }
    if (!share->destination && range_size(share->bytes) >= SMALLEST_SHARE / 2)
        sync_file_range(share->descriptor, share->offset + share->bytes.begin, range_size(share->bytes),
                        SYNC_FILE_RANGE_WRITE);
    return NULL;
}

static int move(Share whole, int threads)
{
    const Index bytes = whole.bytes.end;
    const Index count = index_max(1, index_min(index_min(threads, THREAD_LIMIT), bytes / SMALLEST_SHARE));
    const Index each = round_up(ceil_div(bytes, count), PAGE_BYTES);
    Share shares[THREAD_LIMIT];
    pthread_t helpers[THREAD_LIMIT];
    bool is_started[THREAD_LIMIT];
    for (Index i = 0; i < count; i++) {
        shares[i] = whole;
        shares[i].bytes = range_intersection(whole.bytes, range(i * each, (i + 1) * each));
        is_started[i] = i > 0 && pthread_create(&helpers[i], NULL, move_share, &shares[i]) == 0;
    }
    int error = 0;
    for (Index i = 0; i < count; i++) {
        if (is_started[i])
            pthread_join(helpers[i], NULL);
        else
            move_share(&shares[i]);
        error = error ? error : shares[i].error;
    }
    return error;
}

int raw_read(int descriptor, Index offset, void *data, size_t bytes, int threads)
{
    return move(
        (Share){.descriptor = descriptor, .offset = offset, .bytes = {0, (Index)bytes}, .destination = data},
        threads);
}

int raw_write(int descriptor, Index offset, const void *data, size_t bytes, int threads)
{
    return move(
        (Share){.descriptor = descriptor, .offset = offset, .bytes = {0, (Index)bytes}, .origin = data},
        threads);
}

int raw_write_nonzero(int descriptor, Index offset, const void *data, size_t bytes, int threads)
{
    return move((Share){.descriptor = descriptor,
                        .offset = offset,
                        .bytes = {0, (Index)bytes},
                        .origin = data,
                        .skips_zeros = true},
                threads);
}

/* A reservation that fails first takes all that is free, and every other writer on the disk fails with it. So
 * where there is too little, a single byte shows whether the file system reserves at all. */
static bool is_sure_to_fail(int descriptor, Index bytes)
{
    struct statvfs disk;
    struct stat file;
    if (fstatvfs(descriptor, &disk) != 0 || disk.f_blocks == 0 || fstat(descriptor, &file) != 0)
        return false;
    const double free_blocks = (double)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail);
    return (double)bytes > free_blocks * (double)disk.f_frsize + 512 * (double)file.st_blocks &&
           fallocate(descriptor, 0, 0, 1) == 0;
}

/* File systems have many ways to say that they cannot: Lustre's is 524, which the C library does not name. */
int raw_reserve(int descriptor, Index bytes)
{
    if (is_sure_to_fail(descriptor, bytes))
        return ENOSPC;
    int result;
    do
        result = fallocate(descriptor, 0, 0, bytes);
    while (result != 0 && errno == EINTR);
    if (result != 0 && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG))
        return errno;
    return result == 0 || ftruncate(descriptor, bytes) == 0 ? 0 : errno;
}

int raw_threads(int ranks)
{
    cpu_set_t allowed;
    const Index cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    if (ranks == 1) /* sysconf reads a file */
        return (int)cores;
    return (int)index_max(1, index_min(cores, sysconf(_SC_NPROCESSORS_ONLN) / ranks));
}
