#include "file/text/cells.h"

#include <string.h>
#include <strings.h>

static const char digits[] = "0123456789", capitals[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

static bool is_among(char c, const char *characters)
{
    return c != '\0' && strchr(characters, c) != NULL;
}

static bool is_letter(char c)
{
    return (c | ' ') >= 'a' && (c | ' ') <= 'z';
}

/* The bytes of the space at `at`, or 0. No-break spaces come with text that was pasted from a page. */
static int space_at(const char *at, const char *end, char separator)
{
    if (at < end && (*at == ' ' || (*at == '\t' && separator != '\t')))
        return 1;
    return end - at >= 2 && at[0] == '\xC2' && at[1] == '\xA0' ? 2 : 0;
}

static const char *skip_space(const char *at, const char *end, char separator)
{
    for (int bytes; (bytes = space_at(at, end, separator));)
        at += bytes;
    return at;
}

static Cell trimmed(const char *begin, const char *end, bool is_quoted)
{
    begin = skip_space(begin, end, SEPARATOR_NONE);
    while (end > begin &&
           (space_at(end - 1, end, SEPARATOR_NONE) || (end - begin >= 2 && space_at(end - 2, end, 0) == 2)))
        end -= end[-1] == '\xA0' ? 2 : 1;
    return (Cell){begin, end, is_quoted};
}

/* As in "Top 10 % by income", quoted or with further cells after it. */
static bool is_inside_label(const char *line, const char *before, const char *mark, char separator)
{
    enum { REACH = 256 };
    const char *from = before - index_min(before - line, REACH);
    const char *quote = memrchr(from, '"', (size_t)(before - from));
    if (quote && (quote == line || quote[-1] == separator) && quote[1] != separator && strchr(mark, '"'))
        return true;
    if (separator == SEPARATOR_SPACES || separator == SEPARATOR_NONE || !strchr(mark, separator))
        return false;
    const char *boundary = memrchr(from, separator, (size_t)(before - from));
    const Cell start = trimmed(boundary ? boundary + 1 : from, before, false);
    return cell_length(start) > 0 && is_letter(*start.begin) && memchr(start.begin, ' ', cell_length(start));
}

/* A mark counts only after a number and before words, as in "1 2 # note": "5 %" and "Item #" are cells. */
static const char *content_end(const char *line, char separator)
{
    const char *mark = line + strcspn(line, "#%\x1a");
    for (; *mark && *mark != '\x1a'; mark += 1 + strcspn(mark + 1, "#%\x1a")) {
        const char *before = mark;
        while (before > line && is_among(before[-1], " \t"))
            before--;
        const bool follows_number = before > line && before < mark && is_among(before[-1], "0123456789.ij)");
        const bool has_words = *mark == '#' ? mark[1] == ' ' || (mark[1] >= 'a' && mark[1] <= 'z')
                                            : mark[1] == ' ' && is_letter(mark[2]);
        if (follows_number && has_words && !is_inside_label(line, before, mark, separator))
            return before;
    }
    return *mark && mark[1] ? mark + strlen(mark) : mark; /* DOS ends a file with \x1a */
}

Cells cells_of(const char *line, char separator)
{
    return (Cells){line, content_end(line, separator), separator,
                   separator == SEPARATOR_SPACES && is_letter(*line) && !strpbrk(line, " \t")};
}

static bool ends_cell(const Cells *cells, const char *at)
{
    return at == cells->end || *at == cells->separator ||
           (cells->separator == SEPARATOR_SPACES && *at == '\t') ||
           (cells->has_hard_spaces && space_at(at, cells->end, 0));
}

/* The closing quote of a cell that is quoted as a whole, or NULL. */
static const char *closing_quote(const Cells *cells, const char *opening)
{
    for (const char *at = opening + 1; at < cells->end; at++) {
        if (*at != *opening)
            continue;
        if (at + 1 == cells->end || at[1] != *opening) {
            const bool is_last = ends_cell(cells, at + 1) ||
                                 ends_cell(cells, skip_space(at + 1, cells->end, cells->separator));
            return is_last ? at : NULL;
        }
        at++;
    }
    return NULL;
}

/* The bracket that closes a complex number such as (1, 2), or else `opening`. */
static const char *closing_bracket(const Cells *cells, const char *opening)
{
    enum { REACH = 128 };
    const char *closing = memchr(opening, ')', (size_t)index_min(cells->end - opening, REACH));
    Number number;
    return closing && number_parse(opening, closing + 1, (NumberRules){0}, &number) ? closing : opening;
}

static const char *plain_end(const Cells *cells, const char *at)
{
    if (cells->separator != SEPARATOR_SPACES) {
        const char *separator = memchr(at, cells->separator, (size_t)(cells->end - at));
        return separator ? separator : cells->end;
    }
    while (!ends_cell(cells, at))
        at++;
    return at;
}

/* MATLAB prints 1 + 2i with spaces inside. */
static const char *complex_end(const Cells *cells, const char *real_end)
{
    const char *sign = skip_space(real_end, cells->end, 0);
    if (cells->end - sign < 3 || (*sign != '+' && *sign != '-') || sign[1] != ' ')
        return real_end;
    const char *end = plain_end(cells, skip_space(sign + 1, cells->end, 0));
    return is_among(end[-1], "ijm") ? end : real_end;
}

bool cells_next(Cells *cells, Cell *cell)
{
    if (!cells->at)
        return false;
    const bool is_spaced = cells->separator == SEPARATOR_SPACES;
    const char *begin = skip_space(cells->at, cells->end, cells->separator);
    if (is_spaced && begin == cells->end)
        return false;
    const char first = (char)(begin < cells->end ? *begin : '\0');
    const char *quote = first == '"' || first == '\'' ? closing_quote(cells, begin) : NULL;
    const char *end = plain_end(cells, quote ? quote : first == '(' ? closing_bracket(cells, begin) : begin);
    if (is_spaced && !quote)
        end = complex_end(cells, end);
    *cell = quote ? trimmed(begin + 1, quote, true) : trimmed(begin, end, false);
    cells->at = end == cells->end ? NULL : end + !is_spaced;
    return true;
}

/* Such as #N/A, #DIV/0! and #NAME?, in any language of the spreadsheet. */
static bool starts_with_spreadsheet_error(const char *text)
{
    if (*text != '#')
        return false;
    const size_t hashes = strspn(text, "#");
    if (hashes >= 3)
        return is_among(text[hashes], ",;\t") && is_among(text[hashes + 1], "0123456789-#");
    const char *end = text + 1 + strspn(text + 1, capitals);
    end += strspn(end, "/0");
    return (end - text > 2 && is_among(*end, "!?")) || strncmp(text, "#N/A", 4) == 0 ||
           strncmp(text, "#N/D", 4) == 0 || (strncmp(text, "#NV", 3) == 0 && !is_letter(text[3]));
}

bool cell_is_among(Cell cell, const char *const *words)
{
    for (; *words; words++)
        if ((**words | ' ') == (*cell.begin | ' ') && strlen(*words) == cell_length(cell) &&
            strncasecmp(cell.begin, *words, cell_length(cell)) == 0)
            return true;
    return false;
}

static bool is_missing_marker(Cell cell)
{
    return CELL_IS_ONE_OF(cell, "na", "n/a", "n.a.", "n.d.", "<na>", "null", "none", "nil", "missing", "nat",
                          "?", "-", "--", ".", "\\n", "\xE2\x80\x93", "\xE2\x80\x94") ||
           starts_with_spreadsheet_error(cell.begin);
}

/* Spreadsheets write them in their user's language. */
static bool is_true(Cell cell)
{
    return CELL_IS_ONE_OF(cell, "true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar");
}

bool cell_is_logical(Cell cell)
{
    return is_letter(*cell.begin) &&
           (is_true(cell) || CELL_IS_ONE_OF(cell, "false", "falsch", "faux", "falso", "onwaar"));
}

/* 2024Q1. Fortran's quadruple precision has that exponent mark too, but after a decimal point. */
static bool is_quarter(Cell cell)
{
    return cell_length(cell) == 6 && is_among(cell.begin[4], "Qq") && is_among(cell.begin[5], "1234") &&
           strspn(cell.begin, digits) == 4;
}

bool cell_parse_exactly(Cell cell, NumberRules rules, Number *number, double *remainder)
{
    if (number_parse_exactly(cell.begin, cell.end, rules, number, remainder))
        return !is_quarter(cell);
    *number = (Number){.value = is_true(cell)};
    *remainder = 0;
    return cell_is_logical(cell);
}

bool cell_parse(Cell cell, NumberRules rules, Number *number)
{
    double remainder;
    return cell_parse_exactly(cell, rules, number, &remainder);
}

/* 2024-01, 1/2/24, 12:30 or 01.02.2024. */
static bool is_date_or_time(Cell cell)
{
    const char *at = cell.begin + strspn(cell.begin, digits);
    if (at == cell.begin || at + 1 >= cell.end || !is_among(at[1], digits))
        return false;
    const char *next = at + 1 + strspn(at + 1, digits);
    const bool is_dotted = *at == '.' && next - at <= 3 && next + 2 < cell.end && *next == '.';
    for (const char *rest = at; rest < cell.end; rest++)
        if (is_among(*rest, ",;\t|"))
            return false;
    const bool is_fraction = *at == '/' && next == cell.end && next - at <= 4 && at - cell.begin <= 3;
    return is_dotted || (is_among(*at, "-/:") && !is_fraction);
}

CellKind cell_kind(Cell cell)
{
    Number number;
    if (cell.begin == cell.end)
        return CELL_EMPTY;
    if (cell_parse(cell, (NumberRules){0}, &number))
        return CELL_NUMBER;
    if (is_missing_marker(cell))
        return CELL_MISSING;
    bool has_digit = false;
    for (const char *at = cell.begin; at < cell.end; at++) {
        if (is_letter(*at) && !(has_digit && is_among(*at, "eEdDij")))
            return CELL_TEXT;
        has_digit |= is_among(*at, digits);
    }
    return has_digit && !is_date_or_time(cell) && !cell_is_interval(cell) ? CELL_MALFORMED : CELL_TEXT;
}

bool cell_resembles_value(Cell cell)
{
    static const char full_width[] = "\xEF\xBC";
    if (is_date_or_time(cell) || is_quarter(cell) || cell_is_interval(cell))
        return false;
    for (const char *at = cell.begin + 1; at + 1 < cell.end; at++)
        if (is_among(at[-1], digits) && *at == '.' && is_among(at[1], digits))
            return true;
    return is_among(cell.begin[is_among(*cell.begin, "+-<>~")], digits) ||
           strncmp(cell.begin, full_width, strlen(full_width)) == 0;
}

static bool is_number_between(const char *begin, const char *end)
{
    const Cell cell = trimmed(begin, end, false);
    Number number;
    return number_parse(cell.begin, cell.end, (NumberRules){0}, &number);
}

bool cell_is_interval(Cell cell)
{
    const bool is_bracketed =
        cell_length(cell) > 2 && is_among(*cell.begin, "([") && is_among(cell.end[-1], ")]");
    const char *const joints[] = {is_bracketed ? "," : " - ", "\xE2\x80\x93"};
    for (size_t i = 0; i < COUNT_OF(joints); i++) {
        const char *joint = memmem(cell.begin, cell_length(cell), joints[i], strlen(joints[i]));
        if (joint && is_number_between(cell.begin + is_bracketed, joint) &&
            is_number_between(joint + strlen(joints[i]), cell.end - is_bracketed))
            return true;
    }
    return false;
}

bool cell_is_unit(Cell cell)
{
    return cell.begin < cell.end && is_among(*cell.begin, "([") && !cell_is_interval(cell);
}

bool cell_is_overflow(Cell cell)
{
    enum { NARROWEST_FIELD = 4 };
    return cell_length(cell) >= NARROWEST_FIELD && strspn(cell.begin, "*") >= cell_length(cell);
}

bool cell_equals(Cell cell, const char *text)
{
    const char *at = cell.begin;
    for (; at < cell.end && *at == *text; text++)
        at += cell.is_quoted && *at == '"' && at + 1 < cell.end && at[1] == '"' ? 2 : 1;
    return at == cell.end && *text == '\0';
}

/* A lone "" is how pandas writes the missing value of a single column. */
bool line_is_blank(const char *line)
{
    return line[strspn(line, " \t\f\v\x1a,;|\"\xC2\xA0")] == '\0' && strcmp(line, "\"\"") != 0;
}

const char *line_comment(const char *line)
{
    line += strspn(line, " \t");
    if (*line == '"' && line[1] == '#' && line[2] == ' ')
        line++;
    const bool is_comment = is_among(*line, "#%!") || strncmp(line, "//", 2) == 0;
    return is_comment && !starts_with_spreadsheet_error(line) ? line + strspn(line, "#%!/") : NULL;
}

const char *separator_name(char separator)
{
    switch (separator) {
    case ',':
        return "text with commas";
    case ';':
        return "text with semicolons";
    case '\t':
        return "text with tabs";
    case '|':
        return "text with bars";
    case SEPARATOR_SPACES:
        return "text with spaces";
    default:
        return "text";
    }
}

bool label_needs_guard(const char *label)
{
    return is_among(label[strspn(label, "' ")], "=+-@#");
}
