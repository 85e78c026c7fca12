/* The files are TZif, of version 2 or later: a list of past changes, and a rule for those to come. */
#include "base/zone.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { FILE_LIMIT = 1 << 16, HEADER_BYTES = 44, COUNTS_AT = 20, TYPE_BYTES = 6, HOUR = 3600 };

static int64_t signed_at(const unsigned char *at, int size)
{
    uint64_t word = *at & 0x80 ? UINT64_MAX : 0;
    for (int i = 0; i < size; i++)
        word = word << 8 | at[i];
    return (int64_t)word;
}

typedef struct {
    const unsigned char *starts, *end; /* `end` is NULL if it is damaged */
    Index count, type_count;
} Section;

static Section read_section(const unsigned char *at, const unsigned char *limit, int time_size)
{
    if (!at || limit - at < HEADER_BYTES || memcmp(at, "TZif", 4) != 0)
        return (Section){0};
    const int sizes[] = {1, 1, time_size + 4, time_size + 1, TYPE_BYTES, 1};
    Index counts[COUNT_OF(sizes)], bytes = HEADER_BYTES;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        counts[i] = (uint32_t)signed_at(at + COUNTS_AT + 4 * i, 4);
        bytes += counts[i] * sizes[i];
    }
    return (Section){at + HEADER_BYTES, bytes <= limit - at ? at + bytes : NULL, counts[3], counts[4]};
}

static int read_field(const char **at)
{
    char *end;
    const long number = strtol(*at, &end, 10);
    *at = end;
    return number >= 0 && number < 1000 ? (int)number : 0;
}

/* As "2", "-3:30" or "+1:00:00". */
static int64_t read_clock(const char **at)
{
    const bool is_negative = **at == '-';
    *at += is_negative;
    int64_t seconds = (int64_t)read_field(at) * HOUR;
    for (int64_t unit = 60; unit > 0 && **at == ':'; unit /= 60) {
        ++*at;
        seconds += read_field(at) * unit;
    }
    return is_negative ? -seconds : seconds;
}

static const char *after_name(const char *at)
{
    return *at == '<' && strchr(at, '>') ? strchr(at, '>') + 1 : at + strcspn(at, "+-0123456789,\n");
}

static bool read_change(const char **at, ClockChange *change)
{
    int *const fields[] = {&change->month, &change->week, &change->weekday};
    *at += **at == ',';
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (**at != "M.."[i])
            return false;
        ++*at;
        *fields[i] = read_field(at);
    }
    change->seconds = (int64_t)2 * HOUR;
    if (**at == '/') {
        ++*at;
        change->seconds = read_clock(at);
    }
    return true;
}

/* As "CET-1CEST,M3.5.0,M10.5.0/3", whose offsets count westwards. */
static bool read_rule(const char *at, Zone *zone)
{
    if (*at == '\n')
        return true;
    at = after_name(at);
    zone->standard = zone->summer = -read_clock(&at);
    if (*at == '\n')
        return true;
    at = after_name(at);
    zone->summer = *at == ',' ? zone->standard + HOUR : -read_clock(&at);
    return read_change(&at, &zone->begin) && read_change(&at, &zone->end);
}

static bool parse(Fault *fault, const unsigned char *bytes, size_t size, Zone *zone)
{
    const Section section = read_section(read_section(bytes, bytes + size, 4).end, bytes + size, 8);
    if (!section.end || section.type_count == 0 || *section.end != '\n')
        return false;
    const unsigned char *choices = section.starts + 8 * section.count, *types = choices + section.count;
    zone->starts = allocate(fault, 2 * section.count + 1, sizeof *zone->starts);
    if (!zone->starts)
        return false;
    zone->offsets = zone->starts + section.count;
    zone->offsets[0] = signed_at(types, 4);
    for (Index i = 0; i < section.count; i++) {
        if (choices[i] >= section.type_count)
            return false;
        zone->starts[i] = signed_at(section.starts + 8 * i, 8);
        zone->offsets[i + 1] = signed_at(types + (size_t)TYPE_BYTES * choices[i], 4);
    }
    zone->count = section.count;
    zone->standard = zone->summer = zone->offsets[zone->count];
    return read_rule((const char *)section.end + 1, zone);
}

bool zone_load(Fault *fault, const char *name, Zone *zone)
{
    *zone = (Zone){0};
    char path[PATH_MAX];
    const char *folder = getenv("TZDIR");
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "/usr/share/zoneinfo", name);
    FILE *file = strstr(name, "..") ? NULL : fopen(path, "rbe"); /* the name comes from an input */
    if (!file)
        return false;
    unsigned char *bytes = allocate(fault, FILE_LIMIT + 1, 1);
    const bool is_read = bytes && parse(fault, bytes, fread(bytes, 1, FILE_LIMIT, file), zone);
    free(bytes);
    fclose(file);
    return is_read;
}

void zone_destroy(Zone *zone)
{
    free(zone->starts);
    *zone = (Zone){0};
}

/* In local time. */
static int64_t time_of_change(ClockChange change, int year)
{
    const bool is_last = change.week == 5;
    struct tm week = {
        .tm_year = year, .tm_mon = change.month - 1 + is_last, .tm_mday = is_last ? -6 : 7 * change.week - 6};
    const int64_t start = timegm(&week);
    return start + (int64_t)((change.weekday - week.tm_wday + 7) % 7) * SECONDS_IN_DAY + change.seconds;
}

int64_t zone_offset(const Zone *zone, int64_t seconds)
{
    for (Index i = 0; i < zone->count; i++)
        if (seconds < zone->starts[i])
            return zone->offsets[i];
    struct tm parts;
    if (zone->summer == zone->standard || !gmtime_r(&(time_t){seconds}, &parts))
        return zone->standard;
    const int64_t begin = time_of_change(zone->begin, parts.tm_year) - zone->standard;
    const int64_t end = time_of_change(zone->end, parts.tm_year) - zone->summer;
    const bool is_summer =
        begin < end ? seconds >= begin && seconds < end : seconds >= begin || seconds < end;
    return is_summer ? zone->summer : zone->standard;
}
