/* --layout flat: the N^2 values of a square matrix, any number to a line, after an optional N. */
#include "file/text/lines.h"
#include "file/text/marks.h"
#include "file/text/table_sample.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    char separator;
    Index first_line, skipped; /* the latter is 1 where N comes first */
    NumberRules rules;
    Lines lines;
    Cells cells;
    Index next; /* the number of the next cell, from 0 */
} Flat;

static void flat_start(Reader *reader)
{
    Flat *flat = reader->state;
    lines_close(&flat->lines);
    lines_open(&flat->lines, reader);
    flat->cells = (Cells){0};
    flat->next = 0;
}

static bool next_cell(Flat *flat, Cell *cell)
{
    while (!flat->cells.at || !cells_next(&flat->cells, cell) ||
           (cell->begin == cell->end && line_is_blank(cell->end))) {
        flat->cells.at = NULL;
        const char *line = lines_next(&flat->lines);
        if (!line)
            return false;
        if (flat->lines.number >= flat->first_line && !line_is_blank(line) && !line_comment(line))
            flat->cells = cells_of(line, flat->separator);
    }
    flat->next++;
    return true;
}

static void refuse_cell(Reader *reader, const Flat *flat, Cell cell)
{
    reader_refuse(reader,
                  "line %" PRId64
                  " has %s, which is not a number; correct it, or start a line that is not data with #",
                  flat->lines.number,
                  cell.begin == cell.end ? "an empty cell" : excerpt(cell.begin, cell_length(cell)).text);
}

static void flat_read_tile(Reader *reader, Tile tile, void *values)
{
    Flat *flat = reader->state;
    const Index width = range_size(tile.columns);
    for (Index at = 0; at < tile_size(tile) && !faulted(reader->fault); at++) {
        const Index row = tile.rows.begin + at / width, column = tile.columns.begin + at % width;
        Cell cell = {0};
        while (flat->next <= flat->skipped + row * reader->stored.columns + column)
            if (!next_cell(flat, &cell)) {
                reader_refuse(reader,
                              "the file became shorter while it was read; run again when it is complete");
                return;
            }
        Number number = {0};
        double remainder = 0;
        if (!cell_parse_exactly(cell, flat->rules, &number, &remainder))
            refuse_cell(reader, flat, cell);
        reader_put(reader, values, at, number.value, remainder);
    }
}

static void flat_close(void *state)
{
    lines_close(&((Flat *)state)->lines);
}

static bool is_title(const Row *row)
{
    return row->is_comment ||
           (row->lead_texts > row->near_values + row->overflows && row->texts > row->values);
}

static Status find_first_line(Reader *reader, Flat *flat, Sample *sample)
{
    const Stated stated = reader->options.text.header_rows;
    TRY(sample_open(reader, sample));
    const Row *first = sample_skip(sample, sample->rows, stated.count);
    while (!stated.is_stated && first < sample->end - 1 && is_title(first))
        first++;
    if (first > sample->rows)
        reader_remark(reader, "skipped what stands above line %" PRId64, first->line);
    flat->separator = sample->separator;
    flat->first_line = first->line;
    /* Alone above longer lines, a value can only be N. */
    flat->skipped = first->width == 1 && sample->typical->width > 1;
    return STATUS_OK;
}

static Status count_values(Reader *reader, Flat *flat)
{
    Marks marks = {0};
    double first = 0;
    flat_start(reader);
    for (Cell cell; !faulted(reader->fault) && next_cell(flat, &cell);) {
        Number number = {0};
        if (!cell_parse(cell, (NumberRules){.is_wanted = flat->next == 1}, &number))
            refuse_cell(reader, flat, cell);
        first = flat->next == 1 ? creal(number.value) : first;
        marks_note(&marks, number.form, flat->lines.number, cell);
    }
    TRY(reader->fault->status);
    const Index count = flat->next, side = (Index)sqrt((double)count);
    const bool starts_with_side = count == side * side + 1 && first == (double)side;
    if (!starts_with_side && (count != side * side || flat->skipped))
        return reader_refuse(reader,
                             "--layout flat needs N^2 values, or N and then those, but it has %" PRId64
                             ", of which the first is %g; check that it is complete, or leave the option out",
                             count, first);
    flat->skipped = starts_with_side;
    reader_remark(reader, starts_with_side ? "a list of values after their order" : "a list of values");
    TRY(reader_set_extent(reader, (uint64_t)side, (uint64_t)side));
    return marks_settle(reader, &marks, flat->separator, &flat->rules);
}

Status flat_open(Reader *reader, const char *part)
{
    static const ReaderMethods methods = {flat_start, flat_read_tile, NULL, flat_close};
    if (part || reader->options.text.label_columns.count > 0)
        return reader_refuse(
            reader, "--layout flat reads a whole file of values, which has no columns to name or to count");
    Flat *flat = reader_attach(reader, &methods, sizeof *flat);
    Sample sample = {0};
    if (flat && find_first_line(reader, flat, &sample) == STATUS_OK &&
        count_values(reader, flat) == STATUS_OK) {
        const Order order = reader->options.order;
        reader->writer = separator_name(flat->separator);
        reader_set_order(reader, order == ORDER_COLUMN ? ORDER_COLUMN : ORDER_ROW,
                         order == ORDER_UNSTATED ? MARKED("as --layout flat says")
                                                 : MARKED("as --order says"));
    }
    sample_close(&sample);
    return reader->fault->status;
}
