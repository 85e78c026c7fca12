/* Giving every rank a sub-matrix that all have parts of. */
#pragma once

#include "device/workspace.h"
#include "pblas/submatrix.h"

/* For sub-matrices of up to so many entries. One rank needs none. */
View replicate_messages(Context *cx, Workspace *work, ScalarType type, Index entries);

/* Collective; a failure is a recorded fault. A is distributed by rows; it and `whole` are row-major. Each
 * rank sends its rows in one message, however many blocks they are in. */
void pblas_replicate(Context *cx, Submatrix A, View messages, View whole);
