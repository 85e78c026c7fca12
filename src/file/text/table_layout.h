/* Where the numbers are in delimited text. */
#pragma once

#include "file/reader.h"

typedef struct {
    char separator;
    bool is_separator_stated;
    Index first_line;        /* of the numbers; above it are titles and headers */
    Index first_cell;        /* before it are row labels */
    Index width;             /* the cells of a row, those included */
    Index trailing_cells;    /* of text, beyond the width */
    Index model_line;        /* a line of that width */
    Index doubtful_line;     /* taken for a header although it could be values, or 0 */
    Index plain_label_cells; /* those that the first lines show to be words */
    bool has_index; /* the header or the user says that the labels are labels, even if they are numbers */
    Index *picks;   /* the cell of each column that was named, or NULL; the caller frees it */
    Index pick_count;
} TableLayout;

/* How much more than words to take for labels. */
typedef struct {
    bool is_loose; /* numbers may stand among the labels, and text after the values */
    bool has_one_more_header;
    Index more_label_cells;
    bool splits_intervals; /* 0 - 0.5 speaks for spaces as the separator, as it may in a title */
} Attempt;

Status table_find_layout(Reader *reader, Attempt attempt, TableLayout *layout);
/* `list` is one header, or several with commas between them. They become the reader's column labels. */
Status table_find_columns(Reader *reader, const char *list, TableLayout *layout);
