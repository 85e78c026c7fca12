#include "file/text/lines.h"

#include "file/formats.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* UTF-16 grows by at most a half on its way to UTF-8. */
enum { READ_BYTES = 1 << 16, DECODED_BYTES = 2 * READ_BYTES };

static const char utf8_mark[] = "\xEF\xBB\xBF";

static size_t read_bytes(Lines *lines, char *bytes, size_t wanted)
{
    const int count = gzread(lines->file, bytes, (unsigned)wanted);
    int error = Z_OK;
    if (count < (int)wanted)
        gzerror(lines->file, &error);
    if (error == Z_ERRNO)
        reader_refuse(lines->reader, "cannot read it: %s; check the disk and try again", strerror(errno));
    else if (error != Z_OK)
        reader_refuse(lines->reader, "the gzip data is %s; copy or download the file again",
                      error == Z_BUF_ERROR ? "truncated" : "damaged");
    lines->is_at_end = count < (int)wanted;
    return count > 0 ? (size_t)count : 0;
}

static size_t read_utf16(Lines *lines, char *decoded)
{
    char bytes[sizeof lines->undecoded + READ_BYTES];
    memcpy(bytes, lines->undecoded, lines->undecoded_bytes);
    size_t left = lines->undecoded_bytes + read_bytes(lines, bytes + lines->undecoded_bytes, READ_BYTES);
    size_t capacity = DECODED_BYTES;
    char *next = bytes;
    iconv(lines->decoder, &next, &left, &decoded, &capacity);
    if (left >= (lines->is_at_end ? 1 : sizeof lines->undecoded)) {
        reader_refuse(lines->reader, "its UTF-16 text is damaged or truncated; save it again as UTF-8");
        left = 0;
    }
    memcpy(lines->undecoded, next, left);
    lines->undecoded_bytes = left;
    return DECODED_BYTES - capacity;
}

static Status make_space(Lines *lines)
{
    const size_t kept = lines->end - lines->begin;
    if (kept > (size_t)LINE_LIMIT_MIB << 20)
        return reader_refuse(lines->reader,
                             "line %" PRId64
                             " is longer than the limit of %d MiB; save the matrix as .npy or HDF5",
                             lines->number + 1, LINE_LIMIT_MIB);
    if (lines->begin > 0)
        memmove(lines->buffer, lines->buffer + lines->begin, kept);
    lines->begin = 0;
    lines->end = kept;
    if (lines->capacity > kept + DECODED_BYTES)
        return STATUS_OK;
    const size_t capacity = 2 * (kept + DECODED_BYTES);
    char *buffer = realloc(lines->buffer, capacity);
    if (!buffer)
        return fault_set(lines->reader->fault, STATUS_RESOURCE,
                         "%s: no host memory for a line of %zu bytes; ask for more memory",
                         lines->reader->name, kept);
    lines->buffer = buffer;
    lines->capacity = capacity;
    return STATUS_OK;
}

static void refill(Lines *lines)
{
    Reader *reader = lines->reader;
    if (reader->options.stop && *reader->options.stop)
        fault_set(reader->fault, STATUS_INTERRUPTED, "interrupted while reading %s; run it again",
                  reader->name);
    if (make_space(lines) != STATUS_OK)
        return;
    char *fresh = lines->buffer + lines->end;
    const size_t count = lines->is_utf16 ? read_utf16(lines, fresh) : read_bytes(lines, fresh, READ_BYTES);
    if (memchr(fresh, '\0', count))
        reader_refuse(reader, "it is not text, as it has NUL characters: it is damaged, or in a binary "
                              "format that is not read; "
                              "save it as HDF5, .npy, Matrix Market or UTF-8 text");
    fresh[count] = '\0';
    lines->end += count;
}

/* By the byte-order mark, or by the zero half of a first ASCII character. NULL for UTF-8. */
static const char *utf16_encoding(const unsigned char head[2])
{
    if ((head[0] == 0xFF && head[1] == 0xFE) || (head[0] && !head[1]))
        return "UTF-16LE";
    return (head[0] == 0xFE && head[1] == 0xFF) || (!head[0] && head[1]) ? "UTF-16BE" : NULL;
}

Status lines_open(Lines *lines, Reader *reader)
{
    *lines = (Lines){.reader = reader, .file = gzopen(reader->path, "rbe")};
    if (!lines->file)
        return reader_refuse(reader, "cannot open the file: %s; check the name", strerror(errno));
    unsigned char head[2];
    const char *encoding =
        gzread(lines->file, head, sizeof head) == sizeof head ? utf16_encoding(head) : NULL;
    gzrewind(lines->file);
    if (encoding) {
        lines->decoder = iconv_open("UTF-8", encoding);
        lines->is_utf16 = (intptr_t)lines->decoder != -1;
        if (!lines->is_utf16)
            return reader_refuse(reader, "this system cannot decode UTF-16; save the file as UTF-8");
    }
    refill(lines);
    return reader->fault->status;
}

void lines_close(Lines *lines)
{
    if (lines->file)
        gzclose(lines->file);
    if (lines->is_utf16)
        iconv_close(lines->decoder);
    free(lines->buffer);
    *lines = (Lines){0};
}

/* Reads on until the buffer holds a whole line, and returns its length. */
static size_t await_line(Lines *lines)
{
    size_t length = 0;
    while (!faulted(lines->reader->fault)) {
        if (lines->follows_carriage_return && lines->begin < lines->end) {
            lines->begin += lines->buffer[lines->begin] == '\n';
            lines->follows_carriage_return = false;
        }
        length += strcspn(lines->buffer + lines->begin + length, "\r\n");
        if (lines->begin + length < lines->end || lines->is_at_end)
            break;
        refill(lines);
    }
    return length;
}

static bool is_boundary(char c)
{
    return strchr(",;|\t \r\n", c) != NULL;
}

/* Counts from the start of the line, and reads on if need be. 0 beyond the end of the file. */
static char byte_at(Lines *lines, size_t at)
{
    while (lines->begin + at >= lines->end && !lines->is_at_end && !faulted(lines->reader->fault))
        refill(lines);
    return (char)(lines->begin + at < lines->end ? lines->buffer[lines->begin + at] : '\0');
}

/* The place of the quote that closes a cell, or else `opening`: a stray quote must not swallow rows. */
static size_t closing_quote(Lines *lines, size_t opening)
{
    enum { REACH = 1 << 17 };
    if (strchr("\r\n", byte_at(lines, opening + 1)))
        return opening; /* a ditto mark */
    for (size_t at = opening + 1; at < opening + REACH && byte_at(lines, at); at++) {
        if (byte_at(lines, at) != '"')
            continue;
        if (byte_at(lines, ++at) != '"')
            return is_boundary(byte_at(lines, at)) ? at - 1 : opening;
    }
    return opening;
}

/* Extends a line of `length` bytes over the breaks inside its quoted cells, and returns its new length. */
static size_t span_quotes(Lines *lines, size_t length)
{
    const size_t start =
        strncmp(lines->buffer + lines->begin, utf8_mark, strlen(utf8_mark)) == 0 ? strlen(utf8_mark) : 0;
    const bool is_comment = strchr("#%!", byte_at(lines, start));
    for (size_t at = start; at < length && !is_comment; at++) {
        const char *line = lines->buffer + lines->begin, *quote = memchr(line + at, '"', length - at);
        if (!quote)
            break;
        at = (size_t)(quote - line);
        if (at == start || is_boundary(quote[-1]))
            at = closing_quote(lines, at);
        if (at > length)
            for (length = at; !strchr("\r\n", byte_at(lines, length));)
                length++;
    }
    return length;
}

/* Each break becomes one space. Returns how many there were. */
static Index join_lines(char *line)
{
    Index breaks = 0;
    char *kept = line;
    for (const char *at = line; *at; at++) {
        at += at[0] == '\r' && at[1] == '\n';
        const bool is_break = *at == '\r' || *at == '\n';
        breaks += is_break;
        *kept++ = (char)(is_break ? ' ' : *at);
    }
    *kept = '\0';
    return breaks;
}

char *lines_next(Lines *lines)
{
    const size_t first_length = await_line(lines);
    if (faulted(lines->reader->fault) || lines->begin == lines->end)
        return NULL;
    const size_t length = span_quotes(lines, first_length);
    if (faulted(lines->reader->fault))
        return NULL;
    char *line = lines->buffer + lines->begin;
    lines->follows_carriage_return = line[length] == '\r';
    lines->lacks_line_end = line[length] == '\0';
    lines->begin += length + !lines->lacks_line_end;
    lines->number += 1 + lines->joined;
    line[length] = '\0';
    lines->joined = length > first_length ? join_lines(line) : 0;
    /* Files that were joined have marks in the middle too. */
    while (strncmp(line, utf8_mark, strlen(utf8_mark)) == 0)
        line += strlen(utf8_mark);
    return line;
}

bool line_is_market_banner(const char *line)
{
    static const char word[] = "MatrixMarket";
    line += strspn(line, " \t");
    return *line == '%' && strncasecmp(line + strspn(line, "% "), word, strlen(word)) == 0;
}
