/* `echelon report`: one self-contained HTML page from JSON reports. */
#pragma once

#include "command/command.h"

/* Local. */
Status page_write(const Command *command, Fault *fault);
