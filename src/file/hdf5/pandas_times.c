#include "file/hdf5/pandas_times.h"

#include "base/zone.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TEXT_SIZE = 128, FIRST_YEAR = 1970, FIRST_ORDINAL = 719163, NANO = 1000000000 };
#define NOT_A_TIME INT64_MIN
#define COARSE_LIMIT ((int64_t)1 << 40) /* of seconds and longer units, so that no product overflows */

typedef enum { AS_TIME, AS_DURATION, AS_YEAR, AS_QUARTER, AS_MONTH, AS_WEEK, AS_BUSINESS_DAY } Form;

/* A count stands for (count - origin) * seconds / parts seconds. */
typedef struct {
    Form form;
    int64_t origin, seconds, parts;
    const char *clock; /* strftime's format, after the date */
    int digits;        /* of the second's fraction; -1 for as many as each label needs */
    int last_weekday;
    bool has_zone;
    Zone zone;
} Style;

static int64_t floor_mod(int64_t a, int64_t b)
{
    return (a % b + b) % b;
}

static int64_t floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

static int64_t nanoseconds_of(const Style *style, int64_t count)
{
    return floor_mod(count, style->parts) * (NANO / style->parts);
}

static int digits_needed(int64_t nanoseconds)
{
    return nanoseconds % 1000 ? 9 : nanoseconds % 1000000 ? 6 : nanoseconds ? 3 : 0;
}

static char *print_date(char *at, int64_t seconds, const char *clock)
{
    struct tm parts = {0};
    gmtime_r(&(time_t){seconds}, &parts);
    at += sprintf(at, "%04d-%02d-%02d", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday);
    return at + strftime(at, TEXT_SIZE / 4, clock, &parts);
}

static char *print_fraction(char *at, const Style *style, int64_t count)
{
    const int64_t nanoseconds = nanoseconds_of(style, count);
    const int needed = digits_needed(nanoseconds);
    const int digits = style->digits >= 0 ? style->digits : needed == 3 ? 6 : needed;
    sprintf(at, ".%09" PRId64, nanoseconds);
    at += digits ? digits + 1 : 0;
    *at = '\0';
    return at;
}

static void print_time(char *at, const Style *style, int64_t seconds, int64_t count)
{
    const int64_t offset = zone_offset(&style->zone, seconds), size = llabs(offset);
    at = print_fraction(print_date(at, seconds + offset, style->clock), style, count);
    if (style->has_zone)
        at += sprintf(at, "%c%02d:%02d", offset < 0 ? '-' : '+', (int)(size / 3600), (int)(size / 60 % 60));
    if (size % 60)
        sprintf(at, ":%02d", (int)(size % 60));
}

static void print_duration(char *at, const Style *style, int64_t seconds, int64_t count)
{
    const int rest = (int)floor_mod(seconds, SECONDS_IN_DAY);
    at += sprintf(at, "%" PRId64 " days", floor_div(seconds, SECONDS_IN_DAY));
    if (!*style->clock)
        return;
    at += sprintf(at, " %s%02d:%02d:%02d", seconds < 0 ? "+" : "", rest / 3600, rest / 60 % 60, rest % 60);
    print_fraction(at, style, count);
}

static bool spell(const Style *style, int64_t count, char text[TEXT_SIZE])
{
    const int64_t whole = floor_div(count, style->parts);
    if (whole < -COARSE_LIMIT / style->seconds || whole > COARSE_LIMIT / style->seconds)
        return false;
    const int64_t seconds = (whole - style->origin) * style->seconds;
    switch (style->form) {
    case AS_TIME:
        print_time(text, style, seconds, count);
        break;
    case AS_DURATION:
        print_duration(text, style, seconds, count);
        break;
    case AS_YEAR:
        sprintf(text, "%" PRId64, FIRST_YEAR + count);
        break;
    case AS_QUARTER:
        sprintf(text, "%" PRId64 "Q%d", FIRST_YEAR + floor_div(count, 4), (int)floor_mod(count, 4) + 1);
        break;
    case AS_MONTH:
        sprintf(text, "%" PRId64 "-%02d", FIRST_YEAR + floor_div(count, 12), (int)floor_mod(count, 12) + 1);
        break;
    case AS_WEEK: { /* 1970 began on a Thursday, and Monday is weekday 0 */
        const int64_t last = 7 * count - 4 + floor_mod((int64_t)style->last_weekday + 1, 7);
        print_date(print_date(text, (last - 6) * SECONDS_IN_DAY, "/"), last * SECONDS_IN_DAY, "");
        break;
    }
    case AS_BUSINESS_DAY:
        print_date(text, (floor_div(count + 3, 5) * 7 + floor_mod(count + 3, 5) - 3) * SECONDS_IN_DAY, "");
        break;
    }
    return true;
}

static bool style_period(const Pickled *frequency, Style *style)
{
    static const struct {
        const char *name;
        Form form;
        int seconds, parts, digits;
        const char *clock;
    } periods[] = {
        {"YearEnd", AS_YEAR, SECONDS_IN_DAY, 1, 0, ""},
        {"QuarterEnd", AS_QUARTER, SECONDS_IN_DAY, 1, 0, ""},
        {"MonthEnd", AS_MONTH, SECONDS_IN_DAY, 1, 0, ""},
        {"Week", AS_WEEK, SECONDS_IN_DAY, 1, 0, ""},
        {"BusinessDay", AS_BUSINESS_DAY, SECONDS_IN_DAY, 1, 0, ""},
        {"Day", AS_TIME, SECONDS_IN_DAY, 1, 0, ""},
        {"Hour", AS_TIME, 3600, 1, 0, " %H:%M"},
        {"Minute", AS_TIME, 60, 1, 0, " %H:%M"},
        {"Second", AS_TIME, 1, 1, 0, " %T"},
        {"Milli", AS_TIME, 1, 1000, 3, " %T"},
        {"Micro", AS_TIME, 1, 1000000, 6, " %T"},
        {"Nano", AS_TIME, 1, NANO, 9, " %T"},
    };
    for (size_t i = 0; i < COUNT_OF(periods); i++)
        if (pickled_is_object(frequency, periods[i].name)) {
            *style = (Style){periods[i].form, .seconds = periods[i].seconds, .parts = periods[i].parts,
                             .clock = periods[i].clock, .digits = periods[i].digits};
            return style->form != AS_WEEK ||
                   pickled_integer(pickled_member(frequency, 2), &style->last_weekday);
        }
    return false;
}

static bool read_fixed_offset(const Pickled *zone, int64_t *offset)
{
    const Pickled *first = pickled_member(zone, 0);
    int days = 0, seconds = 0, minutes = 0;
    const bool is_fixed =
        pickled_is_object(zone, "_UTC") || pickled_is_object(first, "tzutc") ||
        (pickled_is_object(zone, "FixedOffset") && pickled_integer(first, &minutes)) ||
        (pickled_is_object(zone, "timezone") && pickled_integer(pickled_member(first, 0), &days) &&
         pickled_integer(pickled_member(first, 1), &seconds));
    *offset = (int64_t)days * SECONDS_IN_DAY + (int64_t)minutes * 60 + seconds;
    return is_fixed && llabs(*offset) < SECONDS_IN_DAY;
}

/* A zone is a name, or an object of datetime, zoneinfo, pytz or dateutil. */
static bool load_zone(Fault *fault, const Pickled *given, Zone *zone)
{
    if (read_fixed_offset(given, &zone->standard)) {
        zone->summer = zone->standard;
        return true;
    }
    const Pickled *named = given->kind == PICKLED_TEXT ? given : given->first;
    while (named && named->kind != PICKLED_TEXT)
        named = named->next;
    if (!named)
        return false;
    static const char *const prefixes[] = {"dateutil/", "zoneinfo/"};
    const char *name = named->text;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strstr(name, prefixes[i]))
            name = strstr(name, prefixes[i]) + strlen(prefixes[i]);
    return zone_load(fault, name, zone);
}

/* All labels show the parts that any of them needs. */
static bool style_ticks(Fault *fault, TimeKind kind, const int64_t *counts, Index count, Style *style)
{
    *style = (Style){strstr(kind.kind, "timedelta64") ? AS_DURATION : AS_TIME, .seconds = 1,
                     .parts = strstr(kind.kind, "[s")    ? 1
                              : strstr(kind.kind, "[ms") ? 1000
                              : strstr(kind.kind, "[us") ? 1000000
                                                         : NANO,
                     .has_zone = kind.zone && kind.zone->kind != PICKLED_NONE};
    bool has_clock = style->has_zone;
    for (Index i = 0; i < count; i++)
        if (counts[i] != NOT_A_TIME) {
            has_clock |= counts[i] % (style->parts * SECONDS_IN_DAY) != 0;
            style->digits = (int)index_max(style->digits, digits_needed(nanoseconds_of(style, counts[i])));
        }
    style->clock = has_clock ? " %T" : "";
    if (style->form == AS_DURATION && style->digits == 3)
        style->digits = 6;
    /* Before pandas 3, whose usual unit is no longer the nanosecond, these were spelled one by one. */
    if (style->parts == NANO && (style->has_zone || style->form == AS_DURATION))
        style->digits = -1;
    return !style->has_zone || load_zone(fault, kind.zone, &style->zone);
}

static bool is_period(TimeKind kind)
{
    return strcmp(kind.kind, "integer") == 0 && kind.frequency && kind.frequency->kind != PICKLED_NONE;
}

bool pandas_is_time(TimeKind kind)
{
    return is_period(kind) || strstr(kind.kind, "date") || strstr(kind.kind, "timedelta64");
}

Labels pandas_spell_times(Fault *fault, TimeKind kind, const int64_t *counts, Index count)
{
    Style style = {AS_TIME, .origin = FIRST_ORDINAL, .seconds = SECONDS_IN_DAY, .parts = 1, .clock = ""};
    bool is_known = is_period(kind)
                        ? style_period(kind.frequency, &style)
                        : strcmp(kind.kind, "date") == 0 || style_ticks(fault, kind, counts, count, &style);
    Labels labels = {0};
    for (Index i = 0; is_known && i < count; i++) {
        char text[TEXT_SIZE] = "";
        is_known = counts[i] == NOT_A_TIME || spell(&style, counts[i], text);
        labels_add(fault, &labels, text, strlen(text));
    }
    if (!is_known)
        labels_destroy(&labels);
    zone_destroy(&style.zone);
    return labels;
}
