/* How a matrix lies in a file. */
#pragma once

#include "base/labels.h"

typedef enum { ORDER_UNSTATED, ORDER_ROW, ORDER_COLUMN } Order;
typedef enum { TRIANGLE_BOTH, TRIANGLE_UPPER, TRIANGLE_LOWER } Triangle;
typedef enum { TEXT_TABLE, TEXT_TRIPLETS, TEXT_FLAT } TextLayout;

/* A count that the user gave, or else is to be found. */
typedef struct {
    bool is_stated;
    Index count;
} Stated;

/* What the user says of one input, if it is delimited text. */
typedef struct {
    TextLayout layout;
    bool is_layout_stated;
    Stated header_rows, label_columns;
    int place, input_count; /* among the command's inputs, for advice that touches this one alone */
} TextOptions;

enum { ADVICE_SIZE = 320 };

/* Other readings of a file, for an operation that it does not fit. Each is "; ...", or empty. */
typedef struct {
    char square[ADVICE_SIZE], one_row_fewer[ADVICE_SIZE];
    char first_column[ADVICE_SIZE]; /* how to have it read as row labels */
    const Labels *first_numbers;    /* those labels, or NULL; the reader owns them */
    const char *unread_labels;      /* NULL; or why an axis shows none, as in "the labels are ...; do ..." */
} ShapeAdvice;
