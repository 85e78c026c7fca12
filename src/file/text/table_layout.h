/* Where the numbers are in delimited text. */
#pragma once

#include "file/reader.h"

typedef struct {
    char separator;
    Index first_line;   /* of the numbers; above it are titles and headers */
    Index first_cell;   /* before it are row labels, or the columns that were not named */
    Index width;        /* the cells of a row, those included */
    Index model_line;   /* a line of that width */
    bool is_one_column; /* named by its header */
    bool has_index;     /* the header shows that the labels are labels, even if they are numbers */
} TableLayout;

/* `column` is the header of the one column that is wanted, or NULL. */
Status table_find_layout(Reader *reader, const char *column, TableLayout *layout);
