/* From the vectors of divide and conquer, of which each rank has some components, to whole columns. */
#pragma once

#include "matrix/matrix.h"

/* Collective. Column j of Z is row slots[j] of `vectors`, which is real. Both are distributed by columns. */
Status place_vectors(Context *cx, Matrix vectors, const Index *slots, Matrix Z);
/* Its workspace. Both may be matrix_shapes. */
double place_vectors_bytes(Matrix vectors, Matrix Z);
