/* Fill values, NA markers and packed values, by the conventions of netCDF, R and HDF5 itself. */
#include "file/hdf5/variable.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* netCDF marks unwritten entries with these, unless they are bytes. */
static const struct {
    const char *type;
    double fill;
} netcdf_fills[] = {
    {"int16", -32767},
    {"uint16", 65535},
    {"int32", -2147483647},
    {"uint32", 4294967295.0},
    {"int64", -0x1p63},
    {"uint64", 0x1p64},
    {"float32", 9.969209968386869e36},
    {"float64", 9.969209968386869e36},
};

bool h5_is_netcdf(hid_t dataset)
{
    SCOPED const hid_t file = H5Iget_file_id(dataset);
    return h5_has_attribute(file, "_NCProperties") || h5_has_attribute(dataset, "_Netcdf4Coordinates") ||
           h5_has_attribute(dataset, "_Netcdf4Dimid") || h5_has_attribute(dataset, "DIMENSION_LIST");
}

static void add_marker(Conventions *conventions, const Numbers *numbers, double value, const char *meaning)
{
    if (conventions->marker_count == MARKER_LIMIT)
        return;
    conventions->markers[conventions->marker_count] = type_is_double(numbers->type) ? value : (float)value;
    conventions->meanings[conventions->marker_count++] = meaning;
}

static int add_attribute_markers(Conventions *conventions, const Numbers *numbers, hid_t dataset,
                                 const char *name, const char *meaning)
{
    double values[MARKER_LIMIT];
    const int count = h5_number_attribute(dataset, name, values, MARKER_LIMIT);
    for (int i = 0; i < count; i++)
        add_marker(conventions, numbers, values[i], meaning);
    return count;
}

static void add_storage_fill(Conventions *conventions, const Numbers *numbers, hid_t dataset)
{
    SCOPED const hid_t creation = H5Dget_create_plist(dataset);
    H5D_fill_value_t kind;
    Scalar fill = 0;
    if (!numbers->is_bits && H5Pfill_value_defined(creation, &kind) >= 0 &&
        kind == H5D_FILL_VALUE_USER_DEFINED &&
        H5Pget_fill_value(creation, numbers->memory_type, &fill) >= 0 &&
        creal(scalar_get(numbers->type, &fill, 0)) != 0)
        add_marker(conventions, numbers, creal(scalar_get(numbers->type, &fill, 0)), "the fill value");
}

static void add_fill_values(Conventions *conventions, const Numbers *numbers, hid_t dataset)
{
    add_attribute_markers(conventions, numbers, dataset, "missing_value", "the missing_value");
    if (add_attribute_markers(conventions, numbers, dataset, "_FillValue", "the _FillValue"))
        return;
    if (!h5_is_netcdf(dataset)) {
        add_storage_fill(conventions, numbers, dataset);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(netcdf_fills); i++)
        if (strcmp(numbers->name, netcdf_fills[i].type) == 0)
            add_marker(conventions, numbers, netcdf_fills[i].fill, "netCDF's fill value");
}

/* R's NA among real numbers is a NaN, and needs no marker. */
static void add_r_markers(Conventions *conventions, const Numbers *numbers, hid_t dataset, hid_t type)
{
    char mode[16];
    h5_text_attribute(dataset, "storage.mode", mode, sizeof mode);
    const int bits = 8 * (int)H5Tget_size(type);
    if (H5Tget_class(type) != H5T_INTEGER || (bits < 32 && strcmp(mode, "logical") != 0))
        return;
    add_marker(conventions, numbers,
               H5Tget_sign(type) == H5T_SGN_NONE ? ldexp(1, bits) - 1 : -ldexp(1, bits - 1), "R's NA");
}

/* Outside netCDF, such an attribute on real numbers may be no more than the user's own note. */
static void heed_packing(Reader *reader, Conventions *conventions, hid_t dataset, hid_t type)
{
    const int scales = h5_number_attribute(dataset, "scale_factor", &conventions->scale, 1);
    if (!h5_number_attribute(dataset, "add_offset", &conventions->offset, 1) && !scales)
        return;
    conventions->is_packed = H5Tget_class(type) == H5T_INTEGER || h5_is_netcdf(dataset);
    if (conventions->is_packed)
        reader_remark(reader, "unpacked with scale_factor %g and add_offset %g", conventions->scale,
                      conventions->offset);
    else
        reader_warn(reader, "its scale_factor or add_offset was not applied, as the file is not netCDF");
}

Conventions conventions_of(Reader *reader, hid_t dataset, const Numbers *numbers)
{
    Conventions conventions = {.scale = 1};
    SCOPED const hid_t type = H5Dget_type(dataset);
    add_fill_values(&conventions, numbers, dataset);
    if (h5_has_attribute(dataset, "rhdf5-NA.OK"))
        add_r_markers(&conventions, numbers, dataset, type);

    double valid[2] = {-INFINITY, INFINITY};
    char is_unsigned[8];
    if (h5_text_attribute(dataset, "_Unsigned", is_unsigned, sizeof is_unsigned) &&
        strcasecmp(is_unsigned, "true") == 0 && H5Tget_class(type) == H5T_INTEGER) {
        conventions.wrap = ldexp(1, 8 * (int)H5Tget_size(type));
    } else if (h5_is_netcdf(dataset)) {
        h5_number_attribute(dataset, "valid_range", valid, 2);
        h5_number_attribute(dataset, "valid_min", &valid[0], 1);
        h5_number_attribute(dataset, "valid_max", &valid[1], 1);
    }
    conventions.lowest = type_is_double(numbers->type) ? valid[0] : (float)valid[0];
    conventions.highest = type_is_double(numbers->type) ? valid[1] : (float)valid[1];

    heed_packing(reader, &conventions, dataset, type);
    conventions.applies = conventions.marker_count > 0 || conventions.is_packed || conventions.wrap > 0 ||
                          isfinite(valid[0]) || isfinite(valid[1]);
    return conventions;
}

static const char *meaning_of(const Conventions *conventions, double value)
{
    for (int i = 0; i < conventions->marker_count; i++)
        if (value == conventions->markers[i])
            return conventions->meanings[i];
    return value < conventions->lowest || value > conventions->highest ? "outside the valid range" : NULL;
}

void conventions_apply(Reader *reader, const Conventions *conventions, Tile tile, ScalarType type,
                       void *values)
{
    if (!conventions->applies)
        return;
    const Index width = range_size(tile.columns);
    for (Index at = 0; at < tile_size(tile) && !faulted(reader->fault); at++) {
        Scalar value = scalar_get(type, values, at);
        const char *meaning = meaning_of(conventions, creal(value));
        if (meaning)
            reader_refuse_value(reader, tile.rows.begin + at / width, tile.columns.begin + at % width,
                                "is a missing value: %.16g is %s; " MISSING_VALUE_REMEDY, creal(value),
                                meaning);
        if (creal(value) < 0)
            value += conventions->wrap;
        scalar_put(type, values, at,
                   conventions->is_packed ? value * conventions->scale + conventions->offset : value);
    }
}
