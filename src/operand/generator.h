/* The matrices named gen:KIND:SIZE. `text` is KIND:SIZE. */
#pragma once

#include "matrix/source.h"

/* Local. Refuses what generator_open would. */
Status generator_check(Fault *fault, const char *text);
/* Local. NULL after a fault. */
Source *generator_open(Fault *fault, const char *text, uint64_t seed);
