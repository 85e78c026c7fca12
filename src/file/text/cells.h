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
/* Compares with the text that the cell stands for, in which a doubled quote is one. */
bool cell_equals(Cell cell, const char *text);

/* Nothing but separators, space and empty quotes. */
bool line_is_blank(const char *line);
/* The text after the comment's mark, or NULL if the line is no comment. */
const char *line_comment(const char *line);
