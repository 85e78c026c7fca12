/* Settings hold what the caller gave, as text, numbers or a matrix. They are checked where they are used. */
#include "api/internal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NUMBER_SIZE = 64 };

echelon_status echelon_settings_create(echelon_settings *settings)
{
    if (!settings)
        return refuse("the place for the settings is NULL");
    Fault fault = {0};
    *settings = allocate(&fault, 1, sizeof **settings);
    return conclude(&fault);
}

Setting *settings_find(echelon_settings settings, const char *name)
{
    for (int i = 0; settings && i < settings->count; i++)
        if (strcmp(settings->items[i].name, name) == 0)
            return &settings->items[i];
    return NULL;
}

static Setting *find_or_add(echelon_settings settings, const char *name, Fault *fault)
{
    char *dashed = copy_text(fault, name);
    for (char *at = dashed; at && *at; at++)
        *at = (char)(*at == '_' ? '-' : *at);
    Setting *found = dashed ? settings_find(settings, dashed) : NULL;
    Setting *items = dashed && !found ? allocate(fault, settings->count + 1, sizeof *items) : NULL;
    if (!items) {
        free(dashed);
        return found;
    }
    for (int i = 0; i < settings->count; i++)
        items[i] = settings->items[i];
    free(settings->items);
    settings->items = items;
    items[settings->count].name = dashed;
    return &items[settings->count++];
}

static void clear(Setting *setting)
{
    free(setting->text);
    free(setting->numbers);
    matrix_release(setting->matrix);
}

/* Takes the value over, also after a fault. */
static echelon_status set(echelon_settings settings, const char *name, Setting value, Fault *fault)
{
    if (!settings || !name)
        fault_set(fault, STATUS_USAGE, "the settings or the setting's name is NULL");
    Setting *setting = settings && name && !faulted(fault) ? find_or_add(settings, name, fault) : NULL;
    clear(setting ? setting : &value);
    if (setting) {
        value.name = setting->name;
        *setting = value;
    }
    return conclude(fault);
}

echelon_status echelon_settings_set_text(echelon_settings settings, const char *name, const char *value)
{
    Fault fault = {0};
    return set(settings, name, (Setting){.text = value ? copy_text(&fault, value) : NULL}, &fault);
}

/* With no more digits than it takes to be exact, since ranks compare their settings by this text. */
static char *spell_real(char *end, double value, const char *before)
{
    end = stpcpy(end, before);
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(end, NUMBER_SIZE / 2 - 2, "%.*g", digits, value);
        if (strtod(end, NULL) == value)
            break;
    }
    return end + strlen(end);
}

static echelon_status set_numbers(echelon_settings settings, const char *name, const double *reals,
                                  Index count, double imaginary)
{
    Fault fault = {0};
    const Setting value = {.text = allocate(&fault, count, NUMBER_SIZE),
                           .numbers = allocate(&fault, count, sizeof(Scalar)),
                           .count = count};
    const locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0), earlier = uselocale(neutral);
    fenv_t callers; /* it may trap overflow, or round otherwise */
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    char *end = value.text;
    for (Index i = 0; end && value.numbers && i < count; i++) {
        value.numbers[i] = imaginary != 0 ? reals[i] + imaginary * I : reals[i];
        end = spell_real(end, reals[i], i > 0 ? "," : "");
        if (imaginary != 0)
            end = stpcpy(spell_real(end, imaginary, signbit(imaginary) ? "" : "+"), "j");
    }
    fesetenv(&callers);
    uselocale(earlier);
    freelocale(neutral);
    return set(settings, name, value, &fault);
}

echelon_status echelon_settings_set_number(echelon_settings settings, const char *name, double value)
{
    return set_numbers(settings, name, &value, 1, 0);
}

echelon_status echelon_settings_set_complex(echelon_settings settings, const char *name, double real,
                                            double imaginary)
{
    return set_numbers(settings, name, &real, 1, imaginary);
}

echelon_status echelon_settings_set_numbers(echelon_settings settings, const char *name, const double *values,
                                            int64_t count)
{
    if (!values || count < 1)
        return refuse("a list of numbers is NULL or empty");
    return set_numbers(settings, name, values, count, 0);
}

echelon_status echelon_settings_set_matrix(echelon_settings settings, const char *name, echelon_matrix value)
{
    if (!value || (value->name && !value->result))
        return echelon_settings_set_text(settings, name, value ? value->name : NULL);
    Fault fault = {0};
    value->holders++;
    return set(settings, name, (Setting){.text = copy_text(&fault, "a matrix"), .matrix = value}, &fault);
}

void echelon_settings_destroy(echelon_settings *handle)
{
    echelon_settings settings = handle ? *handle : NULL;
    if (!settings)
        return;
    for (int i = 0; i < settings->count; i++) {
        free(settings->items[i].name);
        clear(&settings->items[i]);
    }
    free(settings->items);
    free(settings);
    *handle = NULL;
}
