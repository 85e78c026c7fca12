/* The first pass over a table. */
#include "file/text/table.h"

#include <string.h>

static void survey_label(Reader *reader, Table *table, Cell cell, Attempt attempt)
{
    const TableLayout *layout = &table->layout;
    Spelling *spelling = &table->survey.label_cells[index_min(table->cell, JUDGED_LABEL_CELLS - 1)];
    spelling_add(spelling, cell);
    label_from_cell(reader->fault, &reader->row_labels, cell, table->cell == 0);
    if (!layout->picks && !layout->has_index &&
        (cell_is_overflow(cell) || (!attempt.is_loose && spelling->numbers > 0)))
        table_refuse_label(reader, table, cell);
}

static void survey_value(Reader *reader, Table *table, Index column, Cell cell)
{
    Survey *survey = &table->survey;
    Number number;
    if (reader_ignores(reader, table->row, column))
        return;
    if (!number_parse(cell.begin, cell.end, table->rules, &number)) {
        table_refuse_cell(reader, table, column, cell);
        return;
    }
    marks_note(&survey->marks, number.form, table->lines.number, cell);
    spelling_add_number(table->row == 0 ? &survey->first_values : &survey->other_values, cell, number.form);
    if (table->row == 0 && survey->first_values.wholes == survey->first_values.cells)
        label_from_cell(reader->fault, &survey->first_row, cell, true);
}

static void survey_trailing_cell(Reader *reader, Table *table, Cell cell)
{
    Survey *survey = &table->survey;
    survey->rows_with_trailing_cells += table->cell == table->layout.width;
    spelling_add(&survey->trailing, cell);
    if (survey->trailing.numbers > 0)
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
    for (Cell cell; !faulted(reader->fault) && cells_next(&table->cells, &cell); table->cell++) {
        const Index column = table->cell - layout->first_cell;
        const bool is_empty = cell.begin == cell.end, is_beyond = table->cell >= layout->width;
        if (is_beyond && layout->trailing_cells > 0) {
            survey_trailing_cell(reader, table, cell);
            continue;
        }
        width = is_empty ? width : table->cell + 1;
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
    const bool may_be_ragged = reader->options.triangle != TRIANGLE_BOTH && !layout->picks;
    if (!may_be_ragged && (width > layout->width || table->cell < layout->width))
        table_refuse_width(reader, table, width);
    survey->width = index_max(survey->width, width);
}

/* Works after a refusal too, and leaves that standing. */
static void judge(Reader *reader, Table *table, Attempt attempt)
{
    Fault *fault = reader->fault, own = {0};
    reader->fault = &own;
    table_read_column_labels(reader, table);
    table->survey.is_credible = !attempt.is_loose || table_is_credible(reader, table);
    reader->fault = fault;
    fault_adopt(fault, &own);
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
    enum { ROWS_OF_GRACE = 1000 };
    Survey *survey = &table->survey;
    labels_destroy(&reader->row_labels);
    labels_destroy(&survey->first_row);
    *survey = (Survey){.width = table->layout.width};
    table_start(reader);
    while (table_next_row(reader, table)) {
        survey_row(reader, table, attempt);
        survey->is_misfit = reader->fault->status == STATUS_INPUT;
        if (attempt.is_loose && table->row == ROWS_OF_GRACE) {
            judge(reader, table, attempt);
            if (!survey->is_credible)
                return reader->fault->status;
        }
    }
    if (!table->layout.picks && (!faulted(reader->fault) || (attempt.is_loose && survey->is_misfit)))
        judge(reader, table, attempt);
    drop_unfit_row_labels(reader, table);
    return reader->fault->status;
}
