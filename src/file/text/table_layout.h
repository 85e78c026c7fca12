/* Where the numbers and the labels are in delimited text. It is inferred from the sample, and confirmed by
 * the first pass. */
#pragma once

#include "file/formats.h"
#include "file/text/table_sample.h"

/* Why a column is not read as values. */
typedef enum {
    COLUMN_STATED,     /* the file or the user says that it holds labels */
    COLUMN_IDENTIFIER, /* its header says so, unless it proves to hold fractions */
    COLUMN_FAMILY,     /* PLINK's FID */
    COLUMN_TEXT,       /* it has text, and the survey is to show whether enough */
    COLUMN_SPARE,      /* it may name the rows of another operand, but is no part of the row labels */
    COLUMN_NUMBERS     /* whole ones that were not picked: they may name such rows too, but nothing says so */
} ColumnRole;

typedef struct {
    Index place;
    ColumnRole role;
    Strip strip;     /* from the survey */
    Index text_line; /* likewise: where it first has a name */
} TextColumn;

typedef struct {
    char separator;
    bool is_separator_stated;
    Index first_line;     /* of the numbers; above it are titles and headers */
    Index total_line;     /* is left out; or 0 */
    Index first_cell;     /* before it are row labels */
    Index width;          /* the cells of a row, those included */
    Index trailing_cells; /* of text, beyond the width */
    Index model_line;     /* a line of that width */
    Index stated_order;   /* that PHYLIP writes above the rows, or 0 */
    Index header_levels;  /* that pandas states, or 0 */
    TextColumn *texts;    /* from left to right */
    Index text_count;
    Index *picks; /* the place of each column of values; NULL if they are all from first_cell on */
    Index pick_count;
    bool are_picks_named; /* by the user */
    bool is_pair_swapped; /* of named pairs: the names of the columns come first */
} TableLayout;

/* table_layout.c. `label_cells` leading columns may hold text further down than the sample shows. */
Status layout_find(Reader *reader, Sample *sample, Index label_cells, TableLayout *layout);
void layout_destroy(TableLayout *layout);

/* table_columns.c. `list` is one header, or several with commas between them. They become the reader's column
 * labels. */
Status layout_pick_columns(Reader *reader, const Sample *sample, const char *list, TableLayout *layout);

/* table_header.c. Both move `first` below the headers that they find. */
typedef struct {
    Index of_rows, of_columns;
} Levels;
Levels header_find_levels(Reader *reader, const Sample *sample, Index width, const Row **first);
/* Gives the number of columns that they state to be row labels. */
Index header_find_numbers(Reader *reader, const Sample *sample, TableLayout *layout, const Row **first);

/* table_corner.c */
/* The number of columns that the headers above `first` state to be row labels. */
Index header_find_corner(Reader *reader, const Sample *sample, TableLayout *layout, const Row *first);
/* The columns that PLINK puts before its values, of which the second names the row. */
Index header_plink_columns(const Sample *sample, const Row *header);
/* Of a header one cell short: whether the first column is R's row names. */
bool header_omits_labels(Reader *reader, const Sample *sample, const Row *header, const Row *first);
/* The line above `row` tells all columns apart, so it needs no further level. */
bool follows_full_header(Fault *fault, const Sample *sample, const Row *row, Index width);

/* table_labels.c */
/* The last line above the numbers that has a cell for each of their cells, or NULL. */
const Row *layout_find_header(const Sample *sample, const TableLayout *layout);
/* The header's name for each place in a row of `width` cells, joined from at least `levels` lines if it has
 * them. Empty if there is no header. */
Labels layout_read_names(Reader *reader, const Sample *sample, const TableLayout *layout, Index width,
                         Index levels);
/* Finds the columns of text and the identifiers, and with them first_cell. `header` may be NULL. */
Status layout_assign_roles(Reader *reader, const Sample *sample, const Row *header, Index stated_cells,
                           TableLayout *layout);
/* Picks all columns but the labels, and but the one at `place`, which may be -1. */
void layout_pick_values(Fault *fault, TableLayout *layout, Index place);

/* Empty where the header has no such place. */
static inline Cell name_at(const Labels *names, Index place)
{
    return cell_of(place >= 0 && place < names->count ? label_at(names, place) : "");
}

/* The value of --header-rows or --label-columns that sets this input's count, and no other's. */
Quoted count_for_input(const Reader *reader, Index count);
