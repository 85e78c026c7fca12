/* One code among whole numbers makes labels of them all. If it is a mistyped value, a row or a column is
 * lost. */
#include "file/text/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* Any lone code is suspect where the numbers beside it would complete a square. */
static bool rests_on_slips(const Spelling *spelling, bool completes_square)
{
    const Index names = spelling->words + spelling->codes;
    if (spelling->codes == 0 || spelling->numbers < names)
        return false;
    return spelling->slips == names || (names == 1 && spelling->numbers > 1 && completes_square);
}

static bool recur_on_other_axis(Reader *reader)
{
    const Labels *rows = &reader->row_labels, *columns = &reader->column_labels;
    return index_min(rows->count, columns->count) >= 2 &&
           labels_compare(reader->fault, rows, columns, NULL).relation <= LABELS_NESTED;
}

static void warn(Reader *reader, const Spelling *spelling, Index line, const char *lost, const char *options)
{
    reader_warn(reader,
                "line %" PRId64 " has %s, so %s taken for labels; if that cell is a mistyped number, correct "
                "it, and if not, say so with %s",
                line, excerpt(spelling->code, strlen(spelling->code)).text, lost, options);
}

void table_warn_of_slips(Reader *reader, const Table *table)
{
    const Survey *survey = &table->survey;
    const TableLayout *layout = &table->layout;
    const Index rows = table->row + 1, columns = table_columns(table);
    const bool is_header_guessed = layout->doubtful_line > 0 && !survey->has_empty_corner;
    const bool has_odd_corner = survey->corner.slips > 0 || isdigit((unsigned char)*survey->corner.code);
    if (is_header_guessed && has_odd_corner && survey->header.numbers == survey->header.cells) {
        warn(reader, &survey->corner, survey->header_line, "its line and its column were",
             "--header-rows and --label-columns");
        return;
    }
    if (recur_on_other_axis(reader))
        return;
    if (is_header_guessed && rests_on_slips(&survey->header, rows + 1 == columns))
        warn(reader, &survey->header, survey->header_line, "the numbers in that line were", "--header-rows");
    for (Index i = 0; i < index_min(layout->first_cell, JUDGED_LABEL_CELLS) && !layout->has_index; i++) {
        const Spelling *column = &survey->label_cells[i];
        const bool starts_lone_row = rows == 1 && survey->header_line == 0 && column->slips == 1;
        if (starts_lone_row || rests_on_slips(column, rows == columns + 1))
            warn(reader, column, column->code_line, "the cells in its column were", "--label-columns");
    }
}
