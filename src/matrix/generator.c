#include "matrix/generator.h"

#include "file/text/number.h"
#include "file/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const kind_names[GENERATOR_COUNT] = {
    [GENERATOR_RANDOM] = "random",     [GENERATOR_INTEGERS] = "integers", [GENERATOR_SPD] = "spd",
    [GENERATOR_IDENTITY] = "identity", [GENERATOR_HILBERT] = "hilbert",   [GENERATOR_RAMP] = "ramp",
    [GENERATOR_FOURIER] = "fourier"};

static Status parse_kind(Fault *fault, const char *text, size_t length, GeneratorKind *kind)
{
    for (*kind = 0; *kind < GENERATOR_COUNT; (*kind)++)
        if (strlen(kind_names[*kind]) == length && strncmp(text, kind_names[*kind], length) == 0)
            return STATUS_OK;
    return fault_set(
        fault, STATUS_USAGE,
        "there is no kind of matrix '%.*s'; choose random, integers, spd, identity, hilbert, ramp or "
        "fourier",
        (int)length, text);
}

static Status parse_size(Fault *fault, const char *text, GeneratorKind kind, SourceInfo *info)
{
    uint64_t rows = 0;
    const char *end = number_scan_count(text, &rows);
    const bool has_columns = end && (*end == 'x' || *end == 'X');
    info->is_one_dimensional = kind == GENERATOR_RAMP && !has_columns;
    uint64_t columns = info->is_one_dimensional ? 1 : rows;
    if (has_columns)
        end = number_scan_count(end + 1, &columns);
    if (!end || *end || rows == 0 || columns == 0)
        return fault_set(fault, STATUS_USAGE,
                         "'%s' is no size for a %s matrix; write N or MxN, as in 100 or 30x50", text,
                         kind_names[kind]);
    if ((kind == GENERATOR_SPD && rows != columns) || (kind == GENERATOR_RAMP && rows > 1 && columns > 1))
        return fault_set(fault, STATUS_USAGE, "%s makes a %s, not %s; give one size N", kind_names[kind],
                         kind == GENERATOR_SPD ? "square matrix" : "vector", text);
    TRY(require_within_limits(fault, kind_names[kind], rows, columns));
    info->rows = (Index)rows;
    info->columns = (Index)columns;
    return STATUS_OK;
}

Status generator_parse(Fault *fault, const char *text, uint64_t seed, Formula *formula, SourceInfo *info)
{
    const size_t length = strcspn(text, ":");
    GeneratorKind kind;
    TRY(parse_kind(fault, text, length, &kind));
    TRY(parse_size(fault, text + length + (text[length] == ':'), kind, info));
    *formula = (Formula){kind, seed, info->columns};
    info->type = kind == GENERATOR_FOURIER ? TYPE_COMPLEX128 : TYPE_FLOAT64;
    const bool is_random = kind == GENERATOR_RANDOM || kind == GENERATOR_INTEGERS || kind == GENERATOR_SPD;
    snprintf(info->description, sizeof info->description,
             is_random ? "gen:%s: generated on the devices, with seed %" PRIu64
                       : "gen:%s: generated on the devices",
             text, seed);
    return STATUS_OK;
}
