#include "file/foreign.h"

#include "file/formats.h"
#include "file/raw.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { HEAD_BYTES = 512, TAIL_BYTES = 1 << 16, TAR_SIGNATURE_AT = 257 };

/* In a command, @ stands for the file's name as a word of the shell. */
#define WITH_PANDAS(read) PYTHON_WITH("pandas") "pandas." read "(f).to_csv(f + \".csv\")' @"
#define SPREADSHEET                                                                                          \
    PYTHON_WITH("pandas")                                                                                    \
    "pandas.read_excel(f, header=None, dtype=object, na_filter=False)"                                       \
    ".to_csv(f + \".csv\", header=False, index=False)' @"
#define R_WITH "Rscript -e 'f <- commandArgs(TRUE); "
#define R_TO_CSV(object, name)                                                                               \
    "write.csv(format(" object ", digits=17, trim=TRUE, justify=\"none\"), paste0(f, " name "\".csv\"))"
#define R_OBJECT R_WITH R_TO_CSV("readRDS(f)", "") "' @"
#define R_WORKSPACE                                                                                          \
    R_WITH "for (n in load(f, e <- new.env())) try(" R_TO_CSV("e[[n]]", "\".\", make.names(n), ") ")' @"
#define OCTAVE "F=@ octave --eval 'load(getenv(\"F\")); save(\"-hdf5\", [getenv(\"F\") \".h5\"])'"

typedef struct {
    const char *what, *command; /* the message is "this is WHAT with: COMMAND" */
} Advice;

static const Advice r_object = {"an R object (.rds); convert it", R_OBJECT};
static const Advice r_workspace = {"an R workspace (.RData); convert each of its objects", R_WORKSPACE};
static const Advice netcdf = {"classic netCDF, which is not HDF5; convert it", "nccopy -k nc4 @ @.nc4"};
static const Advice armadillo = {
    "Armadillo's own binary format; convert it", //
    PYTHON_WITH(
        "numpy") "h, s, b = open(f, \"rb\").read().split(b\"\\n\", 2); h = h.decode(); "
                 "t = dict(FN=\"f\", FC=\"c\", IS=\"i\", IU=\"u\")[h[13:15]] + str(int(h[15:])); "
                 "numpy.save(f + \".npy\", numpy.ndarray(list(map(int, s.split())), t, b, order=\"F\"))' @"};

#define BYTES(text) text, sizeof(text) - 1
/* None may be the start of a table's header. */
static const struct {
    const char *signature;
    size_t length;
    const Advice *advice;
    bool may_be_gzipped;
} signed_formats[] = {
    {BYTES("CDF\x01"), &netcdf, false},
    {BYTES("CDF\x02"), &netcdf, false},
    {BYTES("CDF\x05"), &netcdf, false},
    {BYTES("\x0e\x03\x13\x01"),
     &(const Advice){"HDF4, not HDF5; convert it, to 15 digits or 7 in single precision,",
                     "ncdump-hdf -n data @ | ncgen -k nc4 -o @.nc4"},
     false},
    {BYTES("Octave-1-"), &(const Advice){"Octave's own binary format; convert it", OCTAVE}, true},
    {BYTES("RDX2\n"), &r_workspace, true},
    {BYTES("RDX3\n"), &r_workspace, true},
    {BYTES("RDA2\nA\n"), &r_workspace, true},
    {BYTES("RDA3\nA\n"), &r_workspace, true},
    {BYTES("X\n\0\0\0"), &r_object, true},
    {BYTES("\xd0\xcf\x11\xe0"),
     &(const Advice){"an Excel workbook (.xls), which must be saved as CSV; convert its first sheet",
                     SPREADSHEET},
     false},
    {BYTES("SIMPLE  ="),
     &(const Advice){
         "a FITS file; convert its first image",
         PYTHON_WITH("numpy, astropy.io.fits") "numpy.save(f + \".npy\", astropy.io.fits.getdata(f))' @"},
     true},
    {BYTES("PAR1\x15"), &(const Advice){"a Parquet file; convert it", WITH_PANDAS("read_parquet")}, false},
    {BYTES("ARROW1\0"), &(const Advice){"an Arrow or Feather file; convert it", WITH_PANDAS("read_feather")},
     false},
    {BYTES("<stata_dta>"), &(const Advice){"a Stata file; convert it", WITH_PANDAS("read_stata")}, false},
    {BYTES("$FL2@(#)"), &(const Advice){"an SPSS file; convert it", WITH_PANDAS("read_spss")}, false},
    {BYTES("ARMA_MAT_TXT_"), &(const Advice){"Armadillo's own text; drop its header", "tail -n +3 @ > @.txt"},
     false},
    {BYTES("ARMA_MAT_BIN_"), &armadillo, false},
    {BYTES("version https://git-lfs"),
     &(const Advice){"a Git LFS pointer; fetch the data", "git lfs pull --include @"}, false},
    {BYTES("MATLAB 7.3 MAT"),
     &(const Advice){"a MATLAB file that is truncated; compare its size with the original's", "ls -l @"},
     false},
};

/* The second command is for a file that lacks the extension. */
static const struct {
    const char *signature, *extension, *what, *commands[2];
} compressors[] = {
    {"\x1f\x8b",
     ".gz",
     "compressed with gzip, through which only text is read; unpack it",
     {"gunzip -k @", "gunzip < @ > @.unpacked"}},
    {"BZh", ".bz2", "compressed with bzip2; unpack it", {"bunzip2 -k @", "bunzip2 < @ > @.unpacked"}},
    {"\xfd\x37zXZ", ".xz", "compressed with xz; unpack it", {"unxz -k @", "unxz < @ > @.unpacked"}},
    {"\x28\xb5\x2f\xfd", ".zst", "compressed with zstd; unpack it", {"unzstd @", "unzstd < @ > @.unpacked"}},
};

static bool starts_with(const char *head, const char *signature)
{
    return strncmp(head, signature, strlen(signature)) == 0;
}

static Status refuse_with(Reader *reader, Advice advice)
{
    const Quoted word = shell_word(reader->path);
    char command[MESSAGE_SIZE], *end = command;
    for (const char *at = advice.command; *at && end + sizeof word.text < command + sizeof command; at++)
        if (*at == '@')
            end = stpcpy(end, word.text);
        else
            *end++ = *at;
    *end = '\0';
    return reader_refuse(reader, "this is %s with: %s", advice.what, command);
}

static Status refuse_spreadsheet(Reader *reader, int descriptor, Index size, const char *head)
{
    static const char workbook[] = "xl/workbook.", open_document[] = "vnd.oasis.opendocument.spreadsheet";
    char tail[TAIL_BYTES]; /* with a zip archive's list of names */
    const size_t length = (size_t)index_min(size, sizeof tail);
    if (memmem(head, HEAD_BYTES, BYTES(open_document)))
        return refuse_with(
            reader,
            (Advice){
                "an OpenDocument spreadsheet (.ods), which must be saved as CSV; convert its first sheet",
                SPREADSHEET});
    if (raw_read(descriptor, size - (Index)length, tail, length, 1) == 0 &&
        memmem(tail, length, BYTES(workbook)))
        return refuse_with(
            reader, (Advice){"an Excel workbook (.xlsx), which must be saved as CSV; convert its first sheet",
                             SPREADSHEET});
    return STATUS_OK;
}

/* PLINK is told the stem that its three files share. */
static Status refuse_plink(Reader *reader, bool is_bed)
{
    const char *extension = is_bed ? ".bed" : ".pgen";
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%s", reader->path);
    if (path_has_extension(stem, extension))
        stem[strlen(stem) - strlen(extension)] = '\0';
    return reader_refuse(
        reader, "this is PLINK's binary %s; write its genotypes as a .raw table with%s: %s %s %s --out %s",
        extension, is_bed ? " this, where Debian has plink1.9 for plink" : "",
        is_bed ? "plink --bfile" : "plink2 --pfile", shell_word(stem).text,
        is_bed ? "--recode A" : "--export A", shell_word(reader->path).text);
}

/* The third line starts with a type such as RUA, and the fourth with a Fortran format. NULL if they do not.
 */
static const char *harwell_boeing_type(const char *head)
{
    const char *lines[4] = {head};
    for (size_t i = 1; i < COUNT_OF(lines); i++)
        if (!(lines[i] = strchr(lines[i - 1], '\n')) || !*++lines[i])
            return NULL;
    static const char *const letters[] = {"RCPIQ", "SUHZR", "AE", " "};
    for (size_t i = 0; i < COUNT_OF(letters); i++)
        if (!lines[2][i] || !strchr(letters[i], toupper((unsigned char)lines[2][i])))
            return NULL;
    const char *format = lines[3] + strspn(lines[3], " ");
    return *format == '(' && toupper((unsigned char)format[1 + strspn(format + 1, "0123456789")]) == 'I'
               ? lines[2]
               : NULL;
}

static Status refuse_harwell_boeing(Reader *reader, const char *type)
{
    if (strncasecmp(type, "RUA", 3) != 0 && strncasecmp(type, "RSA", 3) != 0 &&
        strncasecmp(type, "RRA", 3) != 0)
        return reader_refuse(reader,
                             "this is Harwell-Boeing of type %.3s, which neither R nor SciPy converts; the "
                             "SuiteSparse collection has its matrices in Matrix Market too",
                             type);
    return refuse_with(reader,
                       (Advice){"a Harwell-Boeing file; convert it", R_WITH
                                "invisible(Matrix::writeMM(Matrix::readHB(f), paste0(f, \".mtx\")))' @"});
}

static Status refuse_compressed(Reader *reader, size_t compressor)
{
    if (path_has_extension(reader->path, ".rds"))
        return refuse_with(reader, r_object);
    if (path_has_extension(reader->path, ".rda") || path_has_extension(reader->path, ".RData"))
        return refuse_with(reader, r_workspace);
    return refuse_with(reader, (Advice){compressors[compressor].what,
                                        compressors[compressor].commands[!path_has_extension(
                                            reader->path, compressors[compressor].extension)]});
}

static bool is_binary(const char *head)
{
    static const char *const signatures[] = {HDF5_SIGNATURE, NPY_SIGNATURE, ZIP_SIGNATURE, "MATLAB 5.0 MAT"};
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (starts_with(head, signatures[i]))
            return true;
    return false;
}

/* `head` is the start of the file, or of what gzip packed in it. */
static Status refuse_by_head(Reader *reader, const char *head, bool is_gzipped)
{
    for (size_t i = 0; i < COUNT_OF(signed_formats); i++)
        if (memcmp(head, signed_formats[i].signature, signed_formats[i].length) == 0)
            return is_gzipped && !signed_formats[i].may_be_gzipped
                       ? refuse_compressed(reader, 0)
                       : refuse_with(reader, *signed_formats[i].advice);
    if (is_gzipped && is_binary(head))
        return refuse_compressed(reader, 0);
    for (size_t i = 1; i < COUNT_OF(compressors); i++)
        if (starts_with(head, compressors[i].signature) && (*head != 'B' || starts_with(head + 4, "1AY&SY")))
            return refuse_compressed(reader, is_gzipped ? 0 : i);
    if (starts_with(head + TAR_SIGNATURE_AT, "ustar"))
        return refuse_with(reader, (Advice){"a tar archive; unpack it", "tar -xf @ --keep-old-files"});
    if (starts_with(head, "\x6c\x1b"))
        return refuse_plink(reader, head[2] <= 1);
    if (starts_with(head, "ARMA_CUB_") || starts_with(head, "ARMA_SPM_"))
        return reader_refuse(reader,
                             "this is a cube or a sparse matrix in Armadillo's own format; save a dense "
                             "matrix with A.save(name, hdf5_binary_trans)");
    if (starts_with(head, "A\n") && path_has_extension(reader->path, ".rds"))
        return refuse_with(reader, r_object);
    const char *type = harwell_boeing_type(head);
    return type ? refuse_harwell_boeing(reader, type) : STATUS_OK;
}

Status foreign_refuse(Reader *reader, int descriptor, Index size)
{
    char head[HEAD_BYTES + 1] = "";
    gzFile file = gzopen(reader->path, "rbe");
    if (!file)
        return STATUS_OK;
    gzread(file, head, HEAD_BYTES);
    const bool is_gzipped = !gzdirect(file);
    gzclose(file);
    if (!is_gzipped && starts_with(head, ZIP_SIGNATURE))
        return refuse_spreadsheet(reader, descriptor, size, head);
    TRY(refuse_by_head(reader, head, is_gzipped));
    return fortran_refuse(reader, descriptor, size);
}
