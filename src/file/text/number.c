#include "file/text/number.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *at, *end;
    NumberRules rules;
    unsigned form;
    double remainder; /* of the last real number */
    bool has_underflow;
} Scan;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static char peek(const Scan *scan)
{
    return (char)(scan->at < scan->end ? *scan->at : '\0');
}

static bool accept_one_of(Scan *scan, const char *characters)
{
    const char next = peek(scan);
    while (*characters && *characters != next)
        characters++;
    scan->at += *characters != '\0';
    return *characters != '\0';
}

static bool accept_word(Scan *scan, const char *word)
{
    const size_t length = strlen(word);
    if ((size_t)(scan->end - scan->at) < length || strncasecmp(scan->at, word, length) != 0)
        return false;
    scan->at += length;
    return true;
}

static Index skip_digits(Scan *scan)
{
    const char *first = scan->at, *at = first;
    while (at < scan->end && is_digit(*at))
        at++;
    scan->at = at;
    return at - first;
}

static void skip_spaces(Scan *scan)
{
    while (accept_one_of(scan, " \t"))
        continue;
}

/* -1, 1, or 0 if there is none. */
static int scan_sign(Scan *scan)
{
    if (is_digit(peek(scan)))
        return 0;
    if (accept_one_of(scan, "-") || (peek(scan) == '\xE2' && accept_word(scan, "\xE2\x88\x92")))
        return -1;
    return accept_one_of(scan, "+");
}

/* Digits with marks among them. Gives the decimal mark, or 0. */
static bool scan_mantissa(Scan *scan, bool allows_comma, char *decimal_mark)
{
    const char *marks = allows_comma ? ".," : ".";
    const bool starts_with_zero = peek(scan) == '0';
    const Index leading = skip_digits(scan);
    const char first = peek(scan);
    *decimal_mark = '\0';
    if (!accept_one_of(scan, marks))
        return leading > 0;
    Index following = skip_digits(scan);
    const bool may_be_grouped = leading >= 1 && leading <= 3 && !starts_with_zero && following == 3;
    const char other = first == '.' ? ',' : '.';
    if (may_be_grouped && allows_comma && (peek(scan) == first || peek(scan) == other)) {
        while (following == 3 && peek(scan) == first && accept_one_of(scan, marks))
            following = skip_digits(scan);
        if (peek(scan) == other && accept_one_of(scan, marks))
            skip_digits(scan);
        *decimal_mark = other;
        scan->form |= SHOWS_THOUSANDS | (other == '.' ? SHOWS_DECIMAL_POINT : SHOWS_DECIMAL_COMMA);
        return following == 3;
    }
    const bool is_open = may_be_grouped && (peek(scan) | ' ') != 'e' && (peek(scan) | ' ') != 'd';
    if (is_open)
        scan->form |= first == '.' ? SHOWS_EITHER_POINT : SHOWS_EITHER_COMMA;
    else
        scan->form |= first == '.' ? SHOWS_DECIMAL_POINT : SHOWS_DECIMAL_COMMA;
    *decimal_mark = (char)(is_open && scan->rules.thousands_mark == first ? other : first);
    return leading + following > 0;
}

/* Gives the exponent's sign and digits, which may be none. Fortran drops the letter before three digits. */
static const char *scan_exponent(Scan *scan, bool has_fraction)
{
    const char *start = scan->at;
    if (start == scan->end)
        return start;
    const bool has_letter = accept_one_of(scan, "eEdDqQ");
    const char *exponent = scan->at;
    const bool has_sign = scan_sign(scan) != 0;
    const Index digits = skip_digits(scan);
    const bool is_last = scan->at == scan->end || peek(scan) == ',' || peek(scan) == ')';
    if (has_letter ? digits > 0 : has_fraction && has_sign && digits == 3 && is_last)
        return exponent;
    scan->at = start;
    return start;
}

/* 17 digits name a double, but a whole number past 2^53 or a longer decimal means itself. */
static bool is_longer_than_double(const char *digits, const char *end, double value)
{
    enum { DOUBLE_DIGITS = 17 };
    while (*digits == '0' || *digits == '.')
        digits++;
    const Index length = end - digits;
    return isfinite(value) && (value >= 0x1p53 || length > DOUBLE_DIGITS + 1 ||
                               (length > DOUBLE_DIGITS && !strchr(digits, '.')));
}

/* Subtracts the double's own decimals from these, column by column. */
static double find_remainder(const char *digits, double value, locale_t neutral)
{
    enum { EXTRA_PLACES = 20, PLACE_LIMIT = 300 };
    const int whole = (int)strcspn(digits, "."), length = (int)strlen(digits);
    const int places = (int)index_min(length - whole + EXTRA_PLACES, PLACE_LIMIT);
    char own[NUMBER_LENGTH_LIMIT + PLACE_LIMIT + 4]; /* with a leading zero, for a carry */
    const locale_t earlier = uselocale(neutral);
    const int own_length = snprintf(own, sizeof own, "%0*.*f", whole + 2 + places, places, value);
    uselocale(earlier);
    long double difference = '0' - own[0];
    for (int i = 0; i + 1 < own_length; i++)
        if (i != whole)
            difference = 10 * difference + ((i < length ? digits[i] : '0') - own[i + 1]);
    return (double)(difference / powl(10, places));
}

/* Up to 15 digits and their power of ten are both exact doubles, so one division rounds rightly (Clinger). */
static bool convert_short(const char *mantissa, const char *mantissa_end, char decimal_mark, double *value)
{
    enum { EXACT_DIGITS = 15 };
    if (FLT_EVAL_METHOD != 0 || mantissa_end - mantissa > EXACT_DIGITS)
        return false;
    int64_t whole = 0, power = 1;
    for (bool is_fraction = false; mantissa < mantissa_end; mantissa++) {
        is_fraction |= *mantissa == decimal_mark;
        if (is_digit(*mantissa)) {
            whole = 10 * whole + (*mantissa - '0');
            power *= is_fraction ? 10 : 1;
        }
    }
    *value = (double)whole / (double)power;
    return true;
}

static double convert(const char *mantissa, const char *mantissa_end, char decimal_mark, Scan exponent,
                      double *remainder)
{
    char plain[NUMBER_LENGTH_LIMIT + 4], *end = plain;
    for (; mantissa < mantissa_end; mantissa++)
        if (is_digit(*mantissa) || *mantissa == decimal_mark)
            *end++ = (char)(*mantissa == decimal_mark ? '.' : *mantissa);
    const bool has_exponent = exponent.at < exponent.end;
    if (has_exponent) {
        end = stpcpy(end, scan_sign(&exponent) < 0 ? "e-" : "e");
        end = mempcpy(end, exponent.at, (size_t)(exponent.end - exponent.at));
    }
    *end = '\0';
    const locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const double value = strtod_l(plain, NULL, neutral);
    *remainder =
        !has_exponent && is_longer_than_double(plain, end, value) ? find_remainder(plain, value, neutral) : 0;
    freelocale(neutral);
    if (value == 0 && strcspn(plain, "123456789") < strcspn(plain, "e"))
        *remainder = DBL_TRUE_MIN;
    return value;
}

static bool scan_magnitude(Scan *scan, bool allows_comma, double *value)
{
    if ((peek(scan) | ' ') == 'i' || (peek(scan) | ' ') == 'n') {
        *value = (peek(scan) | ' ') == 'i' ? INFINITY : NAN;
        return accept_word(scan, "infinity") || accept_word(scan, "inf") || accept_word(scan, "nan");
    }
    const char *mantissa = scan->at;
    char decimal_mark;
    if (!scan_mantissa(scan, allows_comma, &decimal_mark))
        return false;
    const char *mantissa_end = scan->at, *exponent = scan_exponent(scan, decimal_mark == '.');
    if (scan->at - mantissa > NUMBER_LENGTH_LIMIT)
        return false;
    *value = scan->remainder = 0;
    if (scan->rules.is_wanted &&
        (exponent < scan->at || !convert_short(mantissa, mantissa_end, decimal_mark, value)))
        *value = convert(mantissa, mantissa_end, decimal_mark, (Scan){.at = exponent, .end = scan->at},
                         &scan->remainder);
    scan->has_underflow |= *value == 0 && scan->remainder != 0;
    return true;
}

static bool scan_real(Scan *scan, bool allows_comma, double *value)
{
    const int sign = scan_sign(scan);
    if (!scan_magnitude(scan, allows_comma, value))
        return false;
    *value = sign < 0 ? -*value : *value;
    scan->remainder = sign < 0 ? -scan->remainder : scan->remainder;
    return true;
}

static bool scan_imaginary_unit(Scan *scan)
{
    const char *start = scan->at;
    accept_one_of(scan, "*");
    if (!accept_word(scan, "im") && !accept_one_of(scan, "ijIJ")) {
        scan->at = start;
        return false;
    }
    scan->form |= SHOWS_IMAGINARY;
    return true;
}

static bool scan_complex(Scan *scan, bool is_bracketed, double parts[2])
{
    if (!scan_real(scan, !is_bracketed, &parts[0]))
        return false;
    if (scan->at == scan->end)
        return !is_bracketed; /* (5) is an accountant's -5 */
    if (scan_imaginary_unit(scan)) {
        parts[1] = parts[0];
        parts[0] = 0;
        return true;
    }
    skip_spaces(scan);
    if (is_bracketed && accept_one_of(scan, ",")) {
        skip_spaces(scan);
        scan->form |= SHOWS_IMAGINARY;
        return scan_real(scan, false, &parts[1]);
    }
    const int sign = scan_sign(scan);
    skip_spaces(scan);
    /* Older NumPy writes 1+-2j. */
    if (sign == 0 || !scan_real(scan, !is_bracketed, &parts[1]))
        return false;
    parts[1] = sign < 0 ? -parts[1] : parts[1];
    return scan_imaginary_unit(scan);
}

bool number_parse_exactly(const char *text, const char *end, NumberRules rules, Number *number,
                          double *remainder)
{
    const bool is_bracketed = end - text >= 2 && *text == '(' && end[-1] == ')';
    Scan scan = {text + is_bracketed, end - is_bracketed, rules, 0, 0, false};
    double parts[2] = {0, 0};
    skip_spaces(&scan);
    if (!scan_complex(&scan, is_bracketed, parts))
        return false;
    skip_spaces(&scan);
    memcpy(&number->value, parts, sizeof parts);
    number->form = scan.form;
    *remainder = scan.form & SHOWS_IMAGINARY ? 0 : scan.remainder;
    if (scan.has_underflow && number->value == 0)
        *remainder = DBL_TRUE_MIN;
    return scan.at == scan.end;
}

bool number_parse(const char *text, const char *end, NumberRules rules, Number *number)
{
    double remainder;
    return number_parse_exactly(text, end, rules, number, &remainder);
}

const char *number_scan_count(const char *text, uint64_t *count)
{
    if (!is_digit(*text))
        return NULL;
    for (*count = 0; is_digit(*text); text++)
        *count = *count >= UINT64_MAX / 10 ? UINT64_MAX : 10 * *count + (uint64_t)(*text - '0');
    return text;
}

char *number_format(char text[NUMBER_TEXT_SIZE], double value)
{
    const locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0), earlier = uselocale(neutral);
    int length = snprintf(text, NUMBER_TEXT_SIZE, "%.15g", value);
    if (strtod(text, NULL) != value)
        length = snprintf(text, NUMBER_TEXT_SIZE, "%.17g", value);
    uselocale(earlier);
    freelocale(neutral);
    return text + length;
}
