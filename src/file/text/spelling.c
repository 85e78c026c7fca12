#include "file/text/spelling.h"

#include <inttypes.h>
#include <math.h>

static const char digits[] = "0123456789", capitals[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

static bool is_between(char c, char first, char last)
{
    return c >= first && c <= last;
}

/* 5 kg or 2.5kg; but 400nm and 3m are common as names. */
static bool is_quantity(Cell cell)
{
    const char *number = cell.begin + (*cell.begin == '-' || *cell.begin == '+');
    Cell unit = {number + strspn(number, "0123456789.,"), cell.end, false};
    if (unit.begin == number || unit.begin >= cell.end ||
        (*unit.begin != ' ' && unit.begin == cell.begin + strspn(cell.begin, digits)))
        return false;
    unit.begin += *unit.begin == ' ';
    if (cell_length(unit) == 1)
        return strchr("gmsht", *unit.begin) || unit.begin[-1] == ' ';
    return CELL_IS_ONE_OF(unit, "kg", "mg", "lb", "lbs", "oz", "km", "cm", "mm", "nm", "ml", "ms", "sec",
                          "min", "hz", "khz", "mhz", "kw", "kwh", "mw", "mv", "kv", "kn", "kpa", "mpa", "kb",
                          "mb", "gb", "ppm", "pcs", "usd", "eur", "gbp", "chf", "\xE2\x82\xAC",
                          "\xC2\xB0\x43");
}

/* A name made with digits, which the usual slips in typing a number do not give. */
static bool is_code(Cell cell, bool *may_be_slip)
{
    Index letters = 0, small_letters = 0, numerals = 0, like_digits = 0;
    for (const char *at = cell.begin; at < cell.end; at++) {
        const bool is_small = is_between(*at, 'a', 'z'), is_letter = is_small || is_between(*at, 'A', 'Z');
        if (!is_letter && !is_between(*at, '0', '9') && *at != '_' && *at != '-')
            return cell_is_interval(cell);
        letters += is_letter;
        small_letters += is_small;
        numerals += is_between(*at, '0', '9');
        like_digits += strchr("OoIl", *at) != NULL;
    }
    if (numerals == 0 || letters == like_digits || *cell.begin == '-')
        return false;
    const bool starts_with_digit = is_between(*cell.begin, '0', '9');
    const bool ends_with_digit = is_between(cell.end[-1], '0', '9');
    *may_be_slip = (Index)cell_length(cell) == numerals + 1 || (starts_with_digit && ends_with_digit);
    /* After a number, small letters and a single capital are a unit or a slip. */
    return starts_with_digit ? small_letters == 0 && (letters > 1 || ends_with_digit)
                             : letters > 1 || small_letters == 0;
}

static void add_number(Spelling *spelling, Cell cell)
{
    const bool is_logical = cell_is_logical(cell);
    const bool is_whole = is_logical || strspn(cell.begin, digits) >= cell_length(cell);
    Number number = {0};
    if (!is_whole)
        cell_parse(cell, (NumberRules){.is_wanted = true}, &number);
    spelling->numbers++;
    spelling->logicals += is_logical;
    spelling->wholes += is_whole;
    spelling->fractions += number.value != floor(fabs(creal(number.value)));
}

static void add_text(Spelling *spelling, Cell cell)
{
    bool may_be_slip = false;
    if (cell_is_overflow(cell)) {
        spelling->overflows++;
    } else if (is_quantity(cell)) {
        spelling->near_values++;
        spelling->quantities++;
        spelling->fractions += cell.begin[strspn(cell.begin, digits)] != ' ';
    } else if (is_code(cell, &may_be_slip)) {
        spelling->codes++;
        spelling->slips += may_be_slip;
        spelling->inner_slips += may_be_slip && is_between(*cell.begin, '0', '9');
    } else {
        ++*(cell_resembles_value(cell) ? &spelling->near_values : &spelling->words);
    }
}

void strip_add(Fault *fault, Strip *strip, Cell cell)
{
    Spelling *spelling = &strip->spelling;
    const CellKind kind = cell_kind(cell);
    spelling->cells++;
    spelling->quoted +=
        cell.is_quoted && !(kind == CELL_NUMBER && memchr(cell.begin, ',', cell_length(cell)));
    spelling->missing += kind == CELL_MISSING;
    spelling->malformed += kind == CELL_MALFORMED;
    if (kind == CELL_NUMBER)
        add_number(spelling, cell);
    else if (kind == CELL_TEXT)
        add_text(spelling, cell);
    label_from_cell(fault, &strip->labels, cell, true);
}

void label_from_cell(Fault *fault, Labels *labels, Cell cell, bool is_new)
{
    const bool is_guarded = cell.begin < cell.end && *cell.begin == '\'' && label_needs_guard(cell.begin + 1);
    const Index start = labels->bytes - !is_new;
    cell.begin += is_guarded;
    (is_new ? labels_add : labels_extend)(fault, labels, cell.begin, cell_length(cell));
    if (!cell.is_quoted || faulted(fault) || labels->count == 0)
        return;
    char *kept = labels->texts + start;
    for (const char *at = kept; *at; at += at[0] == '"' && at[1] == '"' ? 2 : 1)
        *kept++ = *at;
    *kept = '\0';
    labels->bytes = kept + 1 - labels->texts;
}

bool spelling_is_text(const Spelling *spelling)
{
    const Index names = spelling_names(spelling), numbers = spelling->numbers;
    if (spelling->overflows > 0)
        return false;
    if (numbers == 0)
        return names + spelling->near_values > spelling->malformed &&
               !(spelling_has_units(spelling) && spelling->fractions > 0);
    return names + spelling->wholes == spelling->cells &&
           (names > numbers || (names > 0 && numbers == spelling->logicals) ||
            spelling->codes > spelling->inner_slips);
}

bool spelling_rests_on_slips(const Spelling *spelling)
{
    const Index names = spelling_names(spelling);
    return names > 0 && spelling->slips == names && spelling->numbers >= names;
}

void strip_warn_of_code(Reader *reader, const Strip *strip, Index line, const char *option)
{
    Index i = 0;
    while (i < strip->labels.count - 1 && cell_kind(cell_of(label_at(&strip->labels, i))) != CELL_TEXT)
        i++;
    const char *code = label_at(&strip->labels, i);
    reader_warn(reader,
                "line %" PRId64 " has %s, so the numbers beside it were taken for labels; if that cell is a "
                "mistyped number, correct it, and if not, say so with %s",
                line, excerpt(code, strlen(code)).text, option);
}

bool labels_recur(Fault *fault, const Labels *rows, const Labels *columns)
{
    return index_min(rows->count, columns->count) >= 2 && !labels_find_repeat(fault, rows) &&
           labels_compare(fault, rows, columns, NULL).relation <= LABELS_NESTED;
}

bool labels_count_from(const Labels *labels, uint64_t first)
{
    for (Index i = 0; i < labels->count; i++) {
        uint64_t value = 0;
        const char *end = number_scan_count(label_at(labels, i), &value);
        if (!end || *end || value != first + (uint64_t)i)
            return false;
    }
    return labels->count > 0;
}

bool labels_count_up(const Labels *labels)
{
    enum { TOO_MANY_FOR_CHANCE = 4 };
    uint64_t first = 0;
    return labels->count >= 2 && number_scan_count(label_at(labels, 0), &first) &&
           labels_count_from(labels, first) &&
           (first == 1 ? labels->count >= TOO_MANY_FOR_CHANCE
                       : first == 0 || (first >= 1800 && first <= 2200));
}

static bool is_numbered(Cell cell, const char *stem)
{
    const size_t length = strlen(stem);
    return cell_length(cell) > length && strncmp(cell.begin, stem, length) == 0 &&
           length + strspn(cell.begin + length, "0123456789.") >= cell_length(cell);
}

bool header_is_empty(Cell cell)
{
    return cell.begin == cell.end || is_numbered(cell, "Unnamed: ") || is_numbered(cell, "...");
}

bool header_may_be_quantity(Cell cell)
{
    return CELL_IS_ONE_OF(cell, "index", "code", "name", "rn") || cell_equals(cell, "Id");
}

bool header_is_identifier(Cell cell)
{
    if (header_may_be_quantity(cell) ||
        CELL_IS_ONE_OF(cell, "id", "id1", "id2", "iid", "iid1", "iid2", "fid", "fid1", "fid2", "eid", "uid",
                       "identifier", "rowid", "rowname", "rownames", "row.names", "row_names", "...1",
                       "Unnamed: 0"))
        return true;
    if (cell_length(cell) < 4)
        return false;
    const Cell start = {cell.begin, cell.begin + 3, false}, end = {cell.end - 3, cell.end, false};
    return CELL_IS_ONE_OF(start, "id_") || CELL_IS_ONE_OF(end, "_id", ".id", "-id", " id") ||
           (is_between(end.begin[0], 'a', 'z') && end.begin[1] == 'I' && (end.begin[2] | ' ') == 'd');
}

bool are_sibling_codes(Cell first, Cell second)
{
    const size_t length = cell_length(first);
    return length >= 2 && length == cell_length(second) &&
           memcmp(first.begin, second.begin, length - 2) == 0 && strspn(first.end - 2, capitals) >= 2 &&
           strspn(second.end - 2, capitals) >= 2;
}
