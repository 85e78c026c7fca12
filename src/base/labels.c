#include "base/labels.h"

#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

/* NULL after a fault, and then `items` is as it was. */
static void *grown(Fault *fault, void *items, Index *capacity, Index needed, size_t size)
{
    if (needed <= *capacity)
        return items;
    void *larger = reallocarray(items, 2 * (size_t)needed, size);
    if (larger)
        *capacity = 2 * needed;
    else
        fault_set(fault, STATUS_RESOURCE, "no host memory for the labels; ask for more memory");
    return larger;
}

/* Writes over the last `overlap` bytes. */
static bool append(Fault *fault, Labels *labels, Index overlap, const char *text, size_t length)
{
    char *texts = grown(fault, labels->texts, &labels->byte_capacity, labels->bytes + (Index)length + 1, 1);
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
    Index *starts = grown(fault, labels->starts, &labels->start_workspace, labels->count + 1, sizeof *starts);
    if (!starts)
        return;
    labels->starts = starts;
    starts[labels->count] = labels->bytes;
    labels->count += append(fault, labels, 0, text, length);
}

void labels_extend(Fault *fault, Labels *labels, const char *text, size_t length)
{
    if (labels->count == 0 || length == 0)
        return;
    if (*label_at(labels, labels->count - 1))
        append(fault, labels, 1, LEVEL_JOINT, strlen(LEVEL_JOINT));
    append(fault, labels, 1, text, length);
}

static void free_texts(Labels *labels)
{
    free(labels->texts);
    free(labels->starts);
}

void labels_add_alias(Fault *fault, Labels *labels, Labels *alias)
{
    Index capacity = labels->alias_count;
    Labels *aliases = grown(fault, labels->aliases, &capacity, capacity + 1, sizeof *aliases);
    if (aliases) {
        labels->aliases = aliases;
        aliases[labels->alias_count++] = *alias;
    } else {
        free_texts(alias);
    }
    *alias = (Labels){0};
}

static Labels copy_texts(Fault *fault, const Labels *from, const Index *order)
{
    Labels copy = {0};
    for (Index i = 0; from && i < from->count && !faulted(fault); i++) {
        const char *label = label_at(from, order ? order[i] : i);
        labels_add(fault, &copy, label, strlen(label));
    }
    return copy;
}

Labels labels_copy(Fault *fault, const Labels *from, const Index *order)
{
    Labels copy = copy_texts(fault, from, order);
    for (Index k = 0; from && k < from->alias_count; k++) {
        Labels alias = copy_texts(fault, &from->aliases[k], order);
        labels_add_alias(fault, &copy, &alias);
    }
    return copy;
}

void labels_destroy(Labels *labels)
{
    for (Index k = 0; k < labels->alias_count; k++)
        free_texts(&labels->aliases[k]);
    free(labels->aliases);
    free_texts(labels);
    *labels = (Labels){0};
}

void label_shorten(const char *label, char *shortened, size_t size)
{
    size_t length = strnlen(label, size - 1);
    while (length > 0 && ((unsigned char)label[length] & 0xC0) == 0x80) /* within a character */
        length--;
    memcpy(shortened, label, length);
    shortened[length] = '\0';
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

/* Writers differ in the zeros that they put around a whole number, and after a date. Gives the end. */
static const char *drop_idle_zeros(const char **text)
{
    static const char midnight[] = " 00:00:00";
    const char *end = *text + strlen(*text), *point = *text + strspn(*text, "0123456789");
    if (point > *text && (point == end || (*point == '.' && point + 1 + strspn(point + 1, "0") == end))) {
        while (**text == '0' && *text + 1 < point)
            ++*text;
        return point;
    }
    const char *clock = strstr(*text, midnight);
    return clock && clock + strlen(midnight) == end ? clock : end;
}

/* In lower case, by the thread's locale. A byte that starts no character is taken for Latin-1. */
static void add_folded(Fault *fault, Labels *labels, const char *text)
{
    labels_add(fault, labels, "", 0);
    for (const char *end = drop_idle_zeros(&text); text < end && !faulted(fault);) {
        wchar_t wide = 0;
        char lower[MB_LEN_MAX];
        const size_t read = mbrtowc(&wide, text, (size_t)(end - text), &(mbstate_t){0});
        const bool is_valid = read <= MB_LEN_MAX;
        const wint_t character = towlower(is_valid ? (wint_t)wide : (unsigned char)*text);
        const size_t written = wcrtomb(lower, (wchar_t)character, &(mbstate_t){0});
        append(fault, labels, 1, written <= MB_LEN_MAX ? lower : text, written <= MB_LEN_MAX ? written : 1);
        text += is_valid ? read : 1;
    }
}

static Labels folded(Fault *fault, const Labels *labels)
{
    Labels lower = {0};
    const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(unicode);
    for (Index i = 0; i < labels->count; i++)
        add_folded(fault, &lower, label_at(labels, i));
    uselocale(before);
    if (unicode)
        freelocale(unicode);
    return lower;
}

/* The first label of `labels` that stands opposite another one, although `others` has it somewhere. */
static bool find_astray(Fault *fault, const Labels *labels, const Labels *others, Index *place, Index *there)
{
    Placed *list = sorted(fault, others);
    const Placed *twin = NULL;
    for (Index i = 0; list && !twin && i < labels->count; i++) {
        const Placed label = {label_at(labels, i), i};
        if (*label.text && (i >= others->count || strcmp(label.text, label_at(others, i)) != 0))
            twin = bsearch(&label, list, (size_t)others->count, sizeof *list, compare_placed);
        *place = i;
    }
    const bool is_found = twin != NULL;
    *there = is_found ? twin->place : 0;
    free(list);
    return is_found;
}

bool labels_find_parted(Fault *fault, const Labels *first, const Labels *second, Index *first_place,
                        Index *second_place)
{
    Labels lower[] = {folded(fault, first), folded(fault, second)};
    const bool is_found =
        !faulted(fault) && (find_astray(fault, &lower[0], &lower[1], first_place, second_place) ||
                            find_astray(fault, &lower[1], &lower[0], second_place, first_place));
    labels_destroy(&lower[0]);
    labels_destroy(&lower[1]);
    return is_found;
}
