/* How each writer marks and lays out a matrix. */
#include "file/hdf5/variable.h"

#include <stdio.h>
#include <string.h>

enum { WORD_SIZE = 64 };

void *variable_attach(Variable *variable, const char *child, const ReaderMethods *methods, size_t size)
{
    Location *location = reader_attach(variable->reader, methods, size);
    if (!location)
        return NULL;
    location->file = variable->file;
    H5Iinc_ref(location->file);
    snprintf(location->path, sizeof location->path, "%.*s%s%.*s", PATH_MAX - WORD_SIZE - 2, variable->path,
             child ? "/" : "", WORD_SIZE, child ? child : "");
    return location;
}

Status variable_refuse_content(Variable *variable, const char *content)
{
    variable->reader->is_no_matrix = true;
    return reader_refuse(variable->reader, "this is no matrix: it holds %s; name a numeric array", content);
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

const char *h5_container_member(hid_t group)
{
    static const char *const containers[] = {"scalar struct", "struct", "cell", NULL};
    char type[WORD_SIZE];
    return h5_has_attribute(group, "OCTAVE_NEW_FORMAT") &&
                   h5_text_dataset(group, "type", type, sizeof type) && is_one_of(type, containers) &&
                   H5Lexists(group, "value", H5P_DEFAULT) > 0 &&
                   !h5_has_attribute(group, "OCTAVE_EMPTY_MATRIX")
               ? "value"
               : NULL;
}

bool h5_is_container(hid_t object)
{
    if (H5Iget_type(object) != H5I_GROUP)
        return false;
    if (h5_has_attribute(object, "OCTAVE_NEW_FORMAT"))
        return h5_container_member(object) != NULL;
    return !h5_has_attribute(object, "MATLAB_sparse") && !h5_has_attribute(object, "pandas_type");
}

static Status open_matlab(Variable *variable, hid_t object)
{
    static const char *const numeric[] = {"double", "single", "logical", "int8",  "uint8",  "int16",
                                          "uint16", "int32",  "uint32",  "int64", "uint64", NULL};
    char name[WORD_SIZE], content[2 * WORD_SIZE];
    variable->reader->writer = "MATLAB";
    h5_text_attribute(object, "MATLAB_class", name, sizeof name);
    snprintf(content, sizeof content, "a MATLAB %.*s", WORD_SIZE, excerpt(name, strlen(name)).text);
    if (!is_one_of(name, numeric))
        return variable_refuse_content(variable, strcmp(name, "char") == 0 ? "characters" : content);
    if (h5_has_attribute(object, "MATLAB_empty"))
        return variable_refuse_content(variable, "the marker of an empty array");
    SparseNames names = {NULL, "jc", "ir", "data", 0};
    if (h5_number_attribute(object, "MATLAB_sparse", &names.row_count, 1))
        return h5_sparse_open(variable, names);
    TRY(h5_dense_open(variable, NULL));
    reader_set_order(variable->reader, ORDER_COLUMN, "by MATLAB's mark");
    return STATUS_OK;
}

static Status open_octave_sparse(Variable *variable, hid_t group)
{
    SparseNames names = {"value", "cidx", "ridx", "data", 0};
    SCOPED const hid_t rows = H5Dopen2(group, "value/nr", H5P_DEFAULT);
    if (h5_element_count(rows) != 1 || !h5_read_rows(rows, H5T_NATIVE_DOUBLE, range(0, 1), &names.row_count))
        return h5_refuse(variable->reader, "read the number of rows");
    return h5_sparse_open(variable, names);
}

static Status open_octave(Variable *variable, hid_t group)
{
    char type[WORD_SIZE], content[2 * WORD_SIZE];
    variable->reader->writer = "Octave";
    h5_text_dataset(group, "type", type, sizeof type);
    if (strstr(type, "string"))
        return variable_refuse_content(variable, "characters");
    if (h5_has_attribute(group, "OCTAVE_EMPTY_MATRIX"))
        return variable_refuse_content(variable, "the marker of an empty array");
    if (strstr(type, "sparse"))
        return open_octave_sparse(variable, group);
    if (strstr(type, "range"))
        return h5_range_open(variable, group);
    snprintf(content, sizeof content, "an Octave %.*s", WORD_SIZE, excerpt(type, strlen(type)).text);
    if (!strstr(type, "matrix") && !strstr(type, "scalar") && strcmp(type, "bool") != 0)
        return variable_refuse_content(variable, content);
    TRY(h5_dense_open(variable, "value"));
    reader_set_order(variable->reader, ORDER_COLUMN, "by Octave's mark");
    return STATUS_OK;
}

static Status open_pandas(Variable *variable, hid_t group)
{
    char type[WORD_SIZE];
    variable->reader->writer = "pandas";
    h5_text_attribute(group, "pandas_type", type, sizeof type);
    TRY(strcmp(type, "series") == 0 ? h5_dense_open(variable, "values") : h5_frame_open(variable, group));
    reader_set_order(variable->reader, ORDER_ROW, "by the mark of pandas");
    return h5_read_pandas_labels(variable->reader, group, strcmp(type, "series") == 0);
}

static bool is_julia_file(hid_t file)
{
    char path[PATH_MAX], head[WORD_SIZE] = "";
    FILE *stream = H5Fget_name(file, path, sizeof path) > 0 ? fopen(path, "rbe") : NULL;
    if (!stream)
        return false;
    const bool is_read = fread(head, 1, sizeof head - 1, stream) > 0;
    fclose(stream);
    return is_read && (strstr(head, "HDF5-based Julia Data Format") == head ||
                       strstr(head, "Julia data file (HDF5)") == head);
}

static Status order_echelon(Reader *reader, hid_t file)
{
    double format = 0;
    char order[WORD_SIZE];
    reader->writer = "echelon";
    if (!h5_number_attribute(file, "echelon_format", &format, 1) || format > OUTPUT_FORMAT)
        return reader_refuse(reader,
                             "this is output format %g, and this echelon reads up to %d; use a newer one",
                             format, OUTPUT_FORMAT);
    h5_text_attribute(file, "order", order, sizeof order);
    if (strcmp(order, "row") != 0 && strcmp(order, "column") != 0)
        return reader_refuse(reader,
                             "it is damaged: its attribute order is neither row nor column; write it again");
    reader_set_order(reader, strcmp(order, "column") == 0 ? ORDER_COLUMN : ORDER_ROW, "as the file records");
    return STATUS_OK;
}

/* rhdf5 leaves the same mark whichever way round it writes. */
static void order_r(Reader *reader)
{
    reader->writer = "R (rhdf5)";
    if (reader->options.order != ORDER_UNSTATED) {
        reader_assume_order(reader);
        return;
    }
    reader_set_order(reader, ORDER_COLUMN, "assumed, as R's default");
    reader->is_order_assumed = true;
    if (reader->is_reversed)
        reader_warn(reader,
                    "read in column order, as R writes by default; if it was written with native=TRUE, "
                    "give --order row");
}

static bool is_pytables(hid_t dataset)
{
    char name[WORD_SIZE];
    return h5_text_attribute(dataset, "CLASS", name, sizeof name) &&
           is_one_of(name, (const char *const[]){"ARRAY", "CARRAY", "EARRAY", NULL});
}

static Status order_dataset(Reader *reader, hid_t dataset)
{
    SCOPED const hid_t file = H5Iget_file_id(dataset); /* not the named one, behind an external link */
    if (h5_has_attribute(file, "echelon_format")) {
        TRY(order_echelon(reader, file));
        return faulted(reader->fault) ? reader->fault->status : h5_read_own_labels(reader, file, dataset);
    }
    if (h5_has_attribute(dataset, "rhdf5-NA.OK")) {
        order_r(reader);
    } else if (is_julia_file(file)) {
        reader->writer = "Julia (JLD)";
        reader_set_order(reader, ORDER_COLUMN, "by Julia's mark");
    } else if (h5_is_netcdf(dataset)) {
        reader->writer = "netCDF-4";
        reader_set_order(reader, ORDER_ROW, "by netCDF's mark");
    } else if (is_pytables(dataset)) {
        reader->writer = "PyTables";
        reader_set_order(reader, ORDER_ROW, "by the mark of PyTables");
    } else {
        reader->writer = "HDF5";
        reader_assume_order(reader);
        if (h5_has_attribute(file, "main_dataset"))
            h5_heed_stray_labels(reader, file);
    }
    return STATUS_OK;
}

static void warn_of_partial_frame(const Variable *variable)
{
    char path[PATH_MAX];
    memcpy(path, variable->path, sizeof path);
    *strrchr(path, '/') = '\0';
    SCOPED const hid_t parent = H5Oopen(variable->file, path, H5P_DEFAULT);
    double blocks = 0;
    if (h5_number_attribute(parent, "nblocks", &blocks, 1) && blocks > 1 && strstr(variable->path, "_values"))
        reader_warn(variable->reader, "these are only the columns of one type; the whole data frame is %s",
                    path);
}

static Status open_dataset(Variable *variable, hid_t dataset)
{
    char name[WORD_SIZE];
    h5_text_attribute(dataset, "NAME", name, sizeof name);
    if (strstr(name, "This is a netCDF dimension") == name) {
        variable->reader->writer = "netCDF-4";
        return variable_refuse_content(variable, "a netCDF dimension, which has no values");
    }
    h5_dense_open(variable, NULL);
    warn_of_partial_frame(variable);
    order_dataset(variable->reader, dataset); /* after a refusal too: a listing shows the writer */
    return variable->reader->fault->status;
}

static Status open_object(Variable *variable, hid_t object)
{
    if (h5_is_container(object) || H5Iget_type(object) == H5I_DATATYPE) {
        variable->reader->is_no_matrix = true;
        return reader_refuse(variable->reader,
                             "this is a group; name a matrix in it, as listed by: echelon inspect %s",
                             shell_word(variable->reader->path).text);
    }
    if (h5_has_attribute(object, "MATLAB_class"))
        return open_matlab(variable, object);
    if (H5Iget_type(object) == H5I_DATASET)
        return open_dataset(variable, object);
    return h5_has_attribute(object, "pandas_type") ? open_pandas(variable, object)
                                                   : open_octave(variable, object);
}

static Status refuse_unopened(Variable *variable)
{
    H5L_info_t link;
    if (H5Lget_info(variable->file, variable->path, &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD) {
        SCOPED const hid_t again = H5Oopen(variable->file, variable->path, H5P_DEFAULT); /* for its error */
        return h5_refuse(variable->reader, "open it");
    }
    variable->reader->is_no_matrix = link.type == H5L_TYPE_SOFT;
    return reader_refuse(variable->reader,
                         "this is a link to %s that cannot be opened; restore it (h5ls -r shows it)",
                         link.type == H5L_TYPE_SOFT ? "an object" : "another file");
}

Status variable_open(Variable *variable)
{
    SCOPED const hid_t object = H5Oopen(variable->file, variable->path, H5P_DEFAULT);
    if (object < 0)
        return refuse_unopened(variable);
    TRY(open_object(variable, object));
    TRY(variable_watch_files(variable));
    return reader_require_stack(variable->reader, variable->slice);
}
