/* Using HDF5 in a process that has its own use for it. */
#pragma once

#include <stdbool.h>

/* Between these two, HDF5's printing of errors is ours to switch off, and no other thread of ours is in an
 * HDF5 that cannot bear two. A thread makes one visit at a time. Until a file needs it, HDF5 is not even
 * started. */
void h5_begin_visit(void);
void h5_end_visit(void);

/* For the program, before any file is opened: HDF5's shutdown can crash after a failed write. */
void h5_forgo_shutdown(void);
/* For h5_prepare. Returns whether this is a visit. */
bool h5_silence(void);
