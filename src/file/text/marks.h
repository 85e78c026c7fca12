/* Which of point and comma is a file's decimal mark: all of its numbers decide together. */
#pragma once

#include "file/formats.h"
#include "file/text/cells.h"
#include "file/text/number.h"

/* The first cell that shows each bit of a number's form. */
enum { FORM_BITS = 6 };
typedef struct {
    unsigned forms;
    struct {
        Index line;
        Quoted text;
    } examples[FORM_BITS];
} Marks;

void marks_note(Marks *marks, unsigned form, Index line, Cell cell);
/* Sets the rules for reading the values, and the reader's type. Refuses marks that contradict each other. */
Status marks_settle(Reader *reader, const Marks *marks, char separator, NumberRules *rules);
