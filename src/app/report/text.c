#include "app/report/text.h"

#include "base/message.h"

#include <stdarg.h>
#include <string.h>

enum { LINE_WIDTH = 80 };

Phrase phrase(const char *format, ...)
{
    Phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

const char *plural(Index count)
{
    return count == 1 ? "" : "s";
}

/* Three significant digits, never with an exponent. */
static Phrase phrase_amount(double amount, const char *prefix, const char *unit)
{
    const int decimals = amount == 0 || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
    return phrase("%.*f %s%s", decimals, amount, prefix, unit);
}

Phrase phrase_seconds(double seconds)
{
    if (seconds >= 7200)
        return phrase_amount(seconds / 3600, "", "h");
    if (seconds >= 120)
        return phrase_amount(seconds / 60, "", "min");
    return seconds >= 1 ? phrase_amount(seconds, "", "s") : phrase_amount(seconds * 1e3, "m", "s");
}

Phrase phrase_bytes(double bytes)
{
    static const char *const prefixes[] = {"Ki", "Mi", "Gi", "Ti"};
    size_t power = 0;
    for (bytes /= 1024; bytes >= 1024 && power + 1 < COUNT_OF(prefixes); power++)
        bytes /= 1024;
    return phrase_amount(bytes, prefixes[power], "B");
}

Phrase phrase_rate(double per_second, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    size_t power = 0;
    for (; per_second >= 1000 && power + 1 < COUNT_OF(prefixes); power++)
        per_second /= 1000;
    return phrase_amount(per_second, prefixes[power], unit);
}

Phrase phrase_scalar(Scalar value, bool is_complex, int digits)
{
    /* Adding zero turns -0 into 0. */
    const double real = creal(value) + 0.0, imaginary = cimag(value) + 0.0;
    return is_complex ? phrase("%.*g%+.*gi", digits, real, digits, imaginary) : phrase("%.*g", digits, real);
}

void print_plain(FILE *out, const char *text)
{
    for (; *text; text++) {
        const unsigned char c = (unsigned char)*text;
        if (strncmp(text, OPTION_MARK, strlen(OPTION_MARK)) == 0) {
            fputs("--", out);
            text++;
        } else if ((c < ' ' && c != '\n' && c != '\t') || c == 0x7f) {
            fprintf(out, "\\x%02x", c);
        } else {
            fputc(c, out);
        }
    }
}

void print_wrapped(FILE *out, const char *text, int at, int indent)
{
    for (bool is_first = true; *text; is_first = false) {
        const int length = (int)strcspn(text, " ");
        if (!is_first && at + 1 + length > LINE_WIDTH)
            at = fprintf(out, "\n%*s", indent, "") - 1;
        else if (!is_first)
            at += fprintf(out, " ");
        at += fprintf(out, "%.*s", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', out);
}
