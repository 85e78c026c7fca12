#include "file/formats.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Status reader_open(Reader *reader, Fault *fault, const MatrixName *name, ReadOptions options)
{
    reader_init(reader, fault, name->path, name->part, options);
    watch_add(&reader->files, fault, reader->path);
    Format format;
    TRY(format_detect(reader, &format));
    reader->is_text = format == FORMAT_TABLE || format == FORMAT_MARKET;
    const TextLayout layout = options.text.layout;
    if (format == FORMAT_TABLE && layout != TEXT_TABLE)
        return layout == TEXT_FLAT ? flat_open(reader, name->part) : triplets_open(reader, name->part);
    if (layout != TEXT_TABLE)
        reader_remark(reader, "--layout does not apply, as the file gives its shape");
    if (format == FORMAT_HDF5)
        return h5_open(reader, name->part);
    if (format == FORMAT_TABLE)
        return table_open(reader, name->part);
    if (format_has_members(format))
        return members_open(reader, format, name->part);
    Index slice = NO_SLICE;
    if (name->part && (format == FORMAT_MARKET || name_slice(name->part, &slice) > 0))
        return reader_refuse(reader, "this file holds one matrix, without a name; give only %s",
                             reader->path);
    return format == FORMAT_MARKET ? market_open(reader) : npy_open(reader, slice);
}

static void forget_remainders(Reader *reader, Index next_count)
{
    free(reader->remainders);
    reader->remainders = NULL;
    reader->value_limit = next_count;
}

void reader_close(Reader *reader)
{
    if (reader->state && reader->methods->close)
        reader->methods->close(reader->state);
    free(reader->state);
    reader->state = NULL;
    labels_destroy(&reader->row_labels);
    labels_destroy(&reader->column_labels);
    labels_destroy(&reader->first_numbers);
    watch_destroy(&reader->files);
    underflow_destroy(&reader->underflow);
    underflow_destroy(&reader->text_underflow);
    intake_clear(&reader->intake);
    forget_remainders(reader, 0);
}

Extent reader_shape(const Reader *reader)
{
    return reader->is_reversed ? (Extent){reader->stored.columns, reader->stored.rows} : reader->stored;
}

AxisLabels reader_labels(const Reader *reader)
{
    const AxisLabels stored = axis_labels(&reader->row_labels, &reader->column_labels);
    return reader->is_reversed ? labels_transposed(stored) : stored;
}

void reader_offer_labels(Reader *reader, Labels *column)
{
    const bool fits = column->count == reader->stored.rows && column->bytes > column->count;
    if (fits && reader->row_labels.count > 0) {
        labels_add_alias(reader->fault, &reader->row_labels, column);
    } else if (fits && !labels_find_repeat(reader->fault, column)) {
        reader->row_labels = *column;
        *column = (Labels){0};
    }
    labels_destroy(column);
}

bool reader_is_sparse(const Reader *reader)
{
    return reader->methods->read_entries != NULL;
}

void reader_describe(const Reader *reader, char *text, size_t size)
{
    const Extent shape = reader_shape(reader);
    char extent[64], order[256] = "";
    if (reader->is_one_dimensional)
        snprintf(extent, sizeof extent, "vector of %" PRId64, shape.rows);
    else
        snprintf(extent, sizeof extent, "%" PRId64 " x %" PRId64, shape.rows, shape.columns);
    if (reader->order_reason)
        snprintf(order, sizeof order, ", %s order (%s)", reader->is_reversed ? "column" : "row",
                 reader->order_reason);
    snprintf(text, size, "%s: %s %s, %s%s%s%s", reader->name, extent, reader->stored_type, reader->writer,
             order, *reader->remarks ? "; " : "", reader->remarks);
}

void reader_start(Reader *reader)
{
    reader->rows_reached = 0;
    if (!faulted(reader->fault) && reader->methods->start)
        reader->methods->start(reader);
}

void reader_start_at(Reader *reader, Index row)
{
    if (reader->rows_reached == 0 || row < reader->rows_reached)
        reader_start(reader);
}

Status reader_require_unchanged(Reader *reader)
{
    const char *path = watch_find_change(&reader->files);
    if (path)
        reader_refuse(reader, "%s changed while it was read; run again when nothing writes to it",
                      strcmp(path, reader->path) == 0 ? "the file" : path);
    return reader->fault->status;
}

static bool may_read(Reader *reader)
{
    if (fault_is_due(reader->fault, SITE_READ))
        reader_refuse(reader, "cannot read it: %s; check the disk and try again", strerror(EIO));
    return !faulted(reader->fault);
}

static bool overflows_single(double value)
{
    return isfinite(value) && isinf((float)value);
}

static bool fits(ScalarType type, Scalar value)
{
    return (type_is_complex(type) || cimag(value) == 0) &&
           (type_is_double(type) || !(overflows_single(creal(value)) || overflows_single(cimag(value))));
}

static void refuse_narrowing(Reader *reader, Index row, Index column, ScalarType type, Scalar value)
{
    if (!type_is_complex(type) && cimag(value) != 0)
        reader_refuse_value(reader, row, column,
                            "has the imaginary part %g, which %s would drop; use --type %s", cimag(value),
                            type_name(type), type_name(type_complex(type)));
    else
        reader_refuse_value(reader, row, column, "has size %g, which overflows %s; use --type %s",
                            cabs(value), type_name(type), type_name(type_of(type_is_complex(type), true)));
}

static void check_value(Reader *reader, Index row, Index column, ScalarType type, Scalar value)
{
    if (!fits(type, value))
        refuse_narrowing(reader, row, column, type, value);
}

static void note_underflow(Reader *reader, Index row, Index column, Scalar value)
{
    if (reader->options.triangle == TRIANGLE_BOTH || !reader_ignores(reader, row, column))
        underflow_note(&reader->underflow, row, column, intake_scaled(&reader->intake, value));
}

static void note_text_underflow(Reader *reader, Index row, Index column, Scalar value, Index at)
{
    if ((value != 0 || reader_remainder(reader, at) != 0) &&
        (reader->options.triangle == TRIANGLE_BOTH || !reader_ignores(reader, row, column)))
        underflow_note_fate(&reader->text_underflow, row, column, value == 0 ? FATE_LOST : FATE_KEPT,
                            DBL_TRUE_MIN);
}

/* In place, a stretch at a time: from the end if the values grow, so that none is overwritten unread. */
static void convert_tile(Reader *reader, Tile tile, ScalarType type, char *values)
{
    enum { STRETCH = 1024 };
    const Index count = tile_size(tile), width = range_size(tile.columns);
    const Index stretches = ceil_div(count, STRETCH);
    const size_t from_size = type_size(reader->type), to_size = type_size(type);
    const bool narrows = reader_narrows(reader, type);
    Intake *intake = &reader->intake;
    for (Index k = 0; k < stretches && !faulted(reader->fault); k++) {
        const Index first = (to_size > from_size ? stretches - 1 - k : k) * STRETCH;
        const Index length = index_min(STRETCH, count - first);
        Scalar originals[STRETCH];
        memcpy(originals, values + (size_t)first * from_size, (size_t)length * from_size);
        Index row = tile.rows.begin + first / width, column = tile.columns.begin + first % width;
        const bool only_rounds =
            !intake_changes(intake) && (intake->has_rounded || !(narrows || reader->remainders));
        for (Index at = first; at < first + length; at++) {
            const Scalar value = scalar_get(reader->type, originals, at - first);
            check_value(reader, row, column, type, value);
            if (narrows)
                note_underflow(reader, row, column, value);
            scalar_put(type, values, at,
                       only_rounds ? value
                                   : intake_entry(intake, reader->is_reversed ? column : row,
                                                  reader->is_reversed ? row : column, value,
                                                  reader_remainder(reader, at), type, &intake->has_rounded));
            if (++column == tile.columns.end) {
                column = tile.columns.begin;
                row++;
            }
        }
    }
}

void reader_read_tile(Reader *reader, Tile tile, ScalarType type, void *values)
{
    if (!may_read(reader))
        return;
    forget_remainders(reader, tile_size(tile));
    reader->methods->read_tile(reader, tile, values);
    reader->rows_reached = index_max(reader->rows_reached, tile.rows.end);
    Index at = 0;
    for (Index row = tile.rows.begin; row < tile.rows.end && reader->text_underflow.rows > 0; row++)
        for (Index column = tile.columns.begin; column < tile.columns.end; column++, at++)
            note_text_underflow(reader, row, column, scalar_get(reader->type, values, at), at);
    if (type != reader->type || reader->remainders || intake_changes(&reader->intake))
        convert_tile(reader, tile, type, values);
}

void reader_put_remainder(Reader *reader, Index at, double remainder)
{
    if (remainder != 0 && !reader->remainders && !faulted(reader->fault))
        reader->remainders = allocate(reader->fault, reader->value_limit, sizeof *reader->remainders);
    if (reader->remainders)
        reader->remainders[at] = remainder;
}

void reader_put(Reader *reader, void *values, Index at, Scalar value, double remainder)
{
    scalar_put(reader->type, values, at, value);
    reader_put_remainder(reader, at, remainder);
}

Index reader_read_entries(Reader *reader, Index count, ScalarType type, Entry *entries)
{
    forget_remainders(reader, 2 * count);
    const Index made = may_read(reader) ? reader->methods->read_entries(reader, count, entries) : 0;
    for (Index i = 0; i < made && !faulted(reader->fault); i++) {
        check_value(reader, entries[i].row, entries[i].column, type, entries[i].value);
        if (reader_narrows(reader, type))
            note_underflow(reader, entries[i].row, entries[i].column, entries[i].value);
        if (reader->text_underflow.rows > 0)
            note_text_underflow(reader, entries[i].row, entries[i].column, entries[i].value, i);
    }
    return faulted(reader->fault) ? 0 : made;
}
