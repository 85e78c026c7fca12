/* What the environment says about the launcher that started this process. */
#pragma once

#include "base/fault.h"

/* Before MPI starts: sets up its environment, and refuses a launch in which it would abort. */
Status launcher_prepare(Fault *fault);
/* Afterwards: refuses a launch of several processes that each believe they are alone. */
Status launcher_confirm(Fault *fault, int ranks);
