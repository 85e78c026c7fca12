/* Subtracting means from a matrix that is dealt by rows, and may be away. */
#pragma once

#include "local/thin.h"
#include "matrix/matrix.h"

/* Collective. Gives each row, or each column, the mean 0. The bits do not depend on the rank count. */
Status matrix_center(Context *cx, Matrix A, Direction direction);
