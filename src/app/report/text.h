/* Words and numbers as people read them. */
#pragma once

#include "base/fault.h"
#include "base/scalar.h"

#include <stdio.h>

/* Returned by value, so that several can stand in one printf. */
typedef struct {
    char text[64];
} Phrase;

Phrase phrase(const char *format, ...) PRINTF_LIKE(1);
/* "s", unless there is one. */
const char *plural(Index count);
Phrase phrase_seconds(double seconds);
Phrase phrase_bytes(double bytes);
/* A rate with a decimal prefix on its unit: "41.2 TFLOP/s". */
Phrase phrase_rate(double per_second, const char *unit);
Phrase phrase_scalar(Scalar value, bool is_complex, int digits);

/* Prints text from outside, with its control characters made visible. Line ends are kept, and a message's
 * options get their dashes. */
void print_plain(FILE *out, const char *text);
/* Prints `text` and a line end, from column `at`, wrapping to lines that start at column `indent`. */
void print_wrapped(FILE *out, const char *text, int at, int indent);
