/* All the operations, and the program's utilities. */
#pragma once

#include "ops/operation.h"

/* Ends with NULL. */
extern const Operation *const operations[];
/* The utilities, which compute nothing: app/ carries them out. */
extern const Operation utility_run, utility_inspect, utility_devices, utility_report;

const Operation *operation_named(const char *name);

typedef struct {
    char text[512];
} NameList;

/* Those that take an option of that name, or with NULL those that compute, as "a, b and c". */
NameList operations_taking(const char *option);
/* Likewise, those that take this very option. */
NameList operations_sharing(const Option *option);
