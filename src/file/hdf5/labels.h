/* Labels in an HDF5 file. A list that cannot be read is empty. */
#pragma once

#include "file/hdf5/h5.h"

/* One array of labels: a dataset, or a field of its records. */
typedef struct {
    hid_t dataset;
    const char *field;
} Axis;

/* A new handle. */
hid_t axis_type(Axis axis);
/* All of it as `type`, for the caller to free; or NULL. */
void *axis_read(Reader *reader, Axis axis, hid_t type);
/* Likewise, if it holds whole numbers. */
int64_t *axis_read_integers(Reader *reader, Axis axis);
/* Its texts, or its numbers as Python prints them, if it has at most `limit`. */
Labels axis_read_labels(Reader *reader, Axis axis, Index limit);

/* Takes over both, as the stored array has them, and drops one of the wrong length. */
void h5_keep_labels(Reader *reader, Labels rows, Labels columns);
