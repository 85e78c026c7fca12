/* One matrix in a file of any format, read into host memory a piece at a time. All local. */
#pragma once

#include "base/facts.h"
#include "base/intake.h"
#include "base/labels.h"
#include "base/storage.h"
#include "base/underflow.h"
#include "file/name.h"
#include "file/tiling.h"
#include "file/version.h"

#include <signal.h>

#define DIMENSION_LIMIT ((Index)1 << 40)
#define ENTRY_LIMIT ((Index)1 << 50)

/* Of a matrix that is not empty. Within them, no count of bytes overflows. */
Status require_within_limits(Fault *fault, const char *name, uint64_t rows, uint64_t columns);

typedef struct {
    Order order;       /* of a file without a writer's mark */
    Triangle triangle; /* what stands in the other one is no fault */
    int threads;
    size_t tile_bytes;                 /* the most that is asked for at once */
    const volatile sig_atomic_t *stop; /* not 0 ends the reading of text; may be NULL */
    TextOptions text;
    bool is_listing; /* a stack opens without a slice */
} ReadOptions;

/* Of a sparse matrix. Repeated positions add up. */
typedef struct {
    Index row, column;
    Scalar value;
} Entry;

typedef struct Reader Reader;

/* A format has read_tile or read_entries; the others may be NULL. */
typedef struct {
    /* Goes back to the beginning, and makes the checks that an absurd size should not wait for. */
    void (*start)(Reader *reader);
    void (*read_tile)(Reader *reader, Tile tile, void *values);
    Index (*read_entries)(Reader *reader, Index count, Entry *entries);
    void (*close)(void *state);
} ReaderMethods;

struct Reader {
    Fault *fault;
    ReadOptions options;
    char path[PATH_MAX];
    char name[NOTE_SIZE]; /* for messages */

    Extent stored, chunk; /* of the row-major array in the file */
    bool is_reversed;     /* that array is the matrix's transpose */
    bool is_one_dimensional;
    bool is_no_matrix; /* set with a refusal: it is a text, say, not a matrix that cannot be read */
    Index slices;      /* of the stack that it is a slice of, or 0 */
    Index entry_count; /* of a sparse matrix */
    ScalarType type;   /* holds the file's values */

    char stored_type[32];
    const char *writer;
    const char *order_reason; /* NULL where order has no meaning */
    bool is_order_assumed;
    char remarks[NOTE_SIZE], warning[NOTE_SIZE];
    char operation[16], main_dataset[32]; /* of a file that echelon wrote, if no dataset was named */

    Labels row_labels, column_labels; /* of the stored array; empty if it has none */
    Labels first_numbers; /* a table's first column and any that was not picked, if whole numbers */
    ShapeAdvice advice;

    Watch files;
    Underflow underflow;      /* of the stored array; whoever narrows it creates this */
    Underflow text_underflow; /* likewise, of text that is under the range of doubles */
    bool is_text;
    Intake intake;
    double *remainders; /* what doubles lack of the values that were read last; NULL if nothing */
    Index value_limit;  /* the most of those values */
    Index rows_reached; /* by the tiles of this pass */

    const ReaderMethods *methods;
    void *state;
};

/* Reads headers only, except for delimited text, which has none. Close the reader after a failure too. */
Status reader_open(Reader *reader, Fault *fault, const MatrixName *name, ReadOptions options);
void reader_close(Reader *reader);

/* The matrix's shape; a 1-D vector is a column. */
Extent reader_shape(const Reader *reader);
AxisLabels reader_labels(const Reader *reader);
/* Takes over a further column that may name the stored rows, and leaves it empty. Where the rows have no
 * labels, one without repeats gives them. */
void reader_offer_labels(Reader *reader, Labels *column);
bool reader_is_sparse(const Reader *reader);
static inline bool reader_narrows(const Reader *reader, ScalarType type)
{
    return type_is_double(reader->type) && !type_is_double(type);
}
/* What was read, in which order and why, and what was skipped. */
void reader_describe(const Reader *reader, char *text, size_t size);

/* Comes before each pass over the values. */
void reader_start(Reader *reader);
/* The same for one that needs no tile before that stored row. It goes on with the last pass if it can, so
 * that reading a text slab by slab takes one pass in all. */
void reader_start_at(Reader *reader, Index row);
/* Comes after it: refuses files that have changed since they were opened. */
Status reader_require_unchanged(Reader *reader);
/* Gives a tile of the stored array, dense and taken in to `type`. `values` must be sized for the wider of
 * the two types. Tiles come in the order of tiling_tile; some, or some rows of them, may be left out. */
void reader_read_tile(Reader *reader, Tile tile, ScalarType type, void *values);
/* Reads the next `count` entries as they are stored, and checks that they fit `type`. With their mirror
 * images they make up to twice as many; returns that number. */
Index reader_read_entries(Reader *reader, Index count, ScalarType type, Entry *entries);

/* Of value number `at` in the last tile, or among the last entries. */
static inline double reader_remainder(const Reader *reader, Index at)
{
    return reader->remainders ? reader->remainders[at] : 0;
}
/* For a format's methods: stores value number `at` of the tile, and what it lacks; or only the latter. */
void reader_put(Reader *reader, void *values, Index at, Scalar value, double remainder);
void reader_put_remainder(Reader *reader, Index at, double remainder);

/* Of a file that echelon wrote. */
bool reader_has_dataset(const Reader *reader, const char *dataset);
/* Reads a whole small dataset of a file that echelon wrote, as it was before --output-order. */
Status reader_read_array(Reader *reader, const char *dataset, ScalarType type, Index count, void *values);
