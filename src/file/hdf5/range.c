/* Octave's base:increment:limit, which is stored as those three numbers. */
#include "file/hdf5/variable.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    double base, limit, increment;
} Steps;

typedef struct {
    Location location;
    Steps steps;
} Progression;

static void range_read_tile(Reader *reader, Tile tile, void *values)
{
    const Steps steps = ((const Progression *)reader->state)->steps;
    for (Index i = tile.columns.begin; i < tile.columns.end; i++) {
        const double value = steps.base + (double)i * steps.increment;
        const bool overshoots = (value - steps.limit) * steps.increment > 0;
        scalar_put(reader->type, values, i - tile.columns.begin, overshoots ? steps.limit : value);
    }
}

static void range_close(void *state)
{
    h5_release(&((const Progression *)state)->location.file);
}

Status h5_range_open(Variable *variable, hid_t group)
{
    static const ReaderMethods methods = {NULL, range_read_tile, NULL, range_close};
    Reader *reader = variable->reader;
    Progression *progression = variable_attach(variable, "value", &methods, sizeof *progression);
    if (!progression)
        return reader->fault->status;
    SCOPED const hid_t dataset = H5Dopen2(group, "value", H5P_DEFAULT);
    SCOPED const hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(Steps));
    H5Tinsert(type, "base", offsetof(Steps, base), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "limit", offsetof(Steps, limit), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "increment", offsetof(Steps, increment), H5T_NATIVE_DOUBLE);
    progression->steps = (Steps){NAN, NAN, NAN};
    double count = 0;
    if (h5_element_count(dataset) != 1 || !h5_read_rows(dataset, type, range(0, 1), &progression->steps) ||
        !h5_number_attribute(dataset, "OCTAVE_RANGE_NELEM", &count, 1))
        return reader_refuse(reader, "this range lacks its steps or its length; save full(x) in Octave");
    if (!(count >= 1))
        return variable_refuse_content(variable, "an empty range");
    snprintf(reader->stored_type, sizeof reader->stored_type, "float64 range");
    return reader_set_extent(reader, 1, count < 0x1p64 ? (uint64_t)count : UINT64_MAX);
}
