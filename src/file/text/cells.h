/* The cells of one line of delimited text. */
#pragma once

#include "base/index.h"

/* Besides ',', ';', '\t' and '|'. */
enum { SEPARATOR_SPACES = ' ', SEPARATOR_NONE = '\n' };

/* Without its quotes and the space around it. */
typedef struct {
    const char *begin, *end;
    bool is_quoted;
} Cell;

typedef struct {
    const char *at, *end; /* `at` is NULL after the last cell */
    char separator;
} Cells;

static inline size_t cell_length(Cell cell)
{
    return (size_t)(cell.end - cell.begin);
}

/* "text with commas", and so on. */
const char *separator_name(char separator);

/* Leaves out a comment that follows the numbers. */
Cells cells_of(const char *line, char separator);
bool cells_next(Cells *cells, Cell *cell);

typedef enum {
    CELL_EMPTY,
    CELL_NUMBER,
    CELL_MISSING,   /* NA, #N/A, null */
    CELL_MALFORMED, /* meant as a value: 1 234, 5%, 1.2.3 */
    CELL_TEXT       /* words and dates */
} CellKind;

CellKind cell_kind(Cell cell);
/* Of a text: 2x, 5 kg, about 1.5. */
bool cell_resembles_value(Cell cell);
/* A name made with digits, which the usual slips in typing a number do not give: 111CA, B73, 0 - 0.5, (0, 5].
 */
bool cell_is_code(Cell cell);
/* A code that a rarer slip does give: one wrong key, or letters between digits, as in 2X5, B73 and 2XX5. */
bool cell_may_be_slip(Cell cell);
bool cell_is_interval(Cell cell);
/* The asterisks that Fortran prints for a value too large for its field. */
bool cell_is_overflow(Cell cell);
/* 2024Q1, which is also a number in Fortran's quadruple precision. */
bool cell_is_quarter(Cell cell);
/* Compares with the text that the cell stands for, in which a doubled quote is one. */
bool cell_equals(Cell cell, const char *text);

/* Nothing but separators, space and empty quotes. */
bool line_is_blank(const char *line);
/* The text after the comment's mark, or NULL if the line is no comment. */
const char *line_comment(const char *line);

/* True of a label that a spreadsheet would take for a formula, or this reader for a comment. It is written,
 * and read, with an apostrophe before it. */
bool label_needs_guard(const char *label);
