/* From a matrix name to the variable that it means. */
#include "file/hdf5/variable.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LISTED_LIMIT = 20 };

/* What a file offers when no dataset is named. Single numbers count only where there is nothing else. */
typedef struct {
    Reader *reader;
    hid_t file;
    int count;
    bool has_matrix;
    char first_name[PATH_MAX], first_path[PATH_MAX];
    char list[MESSAGE_SIZE / 2];
} Candidates;

typedef enum { HOLDS_OTHER, HOLDS_NUMBER, HOLDS_MATRIX } Holding;

static Holding examine(const Candidates *candidates, hid_t object, const char *path)
{
    char role[32];
    if (h5_text_attribute(object, "CLASS", role, sizeof role) && strcmp(role, "DIMENSION_SCALE") == 0)
        return HOLDS_OTHER;
    Fault fault = {0};
    Reader trial;
    reader_init(&trial, &fault, candidates->reader->path, NULL, candidates->reader->options);
    Variable variable = {.reader = &trial, .file = candidates->file, .slice = ANY_SLICE};
    snprintf(variable.path, sizeof variable.path, "%s", path);
    const bool is_number =
        variable_open(&variable) == STATUS_OK && trial.stored.rows * trial.stored.columns == 1;
    reader_close(&trial);
    if (trial.is_no_matrix)
        return HOLDS_OTHER;
    return is_number ? HOLDS_NUMBER : HOLDS_MATRIX;
}

static bool add_candidate(void *state, const char *name, const char *path)
{
    Candidates *candidates = state;
    SCOPED const hid_t object = H5Oopen(candidates->file, path, H5P_DEFAULT);
    SCOPED const hid_t first = H5Oopen(candidates->file, candidates->first_path, H5P_DEFAULT);
    const Holding holding = examine(candidates, object, path);
    if (holding == HOLDS_OTHER || (holding == HOLDS_NUMBER && candidates->has_matrix) ||
        h5_same_object(object, first))
        return true;
    if (holding == HOLDS_MATRIX && !candidates->has_matrix) {
        candidates->has_matrix = true;
        candidates->count = 0;
        *candidates->list = '\0';
    }
    if (candidates->count++ == 0) {
        snprintf(candidates->first_name, PATH_MAX, "%s", name);
        snprintf(candidates->first_path, PATH_MAX, "%s", path);
    }
    const size_t used = strlen(candidates->list);
    if (candidates->count <= LISTED_LIMIT + 1)
        snprintf(candidates->list + used, sizeof candidates->list - used, "%s%s", used ? ", " : "",
                 candidates->count <= LISTED_LIMIT ? name : "...");
    return candidates->count <= LISTED_LIMIT || !candidates->has_matrix;
}

static void name_after(Reader *reader, const char *part)
{
    const size_t used = strlen(reader->name);
    snprintf(reader->name + used, sizeof reader->name - used, ":%s", part);
}

static bool find_main_result(Variable *variable)
{
    Reader *reader = variable->reader;
    char name[sizeof reader->main_dataset];
    if (!h5_has_attribute(variable->file, "echelon_format") ||
        !h5_text_attribute(variable->file, "main_dataset", name, sizeof name) ||
        !h5_resolve(variable->file, name, variable->path))
        return false;
    h5_text_attribute(variable->file, "operation", reader->operation, sizeof reader->operation);
    memcpy(reader->main_dataset, name, sizeof name);
    name_after(reader, name);
    return true;
}

static Status find_only_matrix(Variable *variable)
{
    Reader *reader = variable->reader;
    Candidates candidates = {.reader = reader, .file = variable->file};
    TRY(h5_walk(reader, variable->file, add_candidate, &candidates));
    if (candidates.count == 0)
        return reader_refuse(reader, "the file holds no matrix; see what it holds with: echelon inspect %s",
                             shell_word(reader->path).text);
    if (candidates.count > 1)
        return reader_refuse(reader, "the file holds several matrices (%s); name one, as in %s:%s",
                             candidates.list, reader->path, candidates.first_name);
    memcpy(variable->path, candidates.first_path, PATH_MAX);
    name_after(reader, candidates.first_name);
    return STATUS_OK;
}

static Status refuse_unknown_name(Variable *variable)
{
    Reader *reader = variable->reader;
    Candidates candidates = {.reader = reader, .file = variable->file};
    TRY(h5_walk(reader, variable->file, add_candidate, &candidates));
    return reader_refuse(reader, "the file has no such dataset or variable; its matrices are: %s",
                         candidates.count ? candidates.list : "none");
}

static Status find_variable(Variable *variable, const char *part)
{
    if (part && h5_resolve(variable->file, part, variable->path))
        return STATUS_OK;
    const size_t length = part ? name_slice(part, &variable->slice) : 0;
    if (length == 0) {
        TRY(h5_require_whole_factor(variable->reader, variable->file));
        return find_main_result(variable) ? STATUS_OK : find_only_matrix(variable);
    }
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)index_min((Index)length, PATH_MAX - 1), part);
    return h5_resolve(variable->file, name, variable->path) ? STATUS_OK : refuse_unknown_name(variable);
}

Status h5_open(Reader *reader, const char *part)
{
    SCOPED const hid_t file = h5_open_file(reader->path);
    if (file < 0)
        return h5_refuse(reader, "open this HDF5 file");
    Variable variable = {.reader = reader, .file = file, .slice = NO_SLICE};
    TRY(find_variable(&variable, part));
    return variable_open(&variable);
}
