/* A variable is what a user names in an HDF5 file: a dataset, or a group that stands for one matrix. */
#pragma once

#include "file/hdf5/h5.h"

enum { GROUP_DEPTH_LIMIT = 64, OBJECT_LIMIT = 1000000 };

typedef struct {
    Reader *reader;
    hid_t file;
    char path[PATH_MAX];
    Index slice;
} Variable;

/* The state of every HDF5 reader begins with this. */
typedef struct {
    hid_t file;
    char path[PATH_MAX]; /* of the dataset or group that holds the values */
} Location;

/* reader_attach, with the Location filled in. `child` is a member of the variable, or NULL. */
void *variable_attach(Variable *variable, const char *child, const ReaderMethods *methods, size_t size);
Status variable_refuse_content(Variable *variable, const char *content);

/* True for a group that only holds other variables. */
bool h5_is_container(hid_t object);
/* For Octave's structs and cells that is the member "value". NULL for the group itself. */
const char *h5_container_member(hid_t group);
/* Tells the writer, and sets the reader up. */
Status variable_open(Variable *variable);

/* The kinds of variable. Each leaves the order to its caller. */
Status h5_dense_open(Variable *variable, const char *child);
Status h5_frame_open(Variable *variable, hid_t group);
Status h5_range_open(Variable *variable, hid_t group);

/* Of a vector of at most `count` texts or numbers; none if it is anything else. */
Labels h5_read_labels(Reader *reader, hid_t group, const char *name, Index count);
/* Both give an open reader its labels. */
Status h5_read_pandas_labels(Reader *reader, hid_t group, bool is_series);
Status h5_read_own_labels(Reader *reader, hid_t file, hid_t dataset);
/* For an output that no longer says whose its labels are: notes that they are not read. */
void h5_heed_stray_labels(Reader *reader, hid_t file);

typedef struct {
    int axis; /* -1 if there is none */
    bool starts_with_imaginary;
} ComplexAxis;
ComplexAxis h5_find_complex_axis(Reader *reader, hid_t dataset, const hsize_t *sizes, int dimensions);

/* Compressed sparse columns. */
typedef struct {
    const char *child, *starts, *rows, *values;
    double row_count;
} SparseNames;
Status h5_sparse_open(Variable *variable, SparseNames names);

/* Refuses a file that has some signs of stored factors, but not all. */
Status h5_require_whole_factor(Reader *reader, hid_t file);

/* Refuses a dataset whose filters are missing. */
Status h5_require_storage(Reader *reader, hid_t dataset);
/* Adds every file that the variable depends on to its reader's, and refuses one that lacks a source. */
Status variable_watch_files(const Variable *variable);

/* Which stored values stand for none, and how the others are unpacked. */
enum { MARKER_LIMIT = 12 };
typedef struct {
    double markers[MARKER_LIMIT];
    const char *meanings[MARKER_LIMIT];
    int marker_count;
    double lowest, highest;
    double wrap; /* added to a negative value that stands for an unsigned one */
    double scale, offset;
    bool is_packed, applies;
} Conventions;

bool h5_is_netcdf(hid_t dataset);
Conventions conventions_of(Reader *reader, hid_t dataset, const Numbers *numbers);
void conventions_apply(Reader *reader, const Conventions *conventions, Tile tile, ScalarType type,
                       void *values);

/* Calls `visit` for every variable, with the name that picks it, while it returns true. */
typedef bool VisitVariable(void *visitor, const char *name, const char *path);
Status h5_walk(Reader *reader, hid_t file, VisitVariable *visit, void *visitor);
/* Finds the path of what the user calls `name`. */
bool h5_resolve(hid_t file, const char *name, char path[PATH_MAX]);
bool h5_same_object(hid_t first, hid_t second);
