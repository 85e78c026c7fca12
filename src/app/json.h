/* JSON values that Jansson's own constructors would refuse. */
#pragma once

#include <jansson.h>

/* null for NULL. A byte that is not UTF-8, as a file name may hold, becomes U+FFFD. */
json_t *json_text(const char *text);
/* null unless it is finite. */
json_t *json_finite(double value);
