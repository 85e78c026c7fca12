/* What echelon put into an output, to tell it from what the file's owner has added since. */
#pragma once

#include "file/hdf5/h5.h"

/* Lists the file's objects and attributes in one more attribute. */
bool h5_write_contents(hid_t file);
/* False for the outputs of version 0.1.0. */
bool h5_has_list(hid_t file);
/* Whether an object on that list, whose path begins so, is gone. */
bool h5_lacks_listed_part(hid_t file, const char *prefix);
/* Whether version 0.1.0 wrote this to factor files; `word` is a path such as /check/left, or /@rcond. */
bool h5_is_part_of_factor(const char *word);
/* Of a file with echelon's mark. True, with words for a message, if it holds more or cannot be listed. */
bool h5_find_addition(hid_t file, char addition[NOTE_SIZE]);
