#include "base/scalar.h"

static const struct {
    const char *name;
    size_t size;
    bool is_complex, is_double;
} types[] = {
    [TYPE_FLOAT32] = {"float32", 4, false, false},    [TYPE_FLOAT64] = {"float64", 8, false, true},
    [TYPE_COMPLEX64] = {"complex64", 8, true, false}, [TYPE_COMPLEX128] = {"complex128", 16, true, true},
    [TYPE_INDEX] = {"int64", 8, false, false},        [TYPE_PAIR] = {"float64 pairs", 16, false, true},
};

const char *type_name(ScalarType type)
{
    return types[type].name;
}

size_t type_size(ScalarType type)
{
    return types[type].size;
}

bool type_is_complex(ScalarType type)
{
    return types[type].is_complex;
}

bool type_is_double(ScalarType type)
{
    return types[type].is_double;
}

ScalarType type_of(bool is_complex, bool is_double)
{
    if (is_complex)
        return is_double ? TYPE_COMPLEX128 : TYPE_COMPLEX64;
    return is_double ? TYPE_FLOAT64 : TYPE_FLOAT32;
}

ScalarType type_real(ScalarType type)
{
    return type_of(false, type_is_double(type));
}

ScalarType type_complex(ScalarType type)
{
    return type_of(true, type_is_double(type));
}

ScalarType type_common(ScalarType a, ScalarType b)
{
    return type_of(type_is_complex(a) || type_is_complex(b), type_is_double(a) || type_is_double(b));
}

double type_operations(ScalarType type)
{
    return type_is_complex(type) ? 4 : 1;
}

double type_epsilon(ScalarType type)
{
    return type_is_double(type) ? 0x1p-53 : 0x1p-24;
}
