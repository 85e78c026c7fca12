/* --layout triplets: a table whose rows are a row, a column and a value. */
#include "base/hash.h"
#include "file/text/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Reader table;
    Index next, origin;
    Pair *pairs; /* all entries, if they are named */
} Triplets;

static Entry next_triplet(Reader *reader, Triplets *triplets)
{
    Scalar cells[3] = {0};
    const Index row = triplets->next++;
    reader_read_tile(&triplets->table, (Tile){{row, row + 1}, {0, 3}}, TYPE_COMPLEX128, cells);
    for (int i = 0; i < 2; i++) {
        const double place = creal(cells[i]);
        if (cells[i] == floor(place) && place >= 0)
            continue;
        reader_refuse(reader,
                      "line %" PRId64
                      " has %g for a %s, which counts from 0 or 1; if the lines are not row, column "
                      "and value, leave out --layout triplets",
                      ((const Table *)triplets->table.state)->lines.number, place, i == 0 ? "row" : "column");
        return (Entry){0};
    }
    const double beyond = 2 * (double)DIMENSION_LIMIT;
    return (Entry){(Index)fmin(creal(cells[0]), beyond), (Index)fmin(creal(cells[1]), beyond), cells[2]};
}

static void triplets_start(Reader *reader)
{
    Triplets *triplets = reader->state;
    triplets->next = 0;
    if (!triplets->pairs)
        reader_start(&triplets->table);
}

static Index triplets_read(Reader *reader, Index count, Entry *entries)
{
    Triplets *triplets = reader->state;
    Index made = 0;
    for (Index k = 0; k < count && !faulted(reader->fault); k++) {
        const Pair *pair = triplets->pairs ? &triplets->pairs[triplets->next++] : NULL;
        const Entry stated = pair ? pair->entry : next_triplet(reader, triplets);
        reader_put_remainder(reader, made, pair ? pair->remainder : reader_remainder(&triplets->table, 2));
        const Entry entry = {stated.row - triplets->origin, stated.column - triplets->origin, stated.value};
        if (index_min(entry.row, entry.column) < 0 || entry.row >= reader->stored.rows ||
            entry.column >= reader->stored.columns)
            reader_refuse(reader, "the file changed while it was read; run again when nothing writes to it");
        else if (!reader_ignores(reader, entry.row, entry.column))
            entries[made++] = entry;
    }
    return made;
}

static void triplets_close(void *state)
{
    Triplets *triplets = state;
    reader_close(&triplets->table);
    free(triplets->pairs);
}

typedef struct {
    Index lowest, last_row, last_column;
    Index used, ignored; /* off the diagonal, and not zero */
    uint64_t imbalance;  /* 0 if those are each other's mirror images */
    Entry first;
} Census;

/* The same for an entry and its mirror image. */
static uint64_t pair_hash(Entry entry)
{
    const double imaginary = entry.row < entry.column ? cimag(entry.value) : -cimag(entry.value);
    const double parts[] = {(double)index_min(entry.row, entry.column),
                            (double)index_max(entry.row, entry.column), creal(entry.value) + 0.0,
                            imaginary + 0.0};
    unsigned char bytes[sizeof parts];
    memcpy(bytes, parts, sizeof parts);
    const uint64_t hash = hash_bytes(HASH_START, bytes, sizeof bytes);
    return hash * (hash >> 32 | 1);
}

static Census take_census(Reader *reader, Triplets *triplets)
{
    Census census = {.lowest = 1};
    triplets_start(reader);
    for (Index k = 0; k < reader->entry_count && !faulted(reader->fault); k++) {
        const Entry entry = next_triplet(reader, triplets);
        census.first = k == 0 ? entry : census.first;
        census.lowest = index_min(census.lowest, index_min(entry.row, entry.column));
        census.last_row = index_max(census.last_row, entry.row);
        census.last_column = index_max(census.last_column, entry.column);
        if (entry.row == entry.column || entry.value == 0 || reader->options.triangle == TRIANGLE_BOTH)
            continue;
        const bool is_ignored = reader_ignores(reader, entry.row, entry.column);
        ++*(is_ignored ? &census.ignored : &census.used);
        census.imbalance += is_ignored ? -pair_hash(entry) : pair_hash(entry);
    }
    return census;
}

static Status question_census(Reader *reader, const Triplets *triplets, Census census)
{
    const Table *table = triplets->table.state;
    const Index headers = table_header_rows(table);
    const Stated stated = reader->options.text.header_rows;
    if (!stated.is_stated && reader->entry_count > 1 &&
        census.first.value == (double)(reader->entry_count - 1) && census.first.row == census.last_row &&
        census.first.column == census.last_column)
        return reader_refuse(reader,
                             "line %" PRId64 " may be an entry, or the size and the number of entries; give "
                             "--header-rows %s if it is an entry, and else --header-rows %s",
                             table->layout.first_line, count_for_input(reader, headers).text,
                             count_for_input(reader, headers + 1).text);
    const char *other = reader->options.triangle == TRIANGLE_LOWER ? "upper" : "lower";
    if (census.ignored > 0 && census.used == 0)
        return reader_refuse(reader, "all of its entries lie in the %s triangle; give --triangle %s", other,
                             other);
    if (census.ignored > 0 && census.imbalance != 0)
        reader_warn(reader,
                    "--triangle leaves out %" PRId64
                    " of its entries, which lie in the %s triangle and do not mirror the others",
                    census.ignored, other);
    return STATUS_OK;
}

Status triplets_open(Reader *reader, const char *part)
{
    static const ReaderMethods methods = {triplets_start, NULL, triplets_read, triplets_close};
    Triplets *triplets = reader_attach(reader, &methods, sizeof *triplets);
    if (!triplets)
        return reader->fault->status;
    Reader *table = &triplets->table;
    ReadOptions options = reader->options;
    options.triangle = TRIANGLE_BOTH;
    options.order = ORDER_UNSTATED;
    reader_init(table, reader->fault, reader->path, part, options);
    TRY(table_open(table, part));
    const bool has_pairs = table_has_pairs(table->state);
    if (table->stored.columns != 3 && !has_pairs)
        return reader_refuse(
            reader,
            "--layout triplets needs three columns (row, column and value), and it has %" PRId64
            " of numbers; leave the option out, name three, as FILE:HEADER,HEADER,HEADER, or if the rows and "
            "the columns are names, give --label-columns 2",
            table->stored.columns);
    reader->entry_count = table->stored.rows;
    reader->type = table->type;
    reader->writer = table->writer;
    snprintf(reader->stored_type, sizeof reader->stored_type, "sparse %s", type_name(table->type));
    memcpy(reader->remarks, table->remarks, sizeof reader->remarks);
    memcpy(reader->warning, table->warning, sizeof reader->warning);
    if (has_pairs) {
        triplets->pairs = pairs_read(reader, table);
        return reader->fault->status;
    }

    const Census census = take_census(reader, triplets);
    TRY(reader->fault->status);
    TRY(question_census(reader, triplets, census));
    triplets->origin = census.lowest;
    reader_remark(reader, "triplets, counted from %" PRId64, census.lowest);
    const Index last = index_max(census.last_row, census.last_column);
    const bool is_square = reader->options.triangle != TRIANGLE_BOTH;
    message_format(
        reader->advice.square, ADVICE_SIZE,
        "; if it is half of a symmetric matrix, give --triangle, and if its last rows or columns are zero, "
        "add the triplet %" PRId64 " %" PRId64 " 0",
        last, last);
    return reader_set_extent(reader, (uint64_t)((is_square ? last : census.last_row) + 1 - census.lowest),
                             (uint64_t)((is_square ? last : census.last_column) + 1 - census.lowest));
}
