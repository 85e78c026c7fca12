/* Splits a job file into commands and words as a shell would, but expands nothing. */
#pragma once

#include "base/fault.h"

typedef struct {
    char *at; /* the text, which is unquoted in place */
    int line; /* of `at`, from 1 */
} Scanner;

typedef struct {
    char **words;
    int count;
    int line; /* on which the command starts */
} Words;

/* Takes the next command; its words point into the text. `words` must hold one word per two bytes of
 * text, and one more. Returns false at the end of the text, or with a fault. */
bool scanner_next(Scanner *scanner, Words *words, Fault *fault);
