#include "app/report/summary.h"

#include "app/report/advice.h"
#include "app/report/text.h"

#include <string.h>

enum { LABEL_WIDTH = 10, MAP_LINE_LIMIT = 16 };

/* Starts a line; of several under one label, only the first shows it. */
static void print_label(FILE *out, const char *label, int line)
{
    fprintf(out, "  %-*s", LABEL_WIDTH, line == 0 ? label : "");
}

static void print_line(FILE *out, const char *label, int line, const char *text)
{
    print_label(out, label, line);
    print_plain(out, text);
    fputc('\n', out);
}

static void print_notes(FILE *out, const char *label, const Notes *notes)
{
    for (int i = 0; i < notes->count; i++)
        print_line(out, label, i, notes->lines[i]);
}

void print_placement(FILE *out, int rank, const char *host, const DeviceInfo *device)
{
    fprintf(out, "rank %d on %s: device %d, %s (%s kernels, %d %s%s)\n", rank, host, device->index,
            device->name, family_name(device->family), device->compute_units,
            device->is_gpu ? "unit" : "core", plural(device->compute_units));
}

static void print_map(FILE *out, const Record *record)
{
    for (int rank = 0; rank < record->ranks && rank < MAP_LINE_LIMIT; rank++) {
        print_label(out, "devices", rank);
        print_placement(out, rank, record->usages[rank].host, &record->usages[rank].device);
    }
    if (record->ranks > MAP_LINE_LIMIT)
        print_line(out, "", 1,
                   phrase("and %d more; --report lists all", record->ranks - MAP_LINE_LIMIT).text);
}

/* The other reals are estimates. */
static bool is_exact(const char *name)
{
    return strstr(name, "log_") || strcmp(name, "smallest") == 0 || strcmp(name, "largest") == 0;
}

static Phrase phrase_fact(const Fact *fact, int digits)
{
    switch (fact->kind) {
    case FACT_REAL:
        return phrase_scalar(fact->real[0], false, is_exact(fact->name) ? digits : 4);
    case FACT_INTEGER:
        return phrase("%lld", (long long)fact->integer);
    case FACT_BOOLEAN:
        return phrase("%s", fact->integer ? "yes" : "no");
    case FACT_PAIR:
        if (strcmp(fact->name, "bracket") == 0)
            return phrase("[%.*g, %.*g]", digits, fact->real[0], digits, fact->real[1]);
        return phrase_scalar(fact->real[0] + fact->real[1] * I, fact->real[1] != 0, digits);
    case FACT_TEXT:
        return phrase("%s", fact->text);
    }
    return (Phrase){""};
}

static void print_result(FILE *out, const Outcome *outcome)
{
    if (outcome->result.count == 0)
        return;
    print_label(out, "result", 0);
    for (int i = 0; i < outcome->result.count; i++) {
        const Fact *fact = &outcome->result.items[i];
        fprintf(out, "%s%s = %s", i ? ", " : "", fact->name,
                phrase_fact(fact, type_is_double(outcome->type) ? 15 : 7).text);
    }
    fputc('\n', out);
}

static void print_check(FILE *out, const Record *record)
{
    const Check *check = &record->outcome.check;
    if (record->command->settings.verify == VERIFY_OFF)
        print_line(out, "check", 0, "off");
    if (!check->ran)
        return;
    print_label(out, "check", 0);
    fprintf(out, "passed (%s): ratio %.2g, limit %g", check->kind == VERIFY_FULL ? "full" : "probe",
            check->ratio, check->limit);
    if (check->has_max_deviation)
        fprintf(out, ", largest deviation %.2g", check->max_deviation);
    fputc('\n', out);
}

static void print_stages(FILE *out, const Record *record)
{
    const Usage *slowest = record_slowest(record);
    const char *separator = ": ";
    print_label(out, "time", 0);
    fputs(phrase_seconds(usage_total_seconds(slowest)).text, out);
    for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
        if (slowest->stage_seconds[stage] < 1e-5)
            continue;
        fprintf(out, "%s%s %s", separator, stage_name(stage),
                phrase_seconds(slowest->stage_seconds[stage]).text);
        separator = ", ";
    }
    fputc('\n', out);
}

static void print_phases(FILE *out, const Record *record)
{
    int count = 0;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        const double seconds = record_phase_seconds(record, phase).mean;
        if (seconds < 1e-5)
            continue;
        if (count == 0)
            print_label(out, "phases", 0);
        fprintf(out, "%s%s %s", count++ ? ", " : "", phase_name(phase), phrase_seconds(seconds).text);
    }
    if (count)
        fputc('\n', out);
}

static void print_backing(FILE *out, const Record *record)
{
    const SlabStatistics *slabs = &record->slabs;
    if (slabs->backing == BACKING_NONE)
        return;
    print_label(out, "slabs", 0);
    fprintf(out, "%s%lld; the rest of the matrix ", record->outcome.dry_run.is_made ? "about " : "",
            (long long)slab_count(slabs));
    if (!slabs->has_stored) {
        fputs("is read from its source as it is needed", out);
    } else if (slabs->backing == BACKING_HOST) {
        fputs("is in host memory", out);
    } else {
        fputs("is on disk, in ", out);
        print_plain(out, record->scratch);
    }
    if (slabs->resumed_extent > 0)
        fprintf(out, "; resumed after %lld finished rows or columns", (long long)slabs->resumed_extent);
    fputc('\n', out);
}

static void print_speed(FILE *out, const Record *record)
{
    size_t peak = 0;
    for (int rank = 0; rank < record->ranks; rank++)
        if (record->usages[rank].peak_bytes > peak)
            peak = record->usages[rank].peak_bytes;
    if (record_rate(record) > 0)
        print_line(out, "rate", 0, phrase_rate(record_rate(record), "FLOP/s").text);
    if (record->ranks > 1 && record_slowest(record)->stage_seconds[STAGE_COMPUTE] > 0) {
        print_label(out, "balance", 0);
        fprintf(out, "imbalance %.2f (busiest rank over the mean), waiting %.0f%% of the computation\n",
                record_imbalance(record), 100 * record_share(record, PHASE_WAIT));
    }
    print_line(
        out, "memory", 0,
        phrase("%s on the %sdevice", phrase_bytes((double)peak).text, record->ranks > 1 ? "fullest " : "")
            .text);
    print_backing(out, record);
}

static Phrase phrase_entry(const Preview *preview, Index row, Index column)
{
    const int digits = type_is_complex(preview->type) || preview->columns > 6 ? 6
                       : type_is_double(preview->type)                        ? 10
                                                                              : 7;
    return phrase_scalar(preview->values[row * preview->columns + column], type_is_complex(preview->type),
                         digits);
}

/* In characters, for UTF-8. */
static Index label_width(const char *label)
{
    Index width = 0;
    for (; *label; label++)
        width += ((unsigned char)*label & 0xC0) != 0x80;
    return width;
}

static void print_preview(FILE *out, const Preview *preview)
{
    Index widths[PREVIEW_LIMIT] = {0}, margin = 0, header_width = 0;
    for (Index column = 0; column < preview->columns; column++)
        header_width += widths[column] = label_width(preview->column_labels[column]);
    for (Index row = 0; row < preview->rows; row++) {
        margin = index_max(margin, label_width(preview->row_labels[row]));
        for (Index column = 0; column < preview->columns; column++)
            widths[column] =
                index_max(widths[column], (Index)strlen(phrase_entry(preview, row, column).text));
    }
    fprintf(out, "\n%s =\n", preview->name + (preview->name[0] == '/'));
    for (Index row = header_width > 0 ? -1 : 0; row < preview->rows; row++) {
        const char *label = row < 0 ? "" : preview->row_labels[row];
        if (margin > 0)
            fprintf(out, "  %s%*s", label, (int)(margin - label_width(label)), "");
        for (Index column = 0; column < preview->columns; column++) {
            const Phrase entry = phrase_entry(preview, index_max(row, 0), column);
            const char *text = row < 0 ? preview->column_labels[column] : entry.text;
            fprintf(out, "  %*s%s", (int)(widths[column] - label_width(text)), "", text);
        }
        fputc('\n', out);
    }
}

static void print_dry_run(FILE *out, const Record *record)
{
    static const char *const arithmetics[] = {[ARITHMETIC_AUTO] =
                                                  "integer arithmetic, or native if the entries call for it",
                                              [ARITHMETIC_NATIVE] = "native arithmetic",
                                              [ARITHMETIC_INTEGER] = "integer arithmetic"};
    const DryRun *plan = &record->outcome.dry_run;
    print_line(out, "block", 0, phrase("%lld", (long long)record->outcome.block).text);
    print_line(out, "depth", 0,
               record->outcome.depth ? phrase("%lld", (long long)record->outcome.depth).text : "none");
    print_line(out, "products", 0, arithmetics[plan->arithmetic]);
    if (record->slabs.backing == BACKING_NONE)
        print_line(out, "slabs", 0, "1; the devices hold everything");
    print_backing(out, record);
    for (int rank = 0; rank < record->ranks; rank++) {
        print_label(out, "memory", rank);
        fprintf(out, "rank %d: %s%s on its device", rank,
                record->slabs.backing == BACKING_NONE ? "" : "up to ",
                phrase_bytes(record->usages[rank].planned_bytes).text);
        if (plan->stored_bytes > 0)
            fprintf(out, ", and %s %s", phrase_bytes(plan->stored_bytes).text,
                    record->slabs.backing == BACKING_DISK ? "on disk" : "in host memory");
        fputc('\n', out);
    }
    print_notes(out, "note", &record->outcome.remarks);
    print_line(out, "output", 0, "none; this is only the plan");
}

void summary_print(FILE *out, const Record *record, bool with_devices)
{
    const Outcome *outcome = &record->outcome;
    fprintf(out, "%s: %lld x %lld %s, %d rank%s, block %lld", record->command->operation->name,
            (long long)outcome->rows, (long long)outcome->columns, type_name(outcome->type), record->ranks,
            plural(record->ranks), (long long)outcome->block);
    if (outcome->depth && outcome->depth != outcome->block)
        fprintf(out, ", depth %lld", (long long)outcome->depth);
    fputc('\n', out);
    print_notes(out, "input", &outcome->inputs);
    if (with_devices)
        print_map(out, record);
    if (outcome->dry_run.is_made) {
        print_dry_run(out, record);
        return;
    }
    print_result(out, outcome);
    print_notes(out, "note", &outcome->remarks);
    print_check(out, record);
    if (record->command->files.output)
        print_line(out, "output", 0, record->command->files.output);
    if (record->command->keep)
        print_line(out, "kept", 0, record->command->keep);
    else if (!record->command->files.output && !outcome->previews[0].name)
        print_line(out, "output", 0, "none; -o FILE keeps the result");
    print_stages(out, record);
    print_phases(out, record);
    print_speed(out, record);
    Notes advice = {.count = 0};
    advise(record, &advice);
    print_notes(out, "advice", &advice);
    for (size_t i = 0; i < COUNT_OF(outcome->previews); i++)
        if (outcome->previews[i].name)
            print_preview(out, &outcome->previews[i]);
}
