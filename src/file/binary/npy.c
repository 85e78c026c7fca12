/* NumPy's .npy: a Python dictionary as text, then the plain array. */
#include "file/binary/npy.h"

#include "file/output/writer.h"
#include "file/raw.h"
#include "file/text/number.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { HEADER_LIMIT = 65535, VERSION_AT = 6, LENGTH_AT = 8, HEADER_ALIGNMENT = 64 };

#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

typedef struct {
    ByteSource bytes;
    Index offset;        /* of the array */
    Index first, stride; /* where the matrix's elements lie in it */
    char kind;           /* b, i, u, f or c */
    size_t size, part;   /* bytes of an element, and of each of its parts */
    bool is_swapped;
} Npy;

static double decode_half(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent == 0 ? ldexp(fraction, -24) : ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31)
        magnitude = fraction ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

static double decode_part(const Npy *npy, const unsigned char *stored, double *remainder)
{
    union {
        unsigned char bytes[16];
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
        float single;
        double twice;
        long double extended;
    } value = {{0}};
    for (size_t i = 0; i < npy->part; i++)
        value.bytes[i] = stored[npy->is_swapped ? npy->part - 1 - i : i];
    const bool is_signed = npy->kind == 'i', is_integer = is_signed || npy->kind == 'u';
    switch (npy->part) {
    case 1:
        return npy->kind == 'b' ? value.bytes[0] != 0 : is_signed ? value.i8 : value.bytes[0];
    case 2:
        return is_signed ? value.i16 : is_integer ? value.u16 : decode_half(value.u16);
    case 4:
        return is_signed ? (double)value.i32 : is_integer ? (double)value.u32 : value.single;
    case 8:
        if (is_integer)
            *remainder = is_signed ? remainder_of_signed(value.i64) : remainder_of_unsigned(value.u64);
        return is_signed ? (double)value.i64 : is_integer ? (double)value.u64 : value.twice;
    default:
        *remainder = remainder_of(value.extended);
        return (double)value.extended;
    }
}

static Status refuse_short_file(Reader *reader)
{
    return reader_refuse(reader,
                         "the file is truncated: it ends before the matrix does; copy or write it again");
}

static bool read_elements(Reader *reader, const Npy *npy, Index first, Index count, void *values)
{
    const Index size = (Index)npy->size, start = npy->first + first * npy->stride;
    return npy->bytes.read(reader, npy->bytes.state, npy->offset + start * size, values,
                           (size_t)(((count - 1) * npy->stride + 1) * size)) ||
           refuse_short_file(reader) == STATUS_OK;
}

/* Elements that follow each other in the stored matrix, and from number `at` on in the tile. */
static void read_run(Reader *reader, const Npy *npy, Range run, Index at, void *tile)
{
    void *values = (char *)tile + (size_t)at * type_size(reader->type);
    if (!npy->is_swapped && npy->stride == 1 && strchr("fc", npy->kind) &&
        npy->size == type_size(reader->type)) {
        read_elements(reader, npy, run.begin, range_size(run), values);
        return;
    }
    unsigned char stored[1 << 16];
    const Index parts = (Index)(npy->size / npy->part),
                stretch = index_max(1, (Index)(sizeof stored / npy->size) / npy->stride);
    for (Index first = run.begin; first < run.end; first += stretch) {
        const Index count = index_min(stretch, run.end - first);
        if (!read_elements(reader, npy, first, count, stored))
            return;
        for (Index i = 0; i < count; i++)
            for (Index k = 0; k < parts; k++) {
                double remainder = 0;
                scalar_put(
                    type_real(reader->type), values, parts * (first - run.begin + i) + k,
                    decode_part(npy, stored + (size_t)(i * npy->stride * parts + k) * npy->part, &remainder));
                if (remainder != 0 && k == 0)
                    reader_put_remainder(reader, at + first - run.begin + i, remainder);
            }
    }
}

static void npy_read_tile(Reader *reader, Tile tile, void *values)
{
    const Npy *npy = reader->state;
    const Index width = range_size(tile.columns), columns = reader->stored.columns;
    const Index rows_at_once = width == columns ? range_size(tile.rows) : 1;
    for (Index row = tile.rows.begin; row < tile.rows.end && !faulted(reader->fault); row += rows_at_once) {
        const Index first = row * columns + tile.columns.begin;
        read_run(reader, npy, range(first, first + rows_at_once * width), (row - tile.rows.begin) * width,
                 values);
    }
    /* An archive's checksum covers the other slices too. */
    if (tile.rows.end == reader->stored.rows && tile.columns.end == columns && !faulted(reader->fault) &&
        !npy->bytes.read(reader, npy->bytes.state, npy->bytes.size, values, 0))
        refuse_short_file(reader);
}

static void npy_start(Reader *reader)
{
    const Npy *npy = reader->state;
    const Index matrix_bytes = reader->stored.rows * reader->stored.columns * (Index)npy->size;
    const Index present = npy->bytes.size - npy->offset, slices = index_max(reader->slices, 1);
    if (present / slices < matrix_bytes)
        refuse_short_file(reader);
    else if (present > slices * matrix_bytes)
        reader_refuse(reader,
                      "the file is longer than its header says, so it is damaged or holds several arrays; "
                      "save one array to it with numpy.save");
}

static void npy_close(void *state)
{
    const Npy *npy = state;
    npy->bytes.close(npy->bytes.state);
}

static Status refuse_header(Reader *reader)
{
    return reader_refuse(reader, "its .npy header is damaged or truncated; save it again with numpy.save");
}

/* What follows 'key': in the dictionary, or an empty text. */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static Status parse_type(Reader *reader, Npy *npy, const char *text)
{
    static const struct {
        char kind;
        const char *family;
        uint64_t sizes; /* a bit for each */
    } kinds[] = {{'b', "bool", 1 << 1},
                 {'i', "int", 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8},
                 {'u', "uint", 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8},
                 {'f', "float", 1 << 2 | 1 << 4 | 1 << 8 | 1 << sizeof(long double)},
                 {'c', "complex", 1 << 8 | 1 << 16 | (uint64_t)1 << 2 * sizeof(long double)}};
    if (!*text)
        return refuse_header(reader);
    const char *code = text + (strchr("<>|=", *text) != NULL);
    uint64_t size = 0;
    if (*code)
        number_scan_count(code + 1, &size);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].kind != *code || size > 32 || !(kinds[i].sizes >> size & 1))
            continue;
        npy->kind = *code;
        npy->size = size;
        npy->part = *code == 'c' ? size / 2 : size;
        npy->is_swapped = (*text == '<' || *text == '>') && *text != NATIVE_ORDER;
        reader->type = type_of(*code == 'c', !strchr("fc", *code) || npy->part > sizeof(float));
        snprintf(reader->stored_type, sizeof reader->stored_type, "%s%.0d", kinds[i].family,
                 *code == 'b' ? 0 : 8 * (int)size);
        return STATUS_OK;
    }
    reader->is_no_matrix = true;
    return reader_refuse(reader,
                         "it holds characters, objects, dates or records (%s), not numbers; save "
                         "array.astype(float) instead",
                         excerpt(text, strcspn(text + 1, *text == '[' ? "]" : "'\"") + 1).text);
}

static Status parse_shape(Reader *reader, Npy *npy, const char *text, bool is_fortran, Index slice)
{
    uint64_t sizes[3] = {1, 1, 1}, size;
    int dimensions = 0;
    if (*text++ != '(')
        return refuse_header(reader);
    for (const char *end; (end = number_scan_count(text, &size)); text = end + strspn(end, "L, "))
        if (dimensions++ < 3)
            sizes[dimensions - 1] = size;
    if (*text != ')')
        return refuse_header(reader);
    if (dimensions > 3)
        return reader_refuse(reader, "it has %d dimensions, and at most 3 are read; save a 2-D part of it",
                             dimensions);
    reader->is_one_dimensional = dimensions == 1;
    reader->is_no_matrix = sizes[0] == 0 || sizes[1] == 0 || sizes[2] == 0;
    const bool is_reversed = is_fortran && dimensions >= 2, is_stack = dimensions == 3;
    TRY(reader_set_extent(reader, sizes[is_stack + is_reversed], sizes[is_stack + !is_reversed]));
    reader_set_order(reader, is_reversed ? ORDER_COLUMN : ORDER_ROW, "as its header says");
    npy->stride = 1;
    if (!is_stack)
        return reader_require_stack(reader, slice);
    TRY(reader_choose_slice(reader, sizes[0], slice));
    const Index entries = reader->stored.rows * reader->stored.columns;
    if (reader->slices > ENTRY_LIMIT / entries)
        return refuse_short_file(reader);
    /* A slice is NumPy's array[slice], whichever axis is stored first. */
    npy->stride = is_fortran ? reader->slices : 1;
    npy->first = index_max(slice, 0) * (is_fortran ? 1 : entries);
    return STATUS_OK;
}

static Status read_header(Reader *reader, Npy *npy, char header[HEADER_LIMIT + 1])
{
    unsigned char start[LENGTH_AT + 4];
    if (!npy->bytes.read(reader, npy->bytes.state, 0, start, sizeof start) ||
        memcmp(start, "\x93NUMPY", VERSION_AT) != 0 || start[VERSION_AT] < 1 || start[VERSION_AT] > 3)
        return refuse_header(reader);
    const int length_bytes = start[VERSION_AT] == 1 ? 2 : 4;
    size_t length = 0;
    for (int i = length_bytes - 1; i >= 0; i--)
        length = length << 8 | start[LENGTH_AT + i];
    if (length > HEADER_LIMIT ||
        !npy->bytes.read(reader, npy->bytes.state, LENGTH_AT + length_bytes, header, length))
        return refuse_header(reader);
    header[length] = '\0';
    npy->offset = LENGTH_AT + length_bytes + (Index)length;
    return STATUS_OK;
}

Status npy_open_bytes(Reader *reader, ByteSource bytes, Index slice)
{
    static const ReaderMethods methods = {npy_start, npy_read_tile, NULL, npy_close};
    Npy *npy = reader_attach(reader, &methods, sizeof *npy);
    if (!npy) {
        bytes.close(bytes.state);
        return reader->fault->status;
    }
    reader->writer = "NumPy";
    npy->bytes = bytes;
    char header[HEADER_LIMIT + 1] = "";
    TRY(read_header(reader, npy, header));
    TRY(parse_type(reader, npy, value_of(header, "descr")));
    const char *fortran_order = value_of(header, "fortran_order");
    const bool is_fortran = strncmp(fortran_order, "True", 4) == 0;
    if (!is_fortran && strncmp(fortran_order, "False", 5) != 0)
        return refuse_header(reader);
    return parse_shape(reader, npy, value_of(header, "shape"), is_fortran, slice);
}

static bool read_file(Reader *reader, void *file, Index offset, void *data, size_t bytes)
{
    const int error = raw_read(fileno(file), offset, data, bytes, reader->options.threads);
    if (error && error != RAW_END_OF_FILE)
        reader_refuse(reader, "cannot read it: %s; check the disk and try again", strerror(error));
    return !error;
}

static void close_file(void *file)
{
    fclose(file);
}

Status npy_open(Reader *reader, Index slice)
{
    FILE *file = fopen(reader->path, "rbe");
    if (!file)
        return reader_refuse(reader, "cannot open the file: %s; check the name", strerror(errno));
    struct stat status;
    const Index size = fstat(fileno(file), &status) == 0 ? status.st_size : 0;
    return npy_open_bytes(reader, (ByteSource){file, size, read_file, close_file}, slice);
}

Status npy_write_frame(Draft *draft, Array *array)
{
    enum { TEXT_AT = LENGTH_AT + 2 };
    char shape[64] = "", header[3 * HEADER_ALIGNMENT] = "\x93NUMPY\x01";
    if (array->dimensions == 1)
        snprintf(shape, sizeof shape, "%" PRId64 ",", array->shape.rows);
    if (array->dimensions == 2)
        snprintf(shape, sizeof shape, "%" PRId64 ", %" PRId64, array->shape.rows, array->shape.columns);
    const char real_kind = array->type == TYPE_INDEX ? 'i' : 'f';
    const int end = TEXT_AT + snprintf(header + TEXT_AT, sizeof header - TEXT_AT,
                                       "{'descr': '%c%c%zu', 'fortran_order': %s, 'shape': (%s), }",
                                       NATIVE_ORDER, type_is_complex(array->type) ? 'c' : real_kind,
                                       type_size(array->type), array->is_reversed ? "True" : "False", shape);
    array->offset = round_up(end + 1, HEADER_ALIGNMENT);
    memset(header + end, ' ', (size_t)(array->offset - end));
    header[array->offset - 1] = '\n';
    header[LENGTH_AT] = (char)(array->offset - TEXT_AT);
    TRY(draft_reserve(draft, array->offset + array_bytes(array)));
    return draft_append(draft, header, (size_t)array->offset);
}
