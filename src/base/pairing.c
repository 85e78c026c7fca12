#include "base/pairing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The lists that name an axis: its labels, their aliases, and each level of labels that have several. */
typedef struct {
    Labels *lists;
    Index count;
} Namings;

static bool counts_from(const Labels *labels, Index first)
{
    char numeral[24];
    for (Index i = 0; i < labels->count; i++) {
        snprintf(numeral, sizeof numeral, "%" PRId64, first + i);
        if (strcmp(numeral, label_at(labels, i)) != 0)
            return false;
    }
    return true;
}

/* Row numbers, as pandas and R write them for a table without an index. */
static bool is_serial(const Labels *labels)
{
    return counts_from(labels, 0) || counts_from(labels, 1);
}

bool labels_say_nothing(const Labels *labels)
{
    return !labels || (counts_from(labels, 0) && !labels->alias_count);
}

static bool are_numerals(const Labels *labels)
{
    for (Index i = 0; i < labels->count; i++)
        if (label_at(labels, i)[strspn(label_at(labels, i), "0123456789")])
            return false;
    return true;
}

static Index count_levels(const char *label)
{
    Index levels = 1;
    for (; (label = strstr(label, LEVEL_JOINT)); label += strlen(LEVEL_JOINT))
        levels++;
    return levels;
}

/* 0 unless all labels have the same number, and more than one. */
static Index common_levels(const Labels *labels)
{
    const Index levels = count_levels(label_at(labels, 0));
    for (Index i = 1; levels > 1 && i < labels->count; i++)
        if (count_levels(label_at(labels, i)) != levels)
            return 0;
    return levels > 1 ? levels : 0;
}

static void split_levels(Fault *fault, const Labels *labels, Index levels, Labels *lists)
{
    for (Index i = 0; levels > 0 && i < labels->count; i++) {
        const char *text = label_at(labels, i);
        for (Index level = 0; level < levels - 1; level++) {
            const char *end = strstr(text, LEVEL_JOINT);
            labels_add(fault, &lists[level], text, (size_t)(end - text));
            text = end + strlen(LEVEL_JOINT);
        }
        labels_add(fault, &lists[levels - 1], text, strlen(text));
    }
}

static Namings namings_of(Fault *fault, const Labels *labels)
{
    const Index levels = common_levels(labels), count = 1 + labels->alias_count + levels;
    Labels *lists = allocate(fault, count, sizeof *lists);
    if (!lists)
        return (Namings){0};
    lists[0] = *labels;
    for (Index k = 0; k < labels->alias_count; k++)
        lists[1 + k] = labels->aliases[k];
    split_levels(fault, labels, levels, lists + count - levels);
    return (Namings){lists, count};
}

static void namings_destroy(Namings namings)
{
    for (Index k = namings.count - 1; k > 0 && k > namings.lists[0].alias_count; k--)
        labels_destroy(&namings.lists[k]);
    free(namings.lists);
}

static void keep_label(char kept[PAIRING_LABEL_SIZE], const char *label)
{
    label_shorten(label ? label : "", kept, PAIRING_LABEL_SIZE);
}

static Pairing pairing_of(PairingKind kind, LabelComparison comparison)
{
    Pairing pairing = {.kind = kind, .odd_repeats = comparison.relation == LABELS_REPEATED};
    keep_label(pairing.odd, comparison.example);
    return pairing;
}

/* Labels that repeat name no row, even where both lists are the same. */
static LabelComparison compare(Fault *fault, const Labels *wanted, const Labels *found, Index *order)
{
    const LabelComparison comparison = labels_compare(fault, wanted, found, order);
    if (comparison.relation != LABELS_SAME)
        return comparison;
    for (Index i = 0; order && i < wanted->count; i++)
        order[i] = i;
    const char *repeat = labels_find_repeat(fault, found);
    return repeat ? (LabelComparison){LABELS_REPEATED, repeat} : comparison;
}

static Pairing matched(const Labels *wanted, const Index *order)
{
    for (Index i = 0; i < wanted->count; i++)
        if (order[i] != i) {
            Pairing pairing = {.kind = PAIRING_REORDERED, .wanted_place = i, .found_place = order[i]};
            keep_label(pairing.wanted, label_at(wanted, i));
            keep_label(pairing.found, label_at(wanted, i));
            return pairing;
        }
    return (Pairing){.kind = PAIRING_SAME};
}

/* Every two lists that spell the same labels must give the same order. PAIRING_DIFFERENT if none do. */
static Pairing match_any(Fault *fault, Namings wanted, Namings found, Index *order)
{
    const size_t bytes = (size_t)wanted.lists->count * sizeof *order;
    Index *other = allocate(fault, wanted.lists->count, sizeof *other);
    Pairing pairing = {.kind = PAIRING_DIFFERENT};
    for (Index i = 0; other && i < wanted.count; i++)
        for (Index j = 0; j < found.count && pairing.kind != PAIRING_AMBIGUOUS; j++) {
            const LabelRelation relation = compare(fault, &wanted.lists[i], &found.lists[j], other).relation;
            if (relation > LABELS_REORDERED || (relation == LABELS_SAME && is_serial(&found.lists[j])))
                continue;
            const bool disagrees = pairing.kind != PAIRING_DIFFERENT && memcmp(order, other, bytes) != 0;
            pairing = disagrees ? (Pairing){.kind = PAIRING_AMBIGUOUS} : matched(&wanted.lists[i], other);
            memcpy(order, other, bytes);
        }
    free(other);
    return pairing;
}

static bool find_parted(Fault *fault, const Labels *wanted, const Labels *found, Pairing *pairing)
{
    if (counts_from(wanted, 0) || counts_from(found, 0) ||
        !labels_find_parted(fault, wanted, found, &pairing->wanted_place, &pairing->found_place))
        return false;
    keep_label(pairing->wanted, label_at(wanted, pairing->wanted_place));
    keep_label(pairing->found, label_at(found, pairing->found_place));
    return true;
}

/* Small numbers, and the names of groups, recur in the further columns of unrelated tables. */
static bool may_name_same_rows(Fault *fault, const Labels *wanted, const Labels *found)
{
    return !are_numerals(wanted) && !are_numerals(found) &&
           !(labels_find_repeat(fault, wanted) && labels_find_repeat(fault, found));
}

static bool find_any_parted(Fault *fault, Namings wanted, Namings found, Pairing *parted)
{
    for (Index i = 0; i < wanted.count; i++)
        for (Index j = 0; j < found.count; j++) {
            const Labels *first = &wanted.lists[i], *second = &found.lists[j];
            *parted = pairing_of(PAIRING_PARTED, labels_compare(fault, first, second, NULL));
            if ((i + j == 0 || may_name_same_rows(fault, first, second)) &&
                find_parted(fault, first, second, parted))
                return true;
        }
    return false;
}

static Pairing pair_namings(Fault *fault, Namings wanted, Namings found, LabelComparison whole, Index *order)
{
    Pairing pairing = match_any(fault, wanted, found, order);
    if (pairing.kind != PAIRING_DIFFERENT || find_any_parted(fault, wanted, found, &pairing))
        return pairing;
    return pairing_of(labels_say_nothing(wanted.lists) || labels_say_nothing(found.lists) ? PAIRING_UNLABELLED
                      : whole.relation == LABELS_SAME                                     ? PAIRING_SAME
                      : whole.relation == LABELS_REPEATED                                 ? PAIRING_REPEATED
                                                                                          : PAIRING_DIFFERENT,
                      whole);
}

static Pairing pair_lists(Fault *fault, const Labels *wanted, const Labels *found, Index *order)
{
    const LabelComparison whole = compare(fault, wanted, found, order);
    if (whole.relation <= LABELS_REORDERED && !is_serial(wanted) && !is_serial(found))
        return matched(wanted, order);
    const Namings first = namings_of(fault, wanted), second = namings_of(fault, found);
    const Pairing pairing = first.lists && second.lists && !faulted(fault)
                                ? pair_namings(fault, first, second, whole, order)
                                : (Pairing){.kind = PAIRING_UNLABELLED};
    namings_destroy(first);
    namings_destroy(second);
    return pairing;
}

Pairing labels_pair(Fault *fault, const Labels *wanted, const Labels *found, Index *order)
{
    Index *places = wanted && found ? allocate(fault, wanted->count, sizeof *places) : NULL;
    if (!places)
        return (Pairing){.kind = PAIRING_UNLABELLED};
    const Pairing pairing = pair_lists(fault, wanted, found, places);
    if (order)
        memcpy(order, places, (size_t)wanted->count * sizeof *order);
    free(places);
    return faulted(fault) ? (Pairing){.kind = PAIRING_UNLABELLED} : pairing;
}
