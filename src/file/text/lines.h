/* The lines of a text file: plain or gzip, UTF-8 or UTF-16, with any line end. */
#pragma once

#include "file/reader.h"

#include <iconv.h>
#include <zlib.h>

enum { LINE_LIMIT_MIB = 256 };

typedef struct {
    Reader *reader; /* takes the faults */
    Index number;   /* of the line last given, from 1 */
    Index joined;   /* the further lines that it took in */
    gzFile file;
    char *buffer;
    size_t capacity, begin, end;
    bool lacks_line_end; /* the line last given */
    bool is_at_end, follows_carriage_return;
    bool is_utf16;
    iconv_t decoder;
    char undecoded[4]; /* a character that a read cut in two */
    size_t undecoded_bytes;
} Lines;

/* Close it after a failure too. */
Status lines_open(Lines *lines, Reader *reader);
/* Accepts a zeroed Lines. */
void lines_close(Lines *lines);
/* The next line, without its end, valid until the next call. NULL at the end of the file or after a fault.
 * A line break inside a quoted cell does not end the line, and becomes a space. */
char *lines_next(Lines *lines);

bool line_is_market_banner(const char *line);
