/* The first pass over a table. */
#include "file/text/table.h"

enum { MISFIT_LIMIT = 100, ROWS_OF_GRACE = 1000 };

/* A refusal is counted and set aside, so that layouts can be compared by how much each explains. */
static void set_aside(Reader *reader, Survey *survey)
{
    if (reader->fault->status != STATUS_INPUT)
        return;
    if (survey->misfits++ == 0)
        fault_adopt(&survey->first_misfit, reader->fault);
    fault_clear(reader->fault);
}

static void survey_label(Reader *reader, Table *table, Cell cell, Attempt attempt)
{
    const TableLayout *layout = &table->layout;
    Spelling *spelling = &table->survey.label_cells[index_min(table->cell, JUDGED_LABEL_CELLS - 1)];
    const Index earlier_numbers = spelling->numbers;
    if (spelling->codes == 0)
        spelling->code_line = table->lines.number;
    spelling_add(spelling, cell);
    label_from_cell(reader->fault, &reader->row_labels, cell, table->cell == 0);
    if (!layout->picks && !layout->has_index &&
        (cell_is_overflow(cell) || (!attempt.is_loose && spelling->numbers > earlier_numbers)))
        table_refuse_label(reader, table, cell);
}

static void survey_value(Reader *reader, Table *table, Index column, Cell cell)
{
    Survey *survey = &table->survey;
    Number number;
    const bool is_ignored = reader_ignores(reader, table->row, column);
    if (!number_parse(cell.begin, cell.end, table->rules, &number)) {
        if (!is_ignored)
            table_refuse_cell(reader, table, column, cell);
        return;
    }
    if (!is_ignored)
        marks_note(&survey->marks, number.form, table->lines.number, cell);
    if ((table->row == 0 || column == 0) && survey->quarter_line == 0 && cell_is_quarter(cell))
        survey->quarter_line = table->lines.number;
    spelling_add_number(table->row == 0 ? &survey->first_values : &survey->other_values, cell, number.form);
    if (table->row == 0 && survey->first_values.wholes == survey->first_values.cells)
        label_from_cell(reader->fault, &survey->first_row, cell, true);
}

static void survey_trailing_cell(Reader *reader, Table *table, Cell cell)
{
    Survey *survey = &table->survey;
    survey->rows_with_trailing_cells += table->cell == table->layout.width;
    spelling_add(&survey->trailing, cell);
    if (cell_kind(cell) == CELL_NUMBER)
        reader_refuse(reader,
                      "line %lld has the number %s in a last column of text; make that column all numbers or "
                      "all text, or name the others, as FILE:HEADER,HEADER",
                      (long long)table->lines.number, excerpt(cell.begin, cell_length(cell)).text);
}

static Index count_wholes(const Survey *survey)
{
    return survey->first_values.wholes + survey->other_values.wholes;
}

static void survey_row(Reader *reader, Table *table, Attempt attempt)
{
    const TableLayout *layout = &table->layout;
    Survey *survey = &table->survey;
    const Index earlier_wholes = count_wholes(survey);
    Index width = 0;
    for (Cell cell; survey->misfits < MISFIT_LIMIT && cells_next(&table->cells, &cell); table->cell++) {
        set_aside(reader, survey);
        const Index column = table->cell - layout->first_cell;
        const bool is_empty = cell.begin == cell.end, is_beyond = table->cell >= layout->width;
        if (is_beyond && layout->trailing_cells > 0) {
            survey_trailing_cell(reader, table, cell);
            continue;
        }
        width = is_empty ? width : table->cell + 1;
        if (table->cell == 0)
            label_from_cell(reader->fault, &reader->first_numbers, cell, true);
        if (layout->picks && !is_beyond)
            table->passed[table->cell] = cell;
        if (column < 0)
            survey_label(reader, table, cell, attempt);
        else if (!layout->picks && !(is_empty && is_beyond))
            survey_value(reader, table, column, cell);
        survey->whole_starts += column == 0 && count_wholes(survey) > earlier_wholes;
        survey->rows_like_triplets += column == 1 && count_wholes(survey) == earlier_wholes + 2;
    }
    for (Index column = 0; column < layout->pick_count; column++)
        if (layout->picks[column] < table->cell)
            survey_value(reader, table, column, table->passed[layout->picks[column]]);
    set_aside(reader, survey);
    const bool may_be_ragged = reader->options.triangle != TRIANGLE_BOTH && !layout->picks;
    if (!may_be_ragged && (width > layout->width || table->cell < layout->width))
        table_refuse_width(reader, table, width);
    set_aside(reader, survey);
    if (may_be_ragged)
        survey->width = index_max(survey->width, width);
}

static void judge(Reader *reader, Table *table, Attempt attempt)
{
    table_read_column_labels(reader, table);
    table->survey.is_credible = !attempt.is_loose || table_is_credible(reader, table);
}

static void drop_unfit_row_labels(Reader *reader, const Table *table)
{
    const Labels *labels = &reader->row_labels;
    if (labels->count != table->row + 1 || labels->bytes == labels->count ||
        (table->layout.picks && !table_has_credible_row_labels(reader, table)))
        labels_destroy(&reader->row_labels);
}

Status table_survey(Reader *reader, Table *table, Attempt attempt)
{
    Survey *survey = &table->survey;
    labels_destroy(&reader->row_labels);
    labels_destroy(&reader->first_numbers);
    labels_destroy(&survey->first_row);
    *survey = (Survey){.width = table->layout.width};
    table_start(reader);
    while (survey->misfits < MISFIT_LIMIT && (survey->misfits == 0 || table->row < ROWS_OF_GRACE) &&
           table_next_row(reader, table)) {
        survey_row(reader, table, attempt);
        if (attempt.is_loose && table->row == ROWS_OF_GRACE) {
            judge(reader, table, attempt);
            if (!survey->is_credible)
                break;
        }
    }
    if (!table->layout.picks && !faulted(reader->fault))
        judge(reader, table, attempt);
    drop_unfit_row_labels(reader, table);
    return reader->fault->status;
}
