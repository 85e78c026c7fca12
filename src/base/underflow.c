#include "base/underflow.h"

#include <stdlib.h>

Underflow underflow_create(Fault *fault, Index rows, Index columns, bool is_hermitian)
{
    Underflow underflow = {.rows = rows, .columns = columns};
    if (rows > 1 && columns > 1)
        underflow.of_rows = allocate(fault, rows + columns, 1);
    if (underflow.of_rows)
        underflow.of_columns = underflow.of_rows + (is_hermitian && rows == columns ? 0 : rows);
    return underflow;
}

void underflow_destroy(Underflow *underflow)
{
    free(underflow->of_rows);
    *underflow = (Underflow){0};
}
