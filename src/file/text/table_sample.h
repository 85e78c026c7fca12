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
    Index lead_texts, near_values; /* among the texts */
    double first_value;
    bool counts_up;        /* its values go up by one */
    bool has_fraction;     /* in a value */
    bool has_padded_value; /* such as 05 */
    bool quotes_first_only;
    bool is_scale_factor;      /* MATLAB's "1.0e+03 *" */
    Index matches, last_match; /* the cells that equal the wanted column's name */
    bool has_units;            /* all of its texts are in brackets */
    char start[160];
} Row;

typedef struct {
    char separator;
    bool is_separator_stated; /* by a first line such as sep=; */
    Row rows[SAMPLE_LINES];
    int count;
} Sample;

/* Both read the start of the file. */
Status sample_choose_separator(Reader *reader, Sample *sample);
/* `column` may be NULL. */
Status sample_read_rows(Reader *reader, const char *column, Sample *sample);
