/* A command from its words, on the command line or in a line of a job file. */
#pragma once

#include "command/command.h"

/* The words must outlive the command. `parent` is as for command_finish. Parsing goes on past a mistake, so
 * that the mistake can be written to the command's --report. */
Status command_parse(Command *command, char *const *words, int count, const Command *parent, Fault *fault);
