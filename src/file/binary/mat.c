/* MATLAB's v4 to v7, through matio. It cannot go on in a compressed variable, so one is read whole. */
#include "file/binary/members.h"

#ifdef ECHELON_HAS_MATIO

#include "file/binary/mat_frames.h"
#include "file/foreign.h"

#include <matio.h>
#include <stdio.h>
#include <string.h>

enum { STRUCT_DEPTH_LIMIT = 64 };

typedef struct {
    mat_t *file;
    matvar_t *top, *variable; /* the latter is the former, or one of its fields */
    Index number;             /* of `top` in the file */
    Index slice;
    bool is_loaded;
    Index next, column; /* of a sparse one's entries */
} Mat;

static void keep_quiet(int level, char *message) // NOLINT(readability-non-const-parameter): matio's type
{
    (void)level;
    (void)message;
}

static Status refuse_damage(Reader *reader)
{
    return reader_refuse(reader, "this MATLAB file is damaged, or a variable exceeds this node's memory; "
                                 "save it again, with -v7.3 if it is large");
}

static mat_t *open_file(Reader *reader)
{
    if (mat_check_frames(reader, -1, 0) != STATUS_OK)
        return NULL;
    Mat_LogInitFunc("echelon", keep_quiet);
    mat_t *file = Mat_Open(reader->path, MAT_ACC_RDONLY);
    if (!file)
        refuse_damage(reader);
    return file;
}

static double count_entries(const matvar_t *variable)
{
    if (!variable->dims || variable->rank < 2)
        return 0;
    double entries = 1;
    for (int i = 0; i < variable->rank; i++)
        entries *= (double)variable->dims[i];
    return entries;
}

static bool is_numeric(const matvar_t *variable)
{
    return variable->class_type >= MAT_C_SPARSE && variable->class_type <= MAT_C_UINT64;
}

static bool is_one_struct(const matvar_t *variable)
{
    return variable->class_type == MAT_C_STRUCT && variable->data && count_entries(variable) == 1;
}

static void list_variable(Fault *fault, Members *members, matvar_t *variable, const char *name, int depth)
{
    char *const *fields =
        is_one_struct(variable) && depth < STRUCT_DEPTH_LIMIT ? Mat_VarGetStructFieldnames(variable) : NULL;
    if (!fields)
        members_add(fault, members, name, is_numeric(variable) ? count_entries(variable) : 0);
    for (unsigned i = 0; fields && i < Mat_VarGetNumberOfFields(variable); i++) {
        char path[NOTE_SIZE];
        matvar_t *field = fields[i] ? Mat_VarGetStructFieldByIndex(variable, i, 0) : NULL;
        if (field && snprintf(path, sizeof path, "%s.%s", name, fields[i]) < (int)sizeof path)
            list_variable(fault, members, field, path, depth + 1);
    }
}

Status mat_list(Reader *reader, Members *members)
{
    mat_t *file = open_file(reader);
    if (!file)
        return reader->fault->status;
    for (matvar_t *variable; !faulted(reader->fault) && (variable = Mat_VarReadNextInfo(file));
         Mat_VarFree(variable))
        if (variable->name && *variable->name) /* a nameless one holds the objects' classes */
            list_variable(reader->fault, members, variable, variable->name, 0);
    Mat_Close(file);
    return reader->fault->status;
}

/* `path` is empty, or ".field.field". */
static matvar_t *find_field(matvar_t *variable, const char *path)
{
    while (variable && *path == '.') {
        char name[NOTE_SIZE];
        const size_t length = strcspn(++path, ".");
        snprintf(name, sizeof name, "%.*s", (int)length, path);
        variable = is_one_struct(variable) ? Mat_VarGetStructFieldByName(variable, name, 0) : NULL;
        path += length;
    }
    return *path ? NULL : variable;
}

static double part_at(enum matio_types type, const void *data, Index at)
{
    switch (type) {
    case MAT_T_DOUBLE:
        return ((const double *)data)[at];
    case MAT_T_SINGLE:
        return ((const float *)data)[at];
    case MAT_T_INT8:
        return ((const int8_t *)data)[at];
    case MAT_T_INT16:
        return ((const int16_t *)data)[at];
    case MAT_T_UINT16:
        return ((const uint16_t *)data)[at];
    case MAT_T_INT32:
        return ((const int32_t *)data)[at];
    case MAT_T_UINT32:
        return ((const uint32_t *)data)[at];
    case MAT_T_INT64:
        return (double)((const int64_t *)data)[at];
    case MAT_T_UINT64:
        return (double)((const uint64_t *)data)[at];
    default:
        return ((const uint8_t *)data)[at];
    }
}

static Scalar value_at(const matvar_t *variable, const void *data, Index at)
{
    if (!variable->isComplex)
        return part_at(variable->data_type, data, at);
    const mat_complex_split_t *parts = data;
    return CMPLX(part_at(variable->data_type, parts->Re, at), part_at(variable->data_type, parts->Im, at));
}

static double remainder_at(const matvar_t *variable, const void *data, Index at)
{
    const void *real = variable->isComplex ? ((const mat_complex_split_t *)data)->Re : data;
    return variable->data_type == MAT_T_INT64    ? remainder_of_signed(((const int64_t *)real)[at])
           : variable->data_type == MAT_T_UINT64 ? remainder_of_unsigned(((const uint64_t *)real)[at])
                                                 : 0;
}

static bool has_values(const matvar_t *variable, const void *data)
{
    const mat_complex_split_t *parts = data;
    return data && (!variable->isComplex || (parts->Re && parts->Im));
}

static Status load_variable(Reader *reader, Mat *mat, double entries)
{
    if (mat->is_loaded)
        return STATUS_OK;
    TRY(mat_check_frames(reader, mat->number, entries));
    if (Mat_VarReadDataAll(mat->file, mat->top) != 0 || !mat->variable->data)
        return refuse_damage(reader);
    mat->is_loaded = true;
    return STATUS_OK;
}

static void dense_start(Reader *reader)
{
    Mat *mat = reader->state;
    if (load_variable(reader, mat, count_entries(mat->variable)) == STATUS_OK &&
        !has_values(mat->variable, mat->variable->data))
        refuse_damage(reader);
}

static void dense_read_tile(Reader *reader, Tile tile, void *values)
{
    const Mat *mat = reader->state;
    Index at = 0;
    for (Index row = tile.rows.begin; row < tile.rows.end; row++) {
        const Index first = (mat->slice * reader->stored.rows + row) * reader->stored.columns;
        for (Index column = tile.columns.begin; column < tile.columns.end; column++)
            reader_put(reader, values, at++, value_at(mat->variable, mat->variable->data, first + column),
                       remainder_at(mat->variable, mat->variable->data, first + column));
    }
}

static void sparse_start(Reader *reader)
{
    Mat *mat = reader->state;
    mat->next = mat->column = 0;
}

static Index sparse_read(Reader *reader, Index count, Entry *entries)
{
    Mat *mat = reader->state;
    const mat_sparse_t *sparse = mat->variable->data;
    for (Index k = 0; k < count; k++, mat->next++) {
        while (sparse->jc[mat->column + 1] <= mat->next)
            mat->column++;
        entries[k] =
            (Entry){sparse->ir[mat->next], mat->column, value_at(mat->variable, sparse->data, mat->next)};
    }
    return count;
}

static void mat_close(void *state)
{
    const Mat *mat = state;
    Mat_VarFree(mat->top);
    if (mat->file)
        Mat_Close(mat->file);
}

static Status refuse_unlike_parts(Reader *reader, const Mat *mat)
{
    return reader_refuse(reader,
                         "the real and imaginary parts of this sparse matrix are stored in different types, "
                         "which matio misreads; "
                         "convert it with: " //
                         PYTHON_WITH("scipy.io") "v = sys.argv[2]; scipy.io.savemat(f + \".mat\", dict([(v, "
                                                 "scipy.io.loadmat(f)[v])]))' %s %s",
                         shell_word(reader->path).text, shell_word(mat->top->name).text);
}

static Status open_sparse(Reader *reader, Mat *mat)
{
    static const ReaderMethods methods = {sparse_start, NULL, sparse_read, mat_close};
    reader->methods = &methods;
    double shape[2];
    if (mat_is_empty_sparse(reader, mat->number, shape)) {
        snprintf(reader->stored_type, sizeof reader->stored_type, "sparse %s", type_name(reader->type));
        return reader_set_extent(reader, (uint64_t)shape[0], (uint64_t)shape[1]);
    }
    TRY(reader_set_extent(reader, mat->variable->dims[0], mat->variable->dims[1]));
    TRY(load_variable(reader, mat, 0));
    if (mat->variable->isComplex && mat->variable->data_type != MAT_T_DOUBLE &&
        mat_has_unlike_parts(reader, mat->number))
        return refuse_unlike_parts(reader, mat);
    /* Version 4 keeps the shape, and the imaginary parts, among the entries. */
    TRY(reader_set_extent(reader, mat->variable->dims[0], mat->variable->dims[1]));
    reader->type = type_of(mat->variable->isComplex, true);
    snprintf(reader->stored_type, sizeof reader->stored_type, "sparse %s", type_name(reader->type));
    const mat_sparse_t *sparse = mat->variable->data;
    if (!sparse->jc || sparse->njc <= reader->stored.columns || sparse->jc[0] != 0)
        return refuse_damage(reader);
    reader->entry_count = sparse->jc[reader->stored.columns];
    bool is_sound = reader->entry_count <= index_min(sparse->nir, sparse->ndata) &&
                    (reader->entry_count == 0 || (sparse->ir && has_values(mat->variable, sparse->data)));
    for (Index j = 0; is_sound && j < reader->stored.columns; j++)
        is_sound = sparse->jc[j] <= sparse->jc[j + 1];
    for (Index k = 0; is_sound && k < reader->entry_count; k++)
        is_sound = sparse->ir[k] < reader->stored.rows;
    return is_sound ? STATUS_OK : refuse_damage(reader);
}

static Status open_dense(Reader *reader, Mat *mat, Index slice)
{
    static const char *const names[] = {"float64", "float32", "int8",   "uint8", "int16",
                                        "uint16",  "int32",   "uint32", "int64", "uint64"};
    const matvar_t *variable = mat->variable;
    reader->type = type_of(variable->isComplex, variable->class_type != MAT_C_SINGLE);
    snprintf(reader->stored_type, sizeof reader->stored_type, "%s",
             variable->isComplex   ? type_name(reader->type)
             : variable->isLogical ? "bool"
                                   : names[variable->class_type - MAT_C_DOUBLE]);
    if (variable->rank > 3)
        return reader_refuse(reader, "it has %d dimensions, and at most 3 are read; save a 2-D part of it",
                             variable->rank);
    TRY(reader_set_extent(reader, variable->dims[1], variable->dims[0]));
    reader_set_order(reader, ORDER_COLUMN, "as MATLAB stores it");
    mat->slice = index_max(slice, 0);
    return variable->rank == 3 ? reader_choose_slice(reader, variable->dims[2], slice) : STATUS_OK;
}

Status mat_open(Reader *reader, const char *name, Index slice)
{
    static const ReaderMethods methods = {dense_start, dense_read_tile, NULL, mat_close};
    Mat *mat = reader_attach(reader, &methods, sizeof *mat);
    reader->writer = "MATLAB";
    if (!mat || !(mat->file = open_file(reader)))
        return reader->fault->status;
    for (; (mat->top = Mat_VarReadNextInfo(mat->file)); mat->number++) {
        const char *top = mat->top->name;
        if (top && *top && strncmp(name, top, strlen(top)) == 0 &&
            (mat->variable = find_field(mat->top, name + strlen(top))))
            break;
        Mat_VarFree(mat->top);
    }
    if (!mat->top)
        return refuse_damage(reader);
    if (!is_numeric(mat->variable) || count_entries(mat->variable) == 0)
        return reader_refuse(reader, "this is no matrix: it holds %s; name a numeric array",
                             mat->variable->class_type == MAT_C_CHAR ? "characters"
                             : is_numeric(mat->variable)             ? "an empty array"
                                                         : "a MATLAB cell, struct array or object");
    TRY(mat->variable->class_type == MAT_C_SPARSE ? open_sparse(reader, mat)
                                                  : open_dense(reader, mat, slice));
    return reader_require_stack(reader, slice);
}

#endif
