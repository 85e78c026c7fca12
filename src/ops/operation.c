#include "ops/operation.h"

#include <limits.h>
#include <string.h>

const DatasetForm *operation_dataset(const Operation *operation, const char *name)
{
    for (int i = 0; i < DATASET_FORM_LIMIT && operation->datasets[i].name; i++)
        if (strcmp(operation->datasets[i].name, name) == 0)
            return &operation->datasets[i];
    return NULL;
}

int operation_word_count(const Operation *operation)
{
    int count = 0;
    while (count < WORD_LIMIT && operation->words[count])
        count++;
    return count;
}

Arity operation_arity(const Operation *operation)
{
    Arity arity = {-operation_word_count(operation), -operation_word_count(operation)};
    for (const char *at = operation->operands; *at; at += strspn(at, " ")) {
        arity.least += *at != '[';
        arity.most++;
        at += strcspn(at, " ");
    }
    if (strstr(operation->operands, "..."))
        arity.most = INT_MAX;
    return arity;
}
