/* NumPy's .npy, in a file of its own or as a member of an archive. */
#pragma once

#include "file/formats.h"

typedef struct {
    void *state;
    Index size;
    /* False, with or without a recorded fault, if the bytes are not there. */
    bool (*read)(Reader *reader, void *state, Index offset, void *data, size_t bytes);
    void (*close)(void *state);
} ByteSource;

/* The reader takes `bytes` over, after a failure too. */
Status npy_open_bytes(Reader *reader, ByteSource bytes, Index slice);
