/* The options that several operations on linear systems share. */
#pragma once

#include "ops/option.h"

extern const Option option_spd, option_jitter, option_force;

/* Local. For the operations that take both --spd and --jitter. */
Status jitter_check_settings(Fault *fault, Settings *settings);
