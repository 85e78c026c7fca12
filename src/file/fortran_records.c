/* Fortran writes each record between two copies of its length. What the records hold is not stated, so the
 * advice says what it assumes. */
#include "file/foreign.h"

#include "file/formats.h"
#include "file/raw.h"

#include <inttypes.h>
#include <math.h>

enum { MARKER_BYTES = 4 };

typedef struct {
    Index count, bytes, first_bytes;              /* without the markers */
    Index longest, before_longest, longest_count; /* the first run of the longest records */
} Records;

/* A matrix among the records' bytes. */
typedef struct {
    Index start, rows, columns, size;
} Guess;

static Index word_at(int descriptor, Index offset, bool is_big_endian)
{
    unsigned char bytes[MARKER_BYTES];
    if (raw_read(descriptor, offset, bytes, sizeof bytes, 1) != 0)
        return -1;
    Index word = 0;
    for (int i = 0; i < MARKER_BYTES; i++)
        word = word << 8 | bytes[is_big_endian ? i : MARKER_BYTES - 1 - i];
    return word;
}

/* None, unless they fill the file. */
static Records walk_records(int descriptor, Index size, bool is_big_endian)
{
    Records records = {0};
    for (Index at = 0; at < size; records.count++) {
        const Index length = word_at(descriptor, at, is_big_endian);
        if (length <= 0 || word_at(descriptor, at + MARKER_BYTES + length, is_big_endian) != length)
            return (Records){0};
        if (length > records.longest)
            records = (Records){records.count, records.bytes, records.first_bytes, length, records.bytes, 0};
        if (length == records.longest &&
            records.bytes == records.before_longest + records.longest_count * length)
            records.longest_count++;
        records.first_bytes = records.count == 0 ? length : records.first_bytes;
        records.bytes += length;
        at += length + (Index)2 * MARKER_BYTES;
    }
    return records;
}

/* Most files start with the order, or with the two sizes. Others get a column for each longest record. */
static Guess guess_matrix(Records records, Index first, Index second)
{
    static const Index sizes[] = {8, 4, 16};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        const Guess guess = {i % 2 ? 4 : 8, first, i % 2 ? first : second, sizes[i / 2]};
        const double bytes = (double)guess.rows * (double)guess.columns * (double)guess.size;
        if (bytes > 0 && (bytes == (double)(records.bytes - guess.start) ||
                          (records.before_longest == guess.start && bytes == (double)records.longest)))
            return guess;
    }
    const Index size = records.longest % 8 ? 4 : 8, count = records.longest / size;
    const Index order = (Index)sqrt((double)count);
    if (records.longest_count == 1 && order * order == count)
        return (Guess){records.before_longest, order, order, size};
    return (Guess){records.before_longest, count, records.longest_count, size};
}

Status fortran_refuse(Reader *reader, int descriptor, Index size)
{
    for (int is_big = 0; is_big <= 1; is_big++) {
        const Records records = walk_records(descriptor, size, is_big);
        if (records.count == 0)
            continue;
        const Guess guess = guess_matrix(records, word_at(descriptor, MARKER_BYTES, is_big),
                                         word_at(descriptor, (Index)2 * MARKER_BYTES, is_big));
        const char order = is_big ? '>' : '<';
        return reader_refuse(
            reader,
            "these are Fortran's unformatted records, which do not say what they hold; if that is %" PRId64
            " x %" PRId64 " values of %s by columns, after %" PRId64 " bytes, convert them with: " //
            PYTHON_WITH("numpy, scipy.io") "r = scipy.io.FortranFile(f, \"r\", \"%cu4\"); "
                                           "b = b\"\".join(r.read_record(\"u1\") for _ in range(%" PRId64
                                           ")); "
                                           "numpy.save(f + \".npy\", numpy.ndarray((%" PRId64 ", %" PRId64
                                           "), \"%c%c%" PRId64 "\", b, %" PRId64 ", order=\"F\"))' %s",
            guess.rows, guess.columns, type_name(type_of(guess.size == 16, guess.size > 4)), guess.start,
            order, records.count, guess.rows, guess.columns, order, guess.size == 16 ? 'c' : 'f', guess.size,
            guess.start, shell_word(reader->path).text);
    }
    return STATUS_OK;
}
