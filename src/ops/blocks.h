/* The block size. */
#pragma once

#include "ops/task.h"

/* The block for so many dealt lines: the user's, or else the default. */
Index task_block_for(const Task *task, Index lines);
