#include "file/name.h"
#include "file/output/writer.h"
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

Status text_write_frame(Draft *draft, OutputFormat format, const Array *array)
{
    if (format != OUTPUT_MARKET)
        return draft->fault->status;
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
    enum { BUFFER_BYTES = 1 << 16 };
    char buffer[BUFFER_BYTES + 3 * NUMBER_TEXT_SIZE], *end = buffer;
    const Index per_line = format == OUTPUT_CSV ? array->shape.columns : 1;
    for (Index i = 0; i < count; i++) {
        end = format_value(end, format, type_is_complex(array->type), scalar_get(array->type, values, i));
        *end++ = (first + i + 1) % per_line == 0 ? '\n' : ',';
        if (end - buffer >= BUFFER_BYTES || i == count - 1) {
            TRY(draft_append(draft, buffer, (size_t)(end - buffer)));
            end = buffer;
        }
    }
    return draft->fault->status;
}
