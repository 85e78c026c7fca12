/* The LZF compression of h5py, which no HDF5 library brings along. */
#pragma once

#include <stddef.h>

/* Three bytes stand for at most 264. */
enum { LZF_GROWTH_LIMIT = 88 };

/* Returns the number of bytes made: 0 if the data is damaged, or does not fit. */
size_t lzf_unpack(const unsigned char *packed, size_t bytes, unsigned char *plain, size_t capacity);
