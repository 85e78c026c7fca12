#include "app/report/report.h"

#include "app/report/advice.h"
#include "app/report/json.h"
#include "command/options.h"

#include <stdlib.h>
#include <string.h>

static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static json_t *count_or_null(Index count)
{
    return count > 0 ? json_integer(count) : json_null();
}

static json_t *describe_message(const char *message)
{
    if (!message)
        return json_null();
    char text[MESSAGE_SIZE];
    snprintf(text, sizeof text, "%s", message);
    message_unmark(text);
    return json_text(text);
}

static json_t *append_notes(json_t *list, const Notes *notes)
{
    for (int i = 0; i < notes->count; i++)
        json_array_append_new(list, describe_message(notes->lines[i]));
    return list;
}

static json_t *describe_fact(const Fact *fact)
{
    switch (fact->kind) {
    case FACT_REAL:
        return json_finite(fact->real[0]);
    case FACT_INTEGER:
        return json_integer(fact->integer);
    case FACT_BOOLEAN:
        return json_boolean(fact->integer);
    case FACT_PAIR:
        return json_pack("[oo]", json_finite(fact->real[0]), json_finite(fact->real[1]));
    case FACT_TEXT:
        return json_text(fact->text);
    }
    return json_null();
}

static json_t *describe_result(const Facts *facts)
{
    json_t *result = json_object();
    for (int i = 0; i < facts->count; i++)
        put(result, facts->items[i].name, describe_fact(&facts->items[i]));
    return result;
}

static json_t *describe_check(const Check *check)
{
    if (!check->ran)
        return json_pack("{ss sn sn sn}", "kind", "off", "ratio", "limit", "passed");
    json_t *object =
        json_pack("{ss so so sb}", "kind", check->kind == VERIFY_FULL ? "full" : "probe", "ratio",
                  json_finite(check->ratio), "limit", json_finite(check->limit), "passed", check->passed);
    if (check->has_max_deviation)
        put(object, "max_deviation", json_finite(check->max_deviation));
    return object;
}

static json_t *describe_stages(const Usage *usage)
{
    json_t *seconds = json_pack("{sf}", "total", usage_total_seconds(usage));
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        if (stage != STAGE_REPEAT || usage->stage_seconds[stage] > 0)
            put(seconds, stage_name(stage), json_finite(usage->stage_seconds[stage]));
    return seconds;
}

static json_t *describe_phases(const Record *record)
{
    json_t *phases = json_object();
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        const Spread seconds = record_phase_seconds(record, phase);
        put(phases, phase_name(phase),
            json_pack("{sf sf sf sI}", "min", seconds.min, "mean", seconds.mean, "max", seconds.max, "bytes",
                      (json_int_t)record_phase_bytes(record, phase)));
    }
    return phases;
}

static json_t *describe_device(const Usage *usage, int rank)
{
    json_t *phases = json_object();
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        put(phases, phase_name(phase), json_finite(usage->phase_seconds[phase]));
    const DeviceInfo *device = &usage->device;
    return json_pack("{si so so ss sI si si so so}", "rank", rank, "host", json_text(usage->host), "name",
                     json_text(device->name), "path", family_name(device->family), "peak_bytes",
                     (json_int_t)usage->peak_bytes, "index", device->index, "compute_units",
                     device->compute_units, "seconds", describe_stages(usage), "phases", phases);
}

static json_t *describe_devices(const Record *record)
{
    json_t *devices = json_array();
    for (int rank = 0; rank < record->ranks; rank++)
        if (record->usages[rank].has_device)
            json_array_append_new(devices, describe_device(&record->usages[rank], rank));
    return devices;
}

static json_t *describe_hosts(const Record *record)
{
    json_t *hosts = json_array();
    for (int rank = 0; rank < record->ranks; rank++) {
        int first = 0;
        while (strcmp(record->usages[first].host, record->usages[rank].host) != 0)
            first++;
        if (first == rank)
            json_array_append_new(hosts, json_text(record->usages[rank].host));
    }
    return hosts;
}

static json_t *describe_settings(const Command *command)
{
    json_t *settings = json_object();
    for (const Given *given = command->given; given->option; given++)
        put(settings, given->option->name,
            given->option->kind == VALUE_NONE ? json_true() : json_text(given->text));
    return settings;
}

static json_t *describe_advice(const Record *record)
{
    Notes advice = {.count = 0};
    if (record->status == STATUS_OK && record->outcome.rows > 0 && !record->outcome.dry_run.is_made)
        advise(record, &advice);
    return append_notes(json_array(), &advice);
}

static json_t *describe_spectrum(const SpectrumSample *sample)
{
    json_t *numbers = json_array(), *values = json_array();
    for (int at = 0; at < sample->count; at++) {
        json_array_append_new(numbers, json_integer(sample->numbers[at]));
        json_array_append_new(values, json_finite(sample->values[at]));
    }
    return json_pack("{ss so so}", "name", sample->name, "numbers", numbers, "values", values);
}

static const char *status_of(const Record *record)
{
    const bool is_planned = record->status == STATUS_OK && record->command->settings.plans_only;
    return record->skipped ? "skipped" : is_planned ? "planned" : status_name(record->status);
}

static json_t *describe_dry_run(const Record *record)
{
    json_t *bytes = json_array();
    for (int rank = 0; rank < record->ranks; rank++)
        json_array_append_new(bytes, json_integer((json_int_t)record->usages[rank].planned_bytes));
    return json_pack("{so sI}", "device_bytes", bytes, "stored_bytes",
                     (json_int_t)record->outcome.dry_run.stored_bytes);
}

json_t *report_create(const Record *record)
{
    const Command *command = record->command;
    const Outcome *outcome = &record->outcome;
    json_t *report = json_object();
    put(report, "generator", json_string("echelon")); /* the mark; it must come first */
    put(report, "format", json_integer(REPORT_FORMAT));
    put(report, "version", json_string(ECHELON_VERSION));
    put(report, "operation", json_text(command->operation ? command->operation->name : NULL));
    put(report, "status", json_string(status_of(record)));
    put(report, "exit_code", json_integer(record->status));
    put(report, "message", describe_message(record->message));
    put(report, "warnings",
        append_notes(append_notes(json_array(), &record->warnings), record->placement_warnings));
    put(report, "command", json_text(command->text));
    put(report, "settings", describe_settings(command));
    if (command->files.fingerprint)
        put(report, "fingerprint", json_text(command->files.fingerprint));
    put(report, "inputs", append_notes(json_array(), &outcome->inputs));
    put(report, "rows", count_or_null(outcome->rows));
    put(report, "columns", count_or_null(outcome->columns));
    put(report, "type", json_text(outcome->rows > 0 ? type_name(outcome->type) : NULL));
    put(report, "ranks", json_integer(record->ranks));
    put(report, "block", count_or_null(outcome->block));
    put(report, "depth", count_or_null(outcome->depth));
    put(report, "slabs", count_or_null(outcome->rows > 0 ? slab_count(&record->slabs) : 0));
    put(report, "home", json_text(outcome->rows > 0 ? backing_name(record->slabs.backing) : NULL));
    put(report, "arithmetic",
        json_string(arithmetic_name(outcome->is_integer ? ARITHMETIC_INTEGER : ARITHMETIC_NATIVE)));
    if (outcome->dry_run.is_made)
        put(report, "plan", describe_dry_run(record));
    put(report, "hosts", describe_hosts(record));
    put(report, "slurm_job_id", json_text(getenv("SLURM_JOB_ID")));
    put(report, "devices", describe_devices(record));
    put(report, "seconds", describe_stages(record_slowest(record)));
    put(report, "gflops", json_finite(record_rate(record) * 1e-9));
    put(report, "phases", describe_phases(record));
    put(report, "result", describe_result(&outcome->result));
    if (outcome->spectrum.name && record->status == STATUS_OK)
        put(report, "spectrum", describe_spectrum(&outcome->spectrum));
    put(report, "check", describe_check(&outcome->check));
    put(report, "advice", describe_advice(record));
    if (command->operation == &utility_run)
        put(report, "steps", record->steps ? json_incref(record->steps) : json_array());
    return report;
}
