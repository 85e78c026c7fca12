/* What a kept result holds, for its sink and its sources. */
#pragma once

#include "operand/kept.h"

enum { ITEM_LIMIT = 32, ITEM_NAME_SIZE = 64 };

/* A dataset: a matrix on the devices, or out of core, or else on the host; an array is a replicated one
 * there. */
typedef struct {
    char name[ITEM_NAME_SIZE];
    Dataset shape;
    bool is_resident;
    bool is_foreseen, is_foreseen_formula; /* see kept_foresee */
    Matrix matrix;                         /* without a buffer once it has moved */
    HostMatrix host;
    Source *formula; /* in place of both */
    Labels row_labels, column_labels;
} Item;

struct Kept {
    Sink sink;
    Sink *also;
    char name[NOTE_SIZE / 2];
    Item items[ITEM_LIMIT];
    int count, open_sources;
    Facts facts;
    uint64_t recipe, fingerprint; /* as in a CheckpointKey */
};

/* Collective. The caller frees the values. */
Status kept_copy_to_host(Context *cx, Matrix A, HostMatrix *host);
/* Collective. To the host, if it is on the devices. */
Status kept_move_item(Context *cx, Item *item);
