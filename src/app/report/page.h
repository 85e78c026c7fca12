/* `echelon report`: one self-contained HTML page from JSON reports. */
#pragma once

#include "app/cli/command.h"

/* Local. */
Status page_write(const Command *command, Fault *fault);
