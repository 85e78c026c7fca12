/* Columns of delimited text that are named by their headers: FILE:x or FILE:x,y. */
#include "file/formats.h"
#include "file/text/cells.h"
#include "file/text/lines.h"
#include "file/text/table_layout.h"
#include "file/text/table_sample.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const Row *first_with_values(const Sample *sample)
{
    const Row *row = sample->rows;
    while (!row_has_values(row))
        row++;
    return row;
}

/* A name such as 2019 could as well be a value, so its line must be the first with any, and look the part. */
static bool may_hold_numeric_headers(const Sample *sample, const Row *row)
{
    const bool follows_header = row > sample->rows && !row[-1].is_comment && row[-1].width == row->width;
    return row->is_comment || (row == first_with_values(sample) && !follows_header &&
                               (row->texts > 0 || row->indent > 0 ||
                                (row->counts_up && row->first_value == 0) || row_counts_years(row)));
}

/* The first line with the name, unless that is a comment or a title and a later one has it too. */
static const Row *find_header(const Sample *sample, const char *column, Index header_rows)
{
    const Row *typical = sample->typical, *below_headers = sample_skip(sample, sample->rows, header_rows);
    const bool is_numeric = cell_kind((Cell){column, column + strlen(column), false}) == CELL_NUMBER;
    const Row *header = NULL;
    for (const Row *row = sample->rows; row < sample->rows + sample->count; row++) {
        const bool is_better =
            !header || (!row->is_comment && (header->is_comment || header->width < typical->width - 1));
        if (row->matches > 0 && is_better &&
            (!is_numeric || row < below_headers || may_hold_numeric_headers(sample, row)) &&
            (!row->is_comment || row < typical))
            header = row;
    }
    return header;
}

static Status refuse_column(Reader *reader, const Sample *sample, const char *column)
{
    const Row *first = first_with_values(sample), *header = first > sample->rows ? first - 1 : first;
    if (header->texts == 0)
        return reader_refuse(reader,
                             "the file has no header line, so its columns have no names; give only %s, or if "
                             "it has one of numbers, --header-rows",
                             reader->path);
    char names[sizeof header->start];
    for (size_t i = 0; i < sizeof names; i++)
        names[i] = (char)(header->start[i] > 0 && header->start[i] < ' ' ? ' ' : header->start[i]);
    return reader_refuse(reader, "no column has the header %s; choose from line %" PRId64 ": %s",
                         excerpt(column, strlen(column)).text, header->line, names);
}

static void split_names(Fault *fault, const char *list, Labels *names)
{
    labels_destroy(names);
    for (const char *end = list; *end; list = end + 1) {
        list += strspn(list, " ");
        end = list + strcspn(list, ",");
        size_t length = (size_t)(end - list);
        while (length > 0 && list[length - 1] == ' ')
            length--;
        labels_add(fault, names, list, length);
    }
}

static Status pick_column(Reader *reader, const Sample *sample, Cells cells, Index line, const char *name,
                          Index *pick)
{
    Index matches = 0, place = 0;
    for (Cell cell; cells_next(&cells, &cell); place++)
        if (cell_equals(cell, name) && matches++ == 0)
            *pick = place;
    if (matches > 1)
        return reader_refuse(reader,
                             "%" PRId64 " columns of line %" PRId64 " have the header %s; rename all but one",
                             matches, line, excerpt(name, strlen(name)).text);
    return matches == 1 ? STATUS_OK : refuse_column(reader, sample, name);
}

static Status pick_columns(Reader *reader, const Sample *sample, const Row *header, Index *picks)
{
    const Labels *names = &reader->column_labels;
    Lines lines;
    lines_open(&lines, reader);
    const char *line = lines_next(&lines);
    while (line && lines.number < header->line)
        line = lines_next(&lines);
    for (Index i = 0; line && i < names->count && !faulted(reader->fault); i++)
        pick_column(
            reader, sample,
            cells_of(header->is_comment && line_comment(line) ? line_comment(line) : line, sample->separator),
            header->line, label_at(names, i), &picks[i]);
    lines_close(&lines);
    return reader->fault->status;
}

/* The cells that the header lacks at its start. */
static Index header_shift(const Reader *reader, const Row *header, const Row *typical)
{
    const Stated stated = reader->options.text.label_columns;
    if (stated.is_stated)
        return header->width == typical->width - stated.count ? stated.count : 0;
    return omits_label_header(header, typical) ||
           (!header->is_comment && header->width == typical->width - 1 && typical->lead_texts == 1 &&
            typical->lead == 1 && typical->texts == 1);
}

/* The words that start every row, or else a first column that may prove to hold names. */
static void find_label_cells(const Reader *reader, const Sample *sample, const Row *header, Index shift,
                             TableLayout *layout)
{
    Index fewest = INT64_MAX, most = 0;
    for (const Row *row = header + 1; row < sample->rows + sample->count; row++)
        if (row_has_values(row) && row->line >= layout->first_line) {
            fewest = index_min(fewest, row->loose_lead);
            most = index_max(most, row->lead_texts);
        }
    const Stated stated = reader->options.text.label_columns;
    layout->has_index = stated.is_stated || shift > 0 || header->indent == 1;
    layout->plain_label_cells = index_min(fewest, most);
    layout->first_cell = index_max(layout->plain_label_cells, layout->has_index || most > 0);
    for (Index i = 0; i < layout->pick_count; i++)
        layout->first_cell = index_min(layout->first_cell, layout->picks[i]);
    if (stated.is_stated)
        layout->first_cell = index_min(stated.count, layout->width);
}

static Status lay_out_columns(Reader *reader, const Sample *sample, const Row *header, TableLayout *layout)
{
    const Row *end = sample->rows + sample->count;
    const Stated stated = reader->options.text.header_rows;
    const Row *units = header + 1 < end && header[1].has_units && !header[1].is_comment ? header + 1 : NULL;
    const Index shift = header_shift(reader, header, sample->typical), count = reader->column_labels.count;
    *layout = (TableLayout){.separator = sample->separator,
                            .is_separator_stated = sample->is_separator_stated,
                            .first_line = (units ? units : header)->line + 1,
                            .width = header->width + shift,
                            .model_line = header->line,
                            .picks = allocate(reader->fault, count, sizeof(Index)),
                            .pick_count = count};
    if (!layout->picks)
        return reader->fault->status;
    if (stated.is_stated)
        layout->first_line =
            index_max(header->line + 1, sample_skip(sample, sample->rows, stated.count)->line);
    TRY(pick_columns(reader, sample, header, layout->picks));
    for (Index i = 0; i < count; i++)
        layout->picks[i] += shift;
    find_label_cells(reader, sample, header, shift, layout);
    /* Under a single header, a comma can only be a decimal one. */
    if (header->cells == 1 && shift == 0 && sample->separator == ',' && !sample->is_separator_stated)
        layout->separator = SEPARATOR_NONE;
    return STATUS_OK;
}

static Status find_columns(Reader *reader, const char *list, Sample *sample, TableLayout *layout)
{
    Labels *names = &reader->column_labels;
    Premises premises = {.column = list, .header_rows = reader->options.text.header_rows.count};
    TRY(sample_choose_separator(reader, sample));
    TRY(sample_read_rows(reader, premises, sample));
    labels_add(reader->fault, names, list, strlen(list));
    const Row *header = find_header(sample, list, premises.header_rows);
    if (!header && strchr(list, ',')) {
        split_names(reader->fault, list, names);
        TRY(reader->fault->status);
        premises.column = label_at(names, 0);
        TRY(sample_read_rows(reader, premises, sample));
        header = find_header(sample, premises.column, premises.header_rows);
    }
    TRY(reader->fault->status);
    return header ? lay_out_columns(reader, sample, header, layout)
                  : refuse_column(reader, sample, premises.column);
}

Status table_find_columns(Reader *reader, const char *list, TableLayout *layout)
{
    Sample *sample = allocate(reader->fault, 1, sizeof *sample);
    if (sample)
        find_columns(reader, list, sample, layout);
    free(sample);
    return reader->fault->status;
}
