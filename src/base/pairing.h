/* The one rule for labels: how the rows or columns that two lists name are to be paired. Local. */
#pragma once

#include "base/labels.h"

typedef enum {
    PAIRING_SAME,      /* the labels agree, place by place */
    PAIRING_REORDERED, /* the same labels, each once, in another order */
    PAIRING_UNLABELLED,
    PAIRING_DIFFERENT, /* by position, and no label that both have stands in two places */
    PAIRING_REPEATED,  /* likewise */
    PAIRING_PARTED,    /* a label that both have stands in two places, and they cannot be matched */
    PAIRING_AMBIGUOUS  /* several columns of labels match, in different orders */
} PairingKind;

enum { PAIRING_LABEL_SIZE = 81 };

typedef struct {
    PairingKind kind;
    /* For PAIRING_PARTED and PAIRING_REORDERED, a label as each list spells it, and its place there. */
    char wanted[PAIRING_LABEL_SIZE], found[PAIRING_LABEL_SIZE];
    Index wanted_place, found_place;
    /* A label that repeats, or that only one list has. */
    char odd[PAIRING_LABEL_SIZE];
    bool odd_repeats;
} Pairing;

/* Either list may be NULL, and their lengths may differ. For PAIRING_REORDERED, order[i] is the place in
 * `found` of label i of `wanted`; `order` may be NULL. */
Pairing labels_pair(Fault *fault, const Labels *wanted, const Labels *found, Index *order);

/* Whether there are none, or only pandas's default index: 0, 1, 2 and so on. */
bool labels_say_nothing(const Labels *labels);
