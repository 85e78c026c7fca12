#include "file/text/marks.h"

#include <inttypes.h>
#include <stdio.h>

void marks_note(Marks *marks, unsigned form, Index line, Cell cell)
{
    for (int bit = 0; form & ~marks->forms && bit < FORM_BITS; bit++)
        if ((form & ~marks->forms) >> bit & 1) {
            marks->examples[bit].line = line;
            marks->examples[bit].text = excerpt(cell.begin, cell_length(cell));
        }
    marks->forms |= form;
}

static int lowest_bit(unsigned bits)
{
    return __builtin_ctz(bits);
}

static Status refuse_marks(Reader *reader, const Marks *marks, unsigned first, unsigned second)
{
    const int a = lowest_bit(marks->forms & first), b = lowest_bit(marks->forms & second);
    return reader_refuse(reader,
                         "the decimal mark is ambiguous: line %" PRId64 " has %s and line %" PRId64
                         " has %s; use one decimal mark throughout, and no thousands separators",
                         marks->examples[a].line, marks->examples[a].text.text, marks->examples[b].line,
                         marks->examples[b].text.text);
}

/* Nothing but numbers like 1,234. With semicolons between them, the mark is most likely a decimal one. */
static Status settle_lone_mark(Reader *reader, const Marks *marks, char separator)
{
    const bool is_comma = marks->forms & SHOWS_EITHER_COMMA;
    const int bit = lowest_bit(is_comma ? SHOWS_EITHER_COMMA : SHOWS_EITHER_POINT);
    if (separator == ';')
        reader_warn(reader, "%s on line %" PRId64 " was read with a decimal %s, not a thousands separator",
                    marks->examples[bit].text.text, marks->examples[bit].line, is_comma ? "comma" : "point");
    else if (is_comma)
        return reader_refuse(reader,
                             "%s on line %" PRId64
                             " is ambiguous: the comma may be a decimal comma or a thousands "
                             "separator; write decimal points, and no thousands separators",
                             marks->examples[bit].text.text, marks->examples[bit].line);
    return STATUS_OK;
}

static Status find_decimal_mark(Reader *reader, const Marks *marks, char separator, NumberRules *rules)
{
    const unsigned forms = marks->forms;
    const unsigned points = SHOWS_DECIMAL_POINT | SHOWS_EITHER_POINT,
                   commas = SHOWS_DECIMAL_COMMA | SHOWS_EITHER_COMMA;
    const bool has_point = forms & SHOWS_DECIMAL_POINT, has_comma = forms & SHOWS_DECIMAL_COMMA;
    if (forms & SHOWS_THOUSANDS && has_point != has_comma) {
        rules->thousands_mark = has_point ? ',' : '.';
        reader_remark(reader, "'%c' separates thousands", rules->thousands_mark);
        return STATUS_OK;
    }
    if (forms & points && forms & commas)
        return refuse_marks(reader, marks, points, commas);
    if (forms & commas)
        reader_remark(reader, "decimal commas");
    return !has_point && !has_comma && forms & (points | commas) ? settle_lone_mark(reader, marks, separator)
                                                                 : STATUS_OK;
}

Status marks_settle(Reader *reader, const Marks *marks, char separator, NumberRules *rules)
{
    rules->is_wanted = true;
    reader->type = marks->forms & SHOWS_IMAGINARY ? TYPE_COMPLEX128 : TYPE_FLOAT64;
    snprintf(reader->stored_type, sizeof reader->stored_type, "%s", type_name(reader->type));
    return find_decimal_mark(reader, marks, separator, rules);
}
