#include "command/spelling.h"

#include <assert.h>
#include <string.h>

enum { LONGEST_NAME = 31 };

static char *append_quoted(char *end, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (*word && !word[strspn(word, plain)])
        return stpcpy(end, word);
    *end++ = '\'';
    for (; *word; word++) {
        if (*word == '\'')
            end = stpcpy(end, "'\\'");
        *end++ = *word;
    }
    return stpcpy(end, "'");
}

char *shell_line(const char *program, char *const *words, int count, Fault *fault)
{
    size_t size = strlen(program) + 1;
    for (int i = 0; i < count; i++)
        size += 4 * strlen(words[i]) + 3;
    char *line = allocate(fault, (Index)size, 1);
    if (!line)
        return NULL;
    char *end = stpcpy(line, program);
    for (int i = 0; i < count; i++)
        end = append_quoted(stpcpy(end, " "), words[i]);
    return line;
}

size_t edit_distance(const char *word, size_t length, const char *name)
{
    const size_t name_length = strlen(name);
    assert(name_length <= LONGEST_NAME);
    Index row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= LONGEST_NAME; j++)
        row[j] = (Index)j;
    for (size_t i = 0; i < length; i++) {
        Index diagonal = row[0]++;
        for (size_t j = 1; j <= name_length; j++) {
            const Index replaced = diagonal + (word[i] != name[j - 1]);
            diagonal = row[j];
            row[j] = index_min(replaced, index_min(row[j], row[j - 1]) + 1);
        }
    }
    return (size_t)row[name_length];
}
