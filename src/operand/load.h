/* From a reader to the devices, through the staging buffers. */
#pragma once

#include "file/reader.h"
#include "matrix/matrix.h"

/* Collective. As SourceKind.load. */
Status load_matrix(Context *cx, Reader *reader, bool transposed, Matrix into, Range rows);
