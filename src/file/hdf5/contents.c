/* A list of contents has a word for each object, such as /check/left, and for each attribute, such as
 * /@rcond. */
#include "file/hdf5/contents.h"

#include <stdio.h>
#include <string.h>

#define CONTENTS_ATTRIBUTE "echelon_contents"
enum { LIST_SIZE = 4096 };

#define ALWAYS_WRITTEN                                                                                       \
    "/@echelon_format /@operation /@version /@command /@order /@main_dataset /@fingerprint " ROW_LABELS      \
    " " COLUMN_LABELS
#define DIAGNOSTICS " /@log_abs_det /@det_sign /@rcond"
#define CHECK                                                                                                \
    " /check /check/summary /check/row_scales /check/column_scales /check/probes /check/left /check/right"
#define JITTER " /@shift /@failed_minor"

/* Version 0.1.0 wrote no list. This is all that it wrote beside the main dataset. */
static const char *const unlisted_contents[][2] = {
    {"cholesky", DIAGNOSTICS JITTER CHECK},
    {"lu", DIAGNOSTICS CHECK " /permutation"},
    {"solve", DIAGNOSTICS JITTER " /@refinements /@fell_back /@log_likelihood"},
    {"inverse", DIAGNOSTICS JITTER},
    {"ref", " /pivot_columns /@rank /@tolerance /@smallest_pivot /@largest_rejected"},
    {"rref", " /pivot_columns /@rank /@tolerance /@smallest_pivot /@largest_rejected"},
    {"eigen", " /eigenvalue /eigenvalues /@eigenvalue /@last_eigenvalue /@iterations /@residual /@method "
              "/@bracket /@orthogonality"}};

typedef struct Traversal Traversal;
struct Traversal {
    bool (*visit)(Traversal *traversal); /* false ends the traversal */
    char list[LIST_SIZE];
    char path[NOTE_SIZE / 2], word[NOTE_SIZE - 32]; /* of the current object; of it or its attribute */
};

static herr_t visit_attribute(hid_t object, const char *name, const H5A_info_t *about, void *state)
{
    (void)object, (void)about;
    Traversal *traversal = state;
    snprintf(traversal->word, sizeof traversal->word, "%s@%s", traversal->path, name);
    return !traversal->visit(traversal);
}

static herr_t visit_attributes(Traversal *traversal, hid_t object)
{
    if (H5Aexists(object, " ") < 0) /* HDF5 1.10 crashes in listing attributes that it cannot decode */
        return -1;
    if (H5Oget_comment(object, NULL, 0) > 0)
        return visit_attribute(object, "comment", NULL, traversal);
    return H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_attribute, traversal);
}

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *state)
{
    Traversal *traversal = state;
    snprintf(traversal->path, sizeof traversal->path, "/%s", name);
    snprintf(traversal->word, sizeof traversal->word, "%s", traversal->path);
    if (link->type != H5L_TYPE_HARD || !traversal->visit(traversal))
        return 1;
    SCOPED const hid_t object = H5Oopen(root, name, H5P_DEFAULT);
    return visit_attributes(traversal, object);
}

/* 0 if it came to the end, positive if it was ended, and negative on failure. */
static herr_t take_tour(Traversal *traversal, hid_t file)
{
    SCOPED const hid_t root = H5Gopen2(file, "/", H5P_DEFAULT);
    snprintf(traversal->path, sizeof traversal->path, "/");
    const herr_t result = visit_attributes(traversal, root);
    return result ? result : H5Lvisit(root, H5_INDEX_NAME, H5_ITER_INC, visit_link, traversal);
}

static bool add_to_list(Traversal *traversal)
{
    const size_t used = strlen(traversal->list);
    return (size_t)snprintf(traversal->list + used, LIST_SIZE - used, " %s", traversal->word) <
           LIST_SIZE - used;
}

/* Of fixed length, so that the checksum of the root's header covers it. */
bool h5_write_contents(hid_t file)
{
    Traversal traversal = {.visit = add_to_list, .list = "/@" CONTENTS_ATTRIBUTE};
    SCOPED const hid_t type = H5Tcopy(H5T_C_S1), space = H5Screate(H5S_SCALAR);
    if (take_tour(&traversal, file) != 0 || H5Tset_size(type, strlen(traversal.list) + 1) < 0)
        return false;
    SCOPED const hid_t attribute =
        H5Acreate2(file, CONTENTS_ATTRIBUTE, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(attribute, type, traversal.list) >= 0;
}

bool h5_has_list(hid_t file)
{
    return h5_has_attribute(file, CONTENTS_ATTRIBUTE);
}

static void read_list(hid_t file, char list[LIST_SIZE])
{
    if (h5_text_attribute(file, CONTENTS_ATTRIBUTE, list, LIST_SIZE))
        return;
    char operation[32], main_dataset[32];
    h5_text_attribute(file, "operation", operation, sizeof operation);
    h5_text_attribute(file, "main_dataset", main_dataset, sizeof main_dataset);
    const char *others = "";
    for (size_t i = 0; i < COUNT_OF(unlisted_contents); i++)
        if (strcmp(operation, unlisted_contents[i][0]) == 0)
            others = unlisted_contents[i][1];
    snprintf(list, LIST_SIZE, ALWAYS_WRITTEN " %s%s", main_dataset, others);
}

static bool has_word(const char *list, const char *word)
{
    for (; *list; list += strspn(list, " ")) {
        const size_t length = strcspn(list, " ");
        if (length == strlen(word) && memcmp(list, word, length) == 0)
            return true;
        list += length;
    }
    return false;
}

static bool is_in_list(Traversal *traversal)
{
    return has_word(traversal->list, traversal->word);
}

bool h5_lacks_listed_part(hid_t file, const char *prefix)
{
    char list[LIST_SIZE], *rest = NULL;
    if (!h5_text_attribute(file, CONTENTS_ATTRIBUTE, list, sizeof list))
        return false;
    for (const char *word = strtok_r(list, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        if (strncmp(word, prefix, strlen(prefix)) == 0 && H5Lexists(file, word, H5P_DEFAULT) <= 0)
            return true;
    return false;
}

bool h5_is_part_of_factor(const char *word)
{
    return has_word(ALWAYS_WRITTEN DIAGNOSTICS JITTER CHECK " /U /L /LU /permutation", word);
}

bool h5_find_addition(hid_t file, char addition[NOTE_SIZE])
{
    Traversal traversal = {.visit = is_in_list};
    read_list(file, traversal.list);
    SCOPED const hid_t creation = H5Fget_create_plist(file);
    hsize_t user_block = 0;
    H5Pget_userblock(creation, &user_block);
    const herr_t result = take_tour(&traversal, file);
    const char *attribute = traversal.word + strlen(traversal.path) + 1;
    if (result <= 0)
        snprintf(addition, NOTE_SIZE, result < 0 ? "a part that cannot be read" : "a user block");
    else if (strcmp(traversal.word, traversal.path) == 0)
        snprintf(addition, NOTE_SIZE, "%s", traversal.path);
    else
        snprintf(addition, NOTE_SIZE, "the attribute %.200s of %.200s", attribute, traversal.path);
    return result != 0 || user_block > 0;
}
