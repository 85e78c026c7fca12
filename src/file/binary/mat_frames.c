#include "file/binary/mat_frames.h"

#include "file/raw.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    MAT5_HEADER_BYTES = 128,
    TAG_BYTES = 8,
    MI_DOUBLE = 9,
    MI_MATRIX = 14,
    MI_COMPRESSED = 15,
    START_BYTES = 512
};

static uint32_t word_at(const unsigned char *bytes, size_t number, bool is_big_endian)
{
    uint32_t word = 0;
    for (size_t i = 0; i < 4; i++)
        word = word << 8 | bytes[4 * number + (is_big_endian ? i : 3 - i)];
    return word;
}

/* The bytes of the variable that starts with this header, or 0 if it is none. */
static double version_4_bytes(const unsigned char *head)
{
    enum { BIG_ENDIAN_MARK = 1000, LONGEST_NAME = 4096 };
    static const int sizes[] = {8, 4, 4, 2, 2, 1};
    const bool is_big = word_at(head, 0, true) / BIG_ENDIAN_MARK == 1;
    const uint32_t code = word_at(head, 0, is_big) - (is_big ? BIG_ENDIAN_MARK : 0);
    const uint32_t is_complex = word_at(head, 3, is_big), name = word_at(head, 4, is_big);
    if (code / 10 >= COUNT_OF(sizes) || code % 10 > 2 || is_complex > 1 || name == 0 || name > LONGEST_NAME)
        return 0;
    const int size = sizes[code / 10];
    return MAT4_HEADER_BYTES + name +
           (double)word_at(head, 1, is_big) * word_at(head, 2, is_big) * size * (1 + is_complex);
}

bool mat_is_version_4(const unsigned char head[MAT4_HEADER_BYTES])
{
    return version_4_bytes(head) > 0;
}

/* Keeps the start of what it unpacks. Returns the length, or 0 if the stream is damaged. */
static double inflated_bytes(const Reader *reader, int descriptor, Range bytes,
                             unsigned char start[START_BYTES])
{
    unsigned char packed[1 << 15], plain[1 << 16];
    z_stream stream = {0};
    int status = inflateInit(&stream);
    while (status == Z_OK && !(reader->options.stop && *reader->options.stop)) {
        if (stream.avail_in == 0) {
            stream.next_in = packed;
            stream.avail_in = (uInt)index_min(range_size(bytes), sizeof packed);
            if (raw_read(descriptor, bytes.begin, packed, stream.avail_in, 1) != 0)
                break;
            bytes.begin += stream.avail_in;
        }
        const bool is_start = stream.total_out < START_BYTES;
        stream.next_out = is_start ? start + stream.total_out : plain;
        stream.avail_out = (uInt)(is_start ? START_BYTES - stream.total_out : sizeof plain);
        status = inflate(&stream, Z_NO_FLUSH);
    }
    const double total = (double)stream.total_out;
    inflateEnd(&stream);
    return status == Z_STREAM_END ? total : 0;
}

/* A plain array is its flags, shape, name and values, each after a tag. True too if it is anything else. */
static bool has_all_values(const unsigned char start[START_BYTES], bool is_big, double entries, double bytes)
{
    enum { FIRST_NUMERIC_CLASS = 6, WORDS = START_BYTES / 4 };
    static const int sizes[] = {0, 1, 1, 2, 2, 4, 4, 4, 0, 8, 0, 0, 8, 8};
    if ((word_at(start, 4, is_big) & 0xFF) < FIRST_NUMERIC_CLASS)
        return true;
    size_t at = 2;
    for (int part = 0; part < 3 && at + 1 < WORDS; part++)
        at +=
            2 + (word_at(start, at, is_big) >> 16 ? 0 : ((size_t)word_at(start, at + 1, is_big) + 7) / 8 * 2);
    if (at + 1 >= WORDS)
        return true;
    const uint32_t tag = word_at(start, at, is_big), type = tag & 0xFFFF;
    const uint32_t length = tag >> 16 ? tag >> 16 : word_at(start, at + 1, is_big);
    return type < COUNT_OF(sizes) && length == entries * sizes[type] && length < bytes;
}

static bool is_intact(const Reader *reader, int descriptor, Range element, bool is_big, double entries)
{
    unsigned char start[START_BYTES] = {0};
    raw_read(descriptor, element.begin, start, (size_t)index_min(range_size(element), START_BYTES), 1);
    const double bytes =
        word_at(start, 0, is_big) == MI_COMPRESSED
            ? inflated_bytes(reader, descriptor, range(element.begin + TAG_BYTES, element.end), start)
            : (double)range_size(element);
    return bytes > entries && has_all_values(start, is_big, entries, bytes);
}

/* A file that is open for a walk over its variables. */
typedef struct {
    int descriptor;
    Index size;
    bool is_version_4, is_big;
} Frames;

static Frames open_frames(const Reader *reader)
{
    unsigned char head[MAT5_HEADER_BYTES] = {0};
    struct stat status = {0};
    const int descriptor = open(reader->path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0 && fstat(descriptor, &status) == 0)
        raw_read(descriptor, 0, head, sizeof head, 1);
    return (Frames){descriptor, status.st_size, mat_is_version_4(head), head[MAT5_HEADER_BYTES - 2] == 'M'};
}

static void close_frames(Frames frames)
{
    if (frames.descriptor >= 0)
        close(frames.descriptor);
}

/* The bytes of variable `number`, or of the last one; empty if the file ends inside one before that. */
static Range find_variable(Frames frames, Index number)
{
    unsigned char head[MAT4_HEADER_BYTES];
    Range element = range(0, frames.is_version_4 ? 0 : MAT5_HEADER_BYTES);
    for (; number >= 0 && element.end < frames.size; number--) {
        if (raw_read(frames.descriptor, element.end, head, frames.is_version_4 ? sizeof head : TAG_BYTES,
                     1) != 0)
            return range(0, 0);
        const double bytes =
            frames.is_version_4 ? version_4_bytes(head) : (double)TAG_BYTES + word_at(head, 1, frames.is_big);
        if (bytes == 0 || bytes > (double)(frames.size - element.end))
            return range(0, 0);
        element = range(element.end, element.end + (Index)bytes);
    }
    return element;
}

Status mat_check_frames(Reader *reader, Index checked, double entries)
{
    const Frames frames = open_frames(reader);
    const bool is_whole =
        frames.size > 0 && find_variable(frames, INT64_MAX).end == frames.size &&
        (checked < 0 || frames.is_version_4 ||
         is_intact(reader, frames.descriptor, find_variable(frames, checked), frames.is_big, entries));
    close_frames(frames);
    if (reader->options.stop && *reader->options.stop)
        return fault_set(reader->fault, STATUS_INTERRUPTED, "interrupted while reading %s; run it again",
                         reader->name);
    return is_whole
               ? STATUS_OK
               : reader_refuse(reader, "this MATLAB file is damaged or truncated; copy or save it again");
}

/* An array is a list of elements, which for a struct are arrays again. A sparse one ends with its two parts.
 */
static bool find_unlike_parts(const unsigned char *bytes, size_t size, bool is_big, int depth)
{
    enum { SPARSE_CLASS = 5, COMPLEX_FLAG = 0x800, DEPTH_LIMIT = 100 };
    uint32_t types[2] = {0};
    for (size_t at = 0; at + TAG_BYTES <= size && depth < DEPTH_LIMIT;) {
        const uint32_t tag = word_at(bytes + at, 0, is_big);
        const size_t length = tag >> 16 ? 0 : word_at(bytes + at, 1, is_big);
        at += TAG_BYTES;
        if (length > size - at)
            break;
        if (tag == MI_MATRIX && find_unlike_parts(bytes + at, length, is_big, depth + 1))
            return true;
        types[0] = types[1];
        types[1] = tag & 0xFFFF;
        at += (length + 7) / 8 * 8;
    }
    const uint32_t flags = depth > 0 && size >= (size_t)2 * TAG_BYTES ? word_at(bytes, 2, is_big) : 0;
    return (flags & 0xFF) == SPARSE_CLASS && (flags & COMPLEX_FLAG) && types[0] != types[1] &&
           types[0] != MI_DOUBLE;
}

bool mat_has_unlike_parts(Reader *reader, Index number)
{
    const Frames frames = open_frames(reader);
    const Range element = frames.is_version_4 ? range(0, 0) : find_variable(frames, number);
    uLongf size = (uLongf)range_size(element);
    unsigned char *bytes = size >= TAG_BYTES ? allocate(reader->fault, (Index)size, 1) : NULL;
    if (bytes && raw_read(frames.descriptor, element.begin, bytes, size, 1) == 0 &&
        word_at(bytes, 0, frames.is_big) == MI_COMPRESSED) {
        unsigned char start[START_BYTES], *packed = bytes;
        const Range stream = range(element.begin + TAG_BYTES, element.end);
        size = (uLongf)inflated_bytes(reader, frames.descriptor, stream, start);
        bytes = allocate(reader->fault, (Index)size, 1);
        if (bytes)
            uncompress(bytes, &size, packed + TAG_BYTES, (uLong)range_size(stream));
        free(packed);
    }
    const bool is_found = bytes && find_unlike_parts(bytes, size, frames.is_big, 0);
    free(bytes);
    close_frames(frames);
    return is_found;
}

/* Its table of rows, columns and values has only the last line, which holds the shape. */
bool mat_is_empty_sparse(Reader *reader, Index number, double shape[2])
{
    enum { SPARSE_OF_DOUBLES = 2, BIG_ENDIAN_SPARSE_OF_DOUBLES = 1002 };
    const Frames frames = open_frames(reader);
    const Range element = find_variable(frames, number);
    unsigned char head[MAT4_HEADER_BYTES] = {0}, values[2 * sizeof(double)] = {0};
    raw_read(frames.descriptor, element.begin, head, sizeof head, 1);
    const bool is_big = word_at(head, 0, true) == BIG_ENDIAN_SPARSE_OF_DOUBLES;
    const Index start = element.begin + MAT4_HEADER_BYTES + word_at(head, 4, is_big);
    const bool is_empty = frames.is_version_4 && (is_big || word_at(head, 0, false) == SPARSE_OF_DOUBLES) &&
                          word_at(head, 1, is_big) == 1 && word_at(head, 2, is_big) >= 3 &&
                          raw_read(frames.descriptor, start, values, sizeof values, 1) == 0;
    for (size_t i = 0; i < 2; i++) {
        const uint64_t bits = (uint64_t)word_at(values, 2 * i + !is_big, is_big) << 32 |
                              word_at(values, 2 * i + is_big, is_big);
        memcpy(&shape[i], &bits, sizeof bits);
    }
    close_frames(frames);
    return is_empty && shape[0] >= 0 && shape[0] < 0x1p63 && shape[1] >= 0 && shape[1] < 0x1p63;
}
