/* Triplets whose rows and columns are names. Their order is that of their first appearance, so a triangle
 * means nothing in the file: a pair is mirrored whichever way it is written. */
#include "file/text/table.h"

#include <inttypes.h>
#include <stdlib.h>

/* The two last columns of labels. */
static const Strip *names_of(const Table *table, int side)
{
    const TableLayout *layout = &table->layout;
    const Index end = layout->are_picks_named ? layout->text_count : layout->first_cell;
    return &layout->texts[end - 2 + (side ^ layout->is_pair_swapped)].strip;
}

bool table_has_pairs(const Table *table)
{
    const TableLayout *layout = &table->layout;
    return table_columns(table) == 1 && layout->text_count >= index_max(layout->first_cell, 2) &&
           (layout->are_picks_named || layout->first_cell >= 2);
}

/* Side 0 or 1 of line `at / 2`. */
typedef struct {
    const char *name;
    Index at;
} Mention;

static int compare_mentions(const void *first, const void *second)
{
    const Mention *a = first, *b = second;
    const int sign = strcmp(a->name, b->name);
    return sign ? sign : (a->at > b->at) - (a->at < b->at);
}

/* Sets each of `firsts` to the first mention of its name. True if a name is both a row and a column. */
static bool find_first_mentions(Fault *fault, const Table *table, Index count, Index *firsts)
{
    Mention *mentions = allocate(fault, count, sizeof *mentions);
    if (!mentions)
        return false;
    for (Index at = 0; at < count; at++)
        mentions[at] = (Mention){label_at(&names_of(table, (int)(at % 2))->labels, at / 2), at};
    qsort(mentions, (size_t)count, sizeof *mentions, compare_mentions);
    bool is_shared = false;
    for (Index i = 0, first = 0; i < count; i++) {
        if (i == 0 || strcmp(mentions[i - 1].name, mentions[i].name) != 0)
            first = mentions[i].at;
        firsts[mentions[i].at] = first;
        is_shared |= first % 2 != mentions[i].at % 2;
    }
    free(mentions);
    return is_shared;
}

/* The row or column of each mention. Rows and columns are one list, unless no name is in both. */
static Index *number_names(Reader *reader, const Table *table, Index count)
{
    Index *numbers = allocate(reader->fault, count, sizeof *numbers);
    const bool is_shared = numbers && find_first_mentions(reader->fault, table, count, numbers);
    const bool is_square = is_shared || reader->options.triangle != TRIANGLE_BOTH;
    for (Index at = 0; numbers && at < count && !faulted(reader->fault); at++) {
        Labels *list = is_square || at % 2 == 0 ? &reader->row_labels : &reader->column_labels;
        const char *name = label_at(&names_of(table, (int)(at % 2))->labels, at / 2);
        const bool is_new = numbers[at] == at;
        numbers[at] = is_new ? list->count : numbers[numbers[at]];
        if (is_new)
            labels_add(reader->fault, list, name, strlen(name));
    }
    if (is_square)
        reader->column_labels = labels_copy(reader->fault, &reader->row_labels, NULL);
    return numbers;
}

static int compare_pairs(const void *first, const void *second)
{
    const Pair *a = first, *b = second;
    const Index difference = a->entry.row != b->entry.row         ? a->entry.row - b->entry.row
                             : a->entry.column != b->entry.column ? a->entry.column - b->entry.column
                                                                  : a->line - b->line;
    return (difference > 0) - (difference < 0);
}

static void read_pairs(Reader *reader, Reader *table_reader, const Index *numbers, Pair *pairs)
{
    const Table *table = table_reader->state;
    reader_start(table_reader);
    for (Index k = 0; k < table_reader->stored.rows && !faulted(reader->fault); k++) {
        Entry entry = {.row = numbers[2 * k], .column = numbers[2 * k + 1]};
        reader_read_tile(table_reader, (Tile){{k, k + 1}, {0, 1}}, TYPE_COMPLEX128, &entry.value);
        if (!*label_at(&reader->row_labels, entry.row) || !*label_at(&reader->column_labels, entry.column))
            reader_refuse(
                reader, "line %" PRId64 " lacks a name; give it one, or start a line that is not data with #",
                table->lines.number);
        const bool is_mirrored = reader_ignores(reader, entry.row, entry.column);
        if (is_mirrored)
            entry = (Entry){.row = entry.column, .column = entry.row, .value = conj(entry.value)};
        pairs[k] = (Pair){entry, reader_remainder(table_reader, 0), table->lines.number, is_mirrored};
    }
}

/* Returns how many entries are left. */
static Index merge_repeats(Reader *reader, Pair *pairs, Index count)
{
    qsort(pairs, (size_t)count, sizeof *pairs, compare_pairs);
    Index kept = 1, repeated_line = 0;
    for (Index k = 1; k < count && !faulted(reader->fault); k++) {
        const Pair *last = &pairs[kept - 1];
        const Entry entry = pairs[k].entry;
        if (last->entry.row != entry.row || last->entry.column != entry.column) {
            pairs[kept++] = pairs[k];
        } else if (last->entry.value != entry.value || last->remainder != pairs[k].remainder) {
            const char *row = label_at(&reader->row_labels, entry.row);
            const char *column = label_at(&reader->column_labels, entry.column);
            reader_refuse(reader,
                          "lines %" PRId64 " and %" PRId64 " give different values for %s and %s; keep one%s",
                          last->line, pairs[k].line, excerpt(row, strlen(row)).text,
                          excerpt(column, strlen(column)).text,
                          last->is_mirrored == pairs[k].is_mirrored
                              ? ""
                              : MARKED(", or leave out --triangle if the matrix is not symmetric"));
        } else if (last->is_mirrored == pairs[k].is_mirrored) {
            repeated_line = pairs[k].line;
        }
    }
    if (repeated_line > 0)
        reader_warn(reader, "line %" PRId64 " repeats an earlier one; equal pairs count once", repeated_line);
    return kept;
}

Pair *pairs_read(Reader *reader, Reader *table_reader)
{
    const Table *table = table_reader->state;
    const Index count = table_reader->stored.rows;
    if (table->layout.are_picks_named && !reader->options.text.label_columns.is_stated &&
        !spelling_is_text(&names_of(table, 0)->spelling) &&
        !spelling_is_text(&names_of(table, 1)->spelling)) {
        reader_refuse(reader,
                      "its rows and columns are numbers with some text among them; correct that, or if they "
                      "are names, give --label-columns 0");
        return NULL;
    }
    Index *numbers = number_names(reader, table, 2 * count);
    Pair *pairs = allocate(reader->fault, count, sizeof *pairs);
    if (numbers && pairs && !faulted(reader->fault)) {
        read_pairs(reader, table_reader, numbers, pairs);
        reader->entry_count = merge_repeats(reader, pairs, count);
        reader_remark(reader, "named pairs, in the order of their first appearance");
        reader_set_extent(reader, (uint64_t)reader->row_labels.count, (uint64_t)reader->column_labels.count);
    }
    free(numbers);
    return pairs;
}
