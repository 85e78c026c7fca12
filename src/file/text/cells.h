/* The cells of one line of delimited text. */
#pragma once

#include "file/text/number.h"

#include <string.h>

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
    bool has_hard_spaces; /* a header with nothing but no-break spaces between its words */
} Cells;

static inline size_t cell_length(Cell cell)
{
    return (size_t)(cell.end - cell.begin);
}

static inline Cell cell_of(const char *text)
{
    return (Cell){text, text + strlen(text), false};
}

/* "text with commas", and so on. */
const char *separator_name(char separator);

/* Leaves out a comment that follows the numbers. */
Cells cells_of(const char *line, char separator);
bool cells_next(Cells *cells, Cell *cell);

typedef enum {
    CELL_EMPTY,
    CELL_NUMBER,    /* logicals too */
    CELL_MISSING,   /* NA, #N/A, null */
    CELL_MALFORMED, /* meant as a value: 1 234, 5%, 1.2.3 */
    CELL_TEXT       /* words, dates and intervals */
} CellKind;

CellKind cell_kind(Cell cell);
/* Of a text: 2x, 5 kg, about 1.5. */
bool cell_resembles_value(Cell cell);
/* TRUE or FALSE, in any case. */
bool cell_is_logical(Cell cell);
/* A number, or a logical as 1 or 0. */
bool cell_parse(Cell cell, NumberRules rules, Number *number);
/* As number_parse_exactly. */
bool cell_parse_exactly(Cell cell, NumberRules rules, Number *number, double *remainder);
/* 0 - 0.5, or (0, 5]. */
bool cell_is_interval(Cell cell);
/* (m), or [kg]. */
bool cell_is_unit(Cell cell);
/* The asterisks that Fortran prints for a value too large for its field. */
bool cell_is_overflow(Cell cell);
/* Compares with the text that the cell stands for, in which a doubled quote is one. */
bool cell_equals(Cell cell, const char *text);
/* Ignores case. The words end with NULL. */
bool cell_is_among(Cell cell, const char *const *words);
#define CELL_IS_ONE_OF(cell, ...) cell_is_among(cell, (const char *const[]){__VA_ARGS__, NULL})

/* Nothing but separators, space and empty quotes. */
bool line_is_blank(const char *line);
/* The text after the comment's mark, or NULL if the line is no comment. */
const char *line_comment(const char *line);

/* True of a label that a spreadsheet would take for a formula, or this reader for a comment. It is written,
 * and read, with an apostrophe before it. */
bool label_needs_guard(const char *label);
