#include "app/report/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The length of the UTF-8 character at `text`, or 0 if it is malformed. Jansson is the judge. */
static size_t character_length(const char *text)
{
    const size_t available = strnlen(text, 4);
    for (size_t length = 1; length <= available; length++) {
        json_t *character = json_stringn(text, length);
        if (character) {
            json_decref(character);
            return length;
        }
    }
    return 0;
}

static json_t *repaired_text(const char *text)
{
    static const char replacement[] = "\xef\xbf\xbd";
    char *repaired = malloc(strlen(replacement) * strlen(text) + 1);
    if (!repaired)
        return json_null();
    char *end = repaired;
    while (*text) {
        const size_t length = character_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, replacement);
        text += length ? length : 1;
    }
    json_t *string = json_stringn(repaired, (size_t)(end - repaired));
    free(repaired);
    return string;
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    return string ? string : repaired_text(text);
}

json_t *json_finite(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

double json_number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

const char *json_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
