#include "file/binary/mat_frames.h"
#include "file/foreign.h"
#include "file/formats.h"
#include "file/raw.h"
#include "file/text/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_BYTES = 128, SMALLEST_USER_BLOCK = 512, BANNER_SEARCH_LINES = 100 };

static bool starts_with(const char *head, const char *signature)
{
    return strncmp(head, signature, strlen(signature)) == 0;
}

static bool has_hdf5_signature(int descriptor)
{
    char head[sizeof HDF5_SIGNATURE] = "";
    for (Index offset = 0; raw_read(descriptor, offset, head, sizeof head - 1, 1) == 0;
         offset = index_max(SMALLEST_USER_BLOCK, 2 * offset))
        if (starts_with(head, HDF5_SIGNATURE))
            return true;
    return false;
}

Status format_refuse_unread(Reader *reader, Format format)
{
    if (format == FORMAT_NPZ)
        return reader_refuse(reader, "this is a zip archive; unpack it with: unzip %s",
                             shell_word(reader->path).text);
    return reader_refuse(
        reader,
        "this is a MATLAB file older than v7.3, and echelon was built without matio; save it again with "
        "save('new.mat', '-v7.3'), or convert one variable with: " //
        PYTHON_WITH(
            "numpy, scipy.io") "numpy.save(f + \".npy\", scipy.io.loadmat(f)[sys.argv[2]])' %s VARIABLE",
        shell_word(reader->path).text);
}

/* Also finds a banner below other comments, since the entries would pass for a table of three columns. */
static bool has_market_banner(Reader *reader)
{
    Lines lines;
    lines_open(&lines, reader);
    bool found = false;
    for (const char *line; !found && lines.number < BANNER_SEARCH_LINES && (line = lines_next(&lines));)
        found = line_is_market_banner(line);
    lines_close(&lines);
    return found;
}

static Status detect_open_file(Reader *reader, int descriptor, Format *format)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || S_ISDIR(status.st_mode))
        return reader_refuse(reader, "this is a folder; name a file in it");
    if (!S_ISREG(status.st_mode))
        return reader_refuse(reader,
                             "this is a pipe or a device, which cannot be read twice; save it to a file");
    if (status.st_size == 0)
        return reader_refuse(reader, "the file is empty; copy or write it again");
    char head[HEAD_BYTES] = "";
    raw_read(descriptor, 0, head, sizeof head - 1, 1);
    *format = starts_with(head, NPY_SIGNATURE) ? FORMAT_NPY : FORMAT_HDF5;
    if (*format == FORMAT_NPY || has_hdf5_signature(descriptor))
        return STATUS_OK;
    TRY(foreign_refuse(reader, descriptor, status.st_size));
    *format = starts_with(head, ZIP_SIGNATURE) ? FORMAT_NPZ : FORMAT_MAT;
    if (*format == FORMAT_NPZ || starts_with(head, "MATLAB 5.0 MAT") ||
        mat_is_version_4((unsigned char *)head))
        return format_has_members(*format) ? STATUS_OK : format_refuse_unread(reader, *format);
    *format = has_market_banner(reader) ? FORMAT_MARKET : FORMAT_TABLE;
    return reader->fault->status;
}

Status format_detect(Reader *reader, Format *format)
{
    const int descriptor = open(reader->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return reader_refuse(reader, "cannot open the file: %s; check the %s", strerror(errno),
                             errno == EACCES ? "permissions" : "name and the working directory");
    const Status status = detect_open_file(reader, descriptor, format);
    close(descriptor);
    return status;
}
