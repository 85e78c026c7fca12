/* A table's labels, and whether cells that could be values are credible as labels. */
#include "file/text/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void spelling_add_number(Spelling *spelling, Cell cell, unsigned form)
{
    const bool is_whole = form == 0 && strspn(cell.begin, "0123456789") >= cell_length(cell);
    const bool is_pointed = (form & ~(unsigned)SHOWS_IMAGINARY) != 0;
    const char *end = cell.end;
    while (is_pointed && end[-1] == '0')
        end--;
    spelling->cells++;
    spelling->numbers++;
    spelling->quoted += cell.is_quoted;
    spelling->wholes += is_whole;
    spelling->padded += is_whole && *cell.begin == '0' && cell_length(cell) > 1;
    spelling->pointed += is_pointed;
    spelling->point_zero += is_pointed && (end[-1] == '.' || end[-1] == ',');
}

void spelling_add(Spelling *spelling, Cell cell)
{
    Number number;
    if (number_parse(cell.begin, cell.end, (NumberRules){0}, &number)) {
        spelling_add_number(spelling, cell, number.form);
        return;
    }
    const CellKind kind = cell_kind(cell);
    spelling->cells++;
    spelling->quoted += cell.is_quoted;
    if (cell_is_code(cell)) {
        if (spelling->codes++ == 0)
            snprintf(spelling->code, sizeof spelling->code, "%.*s", (int)cell_length(cell), cell.begin);
        spelling->slips += cell_may_be_slip(cell);
    } else if (kind == CELL_TEXT && !cell_resembles_value(cell) && !cell_is_overflow(cell)) {
        spelling->words++;
    } else {
        spelling->spoilt += kind != CELL_EMPTY;
    }
}

void label_from_cell(Fault *fault, Labels *labels, Cell cell, bool is_new)
{
    const bool is_guarded = cell.begin < cell.end && *cell.begin == '\'' && label_needs_guard(cell.begin + 1);
    const Index start = labels->bytes - !is_new;
    cell.begin += is_guarded;
    (is_new ? labels_add : labels_extend)(fault, labels, cell.begin, cell_length(cell));
    if (!cell.is_quoted || faulted(fault) || labels->count == 0)
        return;
    char *kept = labels->texts + start;
    for (const char *at = kept; *at; at += at[0] == '"' && at[1] == '"' ? 2 : 1)
        *kept++ = *at;
    *kept = '\0';
    labels->bytes = kept + 1 - labels->texts;
}

/* How many cells a line lacks before those that name the columns, or -1 if it does not name them all. */
static Index header_shift(const Table *table, Cells cells)
{
    const TableLayout *layout = &table->layout;
    Index width = 0, filled = 0, units = 0, place = 0;
    for (Cell cell; cells_next(&cells, &cell); place++)
        if (cell.begin < cell.end) {
            width = place + 1;
            filled++;
            units += strchr("([", *cell.begin) && !cell_is_interval(cell);
        }
    const Index full = table->survey.width + layout->trailing_cells;
    if (filled < table_columns(table) || units == filled)
        return -1;
    return width == full - layout->first_cell              ? layout->first_cell
           : width == full || width == table->survey.width ? 0
                                                           : -1;
}

static void add_header(Reader *reader, Table *table, Cells cells, Index shift)
{
    Survey *survey = &table->survey;
    Labels earlier = reader->column_labels;
    reader->column_labels = (Labels){0};
    survey->header = survey->corner = (Spelling){0};
    survey->lacks_corner = shift > 0;
    survey->has_empty_corner = shift == 0 && table->layout.first_cell > 0;
    Cell cell;
    for (Index place = shift; place < survey->width && cells_next(&cells, &cell); place++) {
        const Index column = place - table->layout.first_cell;
        if (column < 0) {
            survey->has_empty_corner &= cell.begin == cell.end || cell_equals(cell, "Unnamed: 0");
            spelling_add(&survey->corner, cell);
            continue;
        }
        spelling_add(&survey->header, cell);
        if (column < earlier.count)
            labels_add(reader->fault, &reader->column_labels, label_at(&earlier, column),
                       strlen(label_at(&earlier, column)));
        label_from_cell(reader->fault, &reader->column_labels, cell, column >= earlier.count);
    }
    labels_destroy(&earlier);
}

static Index lone_count(Cells cells)
{
    Cell cell;
    uint64_t count = 0;
    if (!cells_next(&cells, &cell) || number_scan_count(cell.begin, &count) != cell.end || count > INT64_MAX)
        return 0;
    while (cells_next(&cells, &cell))
        if (cell.begin < cell.end)
            return 0;
    return (Index)count;
}

/* Returns how many lines could name the columns, and takes those from number `first` on. */
static Index read_headers(Reader *reader, Table *table, Index first)
{
    const TableLayout *layout = &table->layout;
    Lines lines;
    lines_open(&lines, reader);
    Index count = 0;
    bool is_hint = layout->is_separator_stated;
    for (const char *line; (line = lines_next(&lines)) && lines.number < layout->first_line;) {
        if (line_is_blank(line) || line_comment(line))
            continue;
        const Cells cells = cells_of(line, layout->separator);
        const Index shift = is_hint ? -1 : header_shift(table, cells);
        is_hint = false;
        if (lines.number == layout->doubtful_line)
            table->survey.lone_count = lone_count(cells);
        if (shift >= 0 && count++ >= first) {
            add_header(reader, table, cells, shift);
            table->survey.header_line = lines.number;
        }
    }
    lines_close(&lines);
    return count;
}

/* A title may have as many cells as a header. So the last lines count, one for each level of the row labels.
 */
void table_read_column_labels(Reader *reader, Table *table)
{
    labels_destroy(&reader->column_labels);
    if (table->skipped.headings == 0)
        return;
    const Stated stated = reader->options.text.header_rows;
    const Index levels = table_columns(table) == 1 ? 1
                         : stated.is_stated        ? stated.count
                                                   : index_max(table->layout.first_cell, 1);
    read_headers(reader, table, read_headers(reader, table, INT64_MAX) - levels);
    if (reader->column_labels.count != table_columns(table))
        labels_destroy(&reader->column_labels);
}

bool labels_count_up(const Labels *labels)
{
    enum { TOO_MANY_FOR_CHANCE = 4 };
    uint64_t first = 0, value = 0;
    for (Index i = 0; i < labels->count; i++) {
        const char *end = number_scan_count(label_at(labels, i), i == 0 ? &first : &value);
        if (!end || *end || (i > 0 && value != first + (uint64_t)i))
            return false;
    }
    return first == 1 ? labels->count >= TOO_MANY_FOR_CHANCE
                      : labels->count >= 2 && (first == 0 || (first >= 1800 && first <= 2200));
}

/* Names, or names and whole numbers. One word among numbers is more likely a value that went wrong. */
static bool speak_for_themselves(Fault *fault, const Spelling *spelling, const Labels *labels)
{
    const Index names = spelling->words + spelling->codes;
    if (spelling->numbers == 0)
        return names > spelling->spoilt;
    return names + spelling->wholes == spelling->cells &&
           (spelling->codes > 0 || names > spelling->numbers) && !labels_find_repeat(fault, labels);
}

static bool is_quoted_apart(const Survey *survey, const Spelling *spelling)
{
    return spelling->cells > 0 && spelling->quoted == spelling->cells &&
           survey->first_values.quoted + survey->other_values.quoted == 0;
}

/* Numbers are labels if they recur on the other axis; and beside an empty corner, also if they are quoted,
 * count up, face names, or stand under the 0 that pandas calls a series without a name. */
static bool vouch_for_each_other(Reader *reader, const Table *table)
{
    const Survey *survey = &table->survey;
    const Labels *rows = &reader->row_labels, *columns = &reader->column_labels;
    const Spelling *down = &survey->label_cells[0], *across = &survey->header;
    /* The first row of a symmetric matrix recurs too, but it starts with a value. */
    if (rows->count == 0 || columns->count == 0 || survey->corner.numbers + survey->corner.spoilt > 0)
        return false;
    if (index_min(rows->count, columns->count) >= 2 && !labels_find_repeat(reader->fault, rows) &&
        labels_compare(reader->fault, rows, columns, NULL).relation <=
            (survey->lacks_corner ? LABELS_SAME : LABELS_NESTED))
        return true;
    if (table->layout.first_cell > 1 && table->layout.plain_label_cells < table->layout.first_cell)
        return false;
    if ((down->spoilt > 0 && down->numbers > 0) || (across->spoilt > 0 && across->numbers > 0) ||
        (down->numbers > 0 && down->words > 0 && !speak_for_themselves(reader->fault, down, rows)))
        return false;
    if (survey->lacks_corner)
        return is_quoted_apart(survey, across) && (down->numbers == 0 || is_quoted_apart(survey, down));
    const bool is_unnamed_series = columns->count == 1 && strcmp(label_at(columns, 0), "0") == 0 &&
                                   rows->count > 1 && down->wholes == down->cells &&
                                   !labels_find_repeat(reader->fault, rows);
    return survey->has_empty_corner &&
           (is_unnamed_series || is_quoted_apart(survey, down) || is_quoted_apart(survey, across) ||
            labels_count_up(rows) || labels_count_up(columns) ||
            speak_for_themselves(reader->fault, down, rows) ||
            speak_for_themselves(reader->fault, across, columns));
}

bool table_has_credible_row_labels(Reader *reader, const Table *table)
{
    const TableLayout *layout = &table->layout;
    for (Index i = 0; i < index_min(layout->first_cell, JUDGED_LABEL_CELLS) && !layout->has_index; i++) {
        const Spelling *spelling = &table->survey.label_cells[i];
        if ((i >= layout->plain_label_cells || spelling->numbers > 0) &&
            !speak_for_themselves(reader->fault, spelling, &reader->row_labels))
            return false;
    }
    return true;
}

static bool has_credible_header(Reader *reader, const Table *table)
{
    const Survey *survey = &table->survey;
    if (table->layout.doubtful_line == 0)
        return true;
    /* PHYLIP states the order above labelled rows. */
    if (survey->lone_count > 1 && table->layout.first_cell > 0 && survey->lone_count == table_columns(table))
        return survey->lone_count >= table->row + 1;
    return survey->header_line == table->layout.doubtful_line &&
           (vouch_for_each_other(reader, table) ||
            (!survey->lacks_corner && survey->header.codes > 0 &&
             speak_for_themselves(reader->fault, &survey->header, &reader->column_labels)));
}

bool table_has_header(const Reader *reader)
{
    const Labels *labels = &reader->column_labels;
    return labels->count > 1 || (labels->count == 1 && !strchr(label_at(labels, 0), ' '));
}

/* In "111CA,211,22" above whole numbers, the code may head the line or the column. Only a square settles
 * that. */
static bool hinges_on_corner(const Reader *reader, const Table *table)
{
    const Survey *survey = &table->survey;
    const TableLayout *layout = &table->layout;
    const bool heads_line = layout->first_cell == 0 && layout->doubtful_line > 0;
    const Labels *labels = heads_line ? &reader->column_labels : &reader->row_labels;
    const Spelling *spelling = heads_line ? &survey->header : &survey->label_cells[0];
    if (labels->count == 0 || spelling->numbers == 0 || spelling->codes + spelling->words != 1 ||
        layout->has_index)
        return false;
    const char *corner = label_at(labels, 0);
    const bool is_square = table->row + 1 == table_columns(table);
    if (!cell_is_code((Cell){corner, corner + strlen(corner), false}))
        return false;
    if (heads_line)
        return survey->whole_starts > table->row && (!is_square || table->row < 2);
    return !is_square && (survey->header_line == 0 || (survey->lacks_corner && !table_has_header(reader)));
}

static bool has_credible_trailing_text(const Table *table)
{
    const Survey *survey = &table->survey;
    return table->layout.trailing_cells == 0 ||
           (survey->trailing.words + survey->trailing.codes > survey->trailing.spoilt &&
            (table->row > 0 || survey->header_line > 0) &&
            2 * survey->rows_with_trailing_cells > table->row + 1);
}

bool table_is_credible(Reader *reader, const Table *table)
{
    const Labels *rows = &reader->row_labels;
    const bool starts_in_corner = rows->bytes > rows->count && !*label_at(rows, 0);
    return table->row >= 0 && !starts_in_corner && !hinges_on_corner(reader, table) &&
           has_credible_trailing_text(table) && has_credible_header(reader, table) &&
           (table_has_credible_row_labels(reader, table) || vouch_for_each_other(reader, table));
}
