/* The JSON report. Within a format, fields are added but never renamed, removed or given another meaning. */
#pragma once

#include "app/report/record.h"

enum { REPORT_FORMAT = 1 };

json_t *report_create(const Record *record);
