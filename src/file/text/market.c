/* Matrix Market. A general array is a dense matrix by columns; all else is a list of entries. */
#include "file/formats.h"
#include "file/text/lines.h"
#include "file/text/number.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef enum { FIELD_REAL, FIELD_COMPLEX, FIELD_INTEGER, FIELD_PATTERN, FIELD_DOUBLE, FIELD_UNSIGNED } Field;
typedef enum { GENERAL, SYMMETRIC, SKEW_SYMMETRIC, HERMITIAN } Symmetry;

static const char *const storage_names[] = {"array", "coordinate", NULL};
static const char *const field_names[] = {"real",   "complex",          "integer", "pattern",
                                          "double", "unsigned-integer", NULL};
static const char *const symmetry_names[] = {"general", "symmetric", "skew-symmetric", "hermitian", NULL};

typedef struct {
    bool has_coordinates;
    Field field;
    Symmetry symmetry;
    uint64_t rows, columns, count;
} Header;

typedef struct {
    Header header;
    Lines lines;
    Index taken;
    Index row, column; /* of the next value of a triangular array */
    int side;          /* of the diagonal that the entries have been on: -1, 1, or 0 so far */
    double remainder;  /* of the last value */
} Market;

PRINTF_LIKE(2) static Status refuse_line(const Lines *lines, const char *format, ...)
{
    char text[NOTE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    message_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    return reader_refuse(lines->reader, "line %" PRId64 " %s", lines->number, text);
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t';
}

static const char *skip_spaces(const char *text)
{
    while (is_space(*text))
        text++;
    return text;
}

static const char *word_end(const char *text)
{
    while (*text && !is_space(*text))
        text++;
    return text;
}

/* Also true before a comment, or DOS's end-of-file mark. */
static bool is_line_end(const char *text)
{
    text = skip_spaces(text);
    return *text == '\0' || *text == '%' || *text == '#' || *text == '\x1a';
}

static const char *next_content(Lines *lines)
{
    const char *line;
    do
        line = lines_next(lines);
    while (line && is_line_end(line));
    return line;
}

/* The index of the next word among `names`, or -1. */
static int take_keyword(const char **text, const char *const *names)
{
    const char *word = skip_spaces(*text);
    *text = word_end(word);
    const size_t length = (size_t)(*text - word);
    for (int i = 0; names[i]; i++)
        if (strlen(names[i]) == length && strncasecmp(word, names[i], length) == 0)
            return i;
    return -1;
}

static bool take_count(const char **text, uint64_t *count)
{
    const char *start = skip_spaces(*text), *end = number_scan_count(start + (*start == '+'), count);
    if (!end || (*end && !is_space(*end)))
        return false;
    *text = end;
    return true;
}

static bool take_real(const char **text, double *value, double *remainder)
{
    const char *word = skip_spaces(*text);
    *text = word_end(word);
    Number number;
    if (!number_parse_exactly(word, *text, (NumberRules){.is_wanted = true}, &number, remainder))
        return false;
    *value = creal(number.value);
    return (number.form & ~(unsigned)(SHOWS_DECIMAL_POINT | SHOWS_EITHER_POINT)) == 0;
}

static Status read_banner(Lines *lines, Header *header)
{
    const char *line = lines_next(lines);
    while (line && is_line_end(line) && !line_is_market_banner(line))
        line = lines_next(lines);
    if (!line || !line_is_market_banner(line))
        return refuse_line(lines,
                           "stands before the %%%%MatrixMarket banner; make the banner the first line");
    const char *rest = word_end(line + strspn(line, "% \t"));
    const int object = take_keyword(&rest, (const char *const[]){"matrix", NULL});
    const int storage = take_keyword(&rest, storage_names), field = take_keyword(&rest, field_names);
    const int symmetry = take_keyword(&rest, symmetry_names);
    if (object < 0 || storage < 0 || field < 0 || symmetry < 0 || (storage == 0 && field == FIELD_PATTERN))
        return refuse_line(lines,
                           "is no valid banner; write %%%%MatrixMarket matrix, then array or coordinate, "
                           "then real, complex, integer or (with coordinate) pattern, then general, "
                           "symmetric, skew-symmetric or hermitian");
    *header =
        (Header){.has_coordinates = storage == 1, .field = (Field)field, .symmetry = (Symmetry)symmetry};
    return STATUS_OK;
}

static Status read_header(Lines *lines, Header *header)
{
    TRY(read_banner(lines, header));
    const char *line = next_content(lines), *rest = line;
    if (!line)
        return reader_refuse(lines->reader, "the file is truncated before its size line; copy it again");
    if (!take_count(&rest, &header->rows) || !take_count(&rest, &header->columns) ||
        (header->has_coordinates && !take_count(&rest, &header->count)) || !is_line_end(rest))
        return refuse_line(lines, "is %s; it should give the numbers of %s", excerpt(line, strlen(line)).text,
                           header->has_coordinates ? "rows, columns and entries" : "rows and columns");
    if (header->symmetry != GENERAL && header->rows != header->columns)
        return refuse_line(lines, "gives a size that is not square for a %s matrix; correct it or the banner",
                           symmetry_names[header->symmetry]);
    if (header->count > ENTRY_LIMIT)
        return refuse_line(lines, "promises more than 2^50 entries; correct it");
    return STATUS_OK;
}

static void require_end(Reader *reader)
{
    Market *market = reader->state;
    if (market->taken == reader->entry_count && next_content(&market->lines))
        refuse_line(&market->lines,
                    "is beyond the %" PRId64
                    " entries that the header promises; correct the size line or the banner",
                    reader->entry_count);
}

static void market_start(Reader *reader)
{
    Market *market = reader->state;
    Header again;
    lines_close(&market->lines);
    if (lines_open(&market->lines, reader) != STATUS_OK || read_header(&market->lines, &again) != STATUS_OK)
        return;
    market->taken = market->column = market->side = 0;
    market->row = market->header.symmetry == SKEW_SYMMETRIC;
    require_end(reader);
}

static const char *next_entry(Reader *reader)
{
    Market *market = reader->state;
    const char *line = next_content(&market->lines);
    if (!line)
        reader_refuse(reader,
                      "the file is truncated: it ends after %" PRId64 " of its %" PRId64
                      " entries; copy it again, or correct the size line",
                      market->taken, reader->entry_count);
    else if (market->lines.lacks_line_end && !*reader->warning)
        reader_warn(reader,
                    "the last line has no line end; if the file was cut short, its last value is wrong");
    market->taken++;
    return line;
}

static Status refuse_entry(const Market *market, const char *line)
{
    const Field field = market->header.field;
    const char *values = field == FIELD_COMPLEX ? "a real and an imaginary part" : "one number";
    return refuse_line(&market->lines, "is %s; by the banner it should hold %s%s (with decimal points)",
                       excerpt(line, strlen(line)).text,
                       market->header.has_coordinates ? "a row, a column and " : "",
                       field == FIELD_PATTERN ? "no value" : values);
}

static Status parse_value(Market *market, const char *line, const char *rest, Scalar *value)
{
    const Field field = market->header.field;
    double parts[2] = {1, 0}, of_imaginary_part = 0;
    if ((field != FIELD_PATTERN && !take_real(&rest, &parts[0], &market->remainder)) ||
        (field == FIELD_COMPLEX && !take_real(&rest, &parts[1], &of_imaginary_part)) || !is_line_end(rest))
        return refuse_entry(market, line);
    memcpy(value, parts, sizeof parts);
    if (*value == 0 && of_imaginary_part != 0)
        market->remainder = of_imaginary_part; /* it has underflowed */
    return STATUS_OK;
}

static void market_read_tile(Reader *reader, Tile tile, void *values)
{
    Market *market = reader->state;
    Index at = 0;
    for (Index row = tile.rows.begin; row < tile.rows.end; row++) {
        const Index start = row * reader->stored.columns;
        while (market->taken < start + tile.columns.end) {
            const bool is_wanted = market->taken >= start + tile.columns.begin;
            const char *line = next_entry(reader);
            Scalar value = 0;
            if (!line || (is_wanted && parse_value(market, line, line, &value) != STATUS_OK))
                return;
            if (is_wanted)
                reader_put(reader, values, at++, value, market->remainder);
        }
    }
    require_end(reader);
}

static Status parse_coordinates(Market *market, const char *line, Entry *entry)
{
    const Header *header = &market->header;
    const char *rest = line;
    uint64_t row, column;
    if (!take_count(&rest, &row) || !take_count(&rest, &column))
        return refuse_entry(market, line);
    if (row < 1 || row > header->rows || column < 1 || column > header->columns)
        return refuse_line(&market->lines,
                           "names row %" PRIu64 ", column %" PRIu64 ", outside the %" PRIu64 " x %" PRIu64
                           " matrix; Matrix Market counts from 1",
                           row, column, header->rows, header->columns);
    *entry = (Entry){.row = (Index)row - 1, .column = (Index)column - 1};
    return parse_value(market, line, rest, &entry->value);
}

static Status parse_next_of_triangle(Market *market, const char *line, Entry *entry)
{
    *entry = (Entry){.row = market->row, .column = market->column};
    if (++market->row == (Index)market->header.rows)
        market->row = ++market->column + (market->header.symmetry == SKEW_SYMMETRIC);
    return parse_value(market, line, line, &entry->value);
}

/* A file that lists both triangles would have each entry doubled by its mirror image. */
static Status require_one_triangle(Market *market, Entry entry)
{
    const int side = (entry.row > entry.column) - (entry.row < entry.column);
    const Symmetry symmetry = market->header.symmetry;
    if (side == 0 && symmetry == SKEW_SYMMETRIC && entry.value != 0)
        return refuse_line(&market->lines,
                           "puts a value on the diagonal of a skew-symmetric matrix; remove it");
    if (side * market->side < 0)
        return refuse_line(&market->lines,
                           "is in the other triangle than the lines before, but a %s file stores only one; "
                           "keep one triangle, or write general in the banner",
                           symmetry_names[symmetry]);
    market->side = side ? side : market->side;
    return STATUS_OK;
}

static Entry mirror_image(Entry entry, Symmetry symmetry)
{
    const Scalar value = symmetry == HERMITIAN ? conj(entry.value) : entry.value;
    return (Entry){entry.column, entry.row, symmetry == SKEW_SYMMETRIC ? -value : value};
}

static Index market_read_entries(Reader *reader, Index count, Entry *entries)
{
    Market *market = reader->state;
    const Header *header = &market->header;
    Index made = 0;
    for (Index i = 0; i < count; i++) {
        const char *line = next_entry(reader);
        Entry entry = {0};
        if (!line || (header->has_coordinates ? parse_coordinates(market, line, &entry)
                                              : parse_next_of_triangle(market, line, &entry)) != STATUS_OK)
            return 0;
        reader_put_remainder(reader, made, market->remainder);
        entries[made++] = entry;
        if (header->symmetry != GENERAL && require_one_triangle(market, entry) == STATUS_OK &&
            entry.row != entry.column) {
            reader_put_remainder(reader, made,
                                 header->symmetry == SKEW_SYMMETRIC ? -market->remainder : market->remainder);
            entries[made++] = mirror_image(entry, header->symmetry);
        }
    }
    require_end(reader);
    return made;
}

static void market_close(void *state)
{
    lines_close(&((Market *)state)->lines);
}

Status market_open(Reader *reader)
{
    static const ReaderMethods dense = {market_start, market_read_tile, NULL, market_close};
    static const ReaderMethods sparse = {market_start, NULL, market_read_entries, market_close};
    Market *market = reader_attach(reader, &sparse, sizeof *market);
    if (!market)
        return reader->fault->status;
    const Header *header = &market->header;
    TRY(lines_open(&market->lines, reader));
    TRY(read_header(&market->lines, &market->header));
    TRY(reader_set_extent(reader, header->rows, header->columns));

    reader->writer = "Matrix Market";
    reader->type = header->field == FIELD_COMPLEX ? TYPE_COMPLEX128 : TYPE_FLOAT64;
    snprintf(reader->stored_type, sizeof reader->stored_type, "%s %s", field_names[header->field],
             symmetry_names[header->symmetry]);
    const Index rows = reader->stored.rows, columns = reader->stored.columns;
    if (header->has_coordinates) {
        reader->entry_count = (Index)header->count;
        reader_remark(reader, "%" PRId64 " entries by row and column, so order plays no part",
                      reader->entry_count);
    } else if (header->symmetry != GENERAL) {
        reader->entry_count = rows * (header->symmetry == SKEW_SYMMETRIC ? rows - 1 : rows + 1) / 2;
        reader_remark(reader, "the lower triangle in column order, as the format defines");
    } else {
        reader->methods = &dense;
        reader->entry_count = rows * columns;
        reader->stored = (Extent){columns, rows};
        reader_set_order(reader, ORDER_COLUMN, "as the format defines");
    }
    return STATUS_OK;
}
