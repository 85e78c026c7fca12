#include "app/report/document.h"

#include "file/name.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Resolves the folder of a file that need not exist, and returns the file's own name, or NULL. */
static const char *resolve_folder(const char *path, char resolved[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX] = ".";
    if (slash)
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path + 1), path);
    if (!realpath(folder, resolved))
        return NULL;
    return slash ? slash + 1 : path;
}

bool paths_coincide(const char *a, const char *b)
{
    if (!a || !b)
        return false;
    if (strcmp(a, b) == 0 || paths_are_same_file(a, b))
        return true;
    char folder_a[PATH_MAX], folder_b[PATH_MAX];
    const char *name_a = resolve_folder(a, folder_a), *name_b = resolve_folder(b, folder_b);
    return name_a && name_b && strcmp(name_a, name_b) == 0 && strcmp(folder_a, folder_b) == 0;
}

static bool names_file(const char *matrix, const char *path)
{
    const MatrixName name = name_split(matrix);
    return !name.is_generator && (paths_coincide(name.path, path) || output_is_input(path, matrix));
}

bool command_reads(const Command *command, const char *path)
{
    if (paths_coincide(command->job, path))
        return true;
    for (int i = 0; i < command->operand_count; i++)
        if (names_file(command->operands[i], path))
            return true;
    for (int i = ADDED_DIAGONAL; i < SOURCE_LIMIT; i++)
        if (command->inputs[i] && names_file(command->inputs[i], path))
            return true;
    return false;
}

static bool is_stream(const char *path)
{
    struct stat about;
    return is_standard_output(path) ||
           (stat(path, &about) == 0 && (S_ISCHR(about.st_mode) || S_ISFIFO(about.st_mode)));
}

static bool holds_foreign_data(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size == 0)
        return false;
    char start[128] = "";
    FILE *file = fopen(path, "rb");
    if (file) {
        start[fread(start, 1, sizeof start - 1, file)] = '\0';
        fclose(file);
    }
    /* A result is marked too, but a report's name on it is more likely a slip than a wish. */
    return !strstr(start, JSON_MARK) && !strstr(start, PAGE_MARK);
}

Status require_writable(const char *path, Fault *fault)
{
    Draft trial = {0};
    const Status status = draft_create(&trial, fault, path);
    draft_discard(&trial);
    return status;
}

static Status check_path(const char *path, const Command *command, bool overwrite, Fault *fault)
{
    if (is_stream(path))
        return STATUS_OK;
    if (command_reads(command, path))
        return fault_set(fault, STATUS_USAGE, "%s is an input, and is never replaced; choose another name",
                         path);
    if (!overwrite && holds_foreign_data(path))
        return fault_set(fault, STATUS_USAGE,
                         "%s exists and is not a report, trace or page of echelon's; choose another name, "
                         "or replace it with --overwrite",
                         path);
    return require_writable(path, fault);
}

static void require_distinct(const char *path, const char *other, Fault *fault)
{
    if (paths_coincide(path, other) && !is_stream(path))
        fault_set(fault, STATUS_USAGE, "%s is named for two outputs; give each its own file", path);
}

bool documents_check(const Command *command, Fault *fault)
{
    const char *output = command->files.output;
    /* A mistaken command may have inputs that were not recognised as such. */
    const bool overwrite = command->files.overwrite && !faulted(fault);
    Fault refusal = {0};
    if (command->report) {
        require_distinct(command->report, output, &refusal);
        check_path(command->report, command, overwrite, &refusal);
    }
    const bool may_report = command->report && !faulted(&refusal);
    if (command->trace) {
        require_distinct(command->trace, output, &refusal);
        require_distinct(command->trace, command->report, &refusal);
        check_path(command->trace, command, overwrite, &refusal);
    }
    if (output && (command->operation == &utility_report || (command->job && command_reads(command, output))))
        check_path(output, command, overwrite, &refusal);
    fault_adopt(fault, &refusal);
    return may_report;
}

static void record_failure(const Document *document)
{
    fault_set(document->fault, STATUS_RESOURCE,
              "cannot write %s: %s; free some space or choose another place",
              is_standard_output(document->path) ? "standard output" : document->path, strerror(errno));
}

Status require_printed(FILE *stream, Fault *fault)
{
    if (fflush(stream) != 0 || ferror(stream))
        fault_set(fault, STATUS_RESOURCE, "cannot write standard %s: %s; send it to another place",
                  stream == stdout ? "output" : "error", strerror(errno));
    clearerr(stream);
    return fault->status;
}

FILE *document_open(Document *document, const char *path, Fault *fault)
{
    *document = (Document){.path = path, .fault = fault};
    if (is_standard_output(path))
        document->stream = stdout;
    else if (is_stream(path))
        document->stream = fopen(path, "w");
    else if (draft_create(&document->draft, fault, path) == STATUS_OK)
        document->stream = fopen(document->draft.temporary, "w");
    if (!document->stream) {
        record_failure(document);
        draft_discard(&document->draft);
    }
    return document->stream;
}

Status document_close(Document *document)
{
    if (!document->stream)
        return document->fault->status;
    if (fflush(document->stream) != 0 || ferror(document->stream))
        record_failure(document);
    if (document->stream != stdout && fclose(document->stream) != 0)
        record_failure(document);
    if (document->draft.is_open && !faulted(document->fault))
        draft_commit(&document->draft);
    draft_discard(&document->draft);
    return document->fault->status;
}
