/* The first lines of delimited text, from which its separator and its layout are told. */
#pragma once

#include "file/reader.h"

enum { SAMPLE_LINES = 1000 };

/* What one line that is not blank holds. */
typedef struct {
    Index line;
    bool is_comment;
    Index cells, width;           /* with and without the empty cells at its end */
    Index values, missing, texts; /* malformed numbers are among the values */
    Index indent, lead; /* the cells before the first that is not empty, and before the first value */
    Index loose_lead;   /* counts NA as a label too */
    Index value_end;    /* the cells up to its last value */
    Index overflows;    /* among the texts */
    size_t length;
    Index lead_texts, near_values; /* among the texts */
    double first_value;
    bool counts_up;        /* its values go up by one */
    bool has_fraction;     /* in a value */
    bool has_padded_value; /* such as 05 */
    bool quotes_first_only;
    bool is_scale_factor; /* MATLAB's "1.0e+03 *" */
    Index matches;        /* the cells that equal the wanted column's name */
    bool has_units;       /* all of its texts are in brackets */
    char start[160];
} Row;

typedef struct {
    char separator;
    bool splits_intervals;    /* as in Attempt */
    bool is_separator_stated; /* by a first line such as sep=; */
    Row rows[SAMPLE_LINES];
    int count;
    const Row *typical; /* a row of values, of the most common width */
} Sample;

/* What is known, or supposed, before the lines are summed up. */
typedef struct {
    const char *column;              /* the name to look for, or NULL */
    Index header_rows, label_cells;  /* these count as words, whatever they hold */
    Index value_end, trailing_cells; /* where there are such cells, they are left out */
} Premises;

/* Both read the start of the file. */
Status sample_choose_separator(Reader *reader, Sample *sample);
Status sample_read_rows(Reader *reader, Premises premises, Sample *sample);
/* The row that follows `count` of those from `row` on, comments aside; or else the last one. */
const Row *sample_skip(const Sample *sample, const Row *row, Index count);

static inline bool row_has_values(const Row *row)
{
    return !row->is_comment && row->values > 0;
}

static inline bool row_counts_years(const Row *row)
{
    return row->counts_up && row->values >= 2 && row->first_value >= 1800 && row->first_value <= 2200;
}

/* R's write.table has no header for its labels, and quotes them. */
static inline bool omits_label_header(const Row *header, const Row *first)
{
    return header->width == first->width - 1 && header->width > 0 && first->quotes_first_only;
}
