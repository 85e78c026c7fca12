/* Opens what a command names, and hands it to ops/. */
#pragma once

#include "command/command.h"
#include "operand/file_sink.h"
#include "operand/file_source.h"
#include "operand/kept.h"

/* The matrices that are not in files: a job's kept results, or those of a program that calls the library. */
typedef struct {
    /* Collective, and may be NULL. Leaves *source NULL for a place whose matrix is not one of them. */
    Status (*open)(Context *cx, void *state, int place, const char *name, SourceOptions options,
                   Source **source);
    void *state;
    Kept *result; /* takes the result, besides any output file; may be NULL */
} Memory;

/* For the command's -o. */
SinkOptions command_sink_options(const Command *command);

/* Collective. `memory` may be zeroed. */
Status command_compute(Context *cx, const Command *command, Memory memory, Outcome *outcome);
