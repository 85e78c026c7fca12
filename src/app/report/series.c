#include "app/report/series.h"

#include "app/report/json.h"
#include "app/report/report.h"
#include "app/report/text.h"

#include <errno.h>
#include <string.h>

static void add_run(json_t *runs, json_t *run, const char *path)
{
    if (json_object_set_new(run, "source", json_text(path)) == 0)
        json_array_append(runs, run);
}

Status series_load(json_t *runs, const char *path, Fault *fault)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return fault_set(fault, STATUS_INPUT, "cannot read the report %s: %s", path, strerror(errno));
    json_error_t error;
    json_t *report = json_loadf(file, 0, &error), *step;
    fclose(file);
    const double format = json_number_at(report, "format");
    const json_t *steps = json_object_get(report, "steps");
    if (!report)
        fault_set(fault, STATUS_INPUT, "%s is not JSON (line %d: %s); name a file that --report wrote", path,
                  error.line, error.text);
    else if (format > REPORT_FORMAT)
        fault_set(fault, STATUS_INPUT, "%s has report format %g; draw it with a newer echelon", path, format);
    else if (format != REPORT_FORMAT || !json_object_get(report, "operation"))
        fault_set(fault, STATUS_INPUT, "%s is not a report of echelon's; name a file that --report wrote",
                  path);
    else if (json_array_size(steps) == 0)
        add_run(runs, report, path);
    size_t at;
    json_array_foreach(steps, at, step) add_run(runs, step, path);
    json_decref(report);
    return fault->status;
}

double run_compute_seconds(const json_t *run)
{
    return json_number_at(json_object_get(run, "seconds"), "compute");
}

const json_t *run_device(const json_t *run)
{
    return json_array_get(json_object_get(run, "devices"), 0);
}

/* The operation, with the options that change its amount of work. */
static Phrase variant_of(const json_t *run)
{
    const json_t *settings = json_object_get(run, "settings");
    return phrase("%.16s%s%s%s%s", json_text_at(run, "operation"),
                  json_object_get(settings, "spd") ? " --spd" : "",
                  json_object_get(settings, "mixed") ? " --mixed" : "",
                  json_object_get(settings, "diagonal") ? " --diagonal" : "",
                  strcmp(json_text_at(settings, "method"), "direct") == 0 ? " --method direct" : "");
}

/* Adds a point to the line of the runs that share `fixed` and all else, keeping x rising. */
static void add_point(json_t *series, const json_t *run, Phrase fixed, double x, double y)
{
    if (strcmp(json_text_at(run, "status"), "ok") != 0 || !(x >= 1 && y > 0))
        return;
    char name[512];
    snprintf(name, sizeof name, "%s, %s, %s, %s (%s)", variant_of(run).text, json_text_at(run, "type"),
             fixed.text, json_text_at(run_device(run), "name"), json_text_at(run_device(run), "path"));
    if (!json_object_get(series, name))
        json_object_set_new(series, name, json_array());
    json_t *points = json_object_get(series, name), *point;
    size_t at;
    json_array_foreach(points, at, point)
    {
        const double its_x = json_number_value(json_array_get(point, 0));
        if (its_x == x && json_number_value(json_array_get(point, 1)) >= y)
            return;
        if (its_x == x)
            json_array_remove(points, at);
        if (its_x >= x)
            break;
    }
    json_array_insert_new(points, at, json_pack("[ff]", x, y));
}

static json_t *without_lone_points(json_t *series)
{
    const char *name;
    json_t *points;
    void *next;
    json_object_foreach_safe(series, next, name, points) if (json_array_size(points) < 2)
        json_object_del(series, name);
    return series;
}

json_t *series_rates(const json_t *runs)
{
    json_t *series = json_object(), *run;
    size_t at;
    json_array_foreach(runs, at, run)
    {
        const double ranks = json_number_at(run, "ranks");
        add_point(series, run, phrase("%g rank%s", ranks, ranks == 1 ? "" : "s"), json_number_at(run, "rows"),
                  json_number_at(run, "gflops"));
    }
    return without_lone_points(series);
}

json_t *series_speedups(const json_t *runs)
{
    json_t *series = json_object(), *run, *points, *point;
    size_t at;
    json_array_foreach(runs, at, run) if (run_compute_seconds(run) > 0) add_point(
        series, run, phrase("%.0f x %.0f", json_number_at(run, "rows"), json_number_at(run, "columns")),
        json_number_at(run, "ranks"), 1 / run_compute_seconds(run));
    const char *name;
    json_object_foreach(series, name, points)
    {
        const json_t *first = json_array_get(points, 0);
        const double factor =
            json_number_value(json_array_get(first, 0)) / json_number_value(json_array_get(first, 1));
        json_array_foreach(points, at, point)
            json_real_set(json_array_get(point, 1), factor * json_number_value(json_array_get(point, 1)));
    }
    return without_lone_points(series);
}
