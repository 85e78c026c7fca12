/* Delimited text. It has no header to trust, so opening it checks every cell; the values come in a second
 * pass. */
#include "file/formats.h"
#include "file/text/cells.h"
#include "file/text/lines.h"
#include "file/text/number.h"
#include "file/text/table_layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    Index headings, comments, blanks, octave_variables;
} Skipped;

typedef struct {
    TableLayout layout;
    NumberRules rules;
    Lines lines;
    Skipped skipped;
    Cells cells;
    Index row, cell; /* the row that `cells` is in, and the number of its next cell */
} Table;

/* The first cell that shows each bit of a number's form. */
enum { FORM_BITS = 6 };
typedef struct {
    unsigned forms;
    struct {
        Index line;
        Quoted text;
    } examples[FORM_BITS];
} Evidence;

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

static bool next_row(Reader *reader, Table *table)
{
    for (const char *line; (line = lines_next(&table->lines));) {
        if (line_is_blank(line)) {
            table->skipped.blanks++;
        } else if (line_comment(line)) {
            table->skipped.comments++;
            heed_octave_comment(reader, table, line);
        } else if (table->lines.number < table->layout.first_line) {
            table->skipped.headings++;
        } else {
            table->cells = cells_of(line, table->layout.separator);
            table->row++;
            table->cell = 0;
            return true;
        }
    }
    return false;
}

static void table_start(Reader *reader)
{
    Table *table = reader->state;
    lines_close(&table->lines);
    lines_open(&table->lines, reader);
    table->skipped = (Skipped){0};
    table->row = -1;
}

static void refuse_cell(Reader *reader, const Table *table, Index column, Cell cell)
{
    const CellKind kind = cell_kind(cell);
    const Index line = table->lines.number;
    const Quoted shown = excerpt(cell.begin, (size_t)(cell.end - cell.begin));
    const char *remedy = "correct it, or start a line that is not data with #";
    if (kind == CELL_TEXT && !table->layout.is_one_column && table->layout.width > 1)
        remedy = "correct it, start a line that is not data with #, or name one column as FILE:HEADER";
    if (kind == CELL_EMPTY || kind == CELL_MISSING)
        reader_refuse_value(reader, table->row, column,
                            "is a missing value: line %" PRId64 " has %s; put a number there", line,
                            kind == CELL_EMPTY ? "an empty cell" : shown.text);
    else
        reader_refuse_value(reader, table->row, column, "is not a number: line %" PRId64 " has %s; %s", line,
                            shown.text, remedy);
}

static void keep_evidence(Evidence *evidence, unsigned form, Index line, Cell cell)
{
    for (int bit = 0; bit < FORM_BITS; bit++)
        if ((form & ~evidence->forms) >> bit & 1) {
            evidence->examples[bit].line = line;
            evidence->examples[bit].text = excerpt(cell.begin, (size_t)(cell.end - cell.begin));
        }
    evidence->forms |= form;
}

static void check_label(Reader *reader, const Table *table, Cell cell)
{
    if (!table->layout.is_one_column && !table->layout.has_index && cell_kind(cell) == CELL_NUMBER)
        reader_refuse(reader,
                      "line %" PRId64 " has the number %s where the lines before it have a label or nothing; "
                      "make that column all numbers or all labels",
                      table->lines.number, excerpt(cell.begin, (size_t)(cell.end - cell.begin)).text);
}

static void check_width(Reader *reader, const Table *table, Index width)
{
    const TableLayout *layout = &table->layout;
    if (reader->options.triangle != TRIANGLE_BOTH && !layout->is_one_column)
        return; /* the rows may be as ragged as a triangle */
    if (width > layout->width || table->cell < layout->width)
        reader_refuse(reader,
                      "line %" PRId64 " has %" PRId64 " cell%s but line %" PRId64 " has %" PRId64
                      "; give every row the same length, and start a line that is not data with #%s",
                      table->lines.number, width, width == 1 ? "" : "s", layout->model_line, layout->width,
                      layout->separator == ',' ? " (decimal commas need semicolons and a first line sep=;)"
                                               : "");
}

/* Returns the row's width. */
static Index check_row(Reader *reader, Table *table, Evidence *evidence)
{
    const TableLayout *layout = &table->layout;
    Index width = 0;
    for (Cell cell; !faulted(reader->fault) && cells_next(&table->cells, &cell); table->cell++) {
        const Index column = table->cell - layout->first_cell;
        const bool is_empty = cell.begin == cell.end;
        Number number;
        width = is_empty ? width : table->cell + 1;
        if (column < 0)
            check_label(reader, table, cell);
        if (column < 0 || (layout->is_one_column && column > 0) ||
            (is_empty && table->cell >= layout->width) || reader_ignores(reader, table->row, column))
            continue;
        if (!number_parse(cell.begin, cell.end, table->rules, &number))
            refuse_cell(reader, table, column, cell);
        else if (number.form & ~evidence->forms)
            keep_evidence(evidence, number.form, table->lines.number, cell);
    }
    check_width(reader, table, width);
    return width;
}

static int lowest_bit(unsigned bits)
{
    return __builtin_ctz(bits);
}

static Status refuse_marks(Reader *reader, const Evidence *evidence, unsigned first, unsigned second)
{
    const int a = lowest_bit(evidence->forms & first), b = lowest_bit(evidence->forms & second);
    return reader_refuse(reader,
                         "the decimal mark is ambiguous: line %" PRId64 " has %s and line %" PRId64
                         " has %s; use one decimal mark throughout, and no thousands separators",
                         evidence->examples[a].line, evidence->examples[a].text.text,
                         evidence->examples[b].line, evidence->examples[b].text.text);
}

/* Nothing but numbers like 1,234. With semicolons between them, the mark is most likely a decimal one. */
static Status settle_lone_mark(Reader *reader, const Table *table, const Evidence *evidence)
{
    const bool is_comma = evidence->forms & SHOWS_EITHER_COMMA;
    const int bit = lowest_bit(is_comma ? SHOWS_EITHER_COMMA : SHOWS_EITHER_POINT);
    if (table->layout.separator == ';')
        reader_warn(reader, "%s on line %" PRId64 " was read with a decimal %s, not a thousands separator",
                    evidence->examples[bit].text.text, evidence->examples[bit].line,
                    is_comma ? "comma" : "point");
    else if (is_comma)
        return reader_refuse(reader,
                             "%s on line %" PRId64
                             " is ambiguous: the comma may be a decimal comma or a thousands "
                             "separator; write decimal points, and no thousands separators",
                             evidence->examples[bit].text.text, evidence->examples[bit].line);
    return STATUS_OK;
}

static Status settle_marks(Reader *reader, Table *table, const Evidence *evidence)
{
    const unsigned forms = evidence->forms;
    const unsigned points = SHOWS_DECIMAL_POINT | SHOWS_EITHER_POINT,
                   commas = SHOWS_DECIMAL_COMMA | SHOWS_EITHER_COMMA;
    const bool has_point = forms & SHOWS_DECIMAL_POINT, has_comma = forms & SHOWS_DECIMAL_COMMA;
    if (forms & SHOWS_THOUSANDS && has_point != has_comma) {
        table->rules.thousands_mark = has_point ? ',' : '.';
        reader_remark(reader, "'%c' separates thousands", table->rules.thousands_mark);
        return STATUS_OK;
    }
    if (forms & points && forms & commas)
        return refuse_marks(reader, evidence, points, commas);
    if (forms & commas)
        reader_remark(reader, "decimal commas");
    return !has_point && !has_comma && forms & (points | commas) ? settle_lone_mark(reader, table, evidence)
                                                                 : STATUS_OK;
}

static void say_what_was_skipped(Reader *reader, const Table *table)
{
    const struct {
        Index count;
        const char *what;
    } kinds[] = {{table->skipped.headings, "title or header line"},
                 {table->skipped.comments, "comment"},
                 {table->skipped.blanks, "blank line"},
                 {table->layout.is_one_column ? 0 : table->layout.first_cell, "column"}};
    char text[NOTE_SIZE] = "", *end = text;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].count > 0)
            end += sprintf(end, "%s%" PRId64 " %s%s", end > text ? ", " : "", kinds[i].count, kinds[i].what,
                           kinds[i].count > 1 ? "s" : "");
    if (end > text)
        reader_remark(reader, "skipped %s%s", text,
                      kinds[COUNT_OF(kinds) - 1].count ? " of row labels or blanks" : "");
}

static const char *separator_name(char separator)
{
    switch (separator) {
    case ',':
        return "text with commas";
    case ';':
        return "text with semicolons";
    case '\t':
        return "text with tabs";
    case '|':
        return "text with bars";
    case SEPARATOR_SPACES:
        return "text with spaces";
    default:
        return "text";
    }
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
                                     "%%%%MatrixMarket matrix coordinate real general");
    return reader->fault->status;
}

static void table_read_tile(Reader *reader, Tile tile, void *values)
{
    Table *table = reader->state;
    Index at = 0;
    for (Index row = tile.rows.begin; row < tile.rows.end && !faulted(reader->fault); row++) {
        while (table->row < row)
            if (!next_row(reader, table)) {
                reader_refuse(reader,
                              "the file became shorter while it was read; run again when it is complete");
                return;
            }
        for (Index column = tile.columns.begin; column < tile.columns.end; column++) {
            Cell cell = {0};
            for (; table->cell <= table->layout.first_cell + column; table->cell++)
                if (!cells_next(&table->cells, &cell))
                    cell = (Cell){table->cells.end, table->cells.end, false};
            Number number = {0};
            if (!number_parse(cell.begin, cell.end, table->rules, &number))
                refuse_cell(reader, table, column, cell);
            scalar_put(reader->type, values, at++, number.value);
        }
    }
}

static void table_close(void *state)
{
    lines_close(&((Table *)state)->lines);
}

static void settle_order(Reader *reader)
{
    const bool is_stated = reader->options.order != ORDER_UNSTATED;
    reader_set_order(reader, is_stated ? reader->options.order : ORDER_ROW,
                     is_stated ? "as --order says" : "assumed: each line is a row");
}

Status table_open(Reader *reader, const char *part)
{
    static const ReaderMethods methods = {table_start, table_read_tile, NULL, table_close};
    Table *table = reader_attach(reader, &methods, sizeof *table);
    if (!table)
        return reader->fault->status;
    TRY(table_find_layout(reader, part, &table->layout));
    reader->writer = separator_name(table->layout.separator);
    reader->is_reversed = reader->options.order == ORDER_COLUMN && !part;

    Evidence evidence = {0};
    Index width = table->layout.width;
    table_start(reader);
    while (next_row(reader, table))
        width = index_max(width, check_row(reader, table, &evidence));
    TRY(reader->fault->status);
    TRY(reader_set_extent(reader, (uint64_t)(table->row + 1),
                          part ? 1 : (uint64_t)(width - table->layout.first_cell)));
    TRY(settle_marks(reader, table, &evidence));
    say_what_was_skipped(reader, table);

    reader->type = evidence.forms & SHOWS_IMAGINARY ? TYPE_COMPLEX128 : TYPE_FLOAT64;
    snprintf(reader->stored_type, sizeof reader->stored_type, "%s", type_name(reader->type));
    reader->is_one_dimensional = part || (reader->stored.columns == 1 && reader->stored.rows > 1);
    reader->is_reversed = false;
    settle_order(reader);
    table->rules.is_wanted = true;
    return refuse_market_without_banner(reader, table);
}
