#include "file/binary/mat_frames.h"

#include "file/raw.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MAT5_HEADER_BYTES = 128, TAG_BYTES = 8, MI_COMPRESSED = 15, START_BYTES = 512 };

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

static bool has_whole_frames(const Reader *reader, int descriptor, Index size, Index checked, double entries)
{
    unsigned char head[MAT5_HEADER_BYTES] = {0};
    raw_read(descriptor, 0, head, sizeof head, 1);
    const bool is_version_4 = mat_is_version_4(head), is_big = head[MAT5_HEADER_BYTES - 2] == 'M';
    Index at = is_version_4 ? 0 : MAT5_HEADER_BYTES;
    for (Index number = 0; at < size; number++) {
        if (raw_read(descriptor, at, head, is_version_4 ? MAT4_HEADER_BYTES : TAG_BYTES, 1) != 0)
            return false;
        const double bytes =
            is_version_4 ? version_4_bytes(head) : (double)TAG_BYTES + word_at(head, 1, is_big);
        if (bytes == 0 || bytes > (double)(size - at))
            return false;
        const Range element = {at, at + (Index)bytes};
        if (number == checked && !is_version_4 && !is_intact(reader, descriptor, element, is_big, entries))
            return false;
        at = element.end;
    }
    return at == size;
}

Status mat_check_frames(Reader *reader, Index checked, double entries)
{
    const int descriptor = open(reader->path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    const bool is_whole = descriptor >= 0 && fstat(descriptor, &status) == 0 &&
                          has_whole_frames(reader, descriptor, status.st_size, checked, entries);
    if (descriptor >= 0)
        close(descriptor);
    if (reader->options.stop && *reader->options.stop)
        return fault_set(reader->fault, STATUS_INTERRUPTED, "interrupted while reading %s; run it again",
                         reader->name);
    return is_whole
               ? STATUS_OK
               : reader_refuse(reader, "this MATLAB file is damaged or truncated; copy or save it again");
}
