#include "command/value.h"

#include "command/command.h"
#include "file/text/number.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool parse_choice(const Option *option, const char *text, int *value)
{
    *value = option->first_choice;
    for (const char *choice = option->value; *choice; ++*value) {
        const size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncmp(choice, text, length) == 0)
            return true;
        choice += length + (choice[length] == '|');
    }
    return false;
}

static bool parse_unsigned(const char *text, uint64_t *value)
{
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && errno == 0;
}

static bool parse_count(const char *text, Index *value)
{
    uint64_t count = 0;
    const bool valid = parse_unsigned(text, &count) && count >= 1 && count <= INT32_MAX;
    *value = valid ? (Index)count : 0;
    return valid;
}

static bool parse_counts(const char *text, Counts *counts)
{
    enum { DIGIT_LIMIT = 9 };
    static const char automatic[] = "auto";
    *counts = (Counts){0};
    for (size_t i = 0; i < COUNT_OF(counts->each); i++, text++) {
        const size_t digits = strspn(text, "0123456789");
        if (digits > DIGIT_LIMIT || (digits == 0 && strncmp(text, automatic, strlen(automatic)) != 0))
            return false;
        counts->each[i] = (Stated){digits > 0, strtol(text, NULL, 10)};
        text += digits > 0 ? digits : strlen(automatic);
        for (size_t other = 1; i == 0 && !*text && other < COUNT_OF(counts->each); other++)
            counts->each[other] = counts->each[0];
        if (*text != ',')
            return !*text;
    }
    return false;
}

static bool parse_real(const char *text, double *value)
{
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && !*end && isfinite(*value) && *value >= 0;
}

/* Bytes, or with a unit such as G, GB or GiB. */
static bool parse_size(const char *text, double *bytes)
{
    static const char units[] = "KMGT";
    const char *end = text + strspn(text, "0123456789.");
    char *parsed = NULL;
    *bytes = strtod(text, &parsed);
    if (parsed != end)
        return false;
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        *bytes = ldexp(*bytes, 10 * (int)(unit - units + 1));
        end += 1 + (end[1] == 'i');
    }
    return *bytes >= 1 && (!*end || strcasecmp(end, "B") == 0);
}

/* One signed term, such as -2, 1e-3i or +j. Returns where it ends, or NULL. */
static const char *parse_term(const char *text, double *value, bool *is_imaginary)
{
    char *end = NULL;
    *value = strtod(text, &end);
    const bool has_digits = end != text;
    if (!has_digits) {
        *value = *text == '-' ? -1 : 1;
        end += *text == '-' || *text == '+';
    }
    *is_imaginary = *end == 'i' || *end == 'j';
    return (has_digits || *is_imaginary) && isfinite(*value) ? end + *is_imaginary : NULL;
}

static bool parse_scalar(const char *text, Scalar *value)
{
    double first = 0, second = 0;
    bool is_imaginary = false;
    const char *rest = parse_term(text, &first, &is_imaginary);
    *value = is_imaginary ? first * I : first;
    if (!rest || !*rest)
        return rest != NULL;
    if (is_imaginary || (*rest != '+' && *rest != '-'))
        return false;
    rest = parse_term(rest, &second, &is_imaginary);
    *value += second * I;
    return rest && !*rest && is_imaginary;
}

static bool parse_positives(const char *text, Reals *reals, Fault *fault)
{
    *reals = (Reals){.values = allocate(fault, (Index)strlen(text) / 2 + 1, sizeof *reals->values)};
    for (; reals->values; text++) {
        text += strspn(text, " ");
        const char *end = text + strcspn(text, ",");
        Number number;
        if (!number_parse(text, end, (NumberRules){.is_wanted = true}, &number) || cimag(number.value) != 0 ||
            !isnormal(creal(number.value)) || creal(number.value) < 0)
            return false;
        reals->values[reals->count++] = creal(number.value);
        text = end;
        if (!*text)
            break;
    }
    return true;
}

static bool is_device_choice(const char *text)
{
    if (strcmp(text, "auto") == 0 || strcmp(text, "gpu") == 0 || strcmp(text, "cpu") == 0)
        return true;
    for (;; text++) {
        const size_t digits = strspn(text, "0123456789");
        text += digits;
        if (digits == 0 || *text != ',')
            return digits > 0 && !*text;
    }
}

/* Returns NULL, or what the value should have been. */
static const char *store(const Option *option, const char *text, void *field, Fault *fault)
{
    switch (option->kind) {
    case VALUE_NONE:
        *(bool *)field = true;
        return NULL;
    case VALUE_FILE:
    case VALUE_MATRIX:
        *(const char **)field = *text ? text : NULL;
        return *text ? NULL : "a file name";
    case VALUE_TEXT:
        *(const char **)field = text;
        return NULL;
    case VALUE_DEVICE:
        *(const char **)field = text;
        return is_device_choice(text) ? NULL
                                      : "auto, gpu, cpu, or indices from `echelon devices` such as 0,2";
    case VALUE_CHOICE:
        return parse_choice(option, text, field) ? NULL : option->value;
    case VALUE_COUNT:
        return parse_count(text, field) ? NULL : "a whole number from 1 to 2147483647";
    case VALUE_COUNTS:
        return parse_counts(text, field) ? NULL
                                         : "a whole number or auto, or one for each input, such as 1,0";
    case VALUE_SIZE:
        return parse_size(text, field) ? NULL : "a size such as 500M or 20G, in powers of 1024";
    case VALUE_SEED:
        return parse_unsigned(text, field) ? NULL : "a whole number from 0 to 2^64 - 1";
    case VALUE_REAL:
        return parse_real(text, field) ? NULL : "a number that is not negative, such as 1e-8";
    case VALUE_POSITIVE:
        return parse_real(text, field) && *(double *)field > 0 ? NULL : "a positive number";
    case VALUE_POSITIVES:
        return parse_positives(text, field, fault) ? NULL : "a positive number, or several as in 0.5,20";
    case VALUE_SCALAR:
        return parse_scalar(text, field) ? NULL : "a finite number, such as -1, 1e-6 or 2+0.5i";
    }
    return NULL;
}

void value_store(const Option *option, const char *text, void *field, Fault *fault)
{
    const char *expected = store(option, text, field, fault);
    if (expected)
        fault_set(fault, STATUS_USAGE, "--%s takes %s, not '%s'", option->name, expected, text);
}
