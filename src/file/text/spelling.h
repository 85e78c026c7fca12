/* What the cells of a header or a column are made of, and what a header says of its column. */
#pragma once

#include "file/formats.h"
#include "file/text/cells.h"

/* How many cells are written in each way. */
typedef struct {
    Index cells, quoted; /* the latter without those that need their quotes, for a comma */
    Index words, codes;  /* the latter like 111CA, B73 or 0 - 0.5 */
    Index slips;         /* among the codes: one wrong key makes them of a number, as 2X5 and B73 */
    Index inner_slips;   /* among those: like 2X5 */
    Index near_values;   /* 2x, 1st, 5 kg */
    Index quantities;    /* among those: with a unit */
    Index missing, malformed, overflows;
    Index numbers;
    Index wholes;    /* among those: nothing but digits, or logical */
    Index fractions; /* or negative, or complex, with a unit or not; 5.0 is neither this nor that */
    Index logicals;
} Spelling;

/* The cells of one column, or of a part of one line. */
typedef struct {
    Spelling spelling;
    Labels labels;
} Strip;

void strip_add(Fault *fault, Strip *strip, Cell cell);
/* As a new label, or as a further level of the last. */
void label_from_cell(Fault *fault, Labels *labels, Cell cell, bool is_new);

static inline bool strip_repeats(Fault *fault, const Strip *strip)
{
    return labels_find_repeat(fault, &strip->labels) != NULL;
}

static inline Index spelling_names(const Spelling *spelling)
{
    return spelling->words + spelling->codes;
}

static inline bool spelling_has_units(const Spelling *spelling)
{
    return 2 * spelling->quantities > spelling->cells;
}

/* Text alone, or enough names among whole numbers. One name among many is more likely a mistyped value. */
bool spelling_is_text(const Spelling *spelling);
/* Half of it or more is numbers, and the rest could be mistyped ones. */
bool spelling_rests_on_slips(const Spelling *spelling);
/* Names its first code, which is on that line, and the option that says that they are labels. */
void strip_warn_of_code(Reader *reader, const Strip *strip, Index line, const char *option);
/* Whether a header and a first column bear the same labels, or one a part of the other's. */
bool labels_recur(Fault *fault, const Labels *rows, const Labels *columns);
bool labels_count_from(const Labels *labels, uint64_t first);
/* From 0, from 1, or as years; and too far for chance. */
bool labels_count_up(const Labels *labels);

/* Empty, or what pandas and readr put for an empty header that they have read: Unnamed: 0, ...1 */
bool header_is_empty(Cell cell);
/* id, sample_id, sampleID, code, name and the like. */
bool header_is_identifier(Cell cell);
/* Those of them that also name prices, classes or currents. */
bool header_may_be_quantity(Cell cell);
/* ID beside IL, or state_ID beside state_IL, is one of a set of codes. */
bool are_sibling_codes(Cell first, Cell second);
