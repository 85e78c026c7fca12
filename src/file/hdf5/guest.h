/* Using HDF5 in a process that has its own use for it. */
#pragma once

#include <stdbool.h>

/* Between these two, HDF5 prints no errors and, unless it is thread-safe, no other thread of ours uses it.
 * They do not nest. HDF5 is not started until a file needs it. */
void h5_begin_use(void);
void h5_end_use(void);

/* For the program, before any file is opened: HDF5's shutdown can crash after a failed write. */
void h5_forgo_shutdown(void);
/* For h5_prepare. Returns whether it is called between those two. */
bool h5_silence(void);
