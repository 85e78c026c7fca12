#pragma once

#include "app/session.h"
#include "command/command.h"

/* Collective. True, with a fault, if the ranks' commands would take them through unlike messages. */
bool refuse_unlike_commands(Session *session, const Command *command);
