/* Delimited text. It has no header to trust, so opening it checks every cell; the values come in a second
 * pass. */
#include "file/text/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Octave's text format describes its contents in comments; only a single full matrix is a table. */
static void heed_octave_comment(Reader *reader, Table *table, const char *line)
{
    static const char *const tables[] = {
        "matrix",      "complex matrix", "float matrix",  "float complex matrix",
        "bool matrix", "scalar",         "complex scalar"};
    static const char name_key[] = "# name: ", type_key[] = "# type: ", ndims_key[] = "# ndims: ";
    table->skipped.octave_variables += strncmp(line, name_key, strlen(name_key)) == 0;
    if (table->skipped.octave_variables == 0)
        return;
    bool is_table = strncmp(line, type_key, strlen(type_key)) != 0;
    for (size_t i = 0; i < COUNT_OF(tables) && !is_table; i++)
        is_table = table->skipped.octave_variables == 1 && strcmp(line + strlen(type_key), tables[i]) == 0;
    if (!is_table || strncmp(line, ndims_key, strlen(ndims_key)) == 0)
        reader_refuse(reader,
                      "this is Octave's text format, and holds more than one plain matrix; convert it in "
                      "Octave with: load %s; save -hdf5 new.h5",
                      shell_word(reader->path).text);
}

bool table_next_row(Reader *reader, Table *table)
{
    for (const char *line; (line = lines_next(&table->lines));) {
        if (line_is_blank(line)) {
            table->skipped.blanks++;
        } else if (line_comment(line)) {
            table->skipped.comments++;
            heed_octave_comment(reader, table, line);
        } else if (table->lines.number < table->layout.first_line) {
            table->skipped.headings++;
        } else if (table->lines.number != table->layout.total_line) {
            table->cells = cells_of(line, table->layout.separator);
            table->row++;
            table->cell = 0;
            return true;
        }
    }
    return false;
}

void table_start(Reader *reader)
{
    Table *table = reader->state;
    lines_close(&table->lines);
    lines_open(&table->lines, reader);
    table->skipped = (Skipped){0};
    table->row = -1;
}

Cell table_cell(Table *table, Index column)
{
    const TableLayout *layout = &table->layout;
    const Index place = table_place(table, column);
    Cell cell = {0};
    for (; table->cell <= place; table->cell++) {
        if (!cells_next(&table->cells, &cell))
            cell = (Cell){table->cells.end, table->cells.end, false};
        if (layout->picks)
            table->passed[table->cell] = cell;
    }
    return layout->picks ? table->passed[place] : cell;
}

static void table_read_tile(Reader *reader, Tile tile, void *values)
{
    Table *table = reader->state;
    Index at = 0;
    for (Index row = tile.rows.begin; row < tile.rows.end && !faulted(reader->fault); row++) {
        while (table->row < row)
            if (!table_next_row(reader, table)) {
                reader_refuse(reader,
                              "the file became shorter while it was read; run again when it is complete");
                return;
            }
        for (Index column = tile.columns.begin; column < tile.columns.end; column++) {
            const Cell cell = table_cell(table, column);
            Number number = {0};
            double remainder = 0;
            if (!cell_parse_exactly(cell, table->rules, &number, &remainder))
                table_refuse_cell(reader, table, column, cell);
            reader_put(reader, values, at++, number.value, remainder);
        }
    }
}

static void table_close(void *state)
{
    Table *table = state;
    lines_close(&table->lines);
    labels_destroy(&table->survey.first_row);
    layout_destroy(&table->layout);
    free(table->passed);
}

/* A first column may be numbers throughout the sample, and have its names further down. */
static Status survey_whole_table(Reader *reader, Table *table, Sample *sample)
{
    TRY(layout_find(reader, sample, 0, &table->layout));
    if (table_survey(reader, table, sample) != STATUS_INPUT || !table->survey.has_text_in_first_column ||
        table->lines.number <= sample->end[-1].line || reader->options.text.label_columns.is_stated)
        return reader->fault->status;
    const Index label_cells = table->layout.first_cell + 1;
    fault_clear(reader->fault);
    *reader->warning = '\0';
    layout_destroy(&table->layout);
    TRY(layout_find(reader, sample, label_cells, &table->layout));
    return table_survey(reader, table, sample);
}

static Status examine(Reader *reader, Table *table, Sample *sample, const char *part)
{
    TRY(sample_open(reader, sample));
    if (part)
        TRY(layout_pick_columns(reader, sample, part, &table->layout));
    TRY(part ? table_survey(reader, table, sample) : survey_whole_table(reader, table, sample));
    TRY(marks_settle(reader, &table->survey.marks, table->layout.separator, &table->rules));
    const bool is_table = reader->options.text.layout == TEXT_TABLE;
    if (is_table && table_leave_out_totals(reader, table))
        table_survey(reader, table, sample);
    TRY(reader->fault->status);
    TRY(reader_set_extent(reader, (uint64_t)(table->row + 1), (uint64_t)table_columns(table)));
    if (is_table)
        table_give_row_labels(reader, table);
    return reader->fault->status;
}

static void say_what_was_skipped(Reader *reader, const Table *table)
{
    const TableLayout *layout = &table->layout;
    Index label_columns = layout->are_picks_named ? 0 : layout->first_cell;
    for (Index i = 0; i < layout->text_count && !layout->are_picks_named; i++)
        label_columns +=
            layout->texts[i].place >= layout->first_cell && layout->texts[i].place < layout->width;
    const struct {
        Index count;
        const char *what, *of;
    } kinds[] = {{table->skipped.headings, "title or header line", ""},
                 {table->skipped.comments, "comment", ""},
                 {table->skipped.blanks, "blank line", ""},
                 {label_columns, "column", " of row labels or blanks"},
                 {layout->trailing_cells, "last column", " of text"}};
    char text[NOTE_SIZE] = "", *end = text;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].count > 0)
            end += sprintf(end, "%s%" PRId64 " %s%s%s", end > text ? ", " : "", kinds[i].count, kinds[i].what,
                           kinds[i].count > 1 ? "s" : "", kinds[i].of);
    if (end > text)
        reader_remark(reader, "skipped %s", text);
}

/* Without its banner, a coordinate file is a table whose first row ends with the number of the others. */
static Status refuse_market_without_banner(Reader *reader, Table *table)
{
    if (!path_has_extension(reader->path, ".mtx") || table->layout.separator != SEPARATOR_SPACES ||
        reader->stored.columns != 3)
        return STATUS_OK;
    double first_row[3] = {0};
    reader_start(reader);
    reader_read_tile(reader, (Tile){{0, 1}, {0, 3}}, TYPE_FLOAT64, first_row);
    if (first_row[2] == (double)(reader->stored.rows - 1))
        return reader_refuse(reader, "this is Matrix Market without its banner; add a first line such as "
                                     "%%%%MatrixMarket matrix coordinate real general, or with symmetric for "
                                     "general if it holds one triangle");
    return reader->fault->status;
}

Status table_open(Reader *reader, const char *part)
{
    static const ReaderMethods methods = {table_start, table_read_tile, NULL, table_close};
    Table *table = reader_attach(reader, &methods, sizeof *table);
    if (!table)
        return reader->fault->status;
    const Order order =
        part && reader->options.order == ORDER_COLUMN ? ORDER_UNSTATED : reader->options.order;
    reader->is_reversed = order == ORDER_COLUMN;
    Sample sample;
    examine(reader, table, &sample, part);
    sample_close(&sample);
    TRY(reader->fault->status);
    reader->writer = separator_name(table->layout.separator);
    say_what_was_skipped(reader, table);

    reader->is_one_dimensional = reader->stored.columns == 1 && (part || reader->stored.rows > 1);
    reader->is_reversed = false;
    reader_set_order(reader, order == ORDER_COLUMN ? ORDER_COLUMN : ORDER_ROW,
                     order == ORDER_UNSTATED ? "assumed: each line is a row" : MARKED("as --order says"));
    table_note_first_column(reader, table);
    if (!part)
        table_voice_doubts(reader, table);
    TRY(reader->fault->status);
    return refuse_market_without_banner(reader, table);
}
