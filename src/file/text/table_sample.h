/* The first lines of delimited text, from which its separator and its layout are told. */
#pragma once

#include "file/reader.h"
#include "file/text/spelling.h"

enum { SAMPLE_LINES = 1000 };

/* What one line that is not blank holds. */
typedef struct {
    char *text; /* without a comment's mark */
    Index line, last_line;
    bool is_comment;
    Index cells, width;           /* with and without the empty cells at its end */
    Index values, missing, texts; /* malformed numbers are among the values */
    Index indent, lead; /* the cells before the first that is not empty, and before the first value */
    Index gap;          /* likewise before the first that is not empty, whatever the very first holds */
    Index loose_lead;   /* counts NA as a label too */
    Index value_end;    /* the cells up to its last value */
    Index text_end;     /* and up to its last text */
    Index logicals;     /* among the values */
    Index lead_texts, near_values, overflows, units; /* among the texts; units are in brackets */
    bool has_fraction;                               /* in a value */
    bool has_padded_value;                           /* such as 05 */
} Row;

/* What is known of the cells before the lines are summed up. */
typedef struct {
    Index label_cells;               /* these count as words, whatever they hold */
    Index value_end, trailing_cells; /* where there are such cells, they are left out */
} Premises;

typedef struct {
    char separator;
    bool is_separator_stated; /* by a first line such as sep=; */
    Row *rows, *end;
    const Row *typical; /* a row of values, of the most common width */
    Premises premises;
} Sample;

/* Close it after a failure too. */
Status sample_open(Reader *reader, Sample *sample);
void sample_close(Sample *sample);
/* Sums the lines up again, after a change of the premises. */
Status sample_summarize(Reader *reader, Sample *sample);
/* The row that follows `count` of those from `row` on, comments aside; or else the last one. */
const Row *sample_skip(const Sample *sample, const Row *row, Index count);
/* The last row before it that is no comment, or NULL. */
const Row *sample_above(const Sample *sample, const Row *row);
/* Whether a cell repeats in the row, apart from its first. */
bool sample_repeats(Fault *fault, const Sample *sample, const Row *row);
/* Empty beyond the end of the row. */
Cell sample_cell(const Sample *sample, const Row *row, Index place);
/* The caller destroys the labels of both. */
Strip sample_across(Fault *fault, const Sample *sample, const Row *row, Range places);
Strip sample_down(Fault *fault, const Sample *sample, const Row *first, Index place);

static inline bool row_is_dense(const Row *row)
{
    return !row->is_comment && row->values + row->missing + row->texts == row->width - row->indent;
}

static inline bool row_gives_units(const Row *row)
{
    return !row->is_comment && row->units > 0 && row->units == row->texts + row->missing + row->values;
}

static inline bool row_has_values(const Row *row)
{
    return !row->is_comment && row->values > 0;
}
