/* Amounts of bytes as users write them. */
#pragma once

#include <stdbool.h>

/* At least one byte, perhaps with a unit such as G, GB or GiB. K is `kilo` bytes, and Ki always 1024. */
bool size_parse(const char *text, double kilo, double *bytes);
