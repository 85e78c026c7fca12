#include "file/binary/mat_frames.h"
#include "file/formats.h"
#include "file/raw.h"
#include "file/text/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { HEAD_BYTES = 128, SMALLEST_USER_BLOCK = 512, BANNER_SEARCH_LINES = 100 };

static const char hdf5_signature[] = "\x89HDF\r\n\x1a\n", npy_signature[] = "\x93NUMPY",
                  zip_signature[] = "PK\x03\x04";

/* The remedy reads "command FILE arguments". */
static const struct {
    const char *signature, *what, *command, *arguments;
} foreign_formats[] = {
    {"MATLAB 7.3 MAT", "a MATLAB file that is truncated; compare its size with the original's", "ls -l", ""},
    {"CDF\x01", "classic netCDF, which is not HDF5; convert it with", "nccopy -k nc4", " new.nc"},
    {"CDF\x02", "classic netCDF, which is not HDF5; convert it with", "nccopy -k nc4", " new.nc"},
    {"CDF\x05", "classic netCDF, which is not HDF5; convert it with", "nccopy -k nc4", " new.nc"},
    {"\x0e\x03\x13\x01", "HDF4, not HDF5; convert it with", "h4toh5", " new.h5"},
    {"Octave-1-", "Octave's own binary format; convert it in Octave with", "load", "; save -hdf5 new.h5"},
    {"BZh9", "compressed with bzip2; unpack it with", "bunzip2 -k", ""},
    {"\xfd\x37zXZ", "compressed with xz; unpack it with", "unxz -k", ""},
    {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it with", "unzstd", ""},
    {"ARMA_", "Armadillo's own format; write it again with", "A.save(name, hdf5_binary_trans) in place of",
     ""},
    {"version https://git-lfs", "a Git LFS pointer; fetch the data with", "git lfs pull --include", ""},
};

static bool starts_with(const char *head, const char *signature)
{
    return strncmp(head, signature, strlen(signature)) == 0;
}

static bool has_hdf5_signature(int descriptor)
{
    char head[sizeof hdf5_signature] = "";
    for (Index offset = 0; raw_read(descriptor, offset, head, sizeof head - 1, 1) == 0;
         offset = index_max(SMALLEST_USER_BLOCK, 2 * offset))
        if (starts_with(head, hdf5_signature))
            return true;
    return false;
}

static Status refuse_foreign(Reader *reader, const char *head)
{
    for (size_t i = 0; i < COUNT_OF(foreign_formats); i++)
        if (starts_with(head, foreign_formats[i].signature))
            return reader_refuse(reader, "this is %s: %s %s%s", foreign_formats[i].what,
                                 foreign_formats[i].command, shell_word(reader->path).text,
                                 foreign_formats[i].arguments);
    return STATUS_OK;
}

Status format_refuse_unread(Reader *reader, Format format)
{
    if (format == FORMAT_NPZ)
        return reader_refuse(reader,
                             "this is a zip archive (a spreadsheet must be saved as CSV); unpack an .npz or "
                             ".zip with: unzip %s",
                             shell_word(reader->path).text);
    return reader_refuse(
        reader,
        "this is a MATLAB file older than v7.3, and echelon was built without matio; save it again "
        "with save('new.mat', '-v7.3'), or convert one variable with: python3 -c 'import sys, numpy, "
        "scipy.io; numpy.save(\"A.npy\", scipy.io.loadmat(sys.argv[1])[sys.argv[2]])' %s VARIABLE",
        shell_word(reader->path).text);
}

static Status refuse_packed_binary(Reader *reader)
{
    enum { TAR_SIGNATURE_AT = 257 };
    char head[TAR_SIGNATURE_AT + 8] = "";
    gzFile file = gzopen(reader->path, "rbe");
    if (file) {
        gzread(file, head, sizeof head - 1);
        gzclose(file);
    }
    if (starts_with(head + TAR_SIGNATURE_AT, "ustar"))
        return reader_refuse(reader, "this is a tar archive; unpack it with: tar -xf %s",
                             shell_word(reader->path).text);
    if (starts_with(head, hdf5_signature) || starts_with(head, npy_signature) ||
        starts_with(head, "MATLAB 7") || starts_with(head, "MATLAB 5.0 MAT") ||
        starts_with(head, zip_signature))
        return reader_refuse(reader, "only text is read through gzip; unpack this file with: gunzip -k %s",
                             shell_word(reader->path).text);
    return STATUS_OK;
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
    *format = starts_with(head, npy_signature) ? FORMAT_NPY : FORMAT_HDF5;
    if (*format == FORMAT_NPY || has_hdf5_signature(descriptor))
        return STATUS_OK;
    *format = starts_with(head, zip_signature) ? FORMAT_NPZ : FORMAT_MAT;
    if (*format == FORMAT_NPZ || starts_with(head, "MATLAB 5.0 MAT") ||
        mat_is_version_4((unsigned char *)head))
        return format_has_members(*format) ? STATUS_OK : format_refuse_unread(reader, *format);
    TRY(refuse_foreign(reader, head));
    TRY(refuse_packed_binary(reader));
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
