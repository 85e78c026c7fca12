/* The layout of a whole table: where its titles and headers end, and where its remarks begin. */
#include "file/text/table_layout.h"

#include <inttypes.h>
#include <stdlib.h>

/* What most rows of numbers have in common. */
typedef struct {
    Index rows, width, model_line, logicals;
    Index lead, indent; /* the fewest of any such row */
    Index text_end;     /* of the last row of that width */
    bool has_fraction, has_padded_value;
} Body;

static Body describe_body(const Sample *sample)
{
    const Row *typical = sample->typical;
    Body body = {
        .width = typical->width, .model_line = typical->line, .lead = INT64_MAX, .indent = INT64_MAX};
    Index longest_lead = 0;
    for (const Row *row = sample->rows; row < sample->end; row++) {
        if (row_has_values(row) && row->width == body.width) {
            body.text_end = row->text_end;
            body.logicals = row->logicals;
        }
        if (!row_has_values(row) || row->texts > row->lead_texts)
            continue;
        body.has_fraction |= row->has_fraction;
        body.has_padded_value |= row->has_padded_value;
        if (row->width != body.width)
            continue;
        body.rows++;
        longest_lead = index_max(longest_lead, row->lead);
        body.lead = index_min(body.lead, row->loose_lead);
        body.indent = index_min(body.indent, row->indent);
    }
    body.lead = index_max(index_min(body.lead, longest_lead), sample->premises.label_cells);
    body.indent = index_min(body.indent, body.lead);
    return body;
}

static bool resembles_data(const Row *row, Body body)
{
    return !row->is_comment && row->width == body.width && row->near_values == body.width - body.lead;
}

/* A row that has lost a cell or gained a remark starts with a word, as a title does. */
static bool is_ragged_row(const Sample *sample, const Row *row, Body body)
{
    const bool follows_header =
        row > sample->rows && !row[-1].is_comment && row[-1].values == 0 && row[-1].width >= body.width;
    return row->lead == row->lead_texts && row->lead <= index_max(body.lead, 1) && row_has_values(row + 1) &&
           (follows_header
                ? 2 * row->values >= body.width - row->lead
                : row->values > 1 && row->values + row->lead == body.width && row->value_end == body.width);
}

/* In doubt a line is data, so that a fault in it is reported, not skipped. */
static bool is_heading(const Sample *sample, const Row *row, Body body)
{
    const Index texts_among_values = row->texts - index_min(row->lead_texts, body.lead - body.indent);
    const bool follows_header = row > sample->rows && !row[-1].is_comment && row[-1].width == body.width;
    const bool has_empty_values =
        body.lead > body.indent && row->width == body.lead && row->cells >= body.width;
    if (follows_header && (resembles_data(row, body) || (has_empty_values && row_has_values(row + 1))))
        return false;
    if (row->values == 0 && row[1].values == 0 && row[1].texts > 0 && row[1].missing == 0 &&
        !row[1].is_comment)
        return true; /* whatever it holds, it stands above a header */
    if (row->values == 0)
        return (row->texts > 0 || (row->width == 0 && strcmp(row->text, "\"\"") != 0)) &&
               (row->missing == 0 || texts_among_values > row->missing);
    if ((row->logicals == row->values && row->logicals > body.logicals) ||
        header_plink_columns(sample, row) > 0)
        return true;
    const bool is_above_header = !row[1].is_comment && row[1].width + 1 >= body.width &&
                                 row[1].texts > index_max(row[1].values, body.lead);
    if (row->width != body.width && row->lead_texts > 0 && is_above_header && !sample_above(sample, row))
        return true; /* Run 3 */
    if (row->width != body.width)
        return texts_among_values > 0 && (row->lead_texts > 0 || row->texts >= row->values) &&
               !is_ragged_row(sample, row, body);
    return row->lead_texts > 0 && texts_among_values > row->values && !(follows_header && row->has_fraction);
}

/* MATLAB's "1.0e+03 *". */
static bool is_scale_factor(const Row *row)
{
    const char *start = row->text + strspn(row->text, " "), *star = strstr(start, " *");
    return !row->is_comment && star && star[2 + strspn(star + 2, " ")] == '\0' &&
           cell_kind((Cell){start, star, false}) != CELL_TEXT;
}

/* Asterisks as wide as the line below, or with nothing above them, are values; others underline a title. */
static bool is_overflow(const Sample *sample, const Row *row, Body body)
{
    return !row->is_comment && row->overflows > 0 && row->overflows == row->width &&
           row->line + 1 == row[1].line &&
           (strlen(row->text) == strlen(row[1].text) || (row == sample->rows && row->width == body.width));
}

static const Row *skip_headings(const Reader *reader, const Sample *sample, Body body)
{
    const Stated stated = reader->options.text.header_rows;
    if (stated.is_stated)
        return sample_skip(sample, sample->rows, stated.count);
    const Row *first = sample->rows;
    while (first < sample->end - 1 && !is_scale_factor(first) &&
           (first->is_comment || is_heading(sample, first, body)))
        first++;
    const Row *stars = first;
    while (stars > sample->rows && is_overflow(sample, stars - 1, body))
        stars--;
    for (const Row *above = sample->rows; above < stars; above++)
        if (above->overflows > 0)
            return first; /* a frame around a title */
    return stars;
}

/* Split at its spaces, "1 year;59;37" is a value and a remark. */
static bool has_other_separator(const Sample *sample, const Labels *remarks)
{
    const char *mark = remarks->count > 0 ? strpbrk(label_at(remarks, remarks->count - 1), ",;") : NULL;
    return sample->separator == SEPARATOR_SPACES && mark && mark[1] && strchr("0123456789-", mark[1]);
}

/* Words to the right of all values, in cells that most rows have. */
static void find_remarks(Fault *fault, Sample *sample)
{
    Index value_end = 0, width = 0, rows = 0, longer_rows = 0, words = 0, slips = 0, bad_values = 0;
    for (const Row *row = sample->rows; row < sample->end; row++)
        if (row_has_values(row) &&
            (row->width == sample->typical->width || row->cells == sample->typical->cells))
            value_end = index_max(value_end, row->value_end);
    for (const Row *row = sample->rows; row < sample->end; row++) {
        if (row->is_comment || row->value_end != value_end)
            continue;
        rows++;
        longer_rows += row->cells > value_end;
        if (row->width == value_end)
            continue;
        Strip rest = sample_across(fault, sample, row, (Range){value_end, row->width});
        width = index_max(width, row->width);
        words += spelling_names(&rest.spelling);
        slips += rest.spelling.slips;
        bad_values += rest.spelling.missing + rest.spelling.near_values + rest.spelling.overflows;
        bad_values += has_other_separator(sample, &rest.labels) ? rest.spelling.cells : 0;
        labels_destroy(&rest.labels);
    }
    /* A single row shows nothing, unless a header names its last cell too. */
    const Row *last = sample->end - 1;
    const bool is_shown = rows > 1 || (last > sample->rows && last[-1].texts > 1 &&
                                       last[-1].width + 1 >= last->width && slips == 0);
    if (words > bad_values && 2 * longer_rows > rows && is_shown) {
        sample->premises.value_end = value_end;
        sample->premises.trailing_cells = width - value_end;
    }
}

/* The leading columns in which some row has text; or where no row is plain, those up to its last text. */
static Index count_label_cells(const Sample *sample, const Row *first, Body body)
{
    Index count = body.rows == 0 ? body.text_end : body.lead;
    for (const Row *row = first; row < sample->end; row++)
        if (row_has_values(row) && row->width == body.width && row->lead_texts > 0)
            count = index_max(count, row == first ? row->indent == 0 : row->lead); /* it may be a header */
    return count < body.width ? count : body.lead;
}

/* 1,5 may be two numbers or one. A header of half as many cells, or a value like 05, speaks for one. A square
 * of numbers under a title of several words is taken for what it looks like. */
static Status question_commas(Reader *reader, const Sample *sample, const Row *first, Body body)
{
    static const char doubt[] =
        "its commas may be separators or decimal commas; add the first line sep=, if they "
        "separate, or else sep=; with semicolons between columns";
    const Row *header = first > sample->rows && first[-1].last_line == first->line - 1 ? first - 1 : NULL;
    if (sample->separator != ',' || sample->is_separator_stated || body.has_fraction || body.lead > 0 ||
        body.logicals > 0 ||
        !((header && !header->is_comment && 2 * header->cells == body.width) ||
          (body.width == 2 && body.has_padded_value && !(header && header->cells == 2))))
        return STATUS_OK;
    const Quoted shown = excerpt(first->text, strlen(first->text));
    if (!header || !strchr(header->text, ' ') || body.rows != body.width || body.has_padded_value)
        return reader_refuse(reader, "line %" PRId64 " is %s, which is ambiguous: %s", first->line,
                             shown.text, doubt);
    reader_warn(reader, "line %" PRId64 ", %s, was read as %" PRId64 " numbers, but %s", first->line,
                shown.text, body.width, doubt);
    return STATUS_OK;
}

static Status question_first_row(Reader *reader, const Sample *sample, const Row *first, Body body,
                                 bool is_guessed)
{
    if (is_scale_factor(first))
        return reader_refuse(reader,
                             "line %" PRId64 " is a scale factor as MATLAB displays it, above rounded "
                             "numbers; save the matrix with writematrix",
                             first->line);
    if (is_guessed && first > sample->rows && first[-1].indent == 0 && resembles_data(first - 1, body))
        reader_warn(reader,
                    "line %" PRId64 ", %s, was skipped as a header; if it holds values, correct them, and if "
                    "not, --header-rows and --label-columns settle it",
                    first[-1].line, excerpt(first[-1].text, strlen(first[-1].text)).text);
    return question_commas(reader, sample, first, body);
}

/* PLINK 2 and NumPy write their header as a comment. One that starts with an identifier is heeded. */
static void uncomment_header(Sample *sample, const Row *first)
{
    if (first == sample->rows)
        return;
    Row *row = &sample->rows[first - sample->rows - 1];
    const bool has_corner = row->indent == 1 && strchr(",;", sample->separator);
    if (row->values == 0 && row->width == first->width &&
        (has_corner || header_is_identifier(sample_cell(sample, row, 0))))
        row->is_comment = false;
}

Status layout_find(Reader *reader, Sample *sample, Index label_cells, TableLayout *layout)
{
    const TextOptions *options = &reader->options.text;
    find_remarks(reader->fault, sample);
    if (sample->premises.trailing_cells > 0)
        TRY(sample_summarize(reader, sample));
    Body body = describe_body(sample);
    label_cells =
        index_max(label_cells, count_label_cells(sample, skip_headings(reader, sample, body), body));
    if (label_cells > body.lead && !options->label_columns.is_stated) {
        sample->premises.label_cells = label_cells;
        TRY(sample_summarize(reader, sample));
        body = describe_body(sample);
    }
    *layout = (TableLayout){.separator = sample->separator,
                            .is_separator_stated = sample->is_separator_stated,
                            .first_cell =
                                options->label_columns.is_stated ? options->label_columns.count : body.lead,
                            .width = body.width,
                            .trailing_cells = sample->premises.trailing_cells,
                            .model_line = body.model_line};
    const Row *const below_words = skip_headings(reader, sample, body), *first = below_words;
    const Levels levels = header_find_levels(reader, sample, body.width, &first);
    layout->header_levels = levels.of_columns;
    Index stated = levels.of_rows;
    if (stated == 0 && !options->header_rows.is_stated)
        stated = header_find_numbers(reader, sample, layout, &first);
    TRY(question_first_row(reader, sample, first, body,
                           first == below_words && !options->header_rows.is_stated));
    layout->first_line = first->line;
    uncomment_header(sample, first);
    if (!options->label_columns.is_stated)
        layout->first_cell = index_max(layout->first_cell, stated);
    stated = index_max(stated, header_find_corner(reader, sample, layout, first));
    TRY(reader->fault->status);
    if (!options->label_columns.is_stated)
        layout->first_cell = index_max(layout->first_cell, stated);
    layout_assign_roles(reader, sample, layout_find_header(sample, layout), stated, layout);
    layout_pick_values(reader->fault, layout, -1);
    return reader->fault->status;
}

void layout_destroy(TableLayout *layout)
{
    for (Index i = 0; i < layout->text_count; i++)
        labels_destroy(&layout->texts[i].strip.labels);
    free(layout->texts);
    free(layout->picks);
    *layout = (TableLayout){0};
}
