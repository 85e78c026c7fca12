#include "file/output/output.h"

#include "file/hdf5/contents.h"
#include "file/hdf5/variable.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

enum { MARK_WITHIN_BYTES = 1024 };

static const char mark[] = "echelon_format";
static const char fingerprint_attribute[] = "user.echelon.fingerprint";

/* Opening a pipe would wait for its other end. */
static hid_t open_if_hdf5(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? h5_open_file(path) : H5I_INVALID_HID;
}

Watch input_files(const char *name)
{
    const MatrixName split = name_split(name);
    SCOPED const hid_t file = split.is_generator ? H5I_INVALID_HID : open_if_hdf5(split.path);
    if (file < 0)
        return (Watch){0};
    Fault fault = {0};
    Reader reader;
    reader_init(&reader, &fault, split.path, split.part, (ReadOptions){.threads = 1});
    h5_open(&reader, split.part);
    const Watch files = reader.files;
    reader.files = (Watch){0};
    reader_close(&reader);
    return files;
}

bool output_is_input(const char *path, const char *name)
{
    const MatrixName split = name_split(name);
    struct stat status;
    if (split.is_generator || stat(path, &status) != 0)
        return false;
    Watch files = input_files(name);
    const bool is_input = paths_are_same_file(path, split.path) || watch_includes(&files, path);
    watch_destroy(&files);
    return is_input;
}

/* The library opens no file that was cut short, but the mark is the first attribute in ours. */
static bool is_truncated_output(const char *path)
{
    char head[MARK_WITHIN_BYTES];
    FILE *stream = strstr(h5_last_error().text, "truncated file") ? fopen(path, "rbe") : NULL;
    if (!stream)
        return false;
    const size_t length = fread(head, 1, sizeof head, stream);
    fclose(stream);
    return memmem(head, length, mark, sizeof mark) != NULL;
}

Status output_require_replaceable(Fault *fault, const char *path)
{
    struct stat earlier;
    if (stat(path, &earlier) != 0 || !S_ISREG(earlier.st_mode) || earlier.st_size == 0)
        return STATUS_OK;
    SCOPED const hid_t file = h5_open_file(path);
    if (file >= 0 ? !h5_has_attribute(file, mark) : !is_truncated_output(path))
        return fault_set(
            fault, STATUS_USAGE,
            "%s exists and lacks echelon's mark; choose another name, or give --overwrite to replace it",
            path);
    char addition[NOTE_SIZE];
    if (file >= 0 && h5_find_addition(file, addition))
        return fault_set(fault, STATUS_USAGE,
                         "%s holds %s, which echelon did not write; choose another name, or give --overwrite "
                         "to replace it",
                         path, addition);
    return STATUS_OK;
}

/* An extended attribute outlives an edit of the file, so it is valid for one size and time only. */
static size_t write_stamp(const char *path, char *text, size_t size)
{
    const FileVersion version = file_version(path);
    return (size_t)snprintf(text, size, "%" PRIu64 " %" PRId64 ".%09" PRId64 " ", version.bytes,
                            version.modified[0], version.modified[1]);
}

void output_attach_fingerprint(const char *path, const char *fingerprint)
{
    char text[NOTE_SIZE];
    const size_t used = write_stamp(path, text, sizeof text);
    snprintf(text + used, sizeof text - used, "%s", fingerprint);
    setxattr(path, fingerprint_attribute, text, strlen(text), 0);
}

bool output_read_fingerprint(const char *path, char *fingerprint, size_t size)
{
    SCOPED const hid_t file = open_if_hdf5(path);
    if (file >= 0)
        return h5_text_attribute(file, "fingerprint", fingerprint, size);
    char text[NOTE_SIZE] = "", stamp[NOTE_SIZE];
    if (getxattr(path, fingerprint_attribute, text, sizeof text - 1) <= 0)
        return false;
    const size_t used = write_stamp(path, stamp, sizeof stamp);
    snprintf(fingerprint, size, "%s", text + used);
    return strncmp(text, stamp, used) == 0;
}
