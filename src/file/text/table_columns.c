/* Columns of delimited text that are named by their headers: FILE:x or FILE:x,y. */
#include "file/text/table_layout.h"

#include <inttypes.h>
#include <stdio.h>

static const Row *first_with_values(const Sample *sample)
{
    const Row *row = sample->rows;
    while (!row_has_values(row))
        row++;
    return row;
}

/* How many of a line's cells have that name, and the place of the first. */
static Index find_name(const Sample *sample, const Row *row, const char *name, Index *found)
{
    Cells cells = cells_of(row->text, sample->separator);
    Index matches = 0, place = 0;
    for (Cell cell; cells_next(&cells, &cell); place++)
        if (cell_equals(cell, name) && matches++ == 0)
            *found = place;
    return matches;
}

/* A name such as 2019 could as well be a value, so its line must be the first with any, and look like a
 * header. */
static bool may_hold_numeric_headers(Fault *fault, const Sample *sample, const Row *row)
{
    const bool follows_header = row > sample->rows && !row[-1].is_comment && row[-1].width == row->width;
    if (row->is_comment || row != first_with_values(sample) || follows_header)
        return row->is_comment;
    Strip strip = sample_across(fault, sample, row, (Range){0, row->width});
    const bool counts_up = labels_count_from(&strip.labels, 0) ||
                           (labels_count_up(&strip.labels) && !labels_count_from(&strip.labels, 1));
    labels_destroy(&strip.labels);
    return row->texts > 0 || row->indent > 0 || counts_up ||
           (strip.spelling.quoted == row->width && row + 1 < sample->end &&
            !sample_cell(sample, row + 1, row[1].width - 1).is_quoted);
}

/* The first line with the name, unless that is a comment or a title and a later one has it too. */
static const Row *find_header(Reader *reader, const Sample *sample, const char *column)
{
    const Row *typical = sample->typical, *header = NULL;
    const Row *below_headers = sample_skip(sample, sample->rows, reader->options.text.header_rows.count);
    const bool is_numeric = cell_kind(cell_of(column)) == CELL_NUMBER;
    for (const Row *row = sample->rows; row < sample->end; row++) {
        const bool is_better = !header || (header->is_comment && (!row->is_comment || row == header + 1)) ||
                               (!row->is_comment && header->width < typical->width - 1);
        Index place;
        if (is_better && (!row->is_comment || row < typical) && find_name(sample, row, column, &place) > 0 &&
            (!is_numeric || row < below_headers || may_hold_numeric_headers(reader->fault, sample, row)))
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
    char names[160];
    snprintf(names, sizeof names, "%s", header->text + strspn(header->text, " "));
    for (char *at = names; *at; at++)
        *at = (char)((unsigned char)*at < ' ' ? ' ' : *at);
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

static Status pick_column(Reader *reader, const Sample *sample, const Row *header, const char *name,
                          Index *pick)
{
    const Index matches = find_name(sample, header, name, pick);
    if (matches > 1)
        return reader_refuse(reader,
                             "%" PRId64 " columns of line %" PRId64 " have the header %s; rename all but one",
                             matches, header->line, excerpt(name, strlen(name)).text);
    return matches == 1 ? STATUS_OK : refuse_column(reader, sample, name);
}

/* The cells that the header lacks at its start. */
static Index header_shift(Reader *reader, const Sample *sample, const Row *header, const Row *first)
{
    const Stated stated = reader->options.text.label_columns;
    const Row *typical = sample->typical;
    if (stated.is_stated)
        return header->width == typical->width - stated.count ? stated.count : 0;
    if (header->is_comment || header->width != typical->width - 1)
        return 0;
    return (typical->lead == 1 && typical->texts == 1) ||
           (header->cells < first->cells && header_omits_labels(reader, sample, header, first));
}

static Status lay_out_columns(Reader *reader, const Sample *sample, const Row *header, TableLayout *layout)
{
    const Stated stated = reader->options.text.header_rows;
    const Row *first = header + 1;
    if (stated.is_stated && sample_skip(sample, sample->rows, stated.count) > header)
        first = sample_skip(sample, sample->rows, stated.count);
    else if (first < sample->end && row_gives_units(first))
        first++;
    if (first == sample->end)
        return reader_refuse(reader, "no numbers follow the header on line %" PRId64 "; check the name",
                             header->line);
    const Index levels = header_find_levels(reader, sample, header->width, &first).of_rows;
    const Index shift = header_shift(reader, sample, header, first), count = reader->column_labels.count;
    *layout = (TableLayout){.separator = sample->separator,
                            .is_separator_stated = sample->is_separator_stated,
                            .first_line = first->line,
                            .width = header->width + shift,
                            .model_line = header->line,
                            .picks = allocate(reader->fault, count, sizeof(Index)),
                            .pick_count = count,
                            .are_picks_named = true};
    for (Index i = 0; layout->picks && i < count; i++) {
        TRY(pick_column(reader, sample, header, label_at(&reader->column_labels, i), &layout->picks[i]));
        layout->picks[i] += shift;
        layout->width = index_max(layout->width, layout->picks[i] + 1);
    }
    TRY(reader->fault->status);
    layout_assign_roles(reader, sample, shift > 0 ? NULL : header, index_max(levels, shift + header->indent),
                        layout);
    /* Under a single header, a comma can only be a decimal one. */
    if (header->cells == 1 && shift == 0 && sample->separator == ',' && !sample->is_separator_stated)
        layout->separator = SEPARATOR_NONE;
    return reader->fault->status;
}

Status layout_pick_columns(Reader *reader, const Sample *sample, const char *list, TableLayout *layout)
{
    Labels *names = &reader->column_labels;
    labels_add(reader->fault, names, list, strlen(list));
    const Row *header = find_header(reader, sample, list);
    if (!header && strchr(list, ',')) {
        split_names(reader->fault, list, names);
        TRY(reader->fault->status);
        header = find_header(reader, sample, label_at(names, 0));
    }
    TRY(reader->fault->status);
    return header ? lay_out_columns(reader, sample, header, layout)
                  : refuse_column(reader, sample, label_at(names, 0));
}
