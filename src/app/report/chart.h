/* Charts as inline SVG, and text that stays text in HTML. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* NULL prints nothing. */
void html_text(FILE *out, const char *text);

/* Stacked horizontal bars. `bars` maps each bar's label to an object that maps each part to its seconds. */
void chart_bars(FILE *out, const char *title, json_t *bars);

typedef struct {
    const char *title, *x_label, *y_label;
    bool shows_ideal; /* the line y = x */
} LineStyle;

/* Lines over a logarithmic x axis. `series` maps each line's name to its points [x, y], with x rising. */
void chart_lines(FILE *out, LineStyle style, json_t *series);

/* Values against their numbers, which rise. Values that are not negative and span several decades get a
 * logarithmic axis. */
void chart_spectrum(FILE *out, const char *title, const json_t *numbers, const json_t *values);
