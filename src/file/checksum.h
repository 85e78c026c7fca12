/* The checksums of a factor file's matrices. A solution can hang on their smallest entries, for which no
 * probe can vouch. Each is a sum modulo 2^32, so that the ranks can take it in pieces. All local. */
#pragma once

#include "file/reader.h"

#define CHECKSUM_DATASET "/check/checksums"
enum { CHECKSUM_OF_FACTORS, CHECKSUM_OF_MATRIX, CHECKSUM_COUNT };

/* Of `count` values, of which the first is number `first` in the stored order. */
uint32_t checksum_values(ScalarType type, Index first, Index count, const void *values);
/* Of one of so many parts of an HDF5 reader's matrix. */
uint32_t checksum_part(Reader *reader, int part, int parts);
