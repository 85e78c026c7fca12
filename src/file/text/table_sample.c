#include "file/text/table_sample.h"

#include "file/formats.h"
#include "file/text/cells.h"
#include "file/text/lines.h"
#include "file/text/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* A sample ends early once it has this many bytes and lines. */
enum { ENOUGH_BYTES = 1 << 18, ENOUGH_LINES = 16 };

typedef struct {
    Lines lines;
    Index taken, bytes;
} Sampler;

static const char *next_sampled(Sampler *sampler)
{
    if (sampler->taken == SAMPLE_LINES || (sampler->taken >= ENOUGH_LINES && sampler->bytes >= ENOUGH_BYTES))
        return NULL;
    const char *line = lines_next(&sampler->lines);
    while (line && line_is_blank(line))
        line = lines_next(&sampler->lines);
    if (line && !line_comment(line)) {
        sampler->taken++;
        sampler->bytes += (Index)strlen(line);
    }
    return line;
}

/* Excel's hint. 0 if the line is none. */
static char stated_separator(const char *line)
{
    line += *line == '"';
    return (char)(strncasecmp(line, "sep=", 4) == 0 && line[4] && strchr(",;\t| ", line[4]) ? line[4] : '\0');
}

typedef struct {
    Index numeric_lines, split_lines, lines_of_several, malformed_cells;
} Score;

static void add_to_score(Score *score, const char *line, char separator, bool splits_intervals)
{
    enum { ENOUGH_CELLS = 1000 };
    Cells cells = cells_of(line, separator);
    Index count = 0, numbers = 0;
    for (Cell cell; count < ENOUGH_CELLS && cells_next(&cells, &cell); count++) {
        const CellKind kind = cell_kind(cell);
        numbers += kind == CELL_NUMBER;
        score->malformed_cells += kind == CELL_MALFORMED && (splits_intervals || !cell_is_interval(cell));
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

Status sample_choose_separator(Reader *reader, Sample *sample)
{
    Sampler sampler = {0};
    Score scores[COUNT_OF(separators)] = {0};
    lines_open(&sampler.lines, reader);
    const char *line = next_sampled(&sampler);
    sample->separator = (char)(line ? stated_separator(line) : '\0');
    sample->is_separator_stated = sample->separator != '\0';
    for (; line && !sample->is_separator_stated; line = next_sampled(&sampler))
        for (size_t i = 0; i < COUNT_OF(separators) && !line_comment(line); i++)
            add_to_score(&scores[i], line, separators[i], sample->splits_intervals);
    if (!sample->is_separator_stated)
        sample->separator = best_separator(scores);
    lines_close(&sampler.lines);
    return reader->fault->status;
}

static void add_value(Row *row, Cell cell)
{
    Number number = {NAN, 0};
    const bool is_number = number_parse(cell.begin, cell.end, (NumberRules){.is_wanted = true}, &number);
    if (row->values == 0)
        row->first_value = creal(number.value);
    row->counts_up &= is_number && number.form == 0 && number.value == row->first_value + (double)row->values;
    row->has_fraction |= number.form != 0;
    row->has_padded_value |=
        row->values > 0 && number.form == 0 && cell.end - cell.begin > 1 && *cell.begin == '0';
    row->values++;
}

static void add_cell(Row *row, Cell cell, bool is_label)
{
    /* The name that pandas gives to an index that has been through a CSV file before. */
    const bool is_empty = cell.begin == cell.end || cell_equals(cell, "Unnamed: 0");
    const CellKind kind = is_empty ? CELL_EMPTY : is_label ? CELL_TEXT : cell_kind(cell);
    const bool is_leading = row->lead == row->cells && (kind == CELL_EMPTY || kind == CELL_TEXT);
    row->indent += row->indent == row->cells && kind == CELL_EMPTY;
    row->lead += is_leading;
    row->loose_lead += row->values == 0 && kind != CELL_NUMBER && kind != CELL_MALFORMED;
    row->lead_texts += is_leading && kind == CELL_TEXT;
    row->texts += kind == CELL_TEXT;
    row->near_values += kind == CELL_TEXT && !is_label && cell_resembles_value(cell);
    row->overflows += cell_is_overflow(cell);
    row->missing += kind == CELL_MISSING;
    row->has_units &= kind == CELL_EMPTY || (kind == CELL_TEXT && (*cell.begin == '(' || *cell.begin == '['));
    row->quotes_first_only &= cell.is_quoted == (row->cells == 0);
    if (kind == CELL_NUMBER || kind == CELL_MALFORMED) {
        add_value(row, cell);
        row->value_end = row->cells + 1;
    }
    row->cells++;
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

static Row summarize(const char *line, char separator, Premises premises, bool is_header)
{
    const char *comment = line_comment(line), *text = comment ? comment : line;
    Row row = {.is_comment = comment != NULL,
               .counts_up = true,
               .quotes_first_only = true,
               .has_units = true,
               .length = strlen(line)};
    snprintf(row.start, sizeof row.start, "%.*s", (int)sizeof row.start - 1, text + strspn(text, " "));
    const char *star = strstr(row.start, " *");
    row.is_scale_factor = star && star[2 + strspn(star + 2, " ")] == '\0' &&
                          cell_kind((Cell){row.start, star, false}) != CELL_TEXT;
    Cells cells = cells_of(text, separator);
    const Index kept = cells_to_keep(cells, premises);
    for (Cell cell; row.cells < kept && cells_next(&cells, &cell);) {
        row.matches += premises.column && cell_equals(cell, premises.column);
        add_cell(&row, cell, is_header || row.cells < premises.label_cells);
    }
    return row;
}

static const Row *most_typical_row(const Sample *sample)
{
    const Row *best = NULL;
    int best_votes = 0;
    for (const Row *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (!row_has_values(row) || (best && row->width == best->width))
            continue;
        int votes = 0;
        for (const Row *other = row; other < sample->rows + sample->count; other++)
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
                         sample->count == SAMPLE_LINES ? " among its first 1000" : "");
}

Status sample_read_rows(Reader *reader, Premises premises, Sample *sample)
{
    Sampler sampler = {0};
    lines_open(&sampler.lines, reader);
    sample->count = 0;
    if (sample->is_separator_stated)
        next_sampled(&sampler);
    for (const char *line; sample->count < SAMPLE_LINES && (line = next_sampled(&sampler));) {
        Row row = summarize(line, sample->separator, premises,
                            sampler.taken - sample->is_separator_stated <= premises.header_rows &&
                                premises.header_rows > 0);
        row.line = sampler.lines.number;
        /* Of a run of comments only one can be the header: the one with the name, or else the last. */
        const Row *last = sample->count > 0 ? &sample->rows[sample->count - 1] : NULL;
        if (row.is_comment && last && last->is_comment) {
            if (last->matches > 0 && row.matches == 0)
                continue;
            sample->count--;
        }
        sample->rows[sample->count++] = row;
    }
    lines_close(&sampler.lines);
    sample->typical = most_typical_row(sample);
    return sample->typical ? reader->fault->status : refuse_wordy_sample(reader, sample);
}

const Row *sample_skip(const Sample *sample, const Row *row, Index count)
{
    for (; row < sample->rows + sample->count - 1 && (count > 0 || row->is_comment); row++)
        count -= !row->is_comment;
    return row;
}
