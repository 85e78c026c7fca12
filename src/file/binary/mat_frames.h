/* The frames around the variables of a MATLAB file before v7.3. matio reads on past damage in them. */
#pragma once

#include "file/formats.h"

enum { MAT4_HEADER_BYTES = 20 };

/* Version 4 has no signature, only five small numbers. */
bool mat_is_version_4(const unsigned char head[MAT4_HEADER_BYTES]);

/* Refuses a file that ends inside a variable. Variable number `checked`, if it is not negative, must also
 * have values for its `entries` (0 if it is sparse), and match its checksum if it is compressed. */
Status mat_check_frames(Reader *reader, Index checked, double entries);
