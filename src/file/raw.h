/* Byte ranges of a file, moved by several threads when they are large. */
#pragma once

#include "base/index.h"

enum { RAW_END_OF_FILE = -1 };

/* All return 0, an errno, or RAW_END_OF_FILE. */
int raw_read(int descriptor, Index offset, void *data, size_t bytes, int threads);
/* Starts the write-back at once, so that a later fsync is short. */
int raw_write(int descriptor, Index offset, const void *data, size_t bytes, int threads);
/* The same where the file holds zeros: long runs of them are left out. */
int raw_write_nonzero(int descriptor, Index offset, const void *data, size_t bytes, int threads);
/* Gives the file that size, and the space where the file system can promise it. Otherwise a full disk is
 * still noticed by the writes. */
int raw_reserve(int descriptor, Index bytes);

/* How many threads one of a node's `ranks` should use. */
int raw_threads(int ranks);
