/* From an option's value, as it was given, to the field that holds it. */
#pragma once

#include "ops/option.h"

/* Checks `text` and stores it. The values of a Reals are the caller's to free. */
void value_store(const Option *option, const char *text, void *field, Fault *fault);
