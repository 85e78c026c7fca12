#include "file/name.h"
#include "file/output/writer.h"
#include "file/text/cells.h"
#include "file/text/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

OutputFormat output_format(const char *path)
{
    if (path_has_extension(path, ".npy"))
        return OUTPUT_NPY;
    if (path_has_extension(path, ".mtx"))
        return OUTPUT_MARKET;
    return path_has_extension(path, ".csv") ? OUTPUT_CSV : OUTPUT_HDF5;
}

/* Text on its way to a draft. Between calls, there is always space for one more number. */
enum { BUFFER_BYTES = 1 << 16 };
typedef struct {
    Draft *draft;
    char *end;
    char text[BUFFER_BYTES + 3 * NUMBER_TEXT_SIZE];
} Buffer;

static Status flush(Buffer *buffer)
{
    const size_t length = (size_t)(buffer->end - buffer->text);
    buffer->end = buffer->text;
    return draft_append(buffer->draft, buffer->text, length);
}

static void put(Buffer *buffer, char character)
{
    *buffer->end++ = character;
    if (buffer->end - buffer->text >= BUFFER_BYTES)
        flush(buffer);
}

/* Always quoted, so that one that looks like a number is read back as a label. */
static void put_label(Buffer *buffer, const char *label, char after)
{
    put(buffer, '"');
    if (label_needs_guard(label))
        put(buffer, '\'');
    for (; *label; label++) {
        if (*label == '"')
            put(buffer, '"');
        put(buffer, *label);
    }
    put(buffer, '"');
    put(buffer, after);
}

/* Columns without labels are named after the dataset: X, or X1, X2 and so on. */
static Status write_header(Draft *draft, const Array *array)
{
    Buffer buffer = {.draft = draft, .end = buffer.text};
    const Index count = array->shape.columns;
    if (array->labels.rows)
        put_label(&buffer, "", ',');
    for (Index j = 0; j < count; j++) {
        char name[64];
        snprintf(name, sizeof name, "%s%.0" PRId64, array->name + 1, count > 1 ? j + 1 : 0);
        put_label(&buffer, array->labels.columns ? label_at(array->labels.columns, j) : name,
                  j + 1 < count ? ',' : '\n');
    }
    return flush(&buffer);
}

Status text_write_frame(Draft *draft, OutputFormat format, const Array *array)
{
    if (format != OUTPUT_MARKET)
        return array->labels.rows || array->labels.columns ? write_header(draft, array)
                                                           : draft->fault->status;
    char header[128];
    const int length =
        snprintf(header, sizeof header, "%%%%MatrixMarket matrix array %s general\n%" PRId64 " %" PRId64 "\n",
                 type_is_complex(array->type) ? "complex" : "real", array->shape.rows, array->shape.columns);
    return draft_append(draft, header, (size_t)length);
}

/* 1+2j in a CSV file, which NumPy and MATLAB both read. */
static char *format_value(char *text, OutputFormat format, bool is_complex, Scalar value)
{
    text = number_format(text, creal(value));
    if (!is_complex)
        return text;
    if (format == OUTPUT_MARKET || !signbit(cimag(value)))
        *text++ = format == OUTPUT_MARKET ? ' ' : '+';
    text = number_format(text, cimag(value));
    if (format == OUTPUT_CSV)
        *text++ = 'j';
    return text;
}

Status text_write_values(Draft *draft, OutputFormat format, const Array *array, Index first, Index count,
                         const void *values)
{
    Buffer buffer = {.draft = draft, .end = buffer.text};
    const Index per_line = format == OUTPUT_CSV ? array->shape.columns : 1;
    for (Index i = 0; i < count && !faulted(draft->fault); i++) {
        if (array->labels.rows && (first + i) % per_line == 0)
            put_label(&buffer, label_at(array->labels.rows, (first + i) / per_line), ',');
        buffer.end = format_value(buffer.end, format, type_is_complex(array->type),
                                  scalar_get(array->type, values, i));
        put(&buffer, (first + i + 1) % per_line == 0 ? '\n' : ',');
    }
    return flush(&buffer);
}
