#include "file/text/table_sample.h"

#include "file/formats.h"
#include "file/text/lines.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Excel's hint. 0 if the line is none. */
static char stated_separator(const char *line)
{
    line += *line == '"';
    return (char)(strncasecmp(line, "sep=", 4) == 0 && line[4] && strchr(",;\t| ", line[4]) ? line[4] : '\0');
}

typedef struct {
    Index numeric_lines, split_lines, lines_of_several, malformed_cells;
} Score;

static void add_to_score(Score *score, const char *line, char separator)
{
    enum { ENOUGH_CELLS = 1000 };
    Cells cells = cells_of(line, separator);
    Index count = 0, numbers = 0;
    for (Cell cell; count < ENOUGH_CELLS && cells_next(&cells, &cell); count++) {
        const CellKind kind = cell_kind(cell);
        numbers += kind == CELL_NUMBER;
        score->malformed_cells += kind == CELL_MALFORMED;
    }
    score->numeric_lines += numbers > 0;
    score->lines_of_several += numbers > 1;
    score->split_lines += numbers > 0 && count > 1;
}

/* The rarer a character is inside a cell, the earlier it stands. */
static const char separators[] = {';', '\t', ',', '|', SEPARATOR_SPACES};

/* Of those that split most lines of numbers, the first that leaves the fewest pieces such as "5 2". */
static char best_separator(const Score *scores)
{
    Index numeric_lines = 0;
    for (size_t i = 0; i < COUNT_OF(separators); i++)
        numeric_lines = index_max(numeric_lines, scores[i].numeric_lines);
    int best = -1;
    for (int i = 0; i < (int)COUNT_OF(separators); i++)
        if (scores[i].split_lines > 0 &&
            2 * scores[i].split_lines >= numeric_lines + (separators[i] == SEPARATOR_SPACES) &&
            (best < 0 || scores[i].malformed_cells < scores[best].malformed_cells))
            best = i;
    /* Ragged rows must not pass for one column with decimal commas. */
    for (int i = 0; best < 0 && i < (int)COUNT_OF(separators); i++)
        if (scores[i].lines_of_several > 0)
            best = i;
    return (char)(best < 0 ? SEPARATOR_NONE : separators[best]);
}

static char choose_separator(const Sample *sample)
{
    Score scores[COUNT_OF(separators)] = {0};
    for (const Row *row = sample->rows; row < sample->end; row++)
        for (size_t i = 0; i < COUNT_OF(separators) && !row->is_comment; i++)
            add_to_score(&scores[i], row->text, separators[i]);
    return best_separator(scores);
}

static void add_cell(Row *row, Cell cell, bool is_label)
{
    const CellKind kind = header_is_empty(cell) ? CELL_EMPTY : is_label ? CELL_TEXT : cell_kind(cell);
    const bool is_leading = row->lead == row->cells && (kind == CELL_EMPTY || kind == CELL_TEXT);
    const bool is_value = kind == CELL_NUMBER || kind == CELL_MALFORMED;
    row->indent += row->indent == row->cells && kind == CELL_EMPTY;
    row->gap += row->gap == row->cells && (kind == CELL_EMPTY || row->cells == 0);
    row->lead += is_leading;
    row->loose_lead += row->values == 0 && !is_value;
    row->lead_texts += is_leading && kind == CELL_TEXT;
    row->texts += kind == CELL_TEXT;
    row->near_values += kind == CELL_TEXT && !is_label && cell_resembles_value(cell);
    row->units += kind == CELL_TEXT && cell_is_unit(cell);
    row->overflows += cell_is_overflow(cell);
    row->missing += kind == CELL_MISSING;
    if (is_value) {
        Number number = {0};
        cell_parse(cell, (NumberRules){0}, &number);
        row->has_fraction |= number.form != 0;
        row->has_padded_value |=
            row->values > 0 && number.form == 0 && cell_length(cell) > 1 && *cell.begin == '0';
        row->logicals += cell_is_logical(cell);
        row->values++;
        row->value_end = row->cells + 1;
    }
    row->cells++;
    if (kind == CELL_TEXT)
        row->text_end = row->cells;
    if (kind != CELL_EMPTY)
        row->width = row->cells;
}

/* A header that lacks the labels' cell keeps one cell fewer. */
static Index cells_to_keep(Cells cells, Premises premises)
{
    if (premises.trailing_cells == 0)
        return INT64_MAX;
    Index count = 0;
    for (Cell cell; cells_next(&cells, &cell);)
        count++;
    return premises.value_end - (count == premises.value_end + premises.trailing_cells - 1);
}

static void summarize(const Sample *sample, Row *row, bool is_header)
{
    *row = (Row){row->text, row->line, row->last_line, .is_comment = row->is_comment};
    Cells cells = cells_of(row->text, sample->separator);
    const Index kept = cells_to_keep(cells, sample->premises);
    for (Cell cell; row->cells < kept && cells_next(&cells, &cell);)
        add_cell(row, cell, is_header || row->cells < sample->premises.label_cells);
}

static const Row *most_typical_row(const Sample *sample)
{
    const Row *best = NULL;
    int best_votes = 0;
    for (const Row *row = sample->rows; row < sample->end; row++) {
        if (!row_has_values(row) || (best && row->width == best->width))
            continue;
        int votes = 0;
        for (const Row *other = row; other < sample->end; other++)
            if (row_has_values(other) && other->width == row->width)
                votes += other->texts == other->lead_texts && other->texts <= other->values ? 3 : 2;
        if (!best || votes > best_votes || (votes == best_votes && row->width > best->width)) {
            best = row;
            best_votes = votes;
        }
    }
    return best;
}

static Status refuse_wordy_sample(Reader *reader, const Sample *sample)
{
    if (reader->options.text.header_rows.count > 0 || reader->options.text.label_columns.count > 0)
        return reader_refuse(reader,
                             "--header-rows and --label-columns leave no numbers; give smaller counts, or "
                             "one for each input, as in 1,0");
    return reader_refuse(reader,
                         "it has no line of numbers%s, and is not HDF5, .npy or Matrix Market either; "
                         "check that it is the right file",
                         sample->end - sample->rows >= SAMPLE_LINES ? " among its first 1000" : "");
}

Status sample_summarize(Reader *reader, Sample *sample)
{
    Index headers = reader->options.text.header_rows.count;
    for (Row *row = sample->rows; row < sample->end; row++)
        summarize(sample, row, !row->is_comment && headers-- > 0);
    sample->typical = most_typical_row(sample);
    return sample->typical ? STATUS_OK : refuse_wordy_sample(reader, sample);
}

/* Long lines end the sample early. */
static bool is_enough(Index lines, size_t bytes)
{
    return lines == SAMPLE_LINES || (lines >= 16 && bytes >= 1 << 18) || (lines >= 4 && bytes >= 1 << 25);
}

static void take_lines(Reader *reader, Sample *sample, Lines *lines)
{
    Index taken = 0;
    size_t bytes = 0;
    for (const char *line; !is_enough(taken, bytes) && (line = lines_next(lines));) {
        if (line_is_blank(line))
            continue;
        if (sample->end == sample->rows && !sample->separator && stated_separator(line)) {
            sample->separator = stated_separator(line);
            continue;
        }
        const char *comment = line_comment(line), *text = comment ? comment : line;
        /* Of very many comments, only the last of a run can be a header. */
        if (comment && sample->end - sample->rows - taken >= SAMPLE_LINES && sample->end[-1].is_comment)
            free((--sample->end)->text);
        char *copy = allocate(reader->fault, (Index)strlen(text) + 1, 1);
        if (!copy)
            return;
        memcpy(copy, text, strlen(text) + 1);
        *sample->end++ =
            (Row){copy, lines->number, lines->number + lines->joined, .is_comment = comment != NULL};
        taken += !comment;
        bytes += comment ? 0 : strlen(text);
    }
}

Status sample_open(Reader *reader, Sample *sample)
{
    *sample = (Sample){.premises.label_cells = reader->options.text.label_columns.count};
    sample->rows = sample->end = allocate(reader->fault, 3 * (Index)SAMPLE_LINES, sizeof(Row));
    Lines lines;
    if (lines_open(&lines, reader) == STATUS_OK && sample->rows)
        take_lines(reader, sample, &lines);
    lines_close(&lines);
    TRY(reader->fault->status);
    sample->is_separator_stated = sample->separator != '\0';
    if (!sample->is_separator_stated)
        sample->separator = choose_separator(sample);
    return sample_summarize(reader, sample);
}

void sample_close(Sample *sample)
{
    for (Row *row = sample->rows; row < sample->end; row++)
        free(row->text);
    free(sample->rows);
    *sample = (Sample){0};
}

const Row *sample_skip(const Sample *sample, const Row *row, Index count)
{
    for (; row < sample->end - 1 && (count > 0 || row->is_comment); row++)
        count -= !row->is_comment;
    return row;
}

const Row *sample_above(const Sample *sample, const Row *row)
{
    while (row > sample->rows)
        if (!(--row)->is_comment)
            return row;
    return NULL;
}

bool sample_repeats(Fault *fault, const Sample *sample, const Row *row)
{
    Strip strip = sample_across(fault, sample, row, (Range){row->gap, row->width});
    const bool has = strip_repeats(fault, &strip);
    labels_destroy(&strip.labels);
    return has;
}

Cell sample_cell(const Sample *sample, const Row *row, Index place)
{
    Cells cells = cells_of(row->text, sample->separator);
    for (Cell cell; cells_next(&cells, &cell);)
        if (place-- == 0)
            return cell;
    return cell_of("");
}

Strip sample_across(Fault *fault, const Sample *sample, const Row *row, Range places)
{
    Strip strip = {0};
    Cells cells = cells_of(row->text, sample->separator);
    Index place = 0;
    for (Cell cell; place < places.end && cells_next(&cells, &cell); place++)
        if (place >= places.begin)
            strip_add(fault, &strip, cell);
    return strip;
}

Strip sample_down(Fault *fault, const Sample *sample, const Row *first, Index place)
{
    Strip strip = {0};
    for (const Row *row = first; row < sample->end; row++)
        if (!row->is_comment)
            strip_add(fault, &strip, sample_cell(sample, row, place));
    return strip;
}
