/* From an option's value, as it was given, to the field that holds it. */
#pragma once

#include "ops/option.h"

typedef struct {
    const Option *option;
    const char *text; /* the value as typed: "" for a switch, and NULL for one that is turned off */
    /* Where a caller gave numbers. An option that takes numbers then has the text only for messages and
     * records. */
    const Scalar *numbers;
    Index count;
} Given;

/* Whether a VALUE_REAL_OR_MATRIX was given the former. */
bool value_is_number(const Given *given);

/* Checks the value and stores it. The values of a Reals are the caller's to free. */
void value_store(const Given *given, void *field, Fault *fault);
