#include "operand/generator.h"

#include "file/reader.h"
#include "file/text/number.h"
#include "local/entrywise/inputs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRIES_PER_STEP = 1 << 24 }; /* on one rank */

typedef struct {
    Source source;
    Formula formula;
} Generator;

static const char *const kind_names[GENERATOR_COUNT] = {
    [GENERATOR_RANDOM] = "random",     [GENERATOR_INTEGERS] = "integers", [GENERATOR_SPD] = "spd",
    [GENERATOR_IDENTITY] = "identity", [GENERATOR_HILBERT] = "hilbert",   [GENERATOR_RAMP] = "ramp",
    [GENERATOR_FOURIER] = "fourier",   [GENERATOR_NORMAL] = "normal"};

static Status parse_kind(Fault *fault, const char *text, size_t length, GeneratorKind *kind)
{
    for (*kind = 0; *kind < GENERATOR_COUNT; (*kind)++)
        if (strlen(kind_names[*kind]) == length && strncmp(text, kind_names[*kind], length) == 0)
            return STATUS_OK;
    return fault_set(
        fault, STATUS_USAGE,
        "there is no kind of matrix '%.*s'; choose random, normal, integers, spd, identity, hilbert, ramp or "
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

static Status parse(Fault *fault, const char *text, uint64_t seed, Formula *formula, SourceInfo *info)
{
    const size_t length = strcspn(text, ":");
    GeneratorKind kind;
    TRY(parse_kind(fault, text, length, &kind));
    TRY(parse_size(fault, text + length + (text[length] == ':'), kind, info));
    *formula = (Formula){kind, seed, info->columns};
    info->is_computed = true;
    info->type = kind == GENERATOR_FOURIER ? TYPE_COMPLEX128 : TYPE_FLOAT64;
    const bool is_random = kind == GENERATOR_RANDOM || kind == GENERATOR_NORMAL ||
                           kind == GENERATOR_INTEGERS || kind == GENERATOR_SPD;
    snprintf(info->description, sizeof info->description,
             is_random ? "gen:%s: generated on the devices, with seed %" PRIu64
                       : "gen:%s: generated on the devices",
             text, seed);
    return STATUS_OK;
}

static Status generate(Context *cx, Source *source, bool transposed, Matrix into, Range rows)
{
    const Formula formula = ((const Generator *)source)->formula;
    const ScalarType type = matrix_type(into);
    if (formula.kind == GENERATOR_FOURIER && !type_is_complex(type))
        fault_set(cx->fault, STATUS_INPUT,
                  "the fourier matrix has imaginary parts, which %s would drop; use --type %s",
                  type_name(type), type_name(type_complex(type)));
    const Index height =
        round_up(ceil_div(ENTRIES_PER_STEP, into.columns), into.layout.block) * into.layout.ranks;
    const double row_bytes = (double)into.columns * (double)type_size(type);
    for (Index first = rows.begin; first < rows.end; first += height) {
        if (first > rows.begin)
            TRY(context_step(cx, "reading", (double)(first - rows.begin) * row_bytes,
                             (double)range_size(rows) * row_bytes));
        const Range band = range(first, index_min(first + height, rows.end));
        local_generate(cx->bulk, matrix_sub(into, band, range(0, into.columns)),
                       row_map(into.layout, first, 0), formula, transposed);
    }
    return agree(cx);
}

static void close_generator(Source *source)
{
    free(source);
}

Status generator_check(Fault *fault, const char *text)
{
    Generator unused = {0};
    return parse(fault, text, 0, &unused.formula, &unused.source.info);
}

Source *generator_open(Fault *fault, const char *text, uint64_t seed)
{
    static const SourceKind kind = {.load = generate, .close = close_generator};
    Generator *generator = allocate(fault, 1, sizeof *generator);
    if (!generator || parse(fault, text, seed, &generator->formula, &generator->source.info) != STATUS_OK) {
        free(generator);
        return NULL;
    }
    generator->source.kind = &kind;
    snprintf(generator->source.info.name, NOTE_SIZE, "gen:%s", text);
    return &generator->source;
}
