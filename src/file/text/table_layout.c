#include "file/text/table_layout.h"

#include "file/formats.h"
#include "file/text/cells.h"
#include "file/text/table_sample.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What most rows of numbers have in common. */
typedef struct {
    Index rows, width, cells, model_line;
    Index lead, indent; /* the fewest of any such row */
    bool has_fraction, has_padded_value;
} Body;

static Body describe_body(const Sample *sample, const Row *typical)
{
    Body body = {
        .width = typical->width, .model_line = typical->line, .lead = INT64_MAX, .indent = INT64_MAX};
    Index longest_lead = 0;
    for (const Row *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (!row_has_values(row) || row->texts > row->lead_texts)
            continue;
        body.has_fraction |= row->has_fraction;
        body.has_padded_value |= row->has_padded_value;
        if (row->width != body.width)
            continue;
        body.cells = row->cells;
        body.rows++;
        longest_lead = index_max(longest_lead, row->lead);
        body.lead = index_min(body.lead, row->loose_lead);
        body.indent = index_min(body.indent, row->indent);
    }
    body.lead = index_min(body.lead, longest_lead);
    body.indent = index_min(body.indent, body.lead);
    return body;
}

/* The line ",0,1,2" above rows that begin with 0, 1, ... */
static bool numbers_the_columns(const Sample *sample, const Row *row, Body body)
{
    enum { TOO_MANY_FOR_CHANCE = 4 };
    if (!row->counts_up || (row->first_value != 0 && row->first_value != 1 && !row_counts_years(row)))
        return false;
    bool is_numbered = row + 1 < sample->rows + sample->count;
    for (const Row *next = row + 1; next < sample->rows + sample->count; next++)
        is_numbered &= next->is_comment || (next->indent == body.indent &&
                                            next->first_value == row->first_value + (double)(next - row - 1));
    return is_numbered || row->values >= TOO_MANY_FOR_CHANCE || row_counts_years(row);
}

static bool resembles_data(const Row *row, Body body)
{
    return !row->is_comment && row->width == body.width && row->near_values == body.width - body.lead;
}

/* In doubt a line is data, so that a fault in it is reported, not skipped. */
static bool is_heading(const Sample *sample, const Row *row, Body body)
{
    const bool has_labels = body.lead > body.indent, is_full = row->width == body.width;
    const bool starts_with_text = row->lead_texts > 0;
    const Index texts_among_values = row->texts - index_min(row->lead_texts, body.lead - body.indent);
    if (resembles_data(row, body) && row > sample->rows && !row[-1].is_comment && row[-1].width == body.width)
        return false;
    if (row->values == 0 && row + 1 < sample->rows + sample->count && row[1].values == 0 &&
        row[1].texts > 0 && row[1].missing == 0 && !row[1].is_comment)
        return true; /* whatever it holds, it stands above a header */
    if (row->values == 0)
        return row->texts > 0 && (row->missing == 0 || texts_among_values > row->missing);
    if (!is_full)
        return texts_among_values > 0 && (starts_with_text || row->texts >= row->values);
    if (row->texts == 0 && row->indent > body.indent && row->values == row->width - row->indent)
        return has_labels ? row->indent == body.lead
                          : row->indent == body.indent + 1 && numbers_the_columns(sample, row, body);
    return (starts_with_text && texts_among_values > row->values) || (has_labels && row_counts_years(row));
}

static bool is_dense(const Row *row)
{
    return row->values + row->missing + row->texts == row->width - row->indent;
}

static void heed_header(TableLayout *layout, const Row *header, const Row *first, Body body)
{
    if (header->is_comment || !is_dense(header))
        return;
    if (header->width > body.width && header->width == body.cells && header->cells == body.cells) {
        layout->width = header->width; /* its last columns are empty, not absent */
    } else if (header->width == body.width && header->indent < body.indent) {
        layout->first_cell = header->indent; /* and here its first */
    } else if ((header->width == body.width && header->indent == body.lead + 1) ||
               (body.lead == 0 && omits_label_header(header, first))) {
        layout->first_cell = body.lead + 1;
        layout->has_index = true;
    }
}

/* 1,5 may be two numbers or one. A header of half as many cells, or a value like 05, speaks for one. */
static bool may_have_decimal_commas(const Sample *sample, const Row *header, Body body)
{
    return sample->separator == ',' && !sample->is_separator_stated && !body.has_fraction && body.lead == 0 &&
           ((header && !header->is_comment && 2 * header->cells == body.width) ||
            (body.width == 2 && body.has_padded_value && !(header && header->cells == 2)));
}

/* A square of numbers under a title of several words is taken for what it looks like. */
static Status question_commas(Reader *reader, const Row *header, const Row *first, Body body)
{
    static const char doubt[] =
        "its commas may be separators or decimal commas; add the first line sep=, if they "
        "separate, or else sep=; with semicolons between columns";
    const Quoted shown = excerpt(first->start, strlen(first->start));
    if (!header || !strchr(header->start, ' ') || body.rows != body.width || body.has_padded_value)
        return reader_refuse(reader, "line %" PRId64 " is %s, which is ambiguous: %s", first->line,
                             shown.text, doubt);
    reader_warn(reader, "line %" PRId64 ", %s, was read as %" PRId64 " numbers, but %s", first->line,
                shown.text, body.width, doubt);
    return STATUS_OK;
}

/* Asterisks as wide as the line below, or with nothing above them, are values; others underline a title. */
static bool is_overflow(const Sample *sample, const Row *row, Body body)
{
    return !row->is_comment && row->overflows > 0 && row->overflows == row->width &&
           row->line + 1 == row[1].line &&
           (row->length == row[1].length || (row == sample->rows && row->width == body.width));
}

static const Row *guess_first_row(const Sample *sample, Body body)
{
    const Row *first = sample->rows, *last = sample->rows + sample->count - 1;
    for (; first < last && (first->is_comment || is_heading(sample, first, body)); first++)
        if (first->is_scale_factor && !first->is_comment)
            break;
    const Row *stars = first;
    while (stars > sample->rows && is_overflow(sample, stars - 1, body))
        stars--;
    for (const Row *above = sample->rows; above < stars; above++)
        if (above->overflows > 0)
            return first; /* a frame around a title */
    return stars;
}

static Status lay_out_table(Reader *reader, const Sample *sample, Body body, Attempt attempt,
                            TableLayout *layout)
{
    *layout = (TableLayout){.separator = sample->separator,
                            .first_cell = body.lead,
                            .width = body.width,
                            .model_line = body.model_line,
                            .is_separator_stated = sample->is_separator_stated};
    const Stated stated = reader->options.text.header_rows;
    const Row *first =
        stated.is_stated ? sample_skip(sample, sample->rows, stated.count) : guess_first_row(sample, body);
    if (first->is_scale_factor)
        return reader_refuse(reader,
                             "line %" PRId64 " is a scale factor as MATLAB displays it, above rounded "
                             "numbers; save the matrix with writematrix",
                             first->line);
    for (const Row *header = sample->rows; header < first; header++)
        heed_header(layout, header, first, body);
    if (attempt.has_one_more_header) {
        layout->doubtful_line = first->line;
        first = sample_skip(sample, first, 1);
    }
    layout->first_line = index_max(first->line, layout->doubtful_line + 1);
    const Row *adjacent = first > sample->rows && first[-1].line == first->line - 1 ? first - 1 : NULL;
    if (may_have_decimal_commas(sample, adjacent, body))
        TRY(question_commas(reader, adjacent, first, body));
    if (first > sample->rows && !stated.is_stated && !attempt.has_one_more_header &&
        resembles_data(first - 1, body))
        reader_warn(reader,
                    "line %" PRId64
                    ", %s, was skipped as a header; if it holds values, correct them, and if not, "
                    "--header-rows and --label-columns settle it",
                    first[-1].line, excerpt(first[-1].start, strlen(first[-1].start)).text);
    return STATUS_OK;
}

/* Text to the right of all values of the typical rows. */
static void find_trailing_cells(const Sample *sample, const Row *typical, Premises *premises)
{
    const Row *end = sample->rows + sample->count;
    for (const Row *row = sample->rows; row < end; row++)
        if (row_has_values(row) && row->width == typical->width)
            premises->value_end = index_max(premises->value_end, row->value_end);
    for (const Row *row = sample->rows; row < end; row++)
        if (row_has_values(row) && row->value_end == premises->value_end)
            premises->trailing_cells = index_max(premises->trailing_cells, row->width - row->value_end);
}

static Status find_layout(Reader *reader, Attempt attempt, Sample *sample, TableLayout *layout)
{
    const TextOptions *stated = &reader->options.text;
    Premises premises = {.header_rows = stated->header_rows.count,
                         .label_cells = stated->label_columns.count};
    sample->splits_intervals = attempt.splits_intervals;
    TRY(sample_choose_separator(reader, sample));
    TRY(sample_read_rows(reader, premises, sample));
    if (attempt.is_loose)
        find_trailing_cells(sample, sample->typical, &premises);
    if (premises.trailing_cells > 0)
        TRY(sample_read_rows(reader, premises, sample));
    Body body = describe_body(sample, sample->typical);
    const Index plain_lead = body.lead;
    if (attempt.more_label_cells > 0) {
        premises.label_cells = body.lead + attempt.more_label_cells;
        TRY(sample_read_rows(reader, premises, sample));
        body = describe_body(sample, sample->typical);
    }
    const bool are_labels_given = stated->label_columns.is_stated || attempt.more_label_cells > 0;
    if (are_labels_given) {
        body.lead = premises.label_cells;
        body.indent = index_min(body.indent, body.lead);
    }
    TRY(lay_out_table(reader, sample, body, attempt, layout));
    if (are_labels_given) {
        layout->first_cell = premises.label_cells;
        layout->has_index = stated->label_columns.is_stated;
    }
    layout->plain_label_cells = are_labels_given ? plain_lead : layout->first_cell;
    layout->trailing_cells = premises.trailing_cells;
    return STATUS_OK;
}

Status table_find_layout(Reader *reader, Attempt attempt, TableLayout *layout)
{
    Sample *sample = allocate(reader->fault, 1, sizeof *sample);
    if (sample)
        find_layout(reader, attempt, sample, layout);
    free(sample);
    return reader->fault->status;
}
