/* Which HDF5 types hold numbers, and what they become in memory. */
#include "file/hdf5/h5.h"

#include <stdio.h>
#include <string.h>

hid_t h5_memory_type(ScalarType type, const char *real_name, const char *imaginary_name)
{
    if (type == TYPE_INDEX)
        return H5Tcopy(H5T_NATIVE_INT64);
    const hid_t real = type_is_double(type) ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
    if (!type_is_complex(type))
        return H5Tcopy(real);
    const hid_t pair = H5Tcreate(H5T_COMPOUND, type_size(type));
    H5Tinsert(pair, real_name, 0, real);
    H5Tinsert(pair, imaginary_name, type_size(type) / 2, real);
    return pair;
}

static bool is_real(hid_t type)
{
    return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

static bool is_single(hid_t type)
{
    return H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) <= sizeof(float);
}

static bool has_members(hid_t type, const char *first, const char *second)
{
    return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, first) >= 0 &&
           H5Tget_member_index(type, second) >= 0;
}

static const char *complex_numbers(hid_t type, Numbers *numbers)
{
    static const char *const spellings[][2] = {{"r", "i"},           {"real", "imag"}, {"re", "im"},
                                               {"re_", "im_"},       {"Re", "Im"},     {"Real", "Imag"},
                                               {"real", "imaginary"}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (!has_members(type, spellings[i][0], spellings[i][1]))
            continue;
        SCOPED const hid_t first = H5Tget_member_type(type, 0), second = H5Tget_member_type(type, 1);
        if (!is_real(first) || !is_real(second))
            break;
        numbers->type = type_of(true, !is_single(first) || !is_single(second));
        numbers->memory_type = h5_memory_type(numbers->type, spellings[i][0], spellings[i][1]);
        snprintf(numbers->name, sizeof numbers->name, "complex%zu",
                 8 * (H5Tget_size(first) + H5Tget_size(second)));
        return NULL;
    }
    return "records with named fields";
}

const char *h5_numbers(hid_t stored_type, Numbers *numbers)
{
    *numbers = (Numbers){.type = TYPE_FLOAT64, .name = "bool"};
    const size_t bits = 8 * H5Tget_size(stored_type);
    switch (H5Tget_class(stored_type)) {
    case H5T_INTEGER:
        snprintf(numbers->name, sizeof numbers->name, "%sint%zu",
                 H5Tget_sign(stored_type) == H5T_SGN_NONE ? "u" : "", bits);
        numbers->exact_below = bits > DBL_MANT_DIG ? 0x1p53 : 0;
        break;
    case H5T_FLOAT:
        snprintf(numbers->name, sizeof numbers->name, "float%zu", bits);
        numbers->type = type_of(false, !is_single(stored_type));
        numbers->exact_below = bits > 8 * sizeof(double) ? DBL_MIN : 0;
        break;
    case H5T_ENUM:
        if (!has_members(stored_type, "FALSE", "TRUE"))
            return "named categories";
        break;
    case H5T_BITFIELD:
        numbers->is_bits = true;
        break;
    case H5T_COMPOUND:
        return complex_numbers(stored_type, numbers);
#if H5_VERSION_GE(2, 0, 0)
    case H5T_COMPLEX:
        snprintf(numbers->name, sizeof numbers->name, "complex%zu", bits);
        numbers->type = type_of(true, bits > 8 * type_size(TYPE_COMPLEX64));
        numbers->memory_type =
            H5Tcomplex_create(type_is_double(numbers->type) ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT);
        return NULL;
#endif
    case H5T_STRING:
        return "characters";
    case H5T_REFERENCE:
        return "references to other objects";
    case H5T_VLEN:
    case H5T_ARRAY:
        return "a list in each entry";
    default:
        return "values of an opaque or unknown type";
    }
    numbers->memory_type =
        numbers->is_bits ? H5Tcopy(H5T_NATIVE_B64) : h5_memory_type(numbers->type, NULL, NULL);
    return NULL;
}

bool h5_may_have_rounded(const Numbers *numbers, const void *values, Index count)
{
    for (Index i = 0; numbers->exact_below > 0 && i < count; i++)
        if (fabs(((const double *)values)[i]) >= numbers->exact_below)
            return true;
    return false;
}

void h5_widen_bits(void *values, Index count)
{
    char *next = values;
    for (Index i = 0; i < count; i++, next += sizeof(double)) {
        uint64_t word;
        memcpy(&word, next, sizeof word);
        const double value = (double)word;
        memcpy(next, &value, sizeof value);
    }
}
