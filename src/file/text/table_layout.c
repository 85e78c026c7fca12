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

static bool has_values(const Row *row)
{
    return !row->is_comment && row->values > 0;
}

static const Row *most_typical_row(const Sample *sample)
{
    const Row *best = NULL;
    int best_votes = 0;
    for (const Row *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (!has_values(row) || (best && row->width == best->width))
            continue;
        int votes = 0;
        for (const Row *other = row; other < sample->rows + sample->count; other++)
            if (has_values(other) && other->width == row->width)
                votes += other->texts == other->lead_texts && other->texts <= other->values ? 3 : 2;
        if (!best || votes > best_votes || (votes == best_votes && row->width > best->width)) {
            best = row;
            best_votes = votes;
        }
    }
    return best;
}

static Body describe_body(const Sample *sample, const Row *typical)
{
    Body body = {
        .width = typical->width, .model_line = typical->line, .lead = INT64_MAX, .indent = INT64_MAX};
    Index longest_lead = 0;
    for (const Row *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (!has_values(row) || row->texts > row->lead_texts)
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

static bool counts_years(const Row *row)
{
    return row->counts_up && row->values >= 2 && row->first_value >= 1800 && row->first_value <= 2200;
}

/* The line ",0,1,2" above rows that begin with 0, 1, ... */
static bool numbers_the_columns(const Sample *sample, const Row *row, Body body)
{
    enum { TOO_MANY_FOR_CHANCE = 4 };
    if (!row->counts_up || (row->first_value != 0 && row->first_value != 1 && !counts_years(row)))
        return false;
    bool is_numbered = row + 1 < sample->rows + sample->count;
    for (const Row *next = row + 1; next < sample->rows + sample->count; next++)
        is_numbered &= next->is_comment || (next->indent == body.indent &&
                                            next->first_value == row->first_value + (double)(next - row - 1));
    return is_numbered || row->values >= TOO_MANY_FOR_CHANCE || counts_years(row);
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
    return (starts_with_text && texts_among_values > row->values) || (has_labels && counts_years(row));
}

static bool is_dense(const Row *row)
{
    return row->values + row->missing + row->texts == row->width - row->indent;
}

/* R's write.table has no header for its labels, and quotes them. */
static bool omits_label_header(const Row *header, const Row *first)
{
    return header->width == first->width - 1 && header->width > 0 && first->quotes_first_only;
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

static void warn_of_numbered_header(Reader *reader, const Row *first, Body body)
{
    if (first->counts_up && first->values >= 2 && body.has_fraction &&
        (first->first_value == 0 || counts_years(first)))
        reader_warn(reader,
                    "line %" PRId64
                    " counts up from %g like a header, but was read as numbers; if it is one, start "
                    "it with #",
                    first->line, first->first_value);
}

static Status lay_out_table(Reader *reader, const Sample *sample, Body body, TableLayout *layout)
{
    *layout = (TableLayout){sample->separator, 0, body.lead, body.width, body.model_line, false, false};
    const Row *first = sample->rows, *last = sample->rows + sample->count - 1;
    for (; first < last && (first->is_comment || is_heading(sample, first, body)); first++)
        if (first->is_scale_factor && !first->is_comment)
            break;
    if (first->is_scale_factor)
        return reader_refuse(reader,
                             "line %" PRId64 " is a scale factor as MATLAB displays it, above rounded "
                             "numbers; save the matrix with writematrix",
                             first->line);
    layout->first_line = first->line;
    for (const Row *header = sample->rows; header < first; header++)
        heed_header(layout, header, first, body);
    const Row *adjacent = first > sample->rows && first[-1].line == first->line - 1 ? first - 1 : NULL;
    if (may_have_decimal_commas(sample, adjacent, body))
        TRY(question_commas(reader, adjacent, first, body));
    if (first == sample->rows)
        warn_of_numbered_header(reader, first, body);
    else if (resembles_data(first - 1, body))
        reader_warn(reader, "line %" PRId64 ", %s, was skipped as a header; if it holds values, correct them",
                    first[-1].line, excerpt(first[-1].start, strlen(first[-1].start)).text);
    return STATUS_OK;
}

static const Row *first_with_values(const Sample *sample)
{
    const Row *row = sample->rows;
    while (!has_values(row))
        row++;
    return row;
}

/* A name such as 2019 could as well be a value, so its line must be the first with any, and look the part. */
static bool may_hold_numeric_headers(const Sample *sample, const Row *row)
{
    const bool follows_header = row > sample->rows && !row[-1].is_comment && row[-1].width == row->width;
    return row->is_comment || (row == first_with_values(sample) && !follows_header &&
                               (row->texts > 0 || row->indent > 0 ||
                                (row->counts_up && row->first_value == 0) || counts_years(row)));
}

/* The first line with the name, unless that is a comment or a title and a later one has it too. */
static const Row *find_header(const Sample *sample, const Row *typical, const char *column)
{
    const bool is_numeric = cell_kind((Cell){column, column + strlen(column), false}) == CELL_NUMBER;
    const Row *header = NULL;
    for (const Row *row = sample->rows; row < sample->rows + sample->count; row++) {
        const bool is_better =
            !header || (!row->is_comment && (header->is_comment || header->width < typical->width - 1));
        if (row->matches > 0 && is_better && (!is_numeric || may_hold_numeric_headers(sample, row)) &&
            (!row->is_comment || row < typical))
            header = row;
    }
    return header;
}

static Status refuse_column(Reader *reader, const Sample *sample)
{
    const Row *first = first_with_values(sample), *header = first > sample->rows ? first - 1 : first;
    if (header->texts == 0)
        return reader_refuse(
            reader, "the file has no header line, so its columns have no names; give only %s", reader->path);
    char names[sizeof header->start];
    for (size_t i = 0; i < sizeof names; i++)
        names[i] = (char)(header->start[i] > 0 && header->start[i] < ' ' ? ' ' : header->start[i]);
    return reader_refuse(reader, "no column has that header; choose from line %" PRId64 ": %s", header->line,
                         names);
}

static Status lay_out_column(Reader *reader, const Sample *sample, const Row *typical, const char *column,
                             TableLayout *layout)
{
    const Row *header = find_header(sample, typical, column), *end = sample->rows + sample->count;
    if (!header)
        return refuse_column(reader, sample);
    if (header->matches > 1)
        return reader_refuse(reader,
                             "%" PRId64 " columns of line %" PRId64 " have that header; rename all but one",
                             header->matches, header->line);
    const Row *units = header + 1 < end && header[1].has_units && !header[1].is_comment ? header + 1 : NULL;
    const Index shift = omits_label_header(header, typical);
    *layout = (TableLayout){.separator = sample->separator,
                            .first_line = (units ? units : header)->line + 1,
                            .first_cell = header->last_match + shift,
                            .width = header->width + shift,
                            .model_line = header->line,
                            .is_one_column = true};
    /* Under a single header, a comma can only be a decimal one. */
    if (header->cells == 1 && shift == 0 && sample->separator == ',' && !sample->is_separator_stated)
        layout->separator = SEPARATOR_NONE;
    return STATUS_OK;
}

static Status find_layout(Reader *reader, const char *column, Sample *sample, TableLayout *layout)
{
    TRY(sample_choose_separator(reader, sample));
    TRY(sample_read_rows(reader, column, sample));
    const Row *typical = most_typical_row(sample);
    if (!typical)
        return reader_refuse(reader,
                             "it has no line of numbers%s, and is not HDF5, .npy or Matrix Market either; "
                             "check that it is the right file",
                             sample->count == SAMPLE_LINES ? " among its first 1000" : "");
    return column ? lay_out_column(reader, sample, typical, column, layout)
                  : lay_out_table(reader, sample, describe_body(sample, typical), layout);
}

Status table_find_layout(Reader *reader, const char *column, TableLayout *layout)
{
    Sample *sample = allocate(reader->fault, 1, sizeof *sample);
    if (sample)
        find_layout(reader, column, sample, layout);
    free(sample);
    return reader->fault->status;
}
