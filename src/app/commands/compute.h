/* An operation from file to file: opens what the command names, and hands it to ops/. */
#pragma once

#include "app/cli/command.h"

/* Collective. */
Status compute_command(Context *cx, const Command *command, Outcome *outcome);
