#pragma once

#include <stdbool.h>

/* True for an output of echelon's whose metadata the HDF5 library must not be given. */
bool h5_is_damaged_output(const char *path);
