/* The HDF5 library believes the sizes in a file's metadata, and overruns its buffers or loops where they are
 * damaged. Checksums prevent that, but the heap of texts never has one, and outputs of version 0.1.0 have
 * none at all. So those parts of an output are checked here first, by the HDF5 file format specification, as
 * far as echelon wrote them. What the file's owner has added is passed over. */
#include "file/hdf5/soundness.h"

#include "file/hdf5/contents.h"
#include "file/raw.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEAD_BYTES = 1 << 14, MARK_WITHIN_BYTES = 1 << 11, PIECE_LIMIT = 1 << 26, CHUNK_LIMIT = 1 << 12 };
enum { DATASPACE = 1, DATATYPE = 3, ATTRIBUTE = 12, CONTINUATION = 16, SYMBOLS = 17 };
enum { ENTRY = 40 }; /* the bytes of a member in its group's list */
enum { INTEGER = 0, FLOAT = 1, STRING = 3, COMPOUND = 6, VARIABLE = 9 };

typedef struct {
    unsigned char *data; /* NULL where it lies outside of what it was taken from */
    uint64_t size;
} Bytes;

static Bytes part(Bytes all, uint64_t at, uint64_t size)
{
    return all.data && at <= all.size && size <= all.size - at ? (Bytes){all.data + at, size} : (Bytes){0};
}

static Bytes rest(Bytes all, uint64_t at)
{
    return part(all, at, all.size - at);
}

/* Little-endian; 0 past the end. */
static uint64_t number(Bytes all, uint64_t at, uint64_t size)
{
    const Bytes field = part(all, at, size);
    uint64_t value = 0;
    for (uint64_t i = field.size; i > 0; i--)
        value = value << 8 | field.data[i - 1];
    return value;
}

static bool starts_with(Bytes all, const char *bytes, size_t size)
{
    return all.size >= size && memcmp(all.data, bytes, size) == 0;
}

/* NULL if it has no end. */
static const char *text_in(Bytes all)
{
    return all.data && memchr(all.data, 0, all.size) ? (const char *)all.data : NULL;
}

static uint64_t padded(uint64_t size)
{
    return (size + 7) / 8 * 8;
}

/* Free its data. */
static Bytes fetch(int file, uint64_t address, uint64_t size)
{
    unsigned char *data = address < INT64_MAX / 2 && size < PIECE_LIMIT ? malloc(size + 1) : NULL;
    if (data && raw_read(file, (Index)address, data, size, 1) == 0)
        return (Bytes){data, size};
    free(data);
    return (Bytes){0};
}

static uint64_t number_at(int file, uint64_t address, uint64_t size)
{
    const Bytes field = fetch(file, address, size);
    const uint64_t value = number(field, 0, size);
    free(field.data);
    return value;
}

/* Its texts must follow each other up to the free space, and number `wanted`, unless 0, have that length. */
static bool is_sound_heap(int file, uint64_t address, uint64_t wanted, uint64_t length)
{
    enum { HEADER = 16 };
    const Bytes heap = fetch(file, address, number_at(file, address + 8, 8));
    bool is_sound = starts_with(heap, "GCOL\1", 5), is_found = wanted == 0;
    for (uint64_t at = HEADER; is_sound && at + HEADER <= heap.size;) {
        const uint64_t index = number(heap, at, 2), size = number(heap, at + 8, 8);
        is_sound = index ? part(heap, at + HEADER, size).data != NULL : size == heap.size - at;
        is_found |= index == wanted && size == length;
        at += index ? HEADER + padded(size) : size;
    }
    free(heap.data);
    return is_sound && is_found;
}

static bool is_ieee(Bytes type)
{
    return starts_with(rest(type, 2), "\x1f\0\4\0\0\0\0\0\x20\0\x17\x08\0\x17\x7f\0\0\0", 18) ||
           starts_with(rest(type, 2), "\x3f\0\x08\0\0\0\0\0\x40\0\x34\x0b\0\x34\xff\3\0\0", 18);
}

/* Of the kinds that echelon writes. */
static bool is_sound_type(Bytes type)
{
    enum { MEMBER = 60, MEMBER_TYPE = 40 };
    const uint64_t version = number(type, 0, 1) >> 4, size = number(type, 4, 4);
    switch (number(type, 0, 1) & 15) {
    case INTEGER:
        return size >= 1 && size <= 8 && number(type, 8, 2) == 0 && number(type, 10, 2) == 8 * size;
    case FLOAT:
        return is_ieee(type);
    case STRING:
        return size >= 1 && size < PIECE_LIMIT;
    case VARIABLE:
        return (number(type, 1, 1) & 15) == 1 && size == 16 &&
               starts_with(rest(type, 8), "\x10\0\0\0\1\0\0\0\0\0\x08\0", 12);
    case COMPOUND: /* complex; a later library packs the members otherwise */
        for (uint64_t k = 0; k < 2 && version == 1; k++) {
            const Bytes member = rest(type, 8 + k * MEMBER);
            if (number(member, 0, 8) != (k ? 'i' : 'r') || number(member, 8, 8) != k * size / 2 ||
                number(member, MEMBER_TYPE, 1) != 0x11 || !is_ieee(rest(member, MEMBER_TYPE)) ||
                number(member, MEMBER_TYPE + 4, 4) * 2 != size)
                return false;
        }
        return number(type, 1, 2) == 2 && (version == 1 || starts_with(rest(type, 8), "r\0\0\x11", 4));
    default:
        return false;
    }
}

/* Infinite if the message is too short for its dimensions. */
static double element_count(Bytes space)
{
    const uint64_t first = number(space, 0, 1) == 1 ? 8 : 4, rank = number(space, 1, 1);
    const uint64_t lists = 1 + (number(space, 2, 1) & 1);
    double count = part(space, first, 8 * rank * lists).data ? 1 : INFINITY;
    for (uint64_t i = 0; i < rank; i++)
        count *= (double)number(space, first + 8 * i, 8);
    return count;
}

static bool is_sound_attribute(int file, Bytes message, const char *path)
{
    const uint64_t version = number(message, 0, 1);
    Bytes fields[3], values = rest(message, 8 + (version >= 3)); /* its name, type and dataspace come first */
    for (uint64_t k = 0; k < COUNT_OF(fields); k++) {
        fields[k] = part(values, 0, number(message, 2 + 2 * k, 2));
        values =
            fields[k].data ? rest(values, version == 1 ? padded(fields[k].size) : fields[k].size) : fields[k];
    }
    const char *name = text_in(fields[0]);
    if (!values.data || !name || strlen(name) + 1 != fields[0].size || number(fields[1], 0, 1) == 0)
        return false;
    char word[NOTE_SIZE];
    snprintf(word, sizeof word, "%.500s@%.500s", *path ? path : "/", name);
    if (!h5_is_part_of_factor(word))
        return true;
    if (!is_sound_type(fields[1]) ||
        !(element_count(fields[2]) * (double)number(fields[1], 4, 4) <= (double)values.size))
        return false;
    return (number(fields[1], 0, 1) & 15) != VARIABLE || number(values, 4, 8) == 0 ||
           (number(values, 12, 4) > 0 &&
            is_sound_heap(file, number(values, 4, 8), number(values, 12, 4), number(values, 0, 4)));
}

static bool is_sound_object(int file, uint64_t address, const char *path);

/* Whether a name begins inside another. */
static bool is_tail(Bytes entries, Bytes names, uint64_t offset)
{
    for (uint64_t at = 0; at < entries.size; at += ENTRY) {
        const uint64_t other = number(entries, at, 8);
        if (other < offset && !text_in(part(names, other, offset - other)))
            return true;
    }
    return false;
}

/* A name that damage has hidden would make the file's labels vanish. So each must begin where a name does, in
 * rising order, and the last must be the one that the B-tree expects. */
static bool are_sound_symbols(int file, uint64_t node, Bytes names, uint64_t last, const char *path)
{
    const Bytes entries = fetch(file, node + 8, ENTRY * number_at(file, node + 6, 2));
    bool is_sound = entries.size > 0 && number(entries, entries.size - ENTRY, 8) == last;
    const char *before = "";
    for (uint64_t at = 0; is_sound && at < entries.size; at += ENTRY) {
        const uint64_t offset = number(entries, at, 8);
        const char *name = text_in(rest(names, offset));
        char member[NOTE_SIZE];
        snprintf(member, sizeof member, "%.500s/%.500s", path, name ? name : "");
        is_sound =
            name && offset % 8 == 0 && !is_tail(entries, names, offset) && strcmp(before, name) < 0 &&
            (!h5_is_part_of_factor(member) || is_sound_object(file, number(entries, at + 8, 8), member));
        before = name;
    }
    free(entries.data);
    return is_sound;
}

/* Only a group of hundreds of members has a B-tree of more than one level. */
static bool is_sound_group(int file, uint64_t tree, uint64_t heap, const char *path)
{
    const Bytes names = fetch(file, number_at(file, heap + 24, 8), number_at(file, heap + 8, 8));
    const uint64_t nodes = number_at(file, tree + 5, 1) == 0 ? number_at(file, tree + 6, 2) : 0;
    bool is_sound = names.data && number_at(file, tree + 24, 8) == 0;
    for (uint64_t k = 0; is_sound && k < nodes; k++)
        is_sound = are_sound_symbols(file, number_at(file, tree + 32 + 16 * k, 8), names,
                                     number_at(file, tree + 40 + 16 * k, 8), path);
    free(names.data);
    return is_sound;
}

static bool is_sound_message(int file, uint64_t kind, Bytes message, const char *path)
{
    switch (kind) {
    case DATASPACE:
        return element_count(message) < 0x1p60;
    case DATATYPE:
        return is_sound_type(message);
    case ATTRIBUTE:
        return is_sound_attribute(file, message, path);
    case SYMBOLS:
        return is_sound_group(file, number(message, 0, 8), number(message, 8, 8), path);
    default:
        return true;
    }
}

/* A part of an object's header, and those that continue it. `chunks` counts them, as they may form a loop. */
static bool is_sound_chunk(int file, uint64_t address, uint64_t size, const char *path, int *chunks)
{
    enum { SHARED = 2 }; /* a flag: the message is kept elsewhere */
    const Bytes chunk = ++*chunks < CHUNK_LIMIT ? fetch(file, address, size) : (Bytes){0};
    bool is_sound = chunk.data != NULL;
    for (uint64_t at = 0; is_sound && at < chunk.size; at += 8 + number(chunk, at + 2, 2)) {
        const uint64_t kind = number(chunk, at, 2);
        const Bytes message = part(chunk, at + 8, number(chunk, at + 2, 2));
        is_sound = message.data && !(number(chunk, at + 4, 1) & SHARED) &&
                   (kind == CONTINUATION
                        ? is_sound_chunk(file, number(message, 0, 8), number(message, 8, 8), path, chunks)
                        : is_sound_message(file, kind, message, path));
    }
    free(chunk.data);
    return is_sound;
}

/* A header of any version but 1 has a checksum. */
static bool is_sound_object(int file, uint64_t address, const char *path)
{
    int chunks = 0;
    return number_at(file, address, 1) != 1 ||
           is_sound_chunk(file, address + 16, number_at(file, address + 8, 4), path, &chunks);
}

static bool has_name(Bytes head, const char *name)
{
    return memmem(head.data, head.size < MARK_WITHIN_BYTES ? head.size : MARK_WITHIN_BYTES, name,
                  strlen(name) + 1);
}

/* Damage may have taken the mark. */
static bool is_output(Bytes head)
{
    return starts_with(head, "\x89HDF", 4) &&
           (has_name(head, "echelon_format") ||
            (has_name(head, "operation") && has_name(head, "command") && has_name(head, "main_dataset")));
}

static bool is_sound_output(int file, Bytes head)
{
    enum { VERSION_AT = 8, SIZES_AT = 13, ROOT_AT = 64 };
    if (number(head, VERSION_AT, 1) == 0)
        return number(head, SIZES_AT, 2) == 0x0808 && is_sound_object(file, number(head, ROOT_AT, 8), "");
    const unsigned char *heap = memmem(head.data, head.size, "GCOL\1", 5);
    return !heap || is_sound_heap(file, (uint64_t)(heap - head.data), 0, 0);
}

bool h5_is_damaged_output(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    unsigned char start[HEAD_BYTES];
    const Bytes head = {start, (uint64_t)index_max(read(file, start, sizeof start), 0)};
    const uint64_t stated_end = number(head, number(head, 8, 1) == 0 ? 40 : 28, 8);
    /* The library itself refuses a file that is cut short. */
    const bool is_damaged =
        is_output(head) && stated_end <= (uint64_t)lseek(file, 0, SEEK_END) && !is_sound_output(file, head);
    close(file);
    return is_damaged;
}
