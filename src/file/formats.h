/* What the readers of the single formats share. */
#pragma once

#include "file/reader.h"

typedef enum { FORMAT_HDF5, FORMAT_MARKET, FORMAT_NPY, FORMAT_TABLE } Format;

/* Tells the format by the content, and refuses what is recognised but not read. */
Status format_detect(Reader *reader, Format *format);

/* `part` is what followed the file's name, or NULL. */
Status h5_open(Reader *reader, const char *part);
Status market_open(Reader *reader);
Status npy_open(Reader *reader);
Status table_open(Reader *reader, const char *part);

/* An open reader of no format yet. */
void reader_init(Reader *reader, Fault *fault, const char *path, const char *part, ReadOptions options);
/* Zeroed state for the format, which reader_close hands to methods->close and frees. NULL after a fault. */
void *reader_attach(Reader *reader, const ReaderMethods *methods, size_t size);

/* STATUS_INPUT, with the matrix's name before the text. */
Status reader_refuse(Reader *reader, const char *format, ...) PRINTF_LIKE(2);
/* Refuses the value at a place in the stored array, unless --triangle leaves that place out. */
Status reader_refuse_value(Reader *reader, Index row, Index column, const char *format, ...) PRINTF_LIKE(4);
bool reader_ignores(const Reader *reader, Index row, Index column);
void reader_remark(Reader *reader, const char *format, ...) PRINTF_LIKE(2);
void reader_warn(Reader *reader, const char *format, ...) PRINTF_LIKE(2);

/* Refuses an empty array, and one past the limits. */
Status reader_set_extent(Reader *reader, uint64_t rows, uint64_t columns);
/* The order that the format or a writer's mark gives. */
void reader_set_order(Reader *reader, Order order, const char *reason);
/* The order of a file without a mark: that of --order, or else by rows. */
void reader_assume_order(Reader *reader);

/* Reads a tile of the plain array of `size`-byte elements that starts at `offset`. */
void reader_read_raw(Reader *reader, int descriptor, Index offset, size_t size, Tile tile, void *values);
/* Refuses a file that ends before that array does. */
void reader_require_raw(Reader *reader, int descriptor, Index offset, size_t size);

/* A word for a command that the user may paste into a shell. */
typedef struct {
    char text[NOTE_SIZE];
} Quoted;
Quoted shell_word(const char *text);
/* The start of a piece of the file, fit for a message. */
Quoted excerpt(const char *text, size_t length);
