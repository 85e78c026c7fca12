/* NumPy's .npz: a zip archive of .npy files. A member is unpacked as it is read. */
#include "file/binary/members.h"

#ifdef ECHELON_HAS_LIBZIP

#include "file/binary/npy.h"
#include "file/foreign.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

static const char extension[] = ".npy";

typedef struct {
    zip_t *archive;
    bool owns_archive;
    zip_uint64_t index;
    zip_file_t *file;
    Index position, size;
} Member;

static Status refuse_archive(Reader *reader, zip_error_t *error)
{
    return reader_refuse(
        reader,
        "cannot unpack this zip archive: it is damaged, truncated or locked (%s); copy or write it again",
        zip_error_strerror(error));
}

static zip_t *open_archive(Reader *reader)
{
    int code = 0;
    zip_t *archive = zip_open(reader->path, ZIP_RDONLY, &code);
    if (!archive) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        refuse_archive(reader, &error);
        zip_error_fini(&error);
    }
    return archive;
}

static bool read_on(Reader *reader, Member *member, void *data, size_t bytes)
{
    const zip_int64_t count = zip_fread(member->file, data, bytes);
    if (count < 0)
        refuse_archive(reader, zip_file_get_error(member->file));
    member->position += index_max(count, 0);
    return count == (zip_int64_t)bytes;
}

static bool read_member(Reader *reader, void *state, Index offset, void *data, size_t bytes)
{
    Member *member = state;
    if (!member->file || offset < member->position) {
        if (member->file)
            zip_fclose(member->file);
        member->file = zip_fopen_index(member->archive, member->index, 0);
        member->position = 0;
    }
    if (!member->file)
        return refuse_archive(reader, zip_get_error(member->archive)) == STATUS_OK;
    char passed[1 << 16];
    while (member->position < offset)
        if (!read_on(reader, member, passed, (size_t)index_min(offset - member->position, sizeof passed)))
            return false;
    if (bytes > 0 && !read_on(reader, member, data, bytes))
        return false;
    /* The library compares the checksum when it meets the end. */
    return member->position < member->size ||
           (!read_on(reader, member, passed, 1) && !faulted(reader->fault));
}

static void close_member(void *state)
{
    Member *member = state;
    if (member->file)
        zip_fclose(member->file);
    if (member->owns_archive)
        zip_discard(member->archive);
    free(member);
}

static Status open_member(Reader *reader, zip_t *archive, bool owns_archive, zip_int64_t index, Index slice)
{
    zip_stat_t status;
    if (index < 0 || zip_stat_index(archive, (zip_uint64_t)index, 0, &status) != 0 || status.size > INT64_MAX)
        refuse_archive(reader, zip_get_error(archive));
    Member *member = faulted(reader->fault) ? NULL : allocate(reader->fault, 1, sizeof *member);
    if (!member) {
        if (owns_archive)
            zip_discard(archive);
        return reader->fault->status;
    }
    *member = (Member){archive, owns_archive, (zip_uint64_t)index, NULL, 0, (Index)status.size};
    return npy_open_bytes(reader, (ByteSource){member, member->size, read_member, close_member}, slice);
}

/* One that is too large or damaged still counts as a matrix, so that its refusal is seen. */
static double count_entries(const Reader *reader, zip_t *archive, zip_int64_t index)
{
    Fault fault = {0};
    Reader trial;
    reader_init(&trial, &fault, reader->path, NULL, reader->options);
    const bool is_open = open_member(&trial, archive, false, index, ANY_SLICE) == STATUS_OK;
    const double entries = is_open              ? (double)trial.stored.rows * (double)trial.stored.columns
                           : trial.is_no_matrix ? 0
                                                : 2;
    reader_close(&trial);
    return entries;
}

static Status refuse_other_archive(Reader *reader, zip_t *archive, const Members *members)
{
    if (members->all.count == 0)
        return format_refuse_unread(reader, FORMAT_NPZ);
    const bool is_sparse = zip_name_locate(archive, "format.npy", 0) >= 0 &&
                           zip_name_locate(archive, "shape.npy", 0) >= 0 &&
                           zip_name_locate(archive, "data.npy", 0) >= 0;
    if (is_sparse)
        return reader_refuse(
            reader,
            "this is a sparse matrix of SciPy's; convert it with: " //
            PYTHON_WITH("scipy.io, scipy.sparse") "scipy.io.mmwrite(f + \".mtx\", scipy.sparse.load_npz(f), "
                                                  "precision=17)' %s",
            shell_word(reader->path).text);
    return STATUS_OK;
}

Status npz_list(Reader *reader, Members *members)
{
    zip_t *archive = open_archive(reader);
    if (!archive)
        return reader->fault->status;
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0) && !faulted(reader->fault); i++) {
        const char *path = zip_get_name(archive, (zip_uint64_t)i, 0);
        const size_t length = path ? strlen(path) : 0;
        if (length <= strlen(extension) || strcmp(path + length - strlen(extension), extension) != 0)
            continue;
        char name[NOTE_SIZE];
        snprintf(name, sizeof name, "%.*s", (int)(length - strlen(extension)), path);
        members_add(reader->fault, members, name, count_entries(reader, archive, i));
    }
    refuse_other_archive(reader, archive, members);
    zip_discard(archive);
    return reader->fault->status;
}

Status npz_open(Reader *reader, const char *name, Index slice)
{
    char path[NOTE_SIZE + sizeof extension];
    snprintf(path, sizeof path, "%s%s", name, extension);
    zip_t *archive = open_archive(reader);
    return archive ? open_member(reader, archive, true, zip_name_locate(archive, path, 0), slice)
                   : reader->fault->status;
}

#endif
