/* netCDF has no complex type. Capytaine, and others after it, give such data an axis named "complex". */
#include "file/hdf5/variable.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_named_complex(hid_t scale)
{
    char path[PATH_MAX];
    const char *name = H5Iget_name(scale, path, sizeof path) > 0 ? strrchr(path, '/') : NULL;
    return name && strcmp(name, "/complex") == 0;
}

/* The axis's coordinates are "re" and "im", and sorting or merging swaps them. */
static bool starts_with_imaginary(Reader *reader, hid_t scale)
{
    Labels names = h5_read_labels(reader, scale, ".", 2);
    const bool is_swapped = names.count == 2 && strncasecmp(label_at(&names, 0), "i", 1) == 0;
    labels_destroy(&names);
    return is_swapped;
}

ComplexAxis h5_find_complex_axis(Reader *reader, hid_t dataset, const hsize_t *sizes, int dimensions)
{
    ComplexAxis found = {.axis = -1};
    if (!h5_has_attribute(dataset, "DIMENSION_LIST"))
        return found;
    SCOPED const hid_t attribute = H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT),
                       type = H5Tvlen_create(H5T_STD_REF_OBJ);
    hvl_t scales[H5S_MAX_RANK];
    if (h5_element_count(attribute) != dimensions || H5Aread(attribute, type, scales) < 0)
        return found;
    for (int i = 0; i < dimensions; i++) {
        SCOPED const hid_t scale = sizes[i] == 2 && scales[i].len > 0
                                       ? H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, scales[i].p)
                                       : -1;
        if (scale >= 0 && is_named_complex(scale))
            found = (ComplexAxis){i, starts_with_imaginary(reader, scale)};
        free(scales[i].p);
    }
    return found;
}
