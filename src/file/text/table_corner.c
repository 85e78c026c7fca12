/* What a header of words states of the first columns: that they hold labels, even if those are numbers. */
#include "file/text/table_layout.h"

#include <inttypes.h>

/* How a line of words reads. */
typedef struct {
    bool is_title;    /* no header has such words or signs */
    bool is_prose;    /* it could be a title */
    bool is_sentence; /* Capital, and then small letters */
    bool is_small;    /* it starts with a small letter */
    bool has_word;    /* in any case, and is as short as a title; unlike x y or m1 m2 */
    bool starts_with_word, starts_in_capitals;
} Wording;

#define SMALL "abcdefghijklmnopqrstuvwxyz"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Three letters or more, perhaps beyond ASCII, and nothing else. */
static bool is_word_in_any_case(Cell cell)
{
    const char *at = cell.begin;
    while (at < cell.end && (strchr(SMALL CAPITALS, *at) || (unsigned char)*at >= 0x80))
        at++;
    return at == cell.end && cell_length(cell) > 2;
}

static Wording read_wording(const Sample *sample, const Row *row, const Row *first)
{
    enum { TITLE_WORDS = 8 };
    const bool is_spaced = sample->separator == SEPARATOR_SPACES;
    const bool is_alone = row->width == 1 && sample->premises.trailing_cells == 0;
    const bool is_like_title = is_alone || (is_spaced && row->width <= TITLE_WORDS);
    Wording wording = {.is_title = sample->separator == ',' && strstr(row->text, ", ") &&
                                   !strchr(row->text, '"') && !strstr(first->text, ", "),
                       .is_prose = row->width == 1 && cell_length(sample_cell(sample, row, 1)) == 0,
                       .is_sentence = true};
    Cells cells = cells_of(row->text, sample->separator);
    Index place = 0;
    for (Cell cell; place < row->width && cells_next(&cells, &cell) && cell.begin < cell.end; place++) {
        const bool is_small = strchr(SMALL, *cell.begin);
        const bool is_word = cell_length(cell) > 2 && 1 + strspn(cell.begin + 1, SMALL) >= cell_length(cell);
        wording.is_title |=
            strchr(":=", cell.end[-1]) || (row->width == 1 && memchr(cell.begin, ' ', cell_length(cell)));
        wording.is_title |=
            (is_spaced || row->width == 1) &&
            CELL_IS_ONE_OF(cell, "matrix", "table", "vector", "results", "of", "the", "for", "my");
        wording.is_title |= row->width == 1 && is_word && !is_small && sample->separator == ';';
        wording.is_title |= is_spaced && place > 0 && cell_is_unit(cell);
        wording.is_prose |= is_word && (is_spaced || row->width == 2);
        if (is_like_title && !cell.is_quoted) {
            const bool is_any_word = is_alone ? cell_length(cell) > 2 : is_word_in_any_case(cell);
            wording.has_word |= is_any_word || (place > 0 && is_small && !wording.is_small);
            wording.starts_with_word |= place == 0 && is_any_word;
            wording.starts_in_capitals |= place == 0 && strspn(cell.begin, CAPITALS) > 3;
        }
        wording.is_small |= place == 0 && is_small;
        wording.is_sentence &= is_small == (place > 0) && is_word;
    }
    wording.is_title |= row->last_line + 1 < first->line && row + 1 == first && first + 1 < sample->end &&
                        first[1].line == first->last_line + 1;
    return wording;
}

bool follows_full_header(Fault *fault, const Sample *sample, const Row *row, Index width)
{
    const Row *above = sample_above(sample, row);
    if (!above || above->width != width || (above->indent > 0 && row->indent > 0) || !row_is_dense(above))
        return false;
    const Wording wording = read_wording(sample, above, row);
    return !wording.is_title && !(wording.is_sentence && sample->separator == SEPARATOR_SPACES) &&
           !sample_repeats(fault, sample, above);
}

/* R's row names do not repeat. Fractions are no labels, unless they are quoted. */
typedef enum { NAMES_UNFIT, NAMES_FIT, NAMES_CERTAIN } RowNames;

static RowNames judge_row_names(Fault *fault, const Sample *sample, const Row *first)
{
    Strip down = sample_down(fault, sample, first, 0);
    const Spelling *spelling = &down.spelling;
    const bool are_quoted = sample_cell(sample, first, 0).is_quoted && spelling->quoted == spelling->cells &&
                            !sample_cell(sample, first, 1).is_quoted;
    const bool are_row_numbers = down.labels.count >= 3 && labels_count_from(&down.labels, 1);
    const bool fit =
        spelling->wholes + spelling_names(spelling) == spelling->cells && !strip_repeats(fault, &down);
    labels_destroy(&down.labels);
    return are_quoted || are_row_numbers ? NAMES_CERTAIN : fit ? NAMES_FIT : NAMES_UNFIT;
}

bool header_omits_labels(Reader *reader, const Sample *sample, const Row *header, const Row *first)
{
    const RowNames names = judge_row_names(reader->fault, sample, first);
    if (header->width == 1 && sample->separator == ',' && !sample->is_separator_stated)
        return sample_cell(sample, first, 0).is_quoted && names == NAMES_CERTAIN; /* else a decimal comma */
    return names == NAMES_CERTAIN || (names == NAMES_FIT && first->value_end == first->width);
}

/* As in a symmetric matrix. */
static bool repeats_first_column(Fault *fault, const Sample *sample, const Row *row)
{
    Strip down = sample_down(fault, sample, row, 0),
          across = sample_across(fault, sample, row, (Range){0, row->width});
    const bool does = labels_compare(fault, &down.labels, &across.labels, NULL).relation == LABELS_SAME;
    labels_destroy(&down.labels);
    labels_destroy(&across.labels);
    return does;
}

/* A title of as many words looks like a header that is one cell short. */
static Index heed_short_header(Reader *reader, const Sample *sample, const TableLayout *layout,
                               const Row *header, const Row *first)
{
    const Wording wording = read_wording(sample, header, first);
    const RowNames names = judge_row_names(reader->fault, sample, first);
    const bool is_square = sample->end - first == layout->width;
    if (names == NAMES_CERTAIN && sample_cell(sample, first, 0).is_quoted)
        return 1;
    if (wording.is_title || header->indent > 0 || !row_is_dense(header) ||
        (header->values > header->logicals && (wording.is_prose || is_square)) ||
        (names == NAMES_UNFIT && (wording.is_prose || layout->trailing_cells > 0 || layout->first_cell > 0)))
        return 0;
    const bool is_alone = header->width == 1 && layout->trailing_cells == 0;
    const bool may_be_title = wording.has_word && layout->first_cell == 0;
    if (may_be_title && (names == NAMES_UNFIT || (names == NAMES_FIT && is_square &&
                                                  repeats_first_column(reader->fault, sample, first))))
        return 0;
    const bool reads_as_title =
        wording.is_prose && (header->width == 1 ? !wording.is_small : wording.is_sentence);
    const bool is_header =
        names == NAMES_CERTAIN
            ? !reads_as_title && !(may_be_title && (is_alone || wording.starts_in_capitals))
            : names == NAMES_FIT && layout->trailing_cells == 0 && !may_be_title &&
                  (!wording.is_prose || (wording.is_small && !is_square));
    if (is_header) {
        if (may_be_title && wording.starts_with_word)
            reader_warn(reader,
                        "line %" PRId64
                        ", %s, has one cell fewer than the rows, so their first column was taken "
                        "for labels, as R writes them; if that line is a title, give --label-columns %s",
                        header->line, excerpt(header->text, strlen(header->text)).text,
                        count_for_input(reader, 0).text);
        return 1;
    }
    if (layout->first_cell > 0 || (reads_as_title && is_square))
        return 0;
    reader_refuse(reader,
                  "line %" PRId64
                  ", %s, has one cell fewer than the rows; give --label-columns %s if it is a "
                  "header and the first column holds labels, as R writes them, and else --label-columns %s",
                  header->line, excerpt(header->text, strlen(header->text)).text,
                  count_for_input(reader, 1).text, count_for_input(reader, 0).text);
    return 0;
}

static bool has_fractions_before(Fault *fault, const Sample *sample, const Row *first, Index end)
{
    Index fractions = 0;
    for (Index place = 0; place < end && fractions == 0; place++) {
        Strip down = sample_down(fault, sample, first, place);
        fractions = down.spelling.fractions;
        labels_destroy(&down.labels);
    }
    return fractions > 0;
}

Index header_plink_columns(const Sample *sample, const Row *header)
{
    static const char *const names[][6] = {{"FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"},
                                           {"CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT"}};
    const Index count = COUNT_OF(*names);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Cells cells = cells_of(header->text, sample->separator);
        Index place = 0;
        for (Cell cell; place < count && cells_next(&cells, &cell) && CELL_IS_ONE_OF(cell, names[i][place]);)
            place++;
        if (place == count || (i == 0 && place >= 2))
            return place == count ? count : 2;
    }
    return 0;
}

/* Two rows that start with FALSE and TRUE may be the groups of a cross table, or have a logical value first.
 */
static Index heed_logical_column(Reader *reader, const Sample *sample, const Row *header, const Row *first)
{
    Strip down = sample_down(reader->fault, sample, first, 0);
    Strip across = sample_across(reader->fault, sample, header, (Range){1, header->width});
    const bool may_be_groups =
        down.spelling.logicals == 2 && down.spelling.numbers == 2 && !strip_repeats(reader->fault, &down);
    const bool recur = may_be_groups && labels_recur(reader->fault, &down.labels, &across.labels);
    if (may_be_groups && !recur)
        reader_refuse(reader,
                      "the logicals that start line %" PRId64 " and the next may be labels or values; give "
                      "--label-columns %s if they are labels, and else --label-columns %s",
                      first->line, count_for_input(reader, 1).text, count_for_input(reader, 0).text);
    labels_destroy(&down.labels);
    labels_destroy(&across.labels);
    return recur;
}

Index header_find_corner(Reader *reader, const Sample *sample, TableLayout *layout, const Row *first)
{
    const bool is_stated = reader->options.text.label_columns.is_stated;
    Index indent = layout->first_cell, stated = 0;
    for (const Row *row = first; row < sample->end; row++)
        indent = row_has_values(row) ? index_min(indent, row->indent) : indent;
    for (const Row *header = sample->rows; header < first; header++) {
        if (!row_is_dense(header))
            continue;
        if (header->width > layout->width && header->width == first->cells && header->cells == first->cells) {
            layout->width = header->width; /* its last columns are empty, not absent */
        } else if (is_stated) {
            continue;
        } else if (header->width == layout->width && header->indent < indent) {
            layout->first_cell = header->indent; /* and here its first */
        } else if (header->width == layout->width && header->indent > indent) {
            /* A line of units may leave a column of values empty too. */
            const Row *above = sample_above(sample, header);
            if (header->units > 0 && above && above->width == header->width)
                continue;
            const bool is_plain = header->indent <= layout->first_cell + 1 &&
                                  !follows_full_header(reader->fault, sample, header, layout->width);
            if (is_plain || !has_fractions_before(reader->fault, sample, first, header->indent))
                stated = header->indent;
        }
    }
    const Row *header = is_stated ? NULL : sample_above(sample, first);
    if (header && row_gives_units(header) && sample_above(sample, header))
        header = sample_above(sample, header);
    const bool is_short = header && header->width == layout->width - 1 && header->width > 0 &&
                          header->cells < first->cells &&
                          !follows_full_header(reader->fault, sample, header, layout->width);
    if (stated == 0 && header && header->width == layout->width && header->width > 1 && first->logicals == 1)
        return heed_logical_column(reader, sample, header, first);
    return stated == 0 && is_short ? heed_short_header(reader, sample, layout, header, first) : stated;
}
