/* From a reader to the devices, through the staging buffers. */
#pragma once

#include "matrix/matrix.h"
#include "file/reader.h"

/* Collective. As source_load. */
Status load_matrix(Context *cx, Reader *reader, bool transposed, Matrix into);
