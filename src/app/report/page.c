#include "app/report/page.h"

#include "app/report/chart.h"
#include "app/report/document.h"
#include "app/report/json.h"
#include "app/report/series.h"
#include "app/report/text.h"

#include <stdlib.h>
#include <string.h>

enum { OPEN_RUN_LIMIT = 3, CHECK_DIGITS = 3, RESULT_DIGITS = 12 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">" PAGE_MARK "\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>echelon timing report</title>\n<style>\n"
    ":root{color-scheme:light dark;--faint:#8884;--dim:#777}\n"
    "body{font:15px/1.45 system-ui,sans-serif;max-width:1100px;margin:1.5em auto;padding:0 1em}\n"
    "h1{font-size:1.5em}h2{font-size:1.15em;margin-top:1.4em}\n"
    ".scroll{overflow-x:auto}table{border-collapse:collapse;width:100%;font-size:.88em}\n"
    "th,td{padding:.25em .6em;text-align:left;border-bottom:1px solid var(--faint)}\n"
    ".n{text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}.bad{color:#d55e00}\n"
    ".field{display:inline-block;margin-right:1.2em}\n"
    ".pair{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(420px,100%),1fr));gap:0 2em}\n"
    "figure{margin:.7em 0}figcaption{font-weight:600}\n"
    "svg{width:100%;font-size:12px}text{fill:currentColor}.grid{stroke:var(--faint)}\n"
    "polyline{fill:none;stroke-width:2}.ideal{stroke:#999;stroke-dasharray:5 4;stroke-width:1.2}\n"
    ".legend{list-style:none;margin:0;padding:0;font-size:.82em;display:flex;flex-wrap:wrap;gap:0 1.2em}\n"
    ".legend i{display:inline-block;width:.8em;height:.8em;margin-right:.4em}\n"
    "details{border-top:1px solid var(--faint);padding:.45em 0;overflow-wrap:anywhere}\n"
    "summary{cursor:pointer}p{margin:.3em 0;font-size:.9em}.dim{color:var(--dim)}\n"
    "</style></head><body>\n<h1>echelon timing report</h1>\n";

static void write_element(FILE *out, const char *tag, const char *class, const char *text)
{
    fprintf(out, *class ? "<%s class=\"%s\">" : "<%s%s>", tag, class);
    html_text(out, text);
    fprintf(out, "</%s>", tag);
}

static Phrase phrase_size(const json_t *run)
{
    const double rows = json_number_at(run, "rows");
    return rows > 0 ? phrase("%.0f x %.0f", rows, json_number_at(run, "columns")) : (Phrase){""};
}

static bool needs_attention(const json_t *run)
{
    return json_number_at(run, "exit_code") != 0 || json_array_size(json_object_get(run, "warnings")) > 0;
}

static void write_status(FILE *out, const json_t *run)
{
    const size_t count = json_array_size(json_object_get(run, "warnings"));
    const char *status = json_text_at(run, "status");
    write_element(out, "td", needs_attention(run) ? "bad" : "",
                  count ? phrase("%.20s, with %zu warning%s", status, count, plural((Index)count)).text
                        : status);
}

static void write_row(FILE *out, const json_t *run, size_t number)
{
    const double compute = run_compute_seconds(run), gflops = json_number_at(run, "gflops");
    const double total = json_number_at(json_object_get(run, "seconds"), "total");
    fputs("<tr>", out);
    write_element(out, "td", "n", phrase("%zu", number).text);
    write_element(out, "td", "", json_text_at(run, "source"));
    write_element(out, "td", "", json_text_at(run, "operation"));
    write_element(out, "td", "n", phrase_size(run).text);
    write_element(out, "td", "", json_text_at(run, "type"));
    write_element(out, "td", "n", phrase("%g", json_number_at(run, "ranks")).text);
    write_element(out, "td", "n", compute > 0 ? phrase_seconds(compute).text : "");
    write_element(out, "td", "n", phrase_seconds(total).text);
    write_element(out, "td", "n", gflops > 0 ? phrase_rate(gflops * 1e9, "FLOP/s").text : "");
    write_status(out, run);
    fputs("</tr>\n", out);
}

static void write_table(FILE *out, const json_t *runs)
{
    fputs("<h2>Runs</h2>\n<div class=\"scroll\"><table>\n<tr><th class=\"n\">#</th><th>report</th>"
          "<th>operation</th><th class=\"n\">size</th><th>type</th><th class=\"n\">ranks</th>"
          "<th class=\"n\">compute</th><th class=\"n\">total</th><th "
          "class=\"n\">rate</th><th>status</th></tr>\n",
          out);
    for (size_t at = 0; at < json_array_size(runs); at++)
        write_row(out, json_array_get(runs, at), at + 1);
    fputs("</table></div>\n", out);
}

static void write_lines(FILE *out, const char *class, const json_t *lines)
{
    for (size_t at = 0; at < json_array_size(lines); at++)
        if (json_is_string(json_array_get(lines, at)))
            write_element(out, "p", class, json_string_value(json_array_get(lines, at)));
}

/* By whatever name, so that the fields of later operations show too. */
static void write_field(FILE *out, const char *name, const json_t *value, size_t digits)
{
    char *spelled = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));
    fputs("<span class=\"field\">", out);
    write_element(out, "span", "dim", name);
    fputc(' ', out);
    html_text(out, json_is_string(value)             ? json_string_value(value)
                   : spelled && !json_is_null(value) ? spelled
                                                     : "not known");
    fputs("</span> ", out);
    free(spelled);
}

static void write_check(FILE *out, const json_t *check)
{
    static const char *const numbers[] = {"ratio", "limit", "max_deviation"};
    const json_t *passed = json_object_get(check, "passed");
    if (!json_is_boolean(passed)) {
        write_element(out, "td", "dim", "none ran");
        return;
    }
    fputs("<td>", out);
    write_element(
        out, "span", json_is_true(passed) ? "field" : "field bad",
        phrase("%s (%.20s)", json_is_true(passed) ? "passed" : "failed", json_text_at(check, "kind")).text);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (json_object_get(check, numbers[i]))
            write_field(out, numbers[i], json_object_get(check, numbers[i]), CHECK_DIGITS);
    fputs("</td>", out);
}

static void write_result(FILE *out, const json_t *run, size_t number)
{
    const char *name;
    json_t *value;
    fputs("<tr>", out);
    write_element(out, "td", "n", phrase("%zu", number).text);
    write_element(out, "td", "", json_text_at(run, "operation"));
    write_check(out, json_object_get(run, "check"));
    fputs("<td>", out);
    json_object_foreach(json_object_get(run, "result"), name, value)
        write_field(out, name, value, RESULT_DIGITS);
    if (*json_text_at(run, "message"))
        write_element(out, "p", "bad", json_text_at(run, "message"));
    write_lines(out, "bad", json_object_get(run, "warnings"));
    fputs("</td></tr>\n", out);
}

static void write_results(FILE *out, const json_t *runs)
{
    fputs("<h2>Checks and results</h2>\n<div class=\"scroll\"><table>\n<tr><th class=\"n\">#</th>"
          "<th>operation</th><th>check</th><th>result</th></tr>\n",
          out);
    for (size_t at = 0; at < json_array_size(runs); at++)
        write_result(out, json_array_get(runs, at), at + 1);
    fputs("</table></div>\n", out);
}

static void write_curves(FILE *out, const json_t *runs)
{
    json_t *rates = series_rates(runs), *speedups = series_speedups(runs);
    fputs("<div class=\"pair\">\n", out);
    if (json_object_size(rates) > 0)
        chart_lines(out, (LineStyle){"Rate against size", "rows", "GFLOP/s", false}, rates);
    if (json_object_size(speedups) > 0)
        chart_lines(out, (LineStyle){"Speed-up against ranks", "ranks", "speed-up", true}, speedups);
    fputs("</div>\n", out);
    json_decref(rates);
    json_decref(speedups);
}

static void write_spectra(FILE *out, const json_t *runs)
{
    size_t drawn = 0;
    for (size_t at = 0; at < json_array_size(runs); at++) {
        const json_t *run = json_array_get(runs, at), *spectrum = json_object_get(run, "spectrum");
        if (json_array_size(json_object_get(spectrum, "values")) == 0)
            continue;
        if (drawn++ == 0)
            fputs("<h2>Spectra</h2>\n<div class=\"pair\">\n", out);
        chart_spectrum(out,
                       phrase("%zu. %.20s: %.20s", at + 1, json_text_at(run, "operation"),
                              json_text_at(spectrum, "name"))
                           .text,
                       json_object_get(spectrum, "numbers"), json_object_get(spectrum, "values"));
    }
    if (drawn > 0)
        fputs("</div>\n", out);
}

/* A bar for each rank whose entry has the times called `key`. */
static json_t *bars_by_rank(const json_t *run, const char *key)
{
    json_t *bars = json_object(), *device;
    size_t rank;
    json_array_foreach(json_object_get(run, "devices"), rank, device)
        json_object_set_new(bars, phrase("rank %zu", rank).text, json_copy(json_object_get(device, key)));
    return bars;
}

static json_t *stage_bars(const json_t *run)
{
    json_t *bars = bars_by_rank(run, "seconds"), *stages;
    if (json_object_size(bars) == 0)
        json_object_set_new(bars, "slowest", json_copy(json_object_get(run, "seconds")));
    const char *label;
    json_object_foreach(bars, label, stages) json_object_del(stages, "total");
    return bars;
}

static json_t *phase_bars(const json_t *run)
{
    static const char *const statistics[] = {"min", "mean", "max"};
    json_t *bars = bars_by_rank(run, "phases"), *spread;
    if (json_object_size(bars) > 0)
        return bars;
    for (size_t i = 0; i < COUNT_OF(statistics); i++) {
        json_t *parts = json_object();
        const char *phase;
        json_object_foreach(json_object_get(run, "phases"), phase, spread)
            json_object_set(parts, phase, json_object_get(spread, statistics[i]));
        json_object_set_new(bars, statistics[i], parts);
    }
    return bars;
}

static bool are_alike(const json_t *a, const json_t *b)
{
    return strcmp(json_text_at(a, "host"), json_text_at(b, "host")) == 0 &&
           strcmp(json_text_at(a, "name"), json_text_at(b, "name")) == 0;
}

/* One line for each stretch of ranks on the same host and kind of device. */
static void write_devices(FILE *out, const json_t *devices)
{
    for (size_t first = 0, end = 1; first < json_array_size(devices); first = end++) {
        const json_t *device = json_array_get(devices, first);
        while (end < json_array_size(devices) && are_alike(device, json_array_get(devices, end)))
            end++;
        fprintf(
            out, "<p class=\"dim\">%s on ",
            (end - first > 1 ? phrase("ranks %zu to %zu", first, end - 1) : phrase("rank %zu", first)).text);
        html_text(out, json_text_at(device, "host"));
        fputs(": ", out);
        html_text(out, json_text_at(device, "name"));
        fputs(", ", out);
        html_text(out, json_text_at(device, "path"));
        fputs(" kernels</p>\n", out);
    }
}

static void write_run(FILE *out, const json_t *run, size_t number, bool is_open)
{
    const char *command = json_text_at(run, "command");
    const double ranks = json_number_at(run, "ranks");
    fprintf(out, "<details%s><summary>%zu. ", is_open ? " open" : "", number);
    write_element(out, "code", "", *command ? command : json_text_at(run, "operation"));
    fprintf(out, " on %g rank%s</summary>\n", ranks, ranks == 1 ? "" : "s");
    write_devices(out, json_object_get(run, "devices"));
    write_lines(out, "", json_object_get(run, "advice"));

    json_t *stages = stage_bars(run), *phases = phase_bars(run);
    fputs("<div class=\"pair\">\n", out);
    chart_bars(out, "The whole run, by stage", stages);
    if (run_compute_seconds(run) > 0)
        chart_bars(out, "The computation, by phase (phases may overlap)", phases);
    fputs("</div></details>\n", out);
    json_decref(stages);
    json_decref(phases);
}

static double cost_of(const json_t *run)
{
    return run_compute_seconds(run) * json_number_at(run, "ranks");
}

static void write_page(FILE *out, const json_t *runs)
{
    const size_t count = json_array_size(runs);
    size_t costliest = 0;
    for (size_t at = 1; at < count; at++)
        if (cost_of(json_array_get(runs, at)) > cost_of(json_array_get(runs, costliest)))
            costliest = at;
    fputs(head, out);
    write_curves(out, runs);
    write_table(out, runs);
    write_results(out, runs);
    write_spectra(out, runs);
    fputs("<h2>Time by phase and rank</h2>\n", out);
    for (size_t at = 0; at < count; at++)
        write_run(out, json_array_get(runs, at), at + 1, count <= OPEN_RUN_LIMIT || at == costliest);
    fputs("</body></html>\n", out);
}

Status page_write(const Command *command, Fault *fault)
{
    json_t *runs = json_array();
    for (int i = 0; i < command->operand_count && !faulted(fault); i++)
        series_load(runs, command->operands[i], fault);
    Document document;
    if (!faulted(fault) && document_open(&document, command->files.output, fault)) {
        write_page(document.stream, runs);
        document_close(&document);
    }
    json_decref(runs);
    return fault->status;
}
