/* A row or a column that is named as a total, and is the sum of the others, is no part of the matrix. */
#include "file/text/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    Scalar excess; /* of the parts over the total */
    double slack;  /* that their rounding allows */
} Balance;

/* pandas calls its margins All. */
static bool names_total(Cell cell)
{
    return cell_equals(cell, "All") || CELL_IS_ONE_OF(cell, "total", "total:", "totals", "grand total", "sum",
                                                      "gesamt", "insgesamt", "summe", "totale", "totaal");
}

/* The last label that names a total, or -1. */
static Index find_total(const Labels *labels)
{
    Index i = labels->count - 1;
    while (i >= 0 && !names_total(cell_of(label_at(labels, i))))
        i--;
    return labels->count > 1 ? i : -1;
}

static void balance_add(Balance *balance, const Table *table, Cell cell, bool is_total)
{
    Number number = {0};
    cell_parse(cell, table->rules, &number);
    const char *decimals = cell.end;
    while (decimals > cell.begin && decimals[-1] >= '0' && decimals[-1] <= '9')
        decimals--;
    balance->excess += is_total ? -number.value : number.value;
    balance->slack += 1e-5 * cabs(number.value); /* six digits, as C and R print them */
    if (decimals > cell.begin && strchr(".,", decimals[-1]))
        balance->slack += pow(10, (double)(decimals - cell.end)) / 2;
}

static bool is_balanced(Balance balance)
{
    return cabs(balance.excess) <= balance.slack;
}

static bool announce(Reader *reader, const char *what, Index number, const char *label, bool is_sum)
{
    reader_warn(
        reader,
        is_sum ? "%s %" PRId64 ", %s, is the sum of the others and was left out; to keep it, rename it"
               : "%s %" PRId64 ", %s, is not the sum of the others and was kept; if it is no data, remove it",
        what, number, excerpt(label, strlen(label)).text);
    return is_sum;
}

bool table_leave_out_totals(Reader *reader, Table *table)
{
    TableLayout *layout = &table->layout;
    const Labels *labels = NULL;
    Index total_row = -1;
    for (Index i = 0; i < layout->text_count && total_row < 0; i++)
        total_row = find_total(labels = &layout->texts[i].strip.labels);
    /* Without row labels it is no cross table, and a sum is a variable like any other. */
    const bool has_margin = !layout->are_picks_named && (layout->first_cell > 0 || reader->is_reversed);
    const Index total_column = has_margin ? find_total(&reader->column_labels) : -1;
    if ((total_row < 0 && total_column < 0) || reader->options.triangle != TRIANGLE_BOTH)
        return false;

    const Index rows = table->row + 1, columns = table_columns(table);
    Balance *down = allocate(reader->fault, columns, sizeof *down);
    Index total_line = 0;
    bool do_rows_add_up = true, do_columns_add_up = true;
    table_start(reader);
    while (down && table_next_row(reader, table)) {
        Balance across = {0};
        for (Index column = 0; column < columns; column++) {
            const Cell cell = table_cell(table, column);
            balance_add(&down[column], table, cell, table->row == total_row);
            balance_add(&across, table, cell, column == total_column);
        }
        do_columns_add_up &= is_balanced(across);
        total_line = table->row == total_row ? table->lines.number : total_line;
    }
    for (Index column = 0; down && column < columns; column++)
        do_rows_add_up &= is_balanced(down[column]);
    free(down);
    if (faulted(reader->fault))
        return false;

    if (total_row >= 0 && (do_rows_add_up || total_row == rows - 1) &&
        announce(reader, "the row on line", total_line, label_at(labels, total_row), do_rows_add_up))
        layout->total_line = total_line;
    const bool drops_column = total_column >= 0 && do_columns_add_up;
    if (drops_column) {
        const Index place = table_place(table, total_column);
        announce(reader, "column", place + 1, label_at(&reader->column_labels, total_column), true);
        layout_pick_values(reader->fault, layout, place);
    }
    return layout->total_line > 0 || drops_column;
}
