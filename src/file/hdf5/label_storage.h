#pragma once

#include "file/hdf5/h5.h"

/* For an output of version 0.1.0. Whether this dataset of labels points at other bytes than were written for
 * it. What the file's owner has stored in another way is passed over. */
bool h5_are_labels_misplaced(Fault *fault, hid_t dataset);
