/* The names of a matrix's rows, or of its columns. All local. */
#pragma once

#include "base/fault.h"

#define LEVEL_JOINT " / "

/* A zeroed one is empty. */
typedef struct Labels {
    Index count;
    char *texts;   /* one after the other, each with its final zero */
    Index *starts; /* in `texts` */
    Index bytes, byte_capacity, start_workspace;
    struct Labels *aliases; /* other columns of their table, which may name the same rows */
    Index alias_count;
} Labels;

/* Each is NULL where that axis has none. They stay their owner's. */
typedef struct {
    const Labels *rows, *columns;
} AxisLabels;

/* Adds a label; control characters become spaces. A failure is a recorded fault. */
void labels_add(Fault *fault, Labels *labels, const char *text, size_t length);
/* Adds a further level to the last label, as in "France / Steel". */
void labels_extend(Fault *fault, Labels *labels, const char *text, size_t length);
/* Takes over `alias`, which has as many labels, and leaves it empty. */
void labels_add_alias(Fault *fault, Labels *labels, Labels *alias);
/* Label i of the copy is label order[i] of `from`. Either may be NULL. */
Labels labels_copy(Fault *fault, const Labels *from, const Index *order);
void labels_destroy(Labels *labels);

static inline const char *label_at(const Labels *labels, Index i)
{
    return labels->texts + labels->starts[i];
}

/* Copies as many whole characters as fit. */
void label_shorten(const char *label, char *shortened, size_t size);

static inline AxisLabels axis_labels(const Labels *rows, const Labels *columns)
{
    return (AxisLabels){rows && rows->count > 0 ? rows : NULL,
                        columns && columns->count > 0 ? columns : NULL};
}

static inline AxisLabels labels_transposed(AxisLabels labels)
{
    return (AxisLabels){labels.columns, labels.rows};
}

typedef enum {
    LABELS_SAME,      /* and in the same order, even if some repeat */
    LABELS_REORDERED, /* the same set, each once */
    LABELS_NESTED,    /* each once, and the shorter list is a part of the longer */
    LABELS_REPEATED,
    LABELS_OTHER
} LabelRelation;

typedef struct {
    LabelRelation relation;
    const char *example; /* a label that repeats, or that only one list has */
} LabelComparison;

/* For LABELS_REORDERED, order[i] is the place in `found` of label i of `wanted`. `order` may be NULL. */
LabelComparison labels_compare(Fault *fault, const Labels *wanted, const Labels *found, Index *order);
/* Finds a label that both lists have, ignoring case and zeros that change no value, but not in the same
 * places. */
bool labels_find_parted(Fault *fault, const Labels *first, const Labels *second, Index *first_place,
                        Index *second_place);
/* A label that repeats, or NULL. */
const char *labels_find_repeat(Fault *fault, const Labels *labels);
