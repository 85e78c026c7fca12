/* What Jansson leaves to its callers: values that it would refuse, and members that may be missing. */
#pragma once

#include <jansson.h>

/* null for NULL. A byte that is not UTF-8, as a file name may hold, becomes U+FFFD. */
json_t *json_text(const char *text);
/* null unless it is finite. */
json_t *json_finite(double value);

/* A member of an object that came from outside: 0 or "" if it is missing or of another type. */
double json_number_at(const json_t *object, const char *key);
const char *json_text_at(const json_t *object, const char *key);
