#include "app/job/resume.h"

#include "app/report/json.h"
#include "app/report/text.h"
#include "base/hash.h"
#include "command/options.h"
#include "file/name.h"
#include "file/output/output.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

static Phrase phrase_moment(struct timespec moment)
{
    return phrase("%lld.%09ld", (long long)moment.tv_sec, moment.tv_nsec);
}

/* The time of the last change counts too, since `cp -p` and `touch` can set the other. */
static uint64_t mix_file(uint64_t hash, const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return hash;
    hash = hash_text(hash, phrase("%lld", (long long)about.st_size).text);
    return hash_text(hash_text(hash, phrase_moment(about.st_mtim).text), phrase_moment(about.st_ctim).text);
}

/* A matrix that lies in its own file alone mixes in nothing more. */
static uint64_t mix_linked_files(uint64_t hash, const char *name)
{
    Watch files = input_files(name);
    hash = watch_count(&files) > 1 ? watch_hash(&files, hash) : hash;
    watch_destroy(&files);
    return hash;
}

static uint64_t mix_input(uint64_t hash, const char *name, const Fingerprint *kept)
{
    if (kept)
        return hash_text(hash, kept->text);
    return name ? mix_linked_files(mix_file(hash, name_split(name).path), name) : hash;
}

uint64_t resume_hash_operation(const Command *command)
{
    uint64_t hash = hash_text(HASH_START, command->operation->name);
    for (int i = 0; i < operation_word_count(command->operation); i++)
        hash = hash_text(hash, command->settings.words[i]);
    return hash;
}

uint64_t resume_mix_options(uint64_t hash, const Command *command)
{
    for (const Given *given = command->given; given->option; given++)
        if (!(given->option->flags & OPTION_INCIDENTAL))
            hash = hash_text(hash_text(hash, given->option->name), given->text);
    return hash;
}

Fingerprint resume_fingerprint(const Command *command, const Fingerprint *const kept[SOURCE_LIMIT])
{
    uint64_t hash = resume_hash_operation(command);
    for (int i = 0; i < SOURCE_LIMIT; i++) {
        if (i < command->operand_count)
            hash = hash_text(hash, command->operands[i]);
        hash = mix_input(hash, command->inputs[i], kept[i]);
    }
    hash = resume_mix_options(hash, command);
    Fingerprint fingerprint;
    snprintf(fingerprint.text, sizeof fingerprint.text, "%016" PRIx64, hash);
    return fingerprint;
}

/* Where neither the format nor the file system can keep the fingerprint, a hidden file beside the output
 * holds it, with the output's state to show that it is unchanged. */
static FILE *open_sidecar(const char *path, const char *mode)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char sidecar[PATH_MAX];
    const int length =
        snprintf(sidecar, sizeof sidecar, "%.*s.%s.echelon-step", (int)(name - path), path, name);
    return length < (int)sizeof sidecar ? fopen(sidecar, mode) : NULL;
}

static Phrase sidecar_text(const char *path, Fingerprint fingerprint)
{
    return phrase("%s %016" PRIx64 "\n", fingerprint.text, mix_file(0, path));
}

void resume_stamp(const Command *command, Fingerprint fingerprint)
{
    const char *path = command->files.output;
    Fingerprint kept;
    if (!path || output_read_fingerprint(path, kept.text, sizeof kept.text))
        return;
    FILE *sidecar = open_sidecar(path, "w");
    if (sidecar) {
        fputs(sidecar_text(path, fingerprint).text, sidecar);
        fclose(sidecar);
    }
}

static bool read_fingerprint(const char *path, Fingerprint *fingerprint)
{
    if (output_read_fingerprint(path, fingerprint->text, sizeof fingerprint->text))
        return true;
    FILE *sidecar = open_sidecar(path, "r");
    if (!sidecar)
        return false;
    Phrase stored;
    stored.text[fread(stored.text, 1, sizeof stored.text - 1, sidecar)] = '\0';
    fclose(sidecar);
    snprintf(fingerprint->text, sizeof fingerprint->text, "%.16s", stored.text);
    return strcmp(stored.text, sidecar_text(path, *fingerprint).text) == 0;
}

bool resume_has_report(const Command *command, Fingerprint fingerprint)
{
    struct stat about;
    if (!command->report || stat(command->report, &about) != 0 || !S_ISREG(about.st_mode))
        return false;
    json_t *report = json_load_file(command->report, 0, NULL);
    const bool matches = strcmp(json_text_at(report, "fingerprint"), fingerprint.text) == 0 &&
                         json_number_at(report, "exit_code") == STATUS_OK;
    json_decref(report);
    return matches;
}

ResultState resume_state(const Command *command, Fingerprint fingerprint)
{
    if (!command->files.output)
        return resume_has_report(command, fingerprint) ? RESULT_CURRENT : RESULT_ABSENT;
    Fingerprint stored;
    if (!read_fingerprint(command->files.output, &stored))
        return RESULT_ABSENT;
    return strcmp(stored.text, fingerprint.text) == 0 ? RESULT_CURRENT : RESULT_STALE;
}
