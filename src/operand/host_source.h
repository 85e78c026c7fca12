/* A matrix in somebody else's host memory, as an operand. */
#pragma once

#include "matrix/host/host_matrix.h"
#include "matrix/source.h"

/* Collective. The memory and its name must outlive the source. */
Status host_source_open(Context *cx, HostMatrix host, Source **source);
