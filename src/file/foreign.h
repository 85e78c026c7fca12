/* Formats that are recognised but not read. Each is refused with its name, and a command that converts it to
 * a file named after it. */
#pragma once

#include "file/reader.h"

/* STATUS_OK if the open file, of `size` bytes, is none of them. */
Status foreign_refuse(Reader *reader, int descriptor, Index size);
/* The same for the records of Fortran's unformatted sequential files. */
Status fortran_refuse(Reader *reader, int descriptor, Index size);

/* The start of a Python command, in which `f` is the file that is named after it. */
#define PYTHON_WITH(modules) "python3 -c 'import sys, " modules "; f = sys.argv[1]; "
