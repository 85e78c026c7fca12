/* Reports, traces and pages: text files that bear echelon's mark and appear only when complete. All local. */
#pragma once

#include "command/command.h"
#include "file/output/output.h"

#include <stdio.h>

/* A document has one of these in its first lines. */
#define JSON_MARK "\"generator\": \"echelon\""
#define PAGE_MARK "<meta name=\"generator\" content=\"echelon\">"

typedef struct {
    FILE *stream;
    const char *path;
    Draft draft; /* unused for standard output, a pipe or a device */
    Fault *fault;
} Document;

/* True if the two name one file, now or once it is written. */
bool paths_coincide(const char *a, const char *b);
/* True if the command reads the file at `path`. */
bool command_reads(const Command *command, const char *path);

Status require_writable(const char *path, Fault *fault);
/* Refuses a document of the command's that would replace an input, someone else's data or another of its
 * outputs, or that cannot be written. Returns whether it has a report that may be written. */
bool documents_check(const Command *command, Fault *fault);
/* "-" is standard output. Returns the stream to write to, or NULL with a fault. */
FILE *document_open(Document *document, const char *path, Fault *fault);
/* Publishes the document, unless a fault was recorded since it was opened. */
Status document_close(Document *document);

/* Flushes stdout or stderr, and refuses if anything printed there since the last call was lost. */
Status require_printed(FILE *stream, Fault *fault);
