// Keeps the parameters as first sent, and where and when each launch began in metrics.jsonl.
#include "worker/loggers/ledger.h"

#include <fnmatch.h>
#include <string.h>

json_t *xl_read_ledger(const xl_run_folder *folder) {
    json_t *ledger =
        xl_own_json(folder->arena, json_load_file(xl_run_file(folder, XL_LEDGER), 0, NULL));
    if (json_is_array(json_object_get(ledger, "launches")))
        return ledger;
    return xl_own_json(folder->arena,
                       json_pack("{sf s[] s{}}", "started", xl_unix_time(), "launches", "changed"));
}

// Whether `key` is an option of `section` that does not identify the run, or lies inside one.
static bool is_neutral(const xl_component *section, const char *key) {
    const size_t length = strcspn(key, ".");
    XL_FOR_OPTIONS (option, section)
        if (strlen(option->name) == length && strncmp(option->name, key, length) == 0)
            return option->neutral || (option->section && key[length] &&
                                       is_neutral(option->section, key + length + 1));
    return false;
}

static bool belongs_to_launch(const char *key) {
    static const char *const patterns[] = {"world_size", "threads",    "hosts",
                                           "devices",    "versions/*", "trainer.max_*"};
    for (int i = 0; i < XL_COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], key, 0) == 0)
            return true;
    return is_neutral(&xl_experiment_section, key);
}

void xl_sort_settings(json_t *ledger, json_t *settings, json_t *tags) {
    const bool is_first = !xl_ledger_parameters(ledger);
    if (is_first)
        json_object_set_new(ledger, "parameters", json_object());
    json_t *parameters = xl_ledger_parameters(ledger);
    json_t *changed = json_object_get(ledger, "changed");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (settings, key, value) {
        if (strcmp(key, "logger") == 0 || xl_has_prefix(key, "logger."))
            continue; // one tracker has no business with another's address
        const bool of_launch = belongs_to_launch(key);
        if (!of_launch && is_first)
            json_object_set(parameters, key, value);
        if (!of_launch && !json_equal(json_object_get(parameters, key), value))
            json_object_set_new(changed, key, json_true());
        if (of_launch || json_object_get(changed, key))
            json_object_set(tags, key, value);
    }
}

void xl_add_launch(json_t *ledger, int64_t first_row, double origin) {
    json_array_append_new(
        json_object_get(ledger, "launches"),
        json_pack("{sI sf}", "first_row", (json_int_t)first_row, "origin", origin));
}

json_t *xl_ledger_parameters(const json_t *ledger) {
    return json_object_get(ledger, "parameters");
}

double xl_ledger_start(const json_t *ledger) {
    return json_number_value(json_object_get(ledger, "started"));
}

int64_t xl_count_launches(const json_t *ledger) {
    return (int64_t)json_array_size(json_object_get(ledger, "launches"));
}

static const json_t *of_launch(const json_t *ledger, int64_t launch, const char *key) {
    return json_object_get(json_array_get(json_object_get(ledger, "launches"), launch), key);
}

int64_t xl_surviving_rows(const json_t *ledger, int64_t launches, int64_t rows) {
    if (launches > xl_count_launches(ledger))
        return 0;
    for (int64_t later = launches; later < xl_count_launches(ledger); later++)
        rows = xl_min(rows, json_integer_value(of_launch(ledger, later, "first_row")));
    return rows;
}

double xl_unix_time_of_row(const json_t *ledger, int64_t row, double time) {
    for (int64_t launch = xl_count_launches(ledger) - 1; launch >= 0; launch--)
        if (json_integer_value(of_launch(ledger, launch, "first_row")) <= row)
            return json_number_value(of_launch(ledger, launch, "origin")) + time;
    return xl_ledger_start(ledger);
}
