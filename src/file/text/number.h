/* Numbers as text. The locale changes nothing here. */
#pragma once

#include "base/scalar.h"

enum { NUMBER_LENGTH_LIMIT = 1100, NUMBER_TEXT_SIZE = 32 };

/* How a number is written; these are bits. */
enum {
    SHOWS_DECIMAL_POINT = 1,
    SHOWS_DECIMAL_COMMA = 2,
    SHOWS_EITHER_POINT = 4, /* 1.234 */
    SHOWS_EITHER_COMMA = 8, /* 1,234 */
    SHOWS_THOUSANDS = 16,   /* 1,234.5 or 1.234.567 */
    SHOWS_IMAGINARY = 32
};

typedef struct {
    bool is_wanted;      /* else only the form is examined, which is faster */
    char thousands_mark; /* which of '.' and ',' is no decimal mark in 1.234 or 1,234; 0 for neither */
} NumberRules;

typedef struct {
    Scalar value;
    unsigned form;
} Number;

/* True if the whole text is one number: 1.5, 1,5, 1.5D-3, 1.5-300, inf, nan, 1+2i, (1+2j), 2im or (1,2). */
bool number_parse(const char *text, const char *end, NumberRules rules, Number *number);
/* Also gives what the value lacks of a real number that spells out more digits than a double has. A number
 * that underflows to zero lacks DBL_TRUE_MIN. */
bool number_parse_exactly(const char *text, const char *end, NumberRules rules, Number *number,
                          double *remainder);

/* Skips digits, and saturates at UINT64_MAX. NULL if there are none. */
const char *number_scan_count(const char *text, uint64_t *count);

/* Writes few digits that read back as the same bits, and returns their end. */
char *number_format(char text[NUMBER_TEXT_SIZE], double value);
