// Keeps metric sums between rows, and works out each metric from them.
#include "worker/run/metric_window.h"

#include "worker/task/json_values.h"
#include "worker/task/task.h"

xl_metric_window xl_open_window(xl_arena *arena, const xl_phase *phase) {
    return (xl_metric_window){phase, XL_NEW_ARRAY(arena, double, phase->graph->metric_sums)};
}

void xl_add_to_window(xl_metric_window *window, int64_t batch, const xl_report *report) {
    for (int i = 0; i < window->phase->graph->metric_sums; i++)
        window->sums[i] += report->sums[i];
    window->gradient_norms += report->gradient_norm;
    window->batches++;
    window->samples += xl_batch_rows(&window->phase->batching, batch);
}

// Takes the reference to `value`.
static void set_figure(json_t *row, const xl_phase *phase, const char *name, json_t *value) {
    json_t *key = json_sprintf("%s/%s", phase->name, name);
    json_object_set_new(row, json_string_value(key), value);
    json_decref(key);
}

void xl_close_window(xl_metric_window *window, json_t *row) {
    const xl_phase *phase = window->phase;
    const xl_graph *graph = phase->graph;
    double *sums = window->sums;
    for (int i = 0; i < graph->metrics.count; i++) {
        const xl_metric *metric = &graph->metrics.items[i];
        if (sums[metric->count] != 0)
            set_figure(row, phase, metric->name, xl_json_number(xl_metric_value(metric, sums)));
    }
    if (!graph->training)
        set_figure(row, phase, "samples", json_integer(window->samples));
    else if (isfinite(graph->max_gradient_norm))
        set_figure(row, phase, "grad_norm",
                   xl_json_number(window->gradient_norms / (double)window->batches));
    memset(sums, 0, graph->metric_sums * sizeof *sums);
    *window = (xl_metric_window){phase, sums};
}

static json_t *describe_layout(const xl_graph *graph) {
    json_t *layout = json_object();
    for (int i = 0; i < graph->metrics.count; i++) {
        const xl_metric *metric = &graph->metrics.items[i];
        json_object_set_new(layout, metric->name, json_pack("[ii]", metric->sum, metric->count));
    }
    return layout;
}

json_t *xl_save_window(const xl_metric_window *window) {
    const xl_graph *graph = window->phase->graph;
    json_t *sums = json_array();
    for (int i = 0; i < graph->metric_sums; i++)
        json_array_append_new(sums, xl_json_number(window->sums[i]));
    return json_pack("{so so so sI sI}", "layout", describe_layout(graph), "sums", sums,
                     "gradient_norms", xl_json_number(window->gradient_norms), "batches",
                     (json_int_t)window->batches, "samples", (json_int_t)window->samples);
}

void xl_restore_window(xl_metric_window *window, const json_t *saved) {
    const xl_graph *graph = window->phase->graph;
    const json_t *sums = json_object_get(saved, "sums");
    if ((int)json_array_size(sums) != graph->metric_sums ||
        !json_equal(json_object_get(saved, "layout"),
                    xl_own_json(graph->arena, describe_layout(graph))))
        return;
    for (int i = 0; i < graph->metric_sums; i++)
        window->sums[i] = xl_number_in_json(json_array_get(sums, i));
    window->gradient_norms = xl_number_in_json(json_object_get(saved, "gradient_norms"));
    window->batches = xl_count_in_json(json_object_get(saved, "batches"));
    window->samples = xl_count_in_json(json_object_get(saved, "samples"));
}
