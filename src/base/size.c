#include "base/size.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool size_parse(const char *text, double kilo, double *bytes)
{
    static const char units[] = "KMGT";
    const char *end = text + strspn(text, "0123456789.");
    char *parsed = NULL;
    *bytes = strtod(text, &parsed);
    if (parsed != end)
        return false;
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        const bool is_binary = end[1] == 'i';
        *bytes *= pow(is_binary ? 1024 : kilo, (double)(unit - units + 1));
        end += 1 + is_binary;
    }
    return *bytes >= 1 && (!*end || strcasecmp(end, "B") == 0);
}
