#include "app/report/chart.h"

#include "app/report/text.h"

#include <math.h>

enum { WIDTH = 520, LEFT = 64, RIGHT = 24, TOP = 10, BOTTOM = 42, PLOT_WIDTH = WIDTH - LEFT - RIGHT };
enum { LINES_HEIGHT = 230, BAR_PITCH = 26, BARS_HEIGHT_LIMIT = 640, LABEL_PITCH = 13, TICK_PITCH = 44 };

static const char *colour(size_t index)
{
    static const char *const palette[] = {"#e69f00", "#56b4e9", "#0072b2", "#009e73", "#cc79a7",
                                          "#d55e00", "#d9c700", "#7b52ab", "#8a8f98", "#7f4f24"};
    return palette[index % COUNT_OF(palette)];
}

void html_text(FILE *out, const char *text)
{
    for (; text && *text; text++) {
        const char c = *text;
        if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'')
            fprintf(out, "&#%d;", c);
        else
            fputc(c, out);
    }
}

/* From 0 to `top`, in `ticks` round steps. */
typedef struct {
    double top;
    int ticks;
} Scale;

/* Of which no more than five cover the span. */
static double round_step(double span)
{
    const double power = pow(10, floor(log10(span / 5))), least = span / 5 / power;
    return power * (least <= 1 ? 1 : least <= 2 ? 2 : least <= 5 ? 5 : 10);
}

static Scale scale_for(double largest)
{
    if (!(largest > 1e-12 && largest < 1e18))
        return (Scale){1, 1};
    const double step = round_step(largest), ticks = ceil(largest / step);
    return (Scale){ticks * step, (int)ticks};
}

static void begin_figure(FILE *out, const char *title, double plot_height)
{
    fputs("<figure><figcaption>", out);
    html_text(out, title);
    fprintf(out, "</figcaption>\n<svg viewBox=\"0 0 %d %.0f\" role=\"img\" aria-label=\"", WIDTH,
            TOP + plot_height + BOTTOM);
    html_text(out, title);
    fputs("\">\n", out);
}

static void draw_label(FILE *out, double x, double y, const char *anchor, const char *text)
{
    fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    html_text(out, text);
    fputs("</text>\n", out);
}

static void draw_x_tick(FILE *out, double x, double plot_height, double value)
{
    fprintf(out, "<path class=\"grid\" d=\"M%.1f %dv%.1f\"/>", x, TOP, plot_height + 4);
    draw_label(out, x, TOP + plot_height + 17, "middle", phrase("%.9g", value).text);
}

static void draw_y_tick(FILE *out, double y, const char *text)
{
    fprintf(out, "<path class=\"grid\" d=\"M%d %.1fh%d\"/>", LEFT, y, PLOT_WIDTH);
    draw_label(out, LEFT - 8, y + 4, "end", text);
}

/* Labels the x axis, and opens the legend. */
static void end_plot(FILE *out, double plot_height, const char *x_label)
{
    draw_label(out, LEFT + 0.5 * PLOT_WIDTH, TOP + plot_height + 36, "middle", x_label);
    fputs("</svg>\n<ul class=\"legend\">", out);
}

static void add_to_legend(FILE *out, const char *fill, const char *name)
{
    fprintf(out, "<li><i style=\"background:%s\"></i>", fill);
    html_text(out, name);
    fputs("</li>", out);
}

static void end_figure(FILE *out)
{
    fputs("</ul></figure>\n", out);
}

/* Returns the longest bar, and gives `used` each part's largest value, in the parts' order. */
static double measure_bars(json_t *bars, json_t *used)
{
    double longest = 0;
    const char *label, *name;
    json_t *parts, *part;
    json_object_foreach(bars, label, parts)
    {
        double length = 0;
        json_object_foreach(parts, name, part)
        {
            length += fmax(json_number_value(part), 0);
            if (json_number_value(part) >= json_number_value(json_object_get(used, name)))
                json_object_set(used, name, part);
        }
        longest = fmax(longest, length);
    }
    return longest;
}

static void draw_bar(FILE *out, json_t *parts, json_t *used, double y, double height, Scale scale)
{
    double x = LEFT;
    size_t index = 0;
    const char *name;
    json_t *largest;
    json_object_foreach(used, name, largest)
    {
        const double seconds = json_number_value(json_object_get(parts, name));
        const char *fill = colour(index++);
        if (seconds <= 0)
            continue;
        const double width = seconds / scale.top * PLOT_WIDTH;
        fprintf(out, "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" fill=\"%s\"><title>", x, y,
                width, height, fill);
        html_text(out, name);
        fprintf(out, ": %s</title></rect>\n", phrase_seconds(seconds).text);
        x += width;
    }
}

void chart_bars(FILE *out, const char *title, json_t *bars)
{
    json_t *used = json_object();
    const Scale scale = scale_for(measure_bars(bars, used));
    const double count = fmax((double)json_object_size(bars), 1);
    const double pitch = fmin(BAR_PITCH, BARS_HEIGHT_LIMIT / count), height = pitch * count;
    const double per_second = scale.top < 1 ? 1000 : 1;
    begin_figure(out, title, height);
    for (int tick = 0; tick <= scale.ticks; tick++)
        draw_x_tick(out, LEFT + (double)PLOT_WIDTH * tick / scale.ticks, height,
                    per_second * scale.top * tick / scale.ticks);

    size_t index = 0;
    const char *name;
    json_t *value;
    json_object_foreach(bars, name, value)
    {
        const double y = TOP + pitch * (double)index;
        if (index++ % (size_t)ceil(LABEL_PITCH / pitch) == 0)
            draw_label(out, LEFT - 8, y + pitch / 2 + 4, "end", name);
        draw_bar(out, value, used, y + 0.12 * pitch, 0.76 * pitch, scale);
    }
    end_plot(out, height, scale.top < 1 ? "milliseconds" : "seconds");
    index = 0;
    json_object_foreach(used, name, value)
    {
        const char *fill = colour(index++);
        if (json_number_value(value) > 0)
            add_to_legend(out, fill, name);
    }
    end_figure(out);
    json_decref(used);
}

typedef struct {
    double x_low, x_high;
    Scale y;
} Frame;

static double coordinate(const json_t *point, size_t axis)
{
    return json_number_value(json_array_get(point, axis));
}

static Frame frame_for(json_t *series, bool shows_ideal)
{
    Frame frame = {.x_low = INFINITY};
    double highest = 0;
    const char *name;
    json_t *points, *point;
    size_t at;
    json_object_foreach(series, name, points)
    {
        json_array_foreach(points, at, point)
        {
            frame.x_low = fmin(frame.x_low, coordinate(point, 0));
            frame.x_high = fmax(frame.x_high, coordinate(point, 0));
            highest = fmax(highest, coordinate(point, 1));
        }
    }
    frame.y = scale_for(shows_ideal ? fmax(highest, frame.x_high) : highest);
    return frame;
}

static double x_at(Frame frame, double value)
{
    const double span = log(frame.x_high / frame.x_low);
    return LEFT + PLOT_WIDTH * (span > 0 ? log(value / frame.x_low) / span : 0.5);
}

static double y_at(Frame frame, double value)
{
    return TOP + LINES_HEIGHT * (1 - value / frame.y.top);
}

/* The least x of any point that lies at `from` or further right on the page, or infinity. */
static double next_x(json_t *series, Frame frame, double from)
{
    double next = INFINITY;
    const char *name;
    json_t *points, *point;
    size_t at;
    json_object_foreach(series, name, points)
        json_array_foreach(points, at, point) if (x_at(frame, coordinate(point, 0)) >= from) next =
            fmin(next, coordinate(point, 0));
    return next;
}

static void draw_axes(FILE *out, json_t *series, Frame frame, const char *y_label)
{
    for (int tick = 0; tick <= frame.y.ticks; tick++) {
        const double value = frame.y.top * tick / frame.y.ticks;
        draw_y_tick(out, y_at(frame, value), phrase("%g", value).text);
    }
    double value = frame.x_low;
    while (isfinite(value)) {
        draw_x_tick(out, x_at(frame, value), LINES_HEIGHT, value);
        value = next_x(series, frame, x_at(frame, value) + TICK_PITCH);
    }
    fprintf(out, "<text transform=\"translate(12 %d) rotate(-90)\" text-anchor=\"middle\">%s</text>\n",
            TOP + LINES_HEIGHT / 2, y_label);
}

static void draw_ideal(FILE *out, Frame frame)
{
    enum { SEGMENTS = 32 };
    fputs("<polyline class=\"ideal\" points=\"", out);
    for (int i = 0; i <= SEGMENTS; i++) {
        const double value = frame.x_low * pow(frame.x_high / frame.x_low, (double)i / SEGMENTS);
        fprintf(out, "%.1f,%.1f ", x_at(frame, value), y_at(frame, value));
    }
    fputs("\"/>\n", out);
}

static void draw_line(FILE *out, json_t *points, Frame frame, const char *stroke)
{
    json_t *point;
    size_t at;
    fprintf(out, "<polyline stroke=\"%s\" points=\"", stroke);
    json_array_foreach(points, at, point)
        fprintf(out, "%.1f,%.1f ", x_at(frame, coordinate(point, 0)), y_at(frame, coordinate(point, 1)));
    fputs("\"/>\n", out);
    json_array_foreach(points, at, point)
    {
        const double x = coordinate(point, 0), y = coordinate(point, 1);
        fprintf(out,
                "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\" fill=\"%s\"><title>%.0f: %.4g</title></circle>\n",
                x_at(frame, x), y_at(frame, y), stroke, x, y);
    }
}

void chart_lines(FILE *out, LineStyle style, json_t *series)
{
    const Frame frame = frame_for(series, style.shows_ideal);
    begin_figure(out, style.title, LINES_HEIGHT);
    draw_axes(out, series, frame, style.y_label);
    if (style.shows_ideal)
        draw_ideal(out, frame);
    size_t index = 0;
    const char *name;
    json_t *points;
    json_object_foreach(series, name, points) draw_line(out, points, frame, colour(index++));
    end_plot(out, LINES_HEIGHT, style.x_label);
    index = 0;
    json_object_foreach(series, name, points) add_to_legend(out, colour(index++), name);
    if (style.shows_ideal)
        add_to_legend(out, "#999", "ideal (dashed)");
    end_figure(out);
}

/* From `low`, in `ticks` round steps. */
typedef struct {
    double low, step;
    int ticks;
} Axis;

static Axis axis_over(double low, double high, double least_step)
{
    const double step = fmax(high > low ? round_step(high - low) : 0, least_step), first = floor(low / step);
    return (Axis){first * step, step, (int)fmin(fmax(ceil(high / step) - first, 1), 8)};
}

static double share_of(Axis axis, double value)
{
    return (value - axis.low) / (axis.step * axis.ticks);
}

static double number_at(const json_t *list, size_t at)
{
    return json_number_value(json_array_get(list, at));
}

/* The axis holds the values' logarithms, or else the values over a power of ten that keeps them in range. */
typedef struct {
    Axis axis;
    bool is_logarithmic;
    double unit;
} ValueAxis;

static ValueAxis value_axis(const json_t *values)
{
    double low = INFINITY, high = -INFINITY, least_positive = INFINITY;
    for (size_t at = 0; at < json_array_size(values); at++) {
        const double value = number_at(values, at);
        low = fmin(low, value);
        high = fmax(high, value);
        least_positive = value > 0 ? fmin(least_positive, value) : least_positive;
    }
    if (low >= 0 && high / 1e3 > least_positive)
        return (ValueAxis){axis_over(log10(least_positive), log10(high), 1), true, 1};
    const double largest = fmax(-low, high),
                 unit = pow(10, largest > 0 ? fmax(floor(log10(largest)), -300) : 0);
    return (ValueAxis){axis_over(low / unit, high / unit, 0.01), false, unit};
}

static void draw_spectrum_axes(FILE *out, Axis x, ValueAxis y)
{
    for (int tick = 0; tick <= x.ticks; tick++)
        draw_x_tick(out, LEFT + (double)PLOT_WIDTH * tick / x.ticks, LINES_HEIGHT, x.low + x.step * tick);
    for (int tick = 0; tick <= y.axis.ticks; tick++) {
        const double value = (round(y.axis.low / y.axis.step) + tick) * y.axis.step;
        draw_y_tick(out, TOP + LINES_HEIGHT * (1 - (double)tick / y.axis.ticks),
                    (y.is_logarithmic ? phrase("1e%.0f", value) : phrase("%.3g", value * y.unit)).text);
    }
}

void chart_spectrum(FILE *out, const char *title, const json_t *numbers, const json_t *values)
{
    const size_t count = json_array_size(values);
    const Axis x = axis_over(number_at(numbers, 0), number_at(numbers, count - 1), 1);
    const ValueAxis y = value_axis(values);
    bool has_zeros = false;
    begin_figure(out, title, LINES_HEIGHT);
    draw_spectrum_axes(out, x, y);
    for (size_t at = 0; at < count; at++) {
        const double value = number_at(values, at);
        const bool is_zero = y.is_logarithmic && value == 0;
        const double height =
            is_zero ? 0 : share_of(y.axis, y.is_logarithmic ? log10(value) : value / y.unit);
        fprintf(out,
                "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.5\" fill=\"%s\"><title>%.0f: %.6g</title></circle>\n",
                LEFT + PLOT_WIDTH * share_of(x, number_at(numbers, at)), TOP + LINES_HEIGHT * (1 - height),
                colour(is_zero ? 5 : 2), number_at(numbers, at), value);
        has_zeros |= is_zero;
    }
    end_plot(out, LINES_HEIGHT, "number");
    if (has_zeros)
        add_to_legend(out, colour(5), "exactly zero");
    end_figure(out);
}
