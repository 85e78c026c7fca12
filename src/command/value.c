#include "command/value.h"

#include "base/size.h"
#include "file/text/number.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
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

bool value_is_number(const Given *given)
{
    if (given->option->kind != VALUE_REAL_OR_MATRIX)
        return false;
    char *end = NULL;
    (void)strtod(given->text, &end);
    return given->numbers || !*end;
}

static ValueKind kind_of(const Given *given)
{
    return value_is_number(given) ? VALUE_REAL : given->option->kind;
}

static bool store_text(const Given *given, void *field, Fault *fault)
{
    const Option *option = given->option;
    const char *text = given->text;
    switch (kind_of(given)) {
    case VALUE_NONE:
        return *(bool *)field = true;
    case VALUE_FILE:
    case VALUE_MATRIX:
    case VALUE_REAL_OR_MATRIX:
        *(const char **)field = *text ? text : NULL;
        return *text != '\0';
    case VALUE_TEXT:
    case VALUE_DEVICE:
        *(const char **)field = text;
        return option->kind == VALUE_TEXT || is_device_choice(text);
    case VALUE_CHOICE:
        return parse_choice(option, text, field);
    case VALUE_COUNT:
        return parse_count(text, field);
    case VALUE_COUNTS:
        return parse_counts(text, field);
    case VALUE_SIZE:
        return size_parse(text, 1024, field);
    case VALUE_SEED:
        return parse_unsigned(text, field);
    case VALUE_REAL:
    case VALUE_POSITIVE:
        return parse_real(text, field) && (option->kind != VALUE_POSITIVE || *(double *)field > 0);
    case VALUE_POSITIVES:
        return parse_positives(text, field, fault);
    case VALUE_SCALAR:
        return parse_scalar(text, field);
    }
    return false;
}

/* Whether all the numbers are real, and lie in [least, limit). */
static bool lie_in(const Given *given, double least, double limit, bool must_be_whole)
{
    for (Index i = 0; i < given->count; i++) {
        const double real = creal(given->numbers[i]);
        if (cimag(given->numbers[i]) != 0 || !(real >= least && real < limit) ||
            (must_be_whole && real != floor(real)))
            return false;
    }
    return true;
}

static bool store_counts(const Given *given, Counts *counts)
{
    if (given->count > SOURCE_LIMIT || !lie_in(given, 0, 1e9, true))
        return false;
    for (Index i = 0; i < (given->count == 1 ? SOURCE_LIMIT : given->count); i++)
        counts->each[i] = (Stated){true, (Index)creal(given->numbers[given->count == 1 ? 0 : i])};
    return true;
}

static bool store_positives(const Given *given, Reals *reals, Fault *fault)
{
    *reals = (Reals){.values = allocate(fault, given->count, sizeof *reals->values)};
    for (; reals->values && reals->count < given->count; reals->count++)
        reals->values[reals->count] = creal(given->numbers[reals->count]);
    return lie_in(given, DBL_MIN, INFINITY, false);
}

static bool store_numbers(const Given *given, void *field, Fault *fault)
{
    const ValueKind kind = kind_of(given);
    const Scalar first = given->numbers[0];
    const bool is_one = given->count == 1;
    switch (kind) {
    case VALUE_COUNT:
        *(Index *)field = is_one && lie_in(given, 1, 0x1p31, true) ? (Index)creal(first) : 0;
        return *(Index *)field > 0;
    case VALUE_COUNTS:
        return store_counts(given, field);
    case VALUE_SEED:
        if (!is_one || !lie_in(given, 0, 0x1p64, true))
            return false;
        *(uint64_t *)field = (uint64_t)creal(first);
        return true;
    case VALUE_SIZE:
    case VALUE_REAL:
    case VALUE_POSITIVE:
        *(double *)field = creal(first);
        return is_one && lie_in(given,
                                kind == VALUE_SIZE   ? 1
                                : kind == VALUE_REAL ? 0
                                                     : DBL_TRUE_MIN,
                                INFINITY, false);
    case VALUE_POSITIVES:
        return store_positives(given, field, fault);
    case VALUE_SCALAR:
        *(Scalar *)field = first;
        return is_one && isfinite(creal(first)) && isfinite(cimag(first));
    default: /* a name, such as that of device 1 */
        return store_text(given, field, fault);
    }
}

void value_store(const Given *given, void *field, Fault *fault)
{
    static const char *const expected[] = {
        [VALUE_FILE] = "a file name",
        [VALUE_MATRIX] = "a file name",
        [VALUE_REAL_OR_MATRIX] = "a number that is not negative, or a vector",
        [VALUE_DEVICE] = "auto, gpu, cpu, or indices from `echelon devices` such as 0,2",
        [VALUE_COUNT] = "a whole number from 1 to 2147483647",
        [VALUE_COUNTS] = "a whole number or auto, or one for each input, such as 1,0",
        [VALUE_SIZE] = "a size such as 500M or 20G, in powers of 1024",
        [VALUE_SEED] = "a whole number from 0 to 2^64 - 1",
        [VALUE_REAL] = "a number that is not negative, such as 1e-8",
        [VALUE_POSITIVE] = "a positive number",
        [VALUE_POSITIVES] = "a positive number, or several as in 0.5,20",
        [VALUE_SCALAR] = "a finite number, such as -1, 1e-6 or 2+0.5i"};
    const Option *option = given->option;
    if (!(given->numbers ? store_numbers(given, field, fault) : store_text(given, field, fault)))
        fault_set(fault, STATUS_USAGE, "--%s takes %s, not '%s'", option->name,
                  option->kind == VALUE_CHOICE ? option->value : expected[option->kind], given->text);
}
