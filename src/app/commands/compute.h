#pragma once

#include "command/compute.h"

static inline Status compute_command(Context *cx, const Command *command, Outcome *outcome)
{
    return command_compute(cx, command, (Memory){0}, outcome);
}
