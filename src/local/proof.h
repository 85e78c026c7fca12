/* The tuned kernels rest on what a driver and a card happen to do, so they first form a known product. */
#pragma once

#include "local/product.h"

/* Whether this arithmetic's kernels build, and form it rightly. If they fail, `reason` gets the fault, and
 * the device does not. Without memory for the product there is neither proof nor fault. */
bool local_prove(Lane *lane, Arithmetic arithmetic, ScalarType type, Fault *reason);
