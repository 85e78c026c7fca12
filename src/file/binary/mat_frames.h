/* The frames around the variables of a MATLAB file before v7.3. matio reads on past damage in them. */
#pragma once

#include "file/formats.h"

enum { MAT4_HEADER_BYTES = 20 };

/* Version 4 has no signature, only five small numbers. */
bool mat_is_version_4(const unsigned char head[MAT4_HEADER_BYTES]);

/* Refuses a file that ends inside a variable. Variable number `checked`, if it is not negative, must also
 * have values for its `entries` (0 if it is sparse), and match its checksum if it is compressed. */
Status mat_check_frames(Reader *reader, Index checked, double entries);

/* Two kinds of sparse variable that matio gets wrong; both need mat_check_frames first. */

/* Whether variable `number` holds a complex one whose real parts are stored in another type than its
 * imaginary parts, and not as doubles. matio would narrow the imaginary parts to that type. */
bool mat_has_unlike_parts(Reader *reader, Index number);
/* Whether it is one of version 4 without entries; then gives its shape. */
bool mat_is_empty_sparse(Reader *reader, Index number, double shape[2]);
