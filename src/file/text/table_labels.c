/* Which columns of a table hold labels, and what its header calls each column. */
#include "file/text/table_layout.h"

#include <inttypes.h>
#include <stdlib.h>

/* How many cells a line lacks before those that name the columns, or -1 if it does not name them all. */
static Index header_shift(const Sample *sample, const TableLayout *layout, const Row *row, Index width)
{
    Cells cells = cells_of(row->text, sample->separator);
    Index end = 0, filled = 0, units = 0, place = 0;
    for (Cell cell; cells_next(&cells, &cell); place++)
        if (cell.begin < cell.end) {
            end = place + 1;
            filled++;
            units += cell_is_unit(cell);
        }
    const Index full = width + layout->trailing_cells;
    if (row->is_comment || filled < width - layout->first_cell || units == filled)
        return -1;
    if (end == full - layout->first_cell && (place < full || place < sample->typical->cells))
        return layout->first_cell;
    return end == full || end == width ? 0 : -1;
}

const Row *layout_find_header(const Sample *sample, const TableLayout *layout)
{
    const Row *header = NULL;
    for (const Row *row = sample->rows; row < sample->end && row->line < layout->first_line; row++) {
        const Index shift = header_shift(sample, layout, row, layout->width);
        header = shift == 0 ? row : shift > 0 ? NULL : header;
    }
    return header;
}

/* Puts a line's cells before the names, as their first level. */
static void add_level(Fault *fault, Cells cells, Index shift, Index count, Labels *names)
{
    Labels joined = {0};
    for (Index place = 0; place < count; place++) {
        Cell cell;
        if (place < shift || !cells_next(&cells, &cell))
            cell = cell_of("");
        label_from_cell(fault, &joined, cell, true);
        if (place < names->count)
            labels_extend(fault, &joined, label_at(names, place), strlen(label_at(names, place)));
    }
    labels_destroy(names);
    *names = joined;
}

static bool names_repeat(Fault *fault, const Labels *names, Range places)
{
    Labels part = *names;
    part.starts += places.begin;
    part.count = range_size(places);
    return labels_find_repeat(fault, &part) != NULL;
}

/* A title may have as many cells as a header. So the last lines count, and more only to tell columns apart.
 */
Labels layout_read_names(Reader *reader, const Sample *sample, const TableLayout *layout, Index width,
                         Index levels)
{
    Labels names = {0};
    const Row *row = sample->rows;
    while (row < sample->end && row->line < layout->first_line)
        row++;
    for (Index taken = 0; row > sample->rows && !faulted(reader->fault);) {
        const Index shift = header_shift(sample, layout, --row, width);
        if (shift < 0)
            continue;
        if (taken >= levels && !names_repeat(reader->fault, &names, (Range){layout->first_cell, width}))
            break;
        add_level(reader->fault, cells_of(row->text, sample->separator), shift,
                  width + layout->trailing_cells, &names);
        taken++;
    }
    return names;
}

static bool is_identifier(const Reader *reader, const Labels *names, Index place, bool is_leading)
{
    const TextOptions *options = &reader->options.text;
    const Cell name = name_at(names, place);
    if (options->layout == TEXT_TRIPLETS || options->label_columns.is_stated || !header_is_identifier(name))
        return false;
    return is_leading ||
           (reader->options.triangle == TRIANGLE_BOTH && !are_sibling_codes(name, name_at(names, place - 1)));
}

enum { SEEN_TEXT = 1, IS_PICKED = 2, SEEN_MORE_THAN_DIGITS = 4 };
enum { SPARE_LIMIT = 32 };

/* Those bits for each place. */
static unsigned char *scan_columns(Fault *fault, const Sample *sample, const TableLayout *layout, Index count)
{
    unsigned char *seen = allocate(fault, count, 1);
    for (const Row *row = sample->rows; seen && row < sample->end; row++) {
        if (row->is_comment || row->line < layout->first_line ||
            (row->values == 0 && row->width < layout->width))
            continue;
        Cells cells = cells_of(row->text, sample->separator);
        Index place = 0;
        for (Cell cell; place < count && cells_next(&cells, &cell); place++)
            seen[place] |= (cell_kind(cell) == CELL_TEXT ? SEEN_TEXT : 0) |
                           (strspn(cell.begin, "0123456789") < cell_length(cell) ? SEEN_MORE_THAN_DIGITS : 0);
    }
    for (Index i = 0; seen && i < layout->pick_count; i++)
        seen[layout->picks[i]] |= IS_PICKED;
    return seen;
}

/* In "from,to,value" the first two that were picked are names if either has text. */
static void pick_pairs(TableLayout *layout, const unsigned char *seen)
{
    const Index *picks = layout->picks;
    if (layout->pick_count != 3 || picks[0] == picks[1] || !((seen[picks[0]] | seen[picks[1]]) & SEEN_TEXT))
        return;
    layout->is_pair_swapped = picks[0] > picks[1];
    for (int i = 0; i < 2; i++)
        layout->texts[layout->text_count++] =
            (TextColumn){picks[i ^ layout->is_pair_swapped], .role = COLUMN_STATED};
    layout->picks[0] = picks[2];
    layout->pick_count = 1;
}

static void assign_roles(const Reader *reader, const Labels *names, const unsigned char *seen,
                         Index stated_cells, Index plink, TableLayout *layout)
{
    const Stated stated = reader->options.text.label_columns;
    const Index expected = layout->first_cell;
    Index spares = 0, numbers = 0;
    layout->first_cell = 0;
    for (Index place = 0; place < layout->width + layout->trailing_cells; place++) {
        const bool is_picked = seen[place] & IS_PICKED, is_beyond = place >= layout->width;
        const bool is_leading = place == layout->first_cell && place < layout->width - 1 && !is_picked;
        TextColumn column = {place, .role = COLUMN_SPARE};
        bool is_label = true;
        if (stated.is_stated ? place < stated.count && !is_beyond : is_leading && place < stated_cells)
            column.role = COLUMN_STATED;
        else if (is_leading && place < plink)
            column.role = place == 1                                     ? COLUMN_STATED
                          : CELL_IS_ONE_OF(name_at(names, place), "FID") ? COLUMN_FAMILY
                                                                         : COLUMN_SPARE;
        else if (!is_picked && !is_beyond && (is_leading || place > layout->first_cell) &&
                 is_identifier(reader, names, place, is_leading))
            column.role = COLUMN_IDENTIFIER;
        else if (is_leading && !stated.is_stated && (seen[place] & SEEN_TEXT || place < expected))
            column.role = COLUMN_TEXT;
        else
            is_label = false;
        layout->first_cell += is_label && place == layout->first_cell && (is_leading || stated.is_stated);
        const bool is_spare = (is_beyond || layout->are_picks_named) && !is_picked && seen[place] & SEEN_TEXT;
        if ((is_label && column.role != COLUMN_SPARE) || (!is_label && is_spare && spares++ < SPARE_LIMIT))
            layout->texts[layout->text_count++] = column;
        else if (!is_label && layout->are_picks_named && !stated.is_stated && place > 0 && seen[place] == 0 &&
                 numbers++ < SPARE_LIMIT)
            layout->texts[layout->text_count++] = (TextColumn){place, .role = COLUMN_NUMBERS};
    }
}

Status layout_assign_roles(Reader *reader, const Sample *sample, const Row *header, Index stated_cells,
                           TableLayout *layout)
{
    const Stated stated = reader->options.text.label_columns;
    const Index count = layout->width + layout->trailing_cells;
    Index plink = 0; /* even by a header that does not fit the rows, as when a marker's name has a space */
    for (const Row *row = sample->rows; row < sample->end && row->line < layout->first_line; row++)
        if (!stated.is_stated && (header ? row == header : !row->is_comment && !layout->are_picks_named))
            plink = header_plink_columns(sample, row);
    Strip names = header ? sample_across(reader->fault, sample, header, (Range){0, count}) : (Strip){0};
    unsigned char *seen = scan_columns(reader->fault, sample, layout, count);
    Index capacity =
        2 + SPARE_LIMIT + index_min(layout->first_cell + stated.count, count) + stated_cells + plink;
    for (Index place = 0; seen && place < count; place++)
        capacity += seen[place] & SEEN_TEXT || header_is_identifier(name_at(&names.labels, place));
    layout->texts = allocate(reader->fault, capacity, sizeof *layout->texts);
    if (seen && layout->texts && layout->are_picks_named && reader->options.text.layout == TEXT_TRIPLETS)
        pick_pairs(layout, seen);
    else if (seen && layout->texts)
        assign_roles(reader, &names.labels, seen, stated_cells, plink, layout);
    free(seen);
    labels_destroy(&names.labels);
    return reader->fault->status;
}

void layout_pick_values(Fault *fault, TableLayout *layout, Index place)
{
    free(layout->picks);
    layout->picks = NULL;
    layout->pick_count = 0;
    const TextColumn *text = layout->texts, *end = text + layout->text_count;
    while (text < end && text->place < layout->first_cell)
        text++;
    if (place < 0 && (text == end || text->place >= layout->width))
        return;
    layout->picks = allocate(fault, layout->width, sizeof *layout->picks);
    for (Index at = layout->first_cell; layout->picks && at < layout->width; at++)
        if (text < end && text->place == at)
            text++;
        else if (at != place)
            layout->picks[layout->pick_count++] = at;
}
