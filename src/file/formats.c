#include "file/formats.h"
#include "file/raw.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

void reader_init(Reader *reader, Fault *fault, const char *path, const char *part, ReadOptions options)
{
    *reader =
        (Reader){.fault = fault, .options = options, .chunk = {1, 1}, .type = TYPE_FLOAT64, .writer = ""};
    snprintf(reader->path, sizeof reader->path, "%s", path);
    snprintf(reader->name, sizeof reader->name, "%s%s%s", path, part && *part != '[' ? ":" : "",
             part ? part : "");
}

void *reader_attach(Reader *reader, const ReaderMethods *methods, size_t size)
{
    reader->methods = methods;
    reader->state = allocate(reader->fault, 1, size);
    return reader->state;
}

Status reader_refuse(Reader *reader, const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    message_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    return fault_set(reader->fault, STATUS_INPUT, "%s: %s", reader->name, text);
}

bool reader_ignores(const Reader *reader, Index row, Index column)
{
    const Index above = reader->is_reversed ? row - column : column - row;
    return (reader->options.triangle == TRIANGLE_UPPER && above < 0) ||
           (reader->options.triangle == TRIANGLE_LOWER && above > 0);
}

Status reader_refuse_value(Reader *reader, Index row, Index column, const char *format, ...)
{
    if (faulted(reader->fault) || reader_ignores(reader, row, column))
        return reader->fault->status;
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    message_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    return reader_refuse(reader, "the entry at row %" PRId64 ", column %" PRId64 " (counting from 1) %s",
                         1 + (reader->is_reversed ? column : row), 1 + (reader->is_reversed ? row : column),
                         text);
}

static void append_clause(char text[NOTE_SIZE], const char *format, va_list arguments)
{
    size_t length = strlen(text);
    if (length > 0 && length + 2 < NOTE_SIZE)
        length += (size_t)snprintf(text + length, NOTE_SIZE - length, "; ");
    message_vformat(text + length, NOTE_SIZE - length, format, arguments);
}

void reader_remark(Reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_clause(reader->remarks, format, arguments);
    va_end(arguments);
}

void reader_warn(Reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_clause(reader->warning, format, arguments);
    va_end(arguments);
}

Status require_within_limits(Fault *fault, const char *name, uint64_t rows, uint64_t columns)
{
    if (rows <= DIMENSION_LIMIT && columns <= DIMENSION_LIMIT && rows <= ENTRY_LIMIT / columns)
        return STATUS_OK;
    return fault_set(fault, STATUS_RESOURCE,
                     "%s: a matrix of %" PRIu64 " x %" PRIu64
                     " fits in no memory (the limits are 2^40 rows or "
                     "columns and 2^50 entries); check the size that is stated",
                     name, rows, columns);
}

Status reader_set_extent(Reader *reader, uint64_t rows, uint64_t columns)
{
    if (rows == 0 || columns == 0)
        return reader_refuse(reader, "the matrix is empty; give one with at least one row and one column");
    TRY(require_within_limits(reader->fault, reader->name, rows, columns));
    reader->stored = (Extent){(Index)rows, (Index)columns};
    return STATUS_OK;
}

Status reader_choose_slice(Reader *reader, uint64_t slices, Index slice)
{
    if (slices == 0 || slices > DIMENSION_LIMIT)
        return reader_set_extent(reader, slices, 1);
    reader->slices = (Index)slices;
    if (slice == NO_SLICE && !reader->options.is_listing)
        return reader_refuse(
            reader, "this is a stack of %" PRId64 " matrices; add a slice, from [0] to [%" PRId64 "]",
            reader->slices, reader->slices - 1);
    if (slice >= reader->slices)
        return reader_refuse(reader, "there is no such slice; choose from [0] to [%" PRId64 "]",
                             reader->slices - 1);
    return STATUS_OK;
}

Status reader_require_stack(Reader *reader, Index slice)
{
    return slice >= 0 && reader->slices == 0
               ? reader_refuse(reader, "only a 3-D dataset has slices; leave out the brackets")
               : STATUS_OK;
}

void reader_set_order(Reader *reader, Order order, const char *reason)
{
    if (reader->is_one_dimensional)
        return;
    reader->is_reversed = order == ORDER_COLUMN;
    reader->order_reason = reason;
    if (reader->options.order != ORDER_UNSTATED && reader->options.order != order)
        reader_remark(reader, "--order does not apply, as the file gives its order");
}

void reader_assume_order(Reader *reader)
{
    const Order order = reader->options.order;
    reader->is_order_assumed = order == ORDER_UNSTATED;
    reader_set_order(reader, order,
                     reader->is_order_assumed
                         ? MARKED("assumed, as no writer left a mark; else give --order column")
                         : MARKED("as --order says"));
}

static void refuse_short_file(Reader *reader)
{
    reader_refuse(reader, "the file is truncated: it ends before the matrix does; copy or write it again");
}

void reader_read_raw(Reader *reader, int descriptor, Index offset, size_t size, Tile tile, void *values)
{
    const Index width = range_size(tile.columns);
    const Index rows_at_once = width == reader->stored.columns ? range_size(tile.rows) : 1;
    const size_t bytes = (size_t)(rows_at_once * width) * size;
    char *next = values;
    int error = 0;
    for (Index row = tile.rows.begin; row < tile.rows.end && !error; row += rows_at_once, next += bytes)
        error =
            raw_read(descriptor, offset + (row * reader->stored.columns + tile.columns.begin) * (Index)size,
                     next, bytes, reader->options.threads);
    if (error == RAW_END_OF_FILE)
        refuse_short_file(reader);
    else if (error)
        reader_refuse(reader, "cannot read it: %s; check the disk and try again", strerror(error));
}

void reader_require_raw(Reader *reader, int descriptor, Index offset, size_t size)
{
    struct stat status;
    if (fstat(descriptor, &status) == 0 &&
        status.st_size - offset < reader->stored.rows * reader->stored.columns * (Index)size)
        refuse_short_file(reader);
}

Quoted shell_word(const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,";
    const char *folder = *text == '-' || *text == '~' || text[strcspn(text, ":/")] == ':' ? "./" : "";
    Quoted word = {"'"};
    if (*text && text[strspn(text, plain)] == '\0') {
        snprintf(word.text, sizeof word.text, "%s%s", folder, text);
        return word;
    }
    char *end = stpcpy(word.text + 1, folder);
    for (; *text && end + sizeof "'\\'''" < word.text + sizeof word.text; text++) {
        if (*text == '\'')
            end = stpcpy(end, "'\\'");
        *end++ = *text;
    }
    *end = '\'';
    return word;
}

Quoted excerpt(const char *text, size_t length)
{
    enum { SHOWN = 48 };
    Quoted shown = {"\""};
    size_t kept = length < SHOWN ? length : SHOWN;
    while (kept > 0 && kept < length && ((unsigned char)text[kept] & 0xC0) == 0x80) /* within a character */
        kept--;
    for (size_t i = 0; i < kept; i++)
        shown.text[1 + i] = (char)((unsigned char)text[i] < ' ' || text[i] == 0x7F ? ' ' : text[i]);
    snprintf(shown.text + 1 + kept, sizeof "...\"", "%s", kept < length ? "...\"" : "\"");
    return shown;
}
