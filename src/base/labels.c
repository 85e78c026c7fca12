#include "base/labels.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

/* NULL after a fault, and then `items` is as it was. */
static void *grown(Fault *fault, void *items, Index *room, Index needed, size_t size)
{
    if (needed <= *room)
        return items;
    void *larger = reallocarray(items, 2 * (size_t)needed, size);
    if (larger)
        *room = 2 * needed;
    else
        fault_set(fault, STATUS_RESOURCE, "no host memory for the labels; ask for more memory");
    return larger;
}

/* Writes over the last `overlap` bytes. */
static bool append(Fault *fault, Labels *labels, Index overlap, const char *text, size_t length)
{
    char *texts = grown(fault, labels->texts, &labels->byte_room, labels->bytes + (Index)length + 1, 1);
    if (!texts)
        return false;
    labels->texts = texts;
    labels->bytes -= overlap;
    for (size_t i = 0; i < length; i++)
        texts[labels->bytes++] = (char)((unsigned char)text[i] < ' ' || text[i] == 0x7F ? ' ' : text[i]);
    texts[labels->bytes++] = '\0';
    return true;
}

void labels_add(Fault *fault, Labels *labels, const char *text, size_t length)
{
    Index *starts = grown(fault, labels->starts, &labels->start_room, labels->count + 1, sizeof *starts);
    if (!starts)
        return;
    labels->starts = starts;
    starts[labels->count] = labels->bytes;
    labels->count += append(fault, labels, 0, text, length);
}

void labels_extend(Fault *fault, Labels *labels, const char *text, size_t length)
{
    static const char joint[] = " / ";
    if (labels->count == 0 || length == 0)
        return;
    if (*label_at(labels, labels->count - 1))
        append(fault, labels, 1, joint, strlen(joint));
    append(fault, labels, 1, text, length);
}

Labels labels_copy(Fault *fault, const Labels *from, const Index *order)
{
    Labels copy = {0};
    for (Index i = 0; from && i < from->count && !faulted(fault); i++) {
        const char *label = label_at(from, order ? order[i] : i);
        labels_add(fault, &copy, label, strlen(label));
    }
    return copy;
}

void labels_destroy(Labels *labels)
{
    free(labels->texts);
    free(labels->starts);
    *labels = (Labels){0};
}

/* FNV-1a, folded so that the sums for different sets of short numerals differ. */
uint64_t label_digest(const char *text, size_t length)
{
    const uint64_t hash = hash_bytes(HASH_START, text, length);
    return hash * (hash >> 32 | 1);
}

uint64_t labels_digest(const Labels *labels)
{
    uint64_t sum = 0;
    for (Index i = 0; i < labels->count; i++)
        sum += label_digest(label_at(labels, i), strlen(label_at(labels, i)));
    return sum;
}

typedef struct {
    const char *text;
    Index place;
} Placed;

static int compare_placed(const void *first, const void *second)
{
    return strcmp(((const Placed *)first)->text, ((const Placed *)second)->text);
}

static Placed *sorted(Fault *fault, const Labels *labels)
{
    Placed *list = allocate(fault, labels->count, sizeof *list);
    if (!list)
        return NULL;
    for (Index i = 0; i < labels->count; i++)
        list[i] = (Placed){label_at(labels, i), i};
    qsort(list, (size_t)labels->count, sizeof *list, compare_placed);
    return list;
}

static const char *first_repeat(const Placed *list, Index count)
{
    for (Index i = 1; i < count; i++)
        if (compare_placed(&list[i - 1], &list[i]) == 0)
            return list[i].text;
    return NULL;
}

const char *labels_find_repeat(Fault *fault, const Labels *labels)
{
    Placed *list = sorted(fault, labels);
    const char *repeat = list ? first_repeat(list, labels->count) : NULL;
    free(list);
    return repeat;
}

static LabelComparison compare_sorted(const Placed *wanted, Index m, const Placed *found, Index n,
                                      Index *order)
{
    const char *repeat = first_repeat(found, n), *only_wanted = NULL, *only_found = NULL;
    repeat = repeat ? repeat : first_repeat(wanted, m);
    if (repeat)
        return (LabelComparison){LABELS_REPEATED, repeat};
    for (Index i = 0, j = 0; i < m || j < n;) {
        const int sign = i == m ? 1 : j == n ? -1 : compare_placed(&wanted[i], &found[j]);
        if (sign == 0 && order)
            order[wanted[i].place] = found[j].place;
        if (sign < 0 && !only_wanted)
            only_wanted = wanted[i].text;
        if (sign > 0 && !only_found)
            only_found = found[j].text;
        i += sign <= 0;
        j += sign >= 0;
    }
    if (!only_wanted && !only_found)
        return (LabelComparison){LABELS_REORDERED, NULL};
    return (LabelComparison){only_wanted && only_found ? LABELS_OTHER : LABELS_NESTED,
                             only_found ? only_found : only_wanted};
}

LabelComparison labels_compare(Fault *fault, const Labels *wanted, const Labels *found, Index *order)
{
    if (wanted->bytes == found->bytes &&
        (wanted->bytes == 0 || memcmp(wanted->texts, found->texts, (size_t)found->bytes) == 0))
        return (LabelComparison){LABELS_SAME, NULL};
    Placed *first = sorted(fault, wanted), *second = sorted(fault, found);
    const LabelComparison comparison = first && second
                                           ? compare_sorted(first, wanted->count, second, found->count, order)
                                           : (LabelComparison){LABELS_OTHER, ""};
    free(first);
    free(second);
    return comparison;
}
