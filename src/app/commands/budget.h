/* A command's budget, with what tells its checkpoints from any other's. */
#pragma once

#include "command/command.h"

/* Collective. Makes it the context's. */
Status budget_begin(Context *cx, const Command *command);
/* Local. After a success, no checkpoint of the command is left. */
void budget_end(Context *cx, Status status);
