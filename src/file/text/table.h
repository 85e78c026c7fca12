/* What the files that read a table of delimited text share. */
#pragma once

#include "file/text/lines.h"
#include "file/text/marks.h"
#include "file/text/table_layout.h"

typedef struct {
    Index headings, comments, blanks, octave_variables;
} Skipped;

/* How many values are written in each way. */
typedef struct {
    Index cells;
    Index wholes, padded;      /* nothing but digits; and of those, like 0101 */
    Index pointed, point_zero; /* with a decimal mark; and of those, like 5.0 */
} Style;

/* What the first pass finds. */
typedef struct {
    Marks marks;
    Index width; /* of the widest row */
    Style first_values, other_values;
    Labels first_row;         /* as far as it is whole numbers */
    Index rows_like_triplets; /* that start with two whole numbers */
    bool has_text_in_first_column;
} Survey;

typedef struct {
    TableLayout layout;
    Survey survey;
    NumberRules rules;
    Lines lines;
    Skipped skipped;
    Cells cells;
    Index row, cell; /* the row that `cells` is in, and the number of its next cell */
    Cell *passed;    /* where columns are picked: the row's cells before that one */
} Table;

static inline Index table_columns(const Table *table)
{
    return table->layout.picks ? table->layout.pick_count : table->survey.width - table->layout.first_cell;
}

static inline Index table_place(const Table *table, Index column)
{
    return table->layout.picks ? table->layout.picks[column] : table->layout.first_cell + column;
}

static inline Index table_header_rows(const Table *table)
{
    return table->skipped.headings - table->layout.is_separator_stated;
}

/* table.c */
void table_start(Reader *reader);
bool table_next_row(Reader *reader, Table *table);
/* Of the current row. Unless they are picked, the columns must come in order. */
Cell table_cell(Table *table, Index column);

/* table_survey.c: the first pass. It checks every cell, collects the columns of text, and gives the reader
 * its column labels. It is repeated where a column proves to hold values after all. */
Status table_survey(Reader *reader, Table *table, const Sample *sample);
/* Once the extent is set. */
void table_give_row_labels(Reader *reader, Table *table);

/* table_totals.c: takes a row and a column of totals out of the layout, and says whether it did. */
bool table_leave_out_totals(Reader *reader, Table *table);

/* table_advice.c */
bool table_has_header(const Reader *reader);
void table_refuse_cell(Reader *reader, const Table *table, Index column, Cell cell);
void table_refuse_width(Reader *reader, const Table *table, Index width);
/* Numbers in the first column are values, but another operand may show them to be labels. */
void table_note_first_column(Reader *reader, const Table *table);
/* Warns of other readings that are as likely, and notes those that would give another shape. */
void table_voice_doubts(Reader *reader, Table *table);

/* pairs.c: triplets whose rows and columns are names. */
typedef struct {
    Entry entry;
    double remainder;
    Index line;
    bool is_mirrored;
} Pair;
bool table_has_pairs(const Table *table);
/* Gives `reader` its extent and labels. Returns its entries, which the caller frees, after a fault too. */
Pair *pairs_read(Reader *reader, Reader *table_reader);
