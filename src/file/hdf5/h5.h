/* Conveniences over the HDF5 library, for the files of this folder. */
#pragma once

#include "file/formats.h"

#include <hdf5.h>
#include <stdio.h>

#define OUTPUT_FORMAT 1
#define ROW_LABELS "/row_labels"
#define COLUMN_LABELS "/column_labels"
/* The labels' aliases, one list after the other. */
#define ROW_ALIASES "/row_aliases"
#define COLUMN_ALIASES "/column_aliases"

typedef struct {
    char text[128];
} LabelPath;

/* One of those four for the main dataset, which is NULL here. Another has its name in front: /Q_row_labels.
 */
static inline LabelPath h5_label_path(const char *dataset, const char *kind)
{
    LabelPath path;
    snprintf(path.text, sizeof path.text, "%.100s%s%.20s", dataset ? dataset : "", dataset ? "_" : "/",
             kind + 1);
    return path;
}

/* Closes a handle of any kind when it goes out of scope. */
#define SCOPED __attribute__((cleanup(h5_release), unused))
/* Accepts a failed or zeroed handle. */
void h5_release(const hid_t *handle);

/* Comes before any other use of the library. */
void h5_prepare(void);
/* Read-only; negative on failure. */
hid_t h5_open_file(const char *path);
/* The innermost cause of the call that has just failed. */
Quoted h5_last_error(void);
/* Refuses with that cause, after "cannot <action>". */
Status h5_refuse(Reader *reader, const char *action);

bool h5_has_link(hid_t group, const char *path);
bool h5_has_attribute(hid_t object, const char *name);
/* Each is false, and gives an empty text, if there is no single string of that name. */
bool h5_text_attribute(hid_t object, const char *name, char *text, size_t size);
bool h5_text_dataset(hid_t group, const char *name, char *text, size_t size);
/* Gives up to `limit` numbers, and how many; 0 if there are none or more. */
int h5_number_attribute(hid_t object, const char *name, double *values, int limit);
/* True if it is there and not zero. */
bool h5_flag_attribute(hid_t object, const char *name);
/* -1 on failure. */
Index h5_element_count(hid_t dataset);
/* Reads a run of the elements of a vector, or of the rows of a matrix. */
bool h5_read_rows(hid_t dataset, hid_t memory_type, Range rows, void *values);

/* A new handle for `type` in memory; a complex type has members with these names. */
hid_t h5_memory_type(ScalarType type, const char *real_name, const char *imaginary_name);

/* How to read numbers that are stored in some HDF5 type. */
typedef struct {
    ScalarType type;
    hid_t memory_type;  /* the caller's to release */
    bool is_bits;       /* arrives as 64-bit words: see h5_widen_bits */
    double exact_below; /* the size from which a double may lack digits of one; 0 for none */
    char name[24];
} Numbers;

/* NULL, or else what the type holds in place of numbers. */
const char *h5_numbers(hid_t stored_type, Numbers *numbers);
void h5_widen_bits(void *values, Index count);
/* Whether these values, as read into doubles, may lack digits. If so, H5T_NATIVE_LDOUBLE has them. */
bool h5_may_have_rounded(const Numbers *numbers, const void *values, Index count);
