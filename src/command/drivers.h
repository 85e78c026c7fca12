/* The environment that OpenCL's loader and drivers start in. */
#pragma once

/* For Context.before_drivers, in a client that may change its process. A CPU gets `cores` threads. */
void drivers_set_environment(int cores);
