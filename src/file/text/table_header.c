/* Header lines that hold numbers, and so could be taken for rows. */
#include "file/text/table_layout.h"

#include <inttypes.h>

/* pandas writes a line for each level of the columns, which leaves the further levels of the index empty, and
 * then a line with the names of the index, if it has any. Returns the row below them, or NULL. */
static const Row *below_levels(Fault *fault, const Sample *sample, const Row *top, Index width)
{
    enum { LEVEL_LIMIT = 8 };
    const Row *row = top;
    Index values = 0;
    while (row < sample->end && row - top < LEVEL_LIMIT && !row->is_comment && row->width == width &&
           row->gap == top->gap)
        values += (row++)->values;
    if (row - top < 2 || row == sample->end || row->is_comment)
        return NULL;
    const bool names_index = row->values + row->missing == 0 && row->width <= top->gap && row->cells >= width;
    if (names_index && row + 1 < sample->end &&
        (top->gap > 1 || values == 0 || sample_repeats(fault, sample, top)))
        return row + 1;
    return top->gap > 1 && row->gap == 1 && row->width == width && sample_repeats(fault, sample, top) ? row
                                                                                                      : NULL;
}

Levels header_find_levels(Reader *reader, const Sample *sample, Index width, const Row **first)
{
    for (const Row *top = sample->rows; top <= *first; top++) {
        const Row *below = below_levels(reader->fault, sample, top, width);
        if (below == *first || (below && below > *first && !reader->options.text.header_rows.is_stated)) {
            *first = below;
            return (Levels){.of_rows = top->gap, .of_columns = below - top - (below[-1].width < width)};
        }
    }
    return (Levels){0};
}

/* A line that has numbers, and the column of would-be labels that it may head. */
typedef struct {
    Strip corner, across, down, values; /* the last: of the next row */
    Index label_cells;
    bool lacks_corner;
    bool are_labels_stated; /* by the user */
    bool is_under_header;
} Margins;

typedef enum {
    LINE_IS_DATA,
    LINE_HEADS_COLUMNS,
    LINE_HEADS_LABELS,  /* and states that they are labels */
    LINE_SEEMS_A_HEADER /* but under a full header it could as well be a row */
} LineRole;

static bool is_quoted_apart(const Margins *margins, const Strip *strip)
{
    const Spelling *spelling = &strip->spelling;
    return spelling->cells > 0 && spelling->quoted == spelling->cells &&
           margins->values.spelling.quoted == 0 && margins->values.spelling.cells > 0;
}

static bool is_text(Fault *fault, const Strip *strip)
{
    return spelling_is_text(&strip->spelling) &&
           (strip->spelling.numbers == 0 || !strip_repeats(fault, strip));
}

static bool counts_years(const Labels *labels)
{
    return labels_count_up(labels) && strlen(label_at(labels, 0)) == 4;
}

/* An empty corner may as well be a missing value. So the labels must bear it out: they are names, are quoted,
 * count up, recur without fractions, or stand under the 0 that pandas calls a series without a name. */
static bool bear_out_empty_corner(Fault *fault, const Margins *margins)
{
    const Strip *across = &margins->across, *down = &margins->down;
    const bool is_series = across->labels.count == 1 && strcmp(label_at(&across->labels, 0), "0") == 0 &&
                           down->labels.count > 1 && down->spelling.wholes == down->spelling.cells &&
                           !strip_repeats(fault, down);
    const bool are_numbered =
        (labels_count_from(&down->labels, 0) && labels_count_from(&across->labels, 0)) ||
        (labels_count_from(&down->labels, 1) && labels_count_from(&across->labels, 1));
    const Spelling *top = &across->spelling;
    if (top->fractions == 0 && labels_recur(fault, &down->labels, &across->labels))
        return true;
    if (top->near_values + top->missing + top->malformed > 0 && top->numbers > 0)
        return false;
    if (margins->are_labels_stated && down->labels.bytes > down->labels.count && !margins->is_under_header)
        return true;
    return is_series || is_text(fault, down) || is_text(fault, across) || is_quoted_apart(margins, down) ||
           is_quoted_apart(margins, across) || labels_count_up(&down->labels) ||
           labels_count_up(&across->labels) || are_numbered;
}

static LineRole judge_line(Fault *fault, const Margins *margins)
{
    const Strip *corner = &margins->corner, *across = &margins->across, *down = &margins->down;
    const bool recur = labels_recur(fault, &down->labels, &across->labels);
    if (margins->lacks_corner)
        return (recur && down->labels.count <= across->labels.count) || is_quoted_apart(margins, across)
                   ? LINE_HEADS_LABELS
                   : LINE_IS_DATA;
    const Cell name = cell_of(margins->label_cells > 0 ? label_at(&corner->labels, 0) : "");
    if (header_is_empty(name) && cell_length(name) > 0)
        return LINE_HEADS_LABELS;
    if (margins->label_cells > 0 && cell_length(name) == 0)
        return !bear_out_empty_corner(fault, margins)                       ? LINE_IS_DATA
               : recur || across->spelling.numbers < across->spelling.cells ? LINE_HEADS_LABELS
                                                                            : LINE_SEEMS_A_HEADER;
    if (is_quoted_apart(margins, across))
        return recur || is_quoted_apart(margins, down) ? LINE_HEADS_LABELS : LINE_HEADS_COLUMNS;
    if (spelling_names(&corner->spelling) < margins->label_cells)
        return LINE_IS_DATA;
    /* The first row of a symmetric matrix recurs too, and its first value may be mistyped. */
    if (recur && corner->spelling.slips == 0 && !cell_resembles_value(name))
        return LINE_HEADS_LABELS;
    if (across->spelling.codes > (across->labels.count == 1 ? across->spelling.slips : 0) &&
        is_text(fault, across))
        return spelling_names(&across->spelling) > 1 ? LINE_HEADS_COLUMNS : LINE_SEEMS_A_HEADER;
    if (margins->label_cells == 0 || down->labels.count == 0)
        return LINE_IS_DATA;
    if (header_is_identifier(name) && !margins->is_under_header &&
        across->spelling.numbers + spelling_names(&across->spelling) == across->labels.count &&
        !are_sibling_codes(name, cell_of(label_at(&down->labels, 0))))
        return LINE_HEADS_LABELS;
    const bool has_labels = margins->are_labels_stated || is_text(fault, down);
    return has_labels && counts_years(&across->labels) ? LINE_SEEMS_A_HEADER : LINE_IS_DATA;
}

static LineRole judge_row(Reader *reader, const Sample *sample, const Row *row, const Row *next, Index width,
                          Index label_cells)
{
    Fault *fault = reader->fault;
    const bool lacks_corner = label_cells > 0 && row->width == width - label_cells && row->indent == 0;
    const Index corner_end = lacks_corner ? 0 : label_cells;
    if (row->width != width && !lacks_corner)
        return LINE_IS_DATA;
    Margins margins = {sample_across(fault, sample, row, (Range){index_max(corner_end - 1, 0), corner_end}),
                       sample_across(fault, sample, row, (Range){corner_end, row->width}),
                       label_cells > 0 ? sample_down(fault, sample, next, label_cells - 1) : (Strip){0},
                       sample_across(fault, sample, next, (Range){label_cells, width}),
                       index_min(corner_end, 1),
                       lacks_corner,
                       reader->options.text.label_columns.count > 0,
                       follows_full_header(fault, sample, row, width)};
    const LineRole role = faulted(fault) ? LINE_IS_DATA : judge_line(fault, &margins);
    const Spelling *across = &margins.across.spelling;
    const bool completes_square =
        spelling_names(across) == 1 && across->numbers > 1 && sample->end - row == across->cells;
    if ((role == LINE_HEADS_COLUMNS || role == LINE_SEEMS_A_HEADER) && row->indent == 0 &&
        across->quoted < across->cells && (spelling_rests_on_slips(across) || completes_square))
        strip_warn_of_code(reader, &margins.across, row->line, MARKED("--header-rows"));
    labels_destroy(&margins.corner.labels);
    labels_destroy(&margins.across.labels);
    labels_destroy(&margins.down.labels);
    labels_destroy(&margins.values.labels);
    return role;
}

/* In "111CA,211" the code heads the line only if the numbers below it are no labels. */
static bool starts_with_code_above_values(Fault *fault, const Sample *sample, const Row *row)
{
    Strip down = sample_down(fault, sample, row + 1, 0);
    const Spelling spelling = down.spelling;
    labels_destroy(&down.labels);
    return spelling.numbers == spelling.cells && (row->texts > 1 || spelling.wholes < spelling.cells);
}

/* pandas's named levels, with no names for the index: whole numbers below names that repeat, above fractions.
 */
static bool may_be_further_level(Fault *fault, const Sample *sample, const Row *row)
{
    const Row *above = sample_above(sample, row);
    bool may = above && above->width == row->width && row->lead == 1 && !row->has_fraction &&
               row->values > 1 && above->values == 0 && sample_repeats(fault, sample, above) &&
               sample_repeats(fault, sample, row);
    for (const Row *next = row + 1; may && next < sample->end; next++)
        may = next->is_comment || next->has_fraction;
    const Cell first = sample_cell(sample, row, 1), second = sample_cell(sample, row, 2);
    return may && (cell_length(first) != cell_length(second) ||
                   memcmp(first.begin, second.begin, cell_length(first)) != 0);
}

static Status refuse_doubtful_header(Reader *reader, const Sample *sample, const Row *row)
{
    Index headers = 0;
    for (const Row *above = sample->rows; above < row; above++)
        headers += !above->is_comment;
    return reader_refuse(reader,
                         "line %" PRId64
                         ", %s, may be a further header or a row; give --header-rows %s if it is "
                         "a header, and else correct it or give --header-rows %s (and count any columns of "
                         "labels with --label-columns)",
                         row->line, excerpt(row->text, strlen(row->text)).text,
                         count_for_input(reader, headers + 1).text, count_for_input(reader, headers).text);
}

Index header_find_numbers(Reader *reader, const Sample *sample, TableLayout *layout, const Row **first)
{
    const Row *row = *first, *next = sample_skip(sample, row, 1), *above = sample_above(sample, row);
    /* A label beside a single word is as likely a row whose value is mistyped. */
    if (above && above->texts == layout->width && layout->width == layout->first_cell + 1 &&
        layout->width > 1 && above->units == 0 && sample->separator != SEPARATOR_SPACES &&
        !header_is_identifier(sample_cell(sample, above, 0)) &&
        follows_full_header(reader->fault, sample, above, layout->width))
        refuse_doubtful_header(reader, sample, above);
    if (row_gives_units(next))
        next = sample_skip(sample, next, 1);
    if (next == row || next->is_comment)
        return 0;
    uint64_t order = 0;
    const Cell start = sample_cell(sample, row, 0);
    if (row->width == 1 && next->lead_texts > 0 && layout->first_cell > 0 &&
        layout->width > layout->first_cell + 1 && number_scan_count(start.begin, &order) == start.end &&
        order > 1 && order <= DIMENSION_LIMIT) {
        layout->stated_order = (Index)order;
        *first = next;
        return 0;
    }
    Index cells = index_max(layout->first_cell, row->indent);
    if (cells == next->indent && row->width < layout->width)
        cells++;
    LineRole role = judge_row(reader, sample, row, next, layout->width, cells);
    if (role == LINE_IS_DATA && cells == 1 && starts_with_code_above_values(reader->fault, sample, row))
        role = judge_row(reader, sample, row, next, layout->width, cells = 0);
    if (role == LINE_IS_DATA
            ? may_be_further_level(reader->fault, sample, row)
            : role == LINE_SEEMS_A_HEADER && follows_full_header(reader->fault, sample, row, layout->width))
        refuse_doubtful_header(reader, sample, row);
    if (role == LINE_IS_DATA)
        return 0;
    *first = next;
    if (cells == 0 && !reader->options.text.label_columns.is_stated)
        layout->first_cell = 0;
    return role == LINE_HEADS_LABELS || row->indent == cells ? cells : 0;
}
