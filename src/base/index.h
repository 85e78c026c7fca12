/* 64-bit indices and half-open ranges of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int64_t Index;

typedef struct {
    Index begin, end;
} Range;

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline Index index_min(Index a, Index b)
{
    return a < b ? a : b;
}

static inline Index index_max(Index a, Index b)
{
    return a > b ? a : b;
}

static inline Index ceil_div(Index a, Index b)
{
    return (a + b - 1) / b;
}

static inline Index round_up(Index a, Index multiple)
{
    return ceil_div(a, multiple) * multiple;
}

static inline Range range(Index begin, Index end)
{
    return (Range){begin, index_max(begin, end)};
}

static inline Index range_size(Range r)
{
    return r.end - r.begin;
}

static inline Range range_intersection(Range a, Range b)
{
    return range(index_max(a.begin, b.begin), index_min(a.end, b.end));
}
