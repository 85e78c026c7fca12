/* What the files that read a table of delimited text share. */
#pragma once

#include "file/text/lines.h"
#include "file/text/marks.h"
#include "file/text/table_layout.h"

typedef struct {
    Index headings, comments, blanks, octave_variables;
} Skipped;

/* How many cells of a line or a column are written in each way. */
typedef struct {
    Index cells, quoted;
    Index words, codes, spoilt; /* the last: missing, malformed, or like 2x */
    Index numbers;
    Index wholes, padded;      /* nothing but digits; and of those, like 0101 */
    Index pointed, point_zero; /* with a decimal mark; and of those, like 5.0 */
    Index slips;               /* among the codes: see cell_may_be_slip */
    char code[32];             /* the first */
    Index code_line;           /* of a column's */
} Spelling;

enum { JUDGED_LABEL_CELLS = 8 };

/* What the first pass finds. */
typedef struct {
    Marks marks;
    Index width; /* of the widest row */
    Spelling label_cells[JUDGED_LABEL_CELLS], header, corner, first_values, other_values, trailing;
    Labels first_row;
    Index rows_with_trailing_cells;
    Index whole_starts;       /* rows that start with a whole number */
    Index rows_like_triplets; /* that start with two whole numbers */
    Index header_line;        /* the last that gave column labels, or 0 */
    bool has_empty_corner, lacks_corner;
    Index quarter_line; /* the first with a value like 2024Q1 in the first row or column, or 0 */
    Index lone_count;   /* that the doubtful line consists of, or 0 */
    Index misfits;      /* cells and rows that were refused, as far as they were counted */
    Fault first_misfit;
    bool is_credible; /* as far as it was read, what a loose attempt took for labels looks the part */
} Survey;

typedef struct {
    TableLayout layout;
    Survey survey;
    NumberRules rules;
    Lines lines;
    Skipped skipped;
    Cells cells;
    Index row, cell; /* the row that `cells` is in, and the number of its next cell */
    Cell *passed;    /* where columns were named: the row's cells before that one */
} Table;

static inline Index table_columns(const Table *table)
{
    return table->layout.picks ? table->layout.pick_count : table->survey.width - table->layout.first_cell;
}

/* table.c */
void table_start(Reader *reader);
bool table_next_row(Reader *reader, Table *table);
/* Of the current row. Unless they were named, the columns must come in order. */
Cell table_cell(Table *table, Index column);

/* table_survey.c: the first pass. It checks every cell, and gives the reader its labels. Misfits are no fault
 * yet. */
Status table_survey(Reader *reader, Table *table, Attempt attempt);

/* table_labels.c */
void spelling_add(Spelling *spelling, Cell cell);
void spelling_add_number(Spelling *spelling, Cell cell, unsigned form);
/* As a new label, or as a further level of the last. */
void label_from_cell(Fault *fault, Labels *labels, Cell cell, bool is_new);
void table_read_column_labels(Reader *reader, Table *table);
bool table_has_credible_row_labels(Reader *reader, const Table *table);
/* Several words above a single column are more likely a title. */
bool table_has_header(const Reader *reader);
bool table_is_credible(Reader *reader, const Table *table);
bool labels_count_up(const Labels *labels);

/* table_slips.c: warns where numbers were taken for labels on the word of a code that may be a mistyped one.
 */
void table_warn_of_slips(Reader *reader, const Table *table);

/* table_advice.c */
void table_refuse_cell(Reader *reader, const Table *table, Index column, Cell cell);
void table_refuse_label(Reader *reader, const Table *table, Cell cell);
void table_refuse_width(Reader *reader, const Table *table, Index width);
/* Numbers in the first column are values, but another operand may show them to be labels. */
void table_note_first_column(Reader *reader, const Table *table);
/* Warns of other readings that are as likely, and notes those that would give another shape. */
void table_voice_doubts(Reader *reader, Table *table);
/* The value of --header-rows or --label-columns that sets this input's count, and no other's. */
Quoted count_for_input(const Reader *reader, Index count);
