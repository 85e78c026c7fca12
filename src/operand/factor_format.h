/* The results that hold a factorization. */
#pragma once

#include "matrix/source.h"

#include <string.h>

/* That of a result with this main dataset; NULL if it is a plain matrix. */
static inline const FactorFormat *factor_format(const char *dataset)
{
    static const FactorFormat formats[] = {{"cholesky", "/U", .is_lower = false},
                                           {"cholesky", "/L", .is_lower = true},
                                           {"lu", "/LU", .is_permuted = true}};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(dataset, formats[i].dataset) == 0)
            return &formats[i];
    return NULL;
}
