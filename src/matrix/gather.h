/* Between a vector whose entries are distributed like a matrix's rows, and a whole copy on every device. */
#pragma once

#include "matrix/matrix.h"

/* Collective. `mine` and `whole` are dense rows. It goes through the host, and a fault is recorded. */
void gather_vector(Context *cx, View mine, Layout layout, View whole);
