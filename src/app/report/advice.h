/* Turns the timings of a run into what the user could change. */
#pragma once

#include "app/report/record.h"

void advise(const Record *record, Notes *advice);
