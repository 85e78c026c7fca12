/* What the readers of the single formats share. */
#pragma once

#include "file/reader.h"

typedef enum {
    FORMAT_HDF5,
    FORMAT_MARKET,
    FORMAT_NPY,
    FORMAT_TABLE,
    FORMAT_NPZ,
    FORMAT_MAT,
    FORMAT_COUNT
} Format;

#define HDF5_SIGNATURE "\x89HDF\r\n\x1a\n"
#define NPY_SIGNATURE "\x93NUMPY"
#define ZIP_SIGNATURE "PK\x03\x04"

enum { NO_SLICE = -1, ANY_SLICE = -2 };

/* Tells the format by the content, and refuses what is recognised but not read. */
Status format_detect(Reader *reader, Format *format);
/* True of .npz and of MATLAB before v7.3, if this build reads them. */
bool format_has_members(Format format);
/* Refuses one of those two with the line that converts it. */
Status format_refuse_unread(Reader *reader, Format format);

/* `part` is what followed the file's name, or NULL. */
Status h5_open(Reader *reader, const char *part);
Status market_open(Reader *reader);
Status npy_open(Reader *reader, Index slice);
Status members_open(Reader *reader, Format format, const char *part);
Status table_open(Reader *reader, const char *part);
Status triplets_open(Reader *reader, const char *part);
Status flat_open(Reader *reader, const char *part);

/* An open reader of no format yet. */
void reader_init(Reader *reader, Fault *fault, const char *path, const char *part, ReadOptions options);
/* Zeroed state for the format, which reader_close hands to methods->close and frees. NULL after a fault. */
void *reader_attach(Reader *reader, const ReaderMethods *methods, size_t size);

#define MISSING_VALUE_REMEDY                                                                                 \
    "no result exists without it, so find its true value, or leave out its row or column"

/* STATUS_INPUT, with the matrix's name before the text. */
Status reader_refuse(Reader *reader, const char *format, ...) PRINTF_LIKE(2);
/* Refuses the value at a place in the stored array, unless --triangle leaves that place out. */
Status reader_refuse_value(Reader *reader, Index row, Index column, const char *format, ...) PRINTF_LIKE(4);
bool reader_ignores(const Reader *reader, Index row, Index column);
void reader_remark(Reader *reader, const char *format, ...) PRINTF_LIKE(2);
void reader_warn(Reader *reader, const char *format, ...) PRINTF_LIKE(2);

/* Refuses an empty array, and one past the limits. */
Status reader_set_extent(Reader *reader, uint64_t rows, uint64_t columns);
/* Of a 3-D array: refuses a slice that is not there, or the lack of one. */
Status reader_choose_slice(Reader *reader, uint64_t slices, Index slice);
/* Refuses a slice of anything else. */
Status reader_require_stack(Reader *reader, Index slice);
/* The order that the format or a writer's mark gives. */
void reader_set_order(Reader *reader, Order order, const char *reason);
/* The order of a file without a mark: that of --order, or else by rows. */
void reader_assume_order(Reader *reader);

/* Reads a tile of the plain array of `size`-byte elements that starts at `offset`. */
void reader_read_raw(Reader *reader, int descriptor, Index offset, size_t size, Tile tile, void *values);
/* Refuses a file that ends before that array does. */
void reader_require_raw(Reader *reader, int descriptor, Index offset, size_t size);

/* A file's name for a command that the user may paste into a shell. No program takes it for an option or an
 * address. */
typedef struct {
    char text[NOTE_SIZE];
} Quoted;
Quoted shell_word(const char *text);
/* The start of a piece of the file, fit for a message. */
Quoted excerpt(const char *text, size_t length);
