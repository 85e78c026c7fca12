#include "file/inspect.h"

#include "file/binary/members.h"
#include "file/hdf5/variable.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    Reader *file_reader;
    hid_t file;
    ShowListing *show;
    void *listener;
} Inspection;

static void describe_shape(const Reader *reader, char *text, size_t size)
{
    const Extent shape = reader_shape(reader);
    if (shape.rows == 0)
        *text = '\0';
    else if (reader->is_one_dimensional)
        snprintf(text, size, "%" PRId64, shape.rows);
    else if (reader->slices > 0 && !strchr(reader->name + strlen(reader->name) - 1, ']'))
        snprintf(text, size, "%" PRId64 " slices of %" PRId64 " x %" PRId64, reader->slices, shape.rows,
                 shape.columns);
    else
        snprintf(text, size, "%" PRId64 " x %" PRId64, shape.rows, shape.columns);
}

static void show_reader(const Inspection *inspection, const Reader *reader, const char *name)
{
    char shape[96], order[32] = "", remark[2 * NOTE_SIZE + 2];
    describe_shape(reader, shape, sizeof shape);
    if (reader->order_reason && *shape)
        snprintf(order, sizeof order, "%s%s", reader->is_reversed ? "column" : "row",
                 reader->is_order_assumed ? " (assumed)" : "");
    snprintf(remark, sizeof remark, "%s%s%s", reader->remarks,
             *reader->remarks && *reader->warning ? "; " : "", reader->warning);
    const bool is_readable = !faulted(reader->fault);
    const char *message = reader->fault->message;
    if (strncmp(message, reader->name, strlen(reader->name)) == 0 && message[strlen(reader->name)] == ':')
        message += strlen(reader->name) + strlen(": ");
    const Listing listing = {name,  shape,       reader->stored_type,           reader->writer,
                             order, is_readable, is_readable ? remark : message};
    inspection->show(inspection->listener, &listing);
}

static bool show_variable(void *state, const char *name, const char *path)
{
    const Inspection *inspection = state;
    Fault fault = {0};
    Reader reader;
    reader_init(&reader, &fault, inspection->file_reader->path, name, inspection->file_reader->options);
    Variable variable = {.reader = &reader, .file = inspection->file, .slice = ANY_SLICE};
    snprintf(variable.path, sizeof variable.path, "%s", path);
    variable_open(&variable);
    show_reader(inspection, &reader, name);
    reader_close(&reader);
    return true;
}

static Status inspect_hdf5(Inspection *inspection)
{
    SCOPED const hid_t file = h5_open_file(inspection->file_reader->path);
    if (file < 0)
        return h5_refuse(inspection->file_reader, "open this HDF5 file");
    inspection->file = file;
    return h5_walk(inspection->file_reader, file, show_variable, inspection);
}

static Status inspect_members(const Inspection *inspection, Format format, MatrixName name)
{
    Members members;
    const Status status = members_list(inspection->file_reader, format, &members);
    for (Index i = 0; status == STATUS_OK && i < members.all.count; i++) {
        Fault fault = {0};
        Reader reader;
        name.part = label_at(&members.all, i);
        reader_open(&reader, &fault, &name, inspection->file_reader->options);
        show_reader(inspection, &reader, name.part);
        reader_close(&reader);
    }
    members_destroy(&members);
    return status;
}

Status inspect_file(Fault *fault, const char *name, Order order, TextOptions text, ShowListing *show,
                    void *listener)
{
    const MatrixName split = name_split(name);
    if (split.is_generator)
        return fault_set(fault, STATUS_USAGE, "%s is generated, and inspect lists files; name a file", name);
    const ReadOptions options = {.order = order, .threads = 1, .text = text, .is_listing = true};
    Reader reader;
    reader_init(&reader, fault, split.path, split.part, options);
    Inspection inspection = {.file_reader = &reader, .show = show, .listener = listener};
    Format format;
    TRY(format_detect(&reader, &format));
    if (format == FORMAT_HDF5 && !split.part)
        return inspect_hdf5(&inspection);
    if (format_has_members(format) && !split.part)
        return inspect_members(&inspection, format, split);
    if (reader_open(&reader, fault, &split, options) == STATUS_OK)
        reader_start(&reader);
    if (!faulted(fault))
        show_reader(&inspection, &reader, split.part ? split.part : "");
    reader_close(&reader);
    return fault->status;
}
