/* The matrices named gen:KIND:SIZE. */
#pragma once

#include "local/inputs.h"
#include "matrix/source.h"

/* Local. `text` is KIND:SIZE. */
Status generator_parse(Fault *fault, const char *text, uint64_t seed, Formula *formula, SourceInfo *info);
