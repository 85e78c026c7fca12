/* What is said of a table that cannot be read, or that could be read in another way. */
#include "file/text/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

Quoted count_for_input(const Reader *reader, Index count)
{
    const TextOptions *options = &reader->options.text;
    Quoted value = {""};
    char *end = value.text;
    for (int i = 0; i < options->place; i++)
        end = stpcpy(end, "auto,");
    sprintf(end, "%" PRId64 "%s", count, options->place == 0 && options->input_count > 1 ? ",auto" : "");
    return value;
}

static Quoted one_more_header(const Reader *reader, const Table *table)
{
    return count_for_input(reader, table_header_rows(table) + 1);
}

/* For trouble in the first row or the first column of values. */
static Quoted advise_on_labels(const Reader *reader, const Table *table, Index column)
{
    const TableLayout *layout = &table->layout;
    Quoted advice = {""};
    if (layout->are_picks_named)
        return advice;
    if (table->row == 0)
        message_format(
            advice.text, sizeof advice.text,
            "; if that line is a header, give --header-rows %.40s, and count any columns of labels with "
            "--label-columns",
            one_more_header(reader, table).text);
    else if (column == 0)
        message_format(
            advice.text, sizeof advice.text,
            "; if that column holds labels, give --label-columns %.40s, and count any header lines with "
            "--header-rows",
            count_for_input(reader, layout->first_cell + 1).text);
    return advice;
}

/* By its first label, if the survey has come to that. */
static Quoted name_row(const Table *table)
{
    const Labels *labels = table->layout.text_count > 0 ? &table->layout.texts[0].strip.labels : NULL;
    Quoted name = {""};
    char label[64] = "";
    if (labels && table->row < labels->count)
        label_shorten(label_at(labels, table->row), label, sizeof label);
    if (*label)
        snprintf(name.text, sizeof name.text, " for \"%s\"", label);
    return name;
}

void table_refuse_cell(Reader *reader, const Table *table, Index column, Cell cell)
{
    const CellKind kind = cell_kind(cell);
    const Index line = table->lines.number;
    const Quoted shown = excerpt(cell.begin, cell_length(cell)),
                 labels = advise_on_labels(reader, table, column);
    const bool may_pick = kind == CELL_TEXT && !table->layout.are_picks_named && table->layout.width > 1;
    const bool may_be_triangle = kind != CELL_TEXT && column != table->row &&
                                 table->row < table_columns(table) && !table->layout.are_picks_named &&
                                 reader->options.triangle == TRIANGLE_BOTH &&
                                 reader->options.text.place == 0 && table->row + column == 1;
    if (cell_is_overflow(cell))
        reader_refuse_value(reader, table->row, column,
                            "overflowed its field: line %" PRId64
                            " has %s; write it again in a wider format%s",
                            line, shown.text, labels.text);
    else if (kind == CELL_EMPTY || kind == CELL_MISSING)
        reader_refuse_value(
            reader, table->row, column,
            "is a missing value: line %" PRId64 " has %s%s; " MISSING_VALUE_REMEDY "%s%s", line,
            kind == CELL_EMPTY ? "an empty cell" : shown.text, name_row(table).text, labels.text,
            !may_be_triangle ? ""
            : (column > table->row) != reader->is_reversed
                ? MARKED("; if the file holds half of a symmetric matrix, give --triangle lower")
                : MARKED("; if the file holds half of a symmetric matrix, give --triangle upper"));
    else
        reader_refuse_value(reader, table->row, column,
                            "is not a number: line %" PRId64 " has %s; correct it%s%s%s", line, shown.text,
                            table->row > 0 ? ", or start a line that is not data with #" : "", labels.text,
                            may_pick ? "; to read some columns only, name them as FILE:HEADER,HEADER" : "");
}

void table_refuse_width(Reader *reader, const Table *table, Index width)
{
    const TableLayout *layout = &table->layout;
    const bool is_first_input = reader->options.text.place == 0 && !layout->are_picks_named;
    const bool starts_triangle = table->row <= 1 && width - layout->first_cell == table->row + 1 &&
                                 (table->row == 0 || layout->width < width);
    reader_refuse(
        reader,
        "line %" PRId64 " has %" PRId64 " cell%s but line %" PRId64 " has %" PRId64
        "; give every row the same length%s%s%s%s%s",
        table->lines.number, width, width == 1 ? "" : "s", layout->model_line, layout->width,
        table->row > 0 ? ", and start a line that is not data with #" : "",
        layout->separator == ',' ? " (decimal commas need semicolons and a first line sep=;)" : "",
        !is_first_input || !starts_triangle ? ""
        : reader->is_reversed ? MARKED("; if each line ends at the diagonal, give --triangle upper")
                              : MARKED("; if each line ends at the diagonal, give --triangle lower"),
        is_first_input && layout->first_cell == 0 && width > 0
            ? MARKED("; if it lists a square matrix's values, after its order or not, give --layout flat")
            : "",
        advise_on_labels(reader, table, -1).text);
}

/* Several words above a single column are more likely a title. */
bool table_has_header(const Reader *reader)
{
    const Labels *labels = &reader->column_labels;
    return labels->count > 1 || (labels->count == 1 && !strchr(label_at(labels, 0), ' '));
}

/* NULL, or why the first row of values may be a header. */
static const char *doubt_about_first_row(Reader *reader, const Table *table)
{
    const Style *first = &table->survey.first_values, *others = &table->survey.other_values;
    const Labels *texts = &table->survey.first_row;
    if (others->cells == 0)
        return NULL;
    if (first->wholes != reader->stored.columns || labels_find_repeat(reader->fault, texts))
        return NULL;
    if (others->pointed > 0 && labels_count_up(texts) && strcmp(label_at(texts, 0), "1") != 0)
        return "counts up like a header";
    /* A vector may well start with 1, written as short as it can be. */
    const bool is_lone_digit = texts->bytes == 2 && *label_at(texts, 0) != '0' && others->point_zero == 0;
    if ((first->padded > 0 && others->padded == 0) || (others->pointed == others->cells && !is_lone_digit))
        return "is spelled unlike the rest";
    return reader->stored.columns > 1 && reader->stored.rows == reader->stored.columns + 1
               ? "makes a square table one row too long"
               : NULL;
}

/* Three lines of three are a square too. These name each place once, and the whole of a diagonal. */
static bool is_square_of_triplets(Reader *reader)
{
    enum { SIDE = 3 };
    double values[SIDE][SIDE] = {0};
    table_start(reader);
    reader_read_tile(reader, (Tile){{0, SIDE}, {0, SIDE}}, TYPE_FLOAT64, values);
    double lowest = 1, highest = 0, diagonal = 0;
    for (int i = 0; i < SIDE; i++) {
        const double *next = values[(i + 1) % SIDE];
        if (values[i][0] == next[0] && values[i][1] == next[1])
            return false;
        lowest = fmin(lowest, fmin(values[i][0], values[i][1]));
        highest = fmax(highest, fmax(values[i][0], values[i][1]));
        diagonal += values[i][0] == values[i][1];
    }
    return diagonal >= 2 && diagonal == highest - lowest + 1;
}

static void advise_on_shape(Reader *reader, const Table *table, bool may_be_triplets)
{
    const Index rows = reader->stored.rows, columns = reader->stored.columns, count = rows * columns;
    const Index side = (Index)sqrt((double)count);
    const Labels *first = &table->survey.first_row;
    uint64_t stated_side = 0;
    if (first->count > 0)
        number_scan_count(label_at(first, 0), &stated_side);
    char *text = reader->advice.square;
    if (!reader->is_reversed)
        message_format(reader->advice.one_row_fewer, ADVICE_SIZE,
                       "; if its line %" PRId64 " is a header, give --header-rows %.40s",
                       table->layout.first_line, one_more_header(reader, table).text);
    if (may_be_triplets || table_has_pairs(table))
        text =
            stpcpy(text, MARKED("; if each line is a row, a column and a value, give --layout triplets, and "
                                "--triangle if they are half of a symmetric matrix"));
    else if (table->layout.first_cell == 0 && (rows == 1 || columns == 1) &&
             (count == side * side || (count == side * side + 1 && stated_side == (uint64_t)side)))
        text = stpcpy(text, MARKED("; if it lists a square matrix's values by rows, give --layout flat"));
    const size_t capacity = (size_t)(reader->advice.square + ADVICE_SIZE - text);
    if (rows == columns + 1 && columns > 1)
        message_format(text, capacity,
                       "; if line %" PRId64
                       " is a header, give --header-rows %.40s (and --label-columns for labels)",
                       table->layout.first_line, one_more_header(reader, table).text);
    else if (columns == rows + 1 && rows > 1)
        message_format(text, capacity,
                       "; if its first column of numbers holds labels, give --label-columns %.40s (and "
                       "--header-rows for a header)",
                       count_for_input(reader, table->layout.first_cell + 1).text);
}

void table_note_first_column(Reader *reader, const Table *table)
{
    if (reader->is_reversed || table->survey.width < 2 || reader->options.text.label_columns.is_stated)
        return;
    const bool is_picked = table->layout.are_picks_named;
    if ((is_picked || reader->row_labels.count == 0) && reader->first_numbers.count == reader->stored.rows)
        reader->advice.first_numbers = &reader->first_numbers;
    message_format(reader->advice.first_column, ADVICE_SIZE, "; to match by it, %sgive --label-columns %.40s",
                   is_picked ? "end its header in _id or, if it is the first, " : "",
                   count_for_input(reader, 1).text);
}

void table_voice_doubts(Reader *reader, Table *table)
{
    const TextOptions *options = &reader->options.text;
    const bool is_settled = options->header_rows.is_stated && options->header_rows.count == 0;
    const char *doubt = is_settled || table_has_header(reader) ? NULL : doubt_about_first_row(reader, table);
    const Style *others = &table->survey.other_values;
    /* As pandas writes a frame whose columns have no names. 0,1 is a common row. */
    if (doubt && others->pointed == others->cells && reader->stored.columns > 2 &&
        labels_count_up(&table->survey.first_row) && !options->header_rows.is_stated)
        reader_refuse(reader,
                      "line %" PRId64
                      " counts up like a header, and is spelled unlike the rest; give --header-rows %s if it "
                      "is a header, and else --header-rows %s",
                      table->layout.first_line, one_more_header(reader, table).text,
                      count_for_input(reader, table_header_rows(table)).text);
    else if (doubt)
        reader_warn(reader,
                    "line %" PRId64
                    " was read as numbers, but %s; if it is a header, give --header-rows %s (and "
                    "--label-columns for any column of labels)",
                    table->layout.first_line, doubt, one_more_header(reader, table).text);
    const bool may_be_triplets = options->place == 0 && options->layout == TEXT_TABLE &&
                                 reader->stored.columns == 3 && reader->type == TYPE_FLOAT64 &&
                                 reader->row_labels.count == 0;
    advise_on_shape(reader, table,
                    may_be_triplets && table->survey.rows_like_triplets == reader->stored.rows);
    if (!may_be_triplets || reader->stored.rows != 3 || options->is_layout_stated)
        return;
    const Triangle triangle = reader->options.triangle;
    Fault *fault = reader->fault, ignored = {0}; /* the other triangle may hold anything */
    reader->options.triangle = TRIANGLE_BOTH;
    reader->fault = &ignored;
    const bool is_square = is_square_of_triplets(reader);
    lines_close(&table->lines);
    reader->options.triangle = triangle;
    reader->fault = fault;
    if (is_square && !faulted(&ignored))
        reader_warn(reader,
                    "it was read as a 3 x 3 table, but each line could be a row, a column and a value; "
                    "--layout triplets or --layout table settles it");
}
