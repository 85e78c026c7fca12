/* The first pass over a table, and what it shows of the columns that were taken for labels. */
#include "file/text/table.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_whole(Cell cell)
{
    const char *at = cell.begin;
    while (at < cell.end && *at >= '0' && *at <= '9')
        at++;
    return at == cell.end && at > cell.begin;
}

static void style_add(Style *style, Cell cell, unsigned form)
{
    const bool is_digits = form == 0 && is_whole(cell), is_pointed = (form & ~(unsigned)SHOWS_IMAGINARY) != 0;
    const char *end = cell.end;
    while (is_pointed && end[-1] == '0')
        end--;
    style->cells++;
    style->wholes += is_digits;
    style->padded += is_digits && *cell.begin == '0' && cell_length(cell) > 1;
    style->pointed += is_pointed;
    style->point_zero += is_pointed && (end[-1] == '.' || end[-1] == ',');
}

static void survey_value(Reader *reader, Table *table, Index column, Cell cell)
{
    Survey *survey = &table->survey;
    Number number;
    const bool is_ignored = reader_ignores(reader, table->row, column);
    if (!cell_parse(cell, table->rules, &number)) {
        survey->has_text_in_first_column = !is_ignored && column == 0 && cell_kind(cell) == CELL_TEXT;
        if (!is_ignored)
            table_refuse_cell(reader, table, column, cell);
        return;
    }
    if (!is_ignored)
        marks_note(&survey->marks, number.form, table->lines.number, cell);
    style_add(table->row == 0 ? &survey->first_values : &survey->other_values, cell, number.form);
    if (table->row == 0 && survey->first_values.wholes == survey->first_values.cells)
        label_from_cell(reader->fault, &survey->first_row, cell, true);
}

static void refuse_number_in_remarks(Reader *reader, const Table *table, Cell cell)
{
    if (cell_kind(cell) == CELL_NUMBER)
        reader_refuse(reader,
                      "line %" PRId64
                      " has the number %s in a last column of text; make that column all numbers "
                      "or all text, or name the others, as FILE:HEADER,HEADER",
                      table->lines.number, excerpt(cell.begin, cell_length(cell)).text);
}

static void survey_row(Reader *reader, Table *table)
{
    const TableLayout *layout = &table->layout;
    Survey *survey = &table->survey;
    TextColumn *text = layout->texts, *const last_text = text + layout->text_count;
    Index width = 0, whole_starts = 0;
    for (Cell cell; !faulted(reader->fault) && cells_next(&table->cells, &cell); table->cell++) {
        const Index column = table->cell - layout->first_cell;
        const bool is_empty = cell.begin == cell.end, is_beyond = table->cell >= layout->width;
        if (text < last_text && text->place == table->cell) {
            if (spelling_names(&text->strip.spelling) == 0)
                text->text_line = table->lines.number;
            strip_add(reader->fault, &(text++)->strip, cell);
        }
        if (is_beyond && layout->trailing_cells > 0) {
            refuse_number_in_remarks(reader, table, cell);
            continue;
        }
        width = is_empty ? width : table->cell + 1;
        whole_starts += column >= 0 && column < 2 && is_whole(cell);
        if (column == 0 && layout->first_cell == 0 && layout->width > 1 && whole_starts > 0 &&
            reader->first_numbers.count == table->row)
            label_from_cell(reader->fault, &reader->first_numbers, cell, true);
        if (layout->picks && !is_beyond)
            table->passed[table->cell] = cell;
        else if (!layout->picks && column >= 0 && !(is_empty && is_beyond))
            survey_value(reader, table, column, cell);
    }
    survey->rows_like_triplets += whole_starts == 2;
    for (; text < last_text; text++)
        strip_add(reader->fault, &text->strip, cell_of(""));
    for (Index column = 0; column < layout->pick_count; column++)
        if (layout->picks[column] < table->cell)
            survey_value(reader, table, column, table->passed[layout->picks[column]]);
    if (reader->options.triangle != TRIANGLE_BOTH && !layout->picks)
        survey->width = index_max(survey->width, width);
    else if (width > layout->width || table->cell < layout->width)
        table_refuse_width(reader, table, width);
}

static Status survey_rows(Reader *reader, Table *table)
{
    TableLayout *layout = &table->layout;
    labels_destroy(&reader->first_numbers);
    labels_destroy(&table->survey.first_row);
    table->survey = (Survey){.width = layout->width};
    for (Index i = 0; i < layout->text_count; i++) {
        labels_destroy(&layout->texts[i].strip.labels);
        layout->texts[i].strip = (Strip){0};
    }
    free(table->passed);
    table->passed = layout->picks ? allocate(reader->fault, layout->width, sizeof *table->passed) : NULL;
    table_start(reader);
    while (!faulted(reader->fault) && table_next_row(reader, table))
        survey_row(reader, table);
    return reader->fault->status;
}

/* Beside names, an identifier that is all numbers is needed only to tell rows apart. So is PLINK's family. */
static bool is_level(const Table *table, const TextColumn *column, bool is_terse)
{
    if (column->role == COLUMN_IDENTIFIER)
        return !is_terse ||
               (column->place < table->layout.first_cell && spelling_names(&column->strip.spelling) > 0);
    return column->role == COLUMN_FAMILY ? !is_terse
                                         : column->role != COLUMN_SPARE && column->role != COLUMN_NUMBERS;
}

static Labels join_levels(Fault *fault, const Table *table, bool is_terse)
{
    Labels joined = {0};
    for (Index row = 0; row <= table->row && table->layout.text_count > 0 && !faulted(fault); row++) {
        labels_add(fault, &joined, "", 0);
        for (Index i = 0; i < table->layout.text_count; i++) {
            const char *level = label_at(&table->layout.texts[i].strip.labels, row);
            if (is_level(table, &table->layout.texts[i], is_terse))
                labels_extend(fault, &joined, level, strlen(level));
        }
    }
    if (joined.bytes == joined.count)
        labels_destroy(&joined);
    return joined;
}

/* Any lone code is suspect where the numbers beside it would complete a square. */
static void warn_of_slips(Reader *reader, const Table *table, const TextColumn *column)
{
    const Spelling *spelling = &column->strip.spelling;
    const bool is_suspect =
        spelling_rests_on_slips(spelling) ||
        (table->row == 0 && reader->column_labels.count == 0 && spelling->slips > 0) ||
        (spelling_names(spelling) == 1 && spelling->numbers > 1 && table->row == table_columns(table));
    if (column->role != COLUMN_TEXT || !(is_suspect || spelling_has_units(spelling)) ||
        table->layout.are_picks_named ||
        labels_recur(reader->fault, &column->strip.labels, &reader->column_labels))
        return;
    const char *first = label_at(&column->strip.labels, 0);
    if (is_suspect)
        strip_warn_of_code(reader, &column->strip, column->text_line, MARKED("--label-columns"));
    else
        reader_warn(reader,
                    "column %" PRId64 " was taken for labels, but has units, as in %s; if it holds values, "
                    "remove the units, and if not, say so with --label-columns",
                    column->place + 1, excerpt(first, strlen(first)).text);
}

static void note_numbers(Reader *reader, Strip *column)
{
    if (column->spelling.wholes < reader->stored.rows || strip_repeats(reader->fault, column))
        return;
    if (reader->first_numbers.count == reader->stored.rows) {
        labels_add_alias(reader->fault, &reader->first_numbers, &column->labels);
        return;
    }
    labels_destroy(&reader->first_numbers);
    reader->first_numbers = column->labels;
    column->labels = (Labels){0};
}

void table_give_row_labels(Reader *reader, Table *table)
{
    TableLayout *layout = &table->layout;
    for (Index i = 0; i < layout->text_count; i++)
        warn_of_slips(reader, table, &layout->texts[i]);
    Index spare_levels = 0;
    for (Index i = 0; i < layout->text_count; i++)
        spare_levels +=
            is_level(table, &layout->texts[i], false) && !is_level(table, &layout->texts[i], true);
    reader->row_labels = join_levels(reader->fault, table, true);
    const bool is_terse = spare_levels == 0 || (reader->row_labels.count > 0 &&
                                                !labels_find_repeat(reader->fault, &reader->row_labels));
    if (!is_terse) {
        labels_destroy(&reader->row_labels);
        reader->row_labels = join_levels(reader->fault, table, false);
    }
    for (Index i = 0; i < layout->text_count; i++) {
        if (layout->texts[i].role == COLUMN_NUMBERS)
            note_numbers(reader, &layout->texts[i].strip);
        else if (!is_level(table, &layout->texts[i], is_terse))
            reader_offer_labels(reader, &layout->texts[i].strip.labels);
        labels_destroy(&layout->texts[i].strip.labels);
    }
}

static bool has_label(const Labels *labels, const char *label)
{
    for (Index i = 0; i < labels->count; i++)
        if (strcmp(label_at(labels, i), label) == 0)
            return true;
    return false;
}

/* A covariance matrix may have a row and a column named id. */
static bool is_identifier(Fault *fault, const Table *table, const TextColumn *column, const Labels *names)
{
    const Spelling *spelling = &column->strip.spelling;
    const TextColumn *first = table->layout.texts;
    if (spelling_names(spelling) == 0 && header_may_be_quantity(name_at(names, column->place)) &&
        (column->place >= table->layout.first_cell ||
         (column->place == 0 && strip_repeats(fault, &column->strip))))
        return false;
    return (spelling->fractions == 0 || spelling_names(spelling) > spelling->numbers) &&
           (column == first || column->place >= names->count ||
            !has_label(&first->strip.labels, label_at(names, column->place)));
}

/* As mass_kg or mass (kg) does for 5 kg. */
static bool header_names_unit(const char *name, const char *quantity)
{
    const char *unit = strrchr(quantity, ' '), *at = unit ? strcasestr(name, ++unit) : NULL;
    for (; at; at = strcasestr(at + 1, unit))
        if (at > name && strchr("_ ([/", at[-1]) && strchr(")]", at[strlen(unit)]))
            return true;
    return false;
}

static bool is_text(Reader *reader, const Table *table, const TextColumn *column, const Labels *names)
{
    const Spelling *spelling = &column->strip.spelling;
    const Labels *labels = &column->strip.labels, *header = &reader->column_labels;
    if (labels->bytes == labels->count)
        return cell_length(name_at(names, column->place)) == 0 || column->place == 0;
    if (spelling_has_units(spelling) &&
        header_names_unit(name_at(names, column->place).begin, label_at(labels, 0)))
        return false;
    /* With no header, an empty first cell may be a corner, and a lone code may head its line. */
    const Cell start = cell_of(label_at(labels, 0));
    const bool may_be_header =
        !table_has_header(reader) && column->place == 0 &&
        (cell_length(start) == 0 || (spelling_names(spelling) == 1 && spelling->numbers > 0 &&
                                     cell_kind(start) == CELL_TEXT && labels->count != table_columns(table)));
    const bool is_lone_slip = header->count == 0 && labels->count == 1 && spelling->inner_slips > 0;
    if (!spelling_is_text(spelling) || may_be_header || is_lone_slip)
        return labels_recur(reader->fault, labels, header);
    Labels joined = spelling->numbers > 0 ? join_levels(reader->fault, table, false) : (Labels){0};
    const bool is_distinct = joined.count == 0 || !labels_find_repeat(reader->fault, &joined);
    labels_destroy(&joined);
    return is_distinct;
}

/* The column holds values, and so do those after it that were labels only because they stood first. */
static void take_for_values(Fault *fault, TableLayout *layout, Index place)
{
    Index kept = 0;
    for (TextColumn *column = layout->texts; column < layout->texts + layout->text_count; column++)
        if (column->place < place || column->place >= layout->width ||
            (column->place > place && column->role == COLUMN_IDENTIFIER))
            layout->texts[kept++] = *column;
        else
            labels_destroy(&column->strip.labels);
    layout->text_count = kept;
    layout->first_cell = index_min(layout->first_cell, place);
    layout_pick_values(fault, layout, -1);
}

/* False if the layout had to change. */
static bool bears_out_labels(Reader *reader, Table *table, const Labels *names)
{
    TableLayout *layout = &table->layout;
    for (TextColumn *column = layout->texts; column < layout->texts + layout->text_count; column++) {
        if (column->role == COLUMN_IDENTIFIER
                ? is_identifier(reader->fault, table, column, names)
                : column->role != COLUMN_TEXT || is_text(reader, table, column, names))
            continue;
        if (!layout->are_picks_named) {
            take_for_values(reader->fault, layout, column->place);
            return false;
        }
        column->role = COLUMN_SPARE;
    }
    return true;
}

static Labels read_names(Reader *reader, const Table *table, const Sample *sample)
{
    if (table->layout.are_picks_named)
        return (Labels){0};
    const Stated stated = reader->options.text.header_rows;
    const Index levels = table_columns(table) == 1         ? 1
                         : stated.is_stated                ? stated.count
                         : table->layout.header_levels > 0 ? table->layout.header_levels
                                                           : table->layout.first_cell;
    Labels names =
        layout_read_names(reader, sample, &table->layout, table->survey.width, index_max(levels, 1));
    labels_destroy(&reader->column_labels);
    for (Index column = 0; names.count > 0 && column < table_columns(table); column++) {
        const char *name = label_at(&names, table_place(table, column));
        labels_add(reader->fault, &reader->column_labels, name, strlen(name));
    }
    return names;
}

Status table_survey(Reader *reader, Table *table, const Sample *sample)
{
    for (bool is_settled = false; !is_settled;) {
        TRY(survey_rows(reader, table));
        Labels names = read_names(reader, table, sample);
        is_settled = faulted(reader->fault) || bears_out_labels(reader, table, &names);
        labels_destroy(&names);
    }
    const Index order = table->layout.stated_order;
    if (order > 0 && (order != table_columns(table) || order <= table->row))
        reader_refuse(reader,
                      "the line above line %" PRId64 " gives the order %" PRId64 ", but %" PRId64
                      " rows of %" PRId64
                      " values follow; correct it, or if it is a title, count it with --header-rows",
                      table->layout.first_line, order, table->row + 1, table_columns(table));
    return reader->fault->status;
}
