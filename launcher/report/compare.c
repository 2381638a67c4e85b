// Works out which settings tell runs apart, and sums their results up over seeds.
#include "launcher/report/report.h"
#include "worker/run/identity.h"
#include "worker/task/json_values.h"

// An identity leaves defaults out, and hparams.json has them.
static const char *setting_of(const xl_reported_run *run, const char *key) {
    xl_arena *arena = run->folder.arena;
    const json_t *value =
        json_object_get(run->folder.identity, key) ?: json_object_get(run->hparams, key);
    if (!value || json_is_null(value))
        return "-";

    return json_is_string(value) ? json_string_value(value) : xl_setting_text(arena, value);
}

static bool differs(xl_reported_runs runs, const char *key) {
    for (int i = 1; i < runs.count; i++)
        if (!json_equal(json_object_get(runs.items[0].folder.identity, key) ?: json_null(),
                        json_object_get(runs.items[i].folder.identity, key) ?: json_null()))
            return true;
    return false;
}

static xl_texts differing_settings(xl_arena *arena, xl_reported_runs runs) {
    json_t *all = xl_own_json(arena, json_object());
    for (int i = 0; i < runs.count; i++)
        json_object_update(all, runs.items[i].folder.identity);
    xl_texts keys = {0};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (all, key, value)
        if (differs(runs, key))
            XL_PUSH(arena, keys, key);
    return keys;
}

static xl_texts result_names(xl_arena *arena, xl_reported_runs runs) {
    json_t *all = xl_own_json(arena, json_object());
    for (int i = 0; i < runs.count; i++)
        json_object_update(all, runs.items[i].results);
    xl_texts names = {0};
    const char *name = NULL;
    json_t *value = NULL;
    for (const char *const *prefix = XL_WORDS("train/loss", "val/", "test/"); *prefix; prefix++)
        json_object_foreach (all, name, value)
            if (xl_has_prefix(name, *prefix) && !xl_has_suffix(name, "/samples"))
                XL_PUSH(arena, names, name);
    return names;
}

static void push_all(xl_arena *arena, xl_texts *list, xl_texts more) {
    for (int i = 0; i < more.count; i++)
        XL_PUSH(arena, *list, more.items[i]);
}

static xl_report_table start_table(xl_arena *arena, const char *title, const char *const *leading,
                                   xl_texts settings, xl_texts results) {
    xl_report_table table = {title};
    for (; *leading; leading++)
        XL_PUSH(arena, table.columns, *leading);
    push_all(arena, &table.columns, settings);
    table.first_result = table.columns.count;
    push_all(arena, &table.columns, results);
    return table;
}

// The mean, and of several runs the sample standard deviation. One missing value spoils both.
static const char *result_text(xl_arena *arena, xl_reported_runs runs, const char *name) {
    if (!json_object_get(runs.items[0].results, name))
        return "-";
    double mean = 0;
    double squares = 0;
    for (int i = 0; i < runs.count; i++) {
        const double value = xl_number_in_json(json_object_get(runs.items[i].results, name));
        const double change = value - mean;
        mean += change / (i + 1);
        squares += change * (value - mean);
    }
    return runs.count == 1
               ? xl_format(arena, "%.5g", mean)
               : xl_format(arena, "%.5g ± %.2g", mean, sqrt(squares / (runs.count - 1)));
}

static void add_row(xl_arena *arena, xl_report_table *table, xl_texts row, xl_reported_runs runs) {
    while (row.count < table->columns.count) {
        const char *column = table->columns.items[row.count];
        XL_PUSH(arena, row,
                row.count < table->first_result ? setting_of(&runs.items[0], column)
                                                : result_text(arena, runs, column));
    }
    XL_PUSH(arena, table->rows, row);
}

static xl_texts progress_of(xl_arena *arena, const xl_reported_run *run) {
    const xl_run_folder *folder = &run->folder;
    const long long step = json_integer_value(json_object_get(run->results, "step"));
    xl_texts cells = {0};
    XL_PUSH(arena, cells, run->name);
    XL_PUSH(arena, cells,
            strcmp(folder->status, "running") == 0 ? "running or killed" : folder->status);
    XL_PUSH(arena, cells,
            step < folder->steps ? xl_format(arena, "%lld/%lld", step, (long long)folder->steps)
                                 : xl_format(arena, "%lld", step));
    return cells;
}

static const char *settings_text(xl_arena *arena, const xl_reported_run *run, xl_texts keys) {
    const char *text = "";
    for (int i = 0; i < keys.count; i++)
        text = xl_format(arena, "%s\n%s", text, setting_of(run, keys.items[i]));
    return text;
}

// Only finished runs count, and a seed that was run twice counts once.
static xl_report_table compare_seeds(xl_arena *arena, xl_reported_runs runs, xl_texts settings,
                                     xl_texts results) {
    xl_texts besides_seed = {0};
    for (int i = 0; i < settings.count; i++)
        if (strcmp(settings.items[i], "seed") != 0)
            XL_PUSH(arena, besides_seed, settings.items[i]);
    json_t *seen = xl_own_json(arena, json_object());
    json_t *indices = xl_own_json(arena, json_object());
    xl_reported_runs *groups = XL_NEW_ARRAY(arena, xl_reported_runs, runs.count);
    for (const xl_reported_run *run = runs.items; run < runs.items + runs.count; run++) {
        const char *whole = settings_text(arena, run, settings);
        const char *group = settings_text(arena, run, besides_seed);
        if (!run->folder.finished || json_object_get(seen, whole))
            continue;
        json_object_set_new_nocheck(seen, whole, json_true());
        if (!json_object_get(indices, group))
            json_object_set_new_nocheck(indices, group,
                                        json_integer((json_int_t)json_object_size(indices)));
        xl_reported_runs *members = &groups[json_integer_value(json_object_get(indices, group))];
        XL_PUSH(arena, *members, *run);
    }
    xl_report_table table = start_table(arena, "Over seeds: mean ± standard deviation",
                                        XL_WORDS("seeds"), besides_seed, results);
    for (size_t i = 0;
         i < json_object_size(indices) && json_object_size(indices) < json_object_size(seen); i++) {
        xl_texts row = {0};
        XL_PUSH(arena, row, xl_format(arena, "%d", groups[i].count));
        add_row(arena, &table, row, groups[i]);
    }
    return table;
}

xl_report_tables xl_compare_runs(xl_arena *arena, xl_reported_runs runs) {
    const xl_texts settings = differing_settings(arena, runs);
    const xl_texts results = result_names(arena, runs);
    xl_report_table each =
        start_table(arena, "Runs", XL_WORDS("run", "status", "step"), settings, results);
    for (int i = 0; i < runs.count; i++)
        add_row(arena, &each, progress_of(arena, &runs.items[i]),
                (xl_reported_runs){&runs.items[i], 1});
    xl_report_tables tables = {0};
    XL_PUSH(arena, tables, each);
    const xl_report_table seeds = compare_seeds(arena, runs, settings, results);
    if (seeds.rows.count > 0)
        XL_PUSH(arena, tables, seeds);
    return tables;
}
